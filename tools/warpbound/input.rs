//! The arguments that every command has: a module, and what to compile it for.

use crate::common::{complain, read_input};
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::{
    fs,
    path::{Path, PathBuf},
};
use warpbound::{
    Diagnostic, GridBounds, Options, Target,
    melior::{Context, ir::Module},
};

#[derive(Clone, Copy, ValueEnum)]
enum Grids {
    Declared,
    Launches,
    Hardware,
}

#[derive(clap::Args)]
pub struct Input {
    /// An MLIR file, as text or bytecode; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The chip, such as sm_90 or gfx942 [default: the module's target]
    #[arg(long)]
    chip: Option<String>,
    /// Lanes in a wave, on a chip that has both 32 and 64
    #[arg(long, value_name = "LANES")]
    wave_size: Option<u32>,
    /// AMD's code object version: 4, 5 or 6
    #[arg(long, value_name = "VERSION")]
    code_object_version: Option<u32>,
    /// The block of every mapped nest [default: inferred]
    #[arg(long, value_name = "X,Y,Z", value_parser = sizes)]
    pub block: Option<[u64; 3]>,
    /// The grid of every mapped nest [default: inferred]
    #[arg(long, value_name = "X,Y,Z", value_parser = sizes)]
    pub grid: Option<[u64; 3]>,
    /// What to assume of each kernel's grid
    #[arg(long, value_enum, default_value = "declared")]
    grid_bounds: Grids,
    /// Pass each memref as one pointer
    #[arg(long)]
    bare_pointers: bool,
    /// Run the code between loops on every thread, not once
    #[arg(long)]
    every_thread: bool,
}

fn sizes(text: &str) -> Result<[u64; 3], String> {
    let given: Vec<u64> = text
        .split([',', 'x'])
        .map(|size| size.trim().parse())
        .collect::<Result<_, _>>()
        .map_err(|error| format!("{error}"))?;
    (given.len() <= 3)
        .then(|| [0, 1, 2].map(|d| given.get(d).copied().unwrap_or(1)))
        .ok_or("there are at most three sizes".into())
}

impl Input {
    /// Refuses an output that would replace the source.
    pub fn protect(&self, output: &Path) -> Result<()> {
        let real = |path: &Path| fs::canonicalize(path).ok().filter(|real| path != "-" && real.is_file());
        ensure!(
            real(output).is_none_or(|output| Some(output) != real(&self.file)),
            "{} is the input, which would be lost",
            output.display()
        );
        Ok(())
    }

    pub fn load<'c>(&self, context: &'c Context) -> Result<(Module<'c>, Options)> {
        let given = self.chip.as_deref().map(Target::new).transpose()?;
        let (source, name) = read_input(&self.file)?;
        let module = warpbound::parse(context, source, &name)?;
        // The module's own wave size and version hold unless another chip is asked for.
        let attached = warpbound::target_of(&module).or_else(|error| given.map(|_| None).ok_or(error))?;
        let Some(mut target) =
            attached.filter(|own| given.is_none_or(|given| given.chip() == own.chip())).or(given)
        else {
            crate::bad_usage("the module names no chip: give one, such as --chip sm_90 or --chip gfx942")
        };
        target = self.wave_size.map_or(Ok(target), |size| target.with_warp_size(size))?;
        target = self
            .code_object_version
            .map_or(Ok(target), |version| target.with_code_object_version(version))?;
        let grid_bounds = match self.grid_bounds {
            Grids::Declared => GridBounds::Declared,
            Grids::Launches => GridBounds::Launches,
            Grids::Hardware => GridBounds::Hardware,
        };
        let options = Options::new(target)
            .grid_bounds(grid_bounds)
            .bare_pointers(self.bare_pointers)
            .every_thread(self.every_thread);
        Ok((
            module,
            self.grid.into_iter().fold(self.block.into_iter().fold(options, Options::block), Options::grid),
        ))
    }
}

pub fn warn(warnings: &[Diagnostic]) {
    warnings.iter().for_each(complain);
}
