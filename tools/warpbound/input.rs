//! The arguments that every command has: a module, and what to compile it for.

use crate::{
    common::{Source, complain, read_input},
    files,
};
use anyhow::Result;
use clap::ValueEnum;
use std::path::{Path, PathBuf};
use warpbound::{
    Diagnostic, GridBounds, Options, Target,
    melior::{Context, ir::Module},
    run::Device,
};

#[derive(Clone, Copy, ValueEnum)]
enum Grids {
    Declared,
    Launches,
    Hardware,
}

impl From<Grids> for GridBounds {
    fn from(grids: Grids) -> Self {
        match grids {
            Grids::Declared => Self::Declared,
            Grids::Launches => Self::Launches,
            Grids::Hardware => Self::Hardware,
        }
    }
}

#[derive(clap::Args)]
pub struct Input {
    /// MLIR or LLVM IR, as text, bytecode or bitcode; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The chip, such as sm_90 or gfx942 [default: the module's target, or that of the GPU to run on]
    #[arg(long)]
    chip: Option<String>,
    /// Lanes in a wave, on a chip that has both 32 and 64
    #[arg(long, value_name = "LANES")]
    wave_size: Option<u32>,
    /// AMD's code object version: 4, 5 or 6
    #[arg(long, value_name = "VERSION")]
    code_object_version: Option<u32>,
    /// Make kernels of the host's parallel work [default: for a module with no GPU code]
    #[arg(long, overrides_with = "no_offload")]
    offload: bool,
    /// Leave the host's parallel work on the host
    #[arg(long)]
    no_offload: bool,
    /// Trade the last bits of floats for speed: approximate functions, regroup sums, drop rounding steps
    #[arg(long)]
    fast_math: bool,
    /// The block of every mapped nest, or of the kernels of LLVM IR [default: inferred]
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_sizes)]
    pub block: Option<[u64; 3]>,
    /// The grid of every mapped nest, or of the kernels of LLVM IR [default: inferred]
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_sizes)]
    pub grid: Option<[u64; 3]>,
    /// For LLVM IR: the most threads in a block. Several sizes stand for their product
    #[arg(long, value_name = "THREADS", value_parser = parse_sizes)]
    max_block: Option<[u64; 3]>,
    /// The function or kernel to run, if there are several. For LLVM IR, the kernel that the sizes are for
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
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

/// A module, and what to compile it for.
pub struct Loaded<'c> {
    pub module: Module<'c>,
    pub options: Options,
}

impl Input {
    pub fn load<'c>(&self, context: &'c Context) -> Result<Loaded<'c>> {
        self.load_for(context, Device::Simulator)
    }

    /// [`Self::load`], with the chip of this device if no other is named.
    pub fn load_for<'c>(&self, context: &'c Context, device: Device) -> Result<Loaded<'c>> {
        // An unknown chip is reported before any waiting for input.
        let asked = self.chip.as_deref().map(Target::new).transpose()?;
        let Source { bytes, name } = read_input(&self.file)?;
        let module = warpbound::parse(context, bytes, &name)?;
        let target = self.adjusted(choose_target(asked, &module, device)?)?;
        Ok(Loaded { module, options: self.options(target) })
    }

    fn adjusted(&self, mut target: Target) -> Result<Target> {
        if let Some(size) = self.wave_size {
            target = target.with_warp_size(size)?;
        }
        if let Some(version) = self.code_object_version {
            target = target.with_code_object_version(version)?;
        }
        Ok(target)
    }

    fn options(&self, target: Target) -> Options {
        let mut options = Options::new(target)
            .grid_bounds(self.grid_bounds.into())
            .bare_pointers(self.bare_pointers)
            .fast_math(self.fast_math)
            .every_thread(self.every_thread);
        if self.offload || self.no_offload {
            options = options.offload(self.offload);
        }
        if let Some(block) = self.block {
            options = options.block(block);
        }
        if let Some(grid) = self.grid {
            options = options.grid(grid);
        }
        if let Some(sizes) = self.max_block {
            options = options.max_block(sizes.into_iter().fold(1, u64::saturating_mul));
        }
        if let Some(entry) = &self.entry {
            options = options.entry(entry);
        }
        options
    }

    /// Refuses an output that would replace the source.
    pub fn protect(&self, output: &Path) -> Result<()> {
        files::protect(&self.file, output)
    }
}

/// The module's own wave size and version hold unless another chip is asked for.
fn choose_target(asked: Option<Target>, module: &Module<'_>, device: Device) -> Result<Target> {
    match (asked, warpbound::target_of(module)) {
        (Some(asked), Ok(Some(own))) if own.chip() == asked.chip() => Ok(own),
        (Some(asked), _) => Ok(asked),
        (None, Ok(Some(own))) => Ok(own),
        (None, Ok(None)) => Ok(device.detect()?.unwrap_or_else(|| {
            crate::bad_usage("the module names no chip: give one, such as --chip sm_90 or --chip gfx942")
        })),
        (None, Err(error)) => Err(error.into()),
    }
}

/// Reads `X,Y,Z` or `XxYxZ`. A size that is left out is one.
fn parse_sizes(text: &str) -> Result<[u64; 3], String> {
    let mut given = Vec::new();
    for size in text.split([',', 'x']) {
        given.push(size.trim().parse::<u64>().map_err(|error| error.to_string())?);
    }
    match given[..] {
        [x] => Ok([x, 1, 1]),
        [x, y] => Ok([x, y, 1]),
        [x, y, z] => Ok([x, y, z]),
        _ => Err("there are at most three sizes".into()),
    }
}

pub fn warn(warnings: &[Diagnostic]) {
    for warning in warnings {
        complain(warning);
    }
}
