//! The flags that say what to compile for, and how. The C API reads the same.

use clap::ValueEnum;
use warpbound::{Emit, Error, GridBounds, Options, Target, melior::ir::Module};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Form {
    /// The lowered module, with its host code
    Mlir,
    /// Optimized LLVM IR
    Llvm,
    /// PTX or AMDGCN
    Asm,
    /// A .cubin (needs ptxas) or an .hsaco (needs ld.lld)
    Bin,
    /// A shared library with the host code, for C (needs ld.lld)
    Lib,
}

impl From<Form> for Emit {
    fn from(form: Form) -> Self {
        match form {
            Form::Mlir => Self::Mlir,
            Form::Llvm => Self::Llvm,
            Form::Asm => Self::Assembly,
            Form::Bin => Self::Binary,
            Form::Lib => Self::Library,
        }
    }
}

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
pub struct Flags {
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

impl Flags {
    pub const NO_CHIP: &str = "the module names no chip: give one, such as --chip sm_90 or --chip gfx942";

    /// The chip that is asked for.
    pub fn chip(&self) -> Result<Option<Target>, Error> {
        Ok(self.chip.as_deref().map(Target::new).transpose()?)
    }

    /// The options for a module. `other_chip` is asked if neither that nor the flags name one.
    pub fn options<E: From<Error>>(
        &self,
        module: &Module<'_>,
        other_chip: impl FnOnce() -> Result<Target, E>,
    ) -> Result<Options, E> {
        // The module's own wave size and version hold unless another chip is asked for.
        let target = match (self.chip()?, warpbound::target_of(module)) {
            (Some(asked), Ok(Some(own))) if own.chip() == asked.chip() => own,
            (Some(asked), _) => asked,
            (None, own) => own?.map_or_else(other_chip, Ok)?,
        };
        Ok(self.options_for(self.adjusted(target)?))
    }

    fn adjusted(&self, mut target: Target) -> Result<Target, Error> {
        if let Some(size) = self.wave_size {
            target = target.with_warp_size(size)?;
        }
        if let Some(version) = self.code_object_version {
            target = target.with_code_object_version(version)?;
        }
        Ok(target)
    }

    fn options_for(&self, target: Target) -> Options {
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
