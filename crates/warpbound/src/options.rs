//! What the caller can choose.

use crate::{GridBounds, Target};
use warpbound_bounds::TargetChoice;
use warpbound_driver::{Conversion, Settings};
use warpbound_ir::Op;

/// The form of compiled code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// The lowered module as text, with its host code.
    Mlir,
    /// Optimized LLVM IR as text.
    Llvm,
    /// PTX or AMDGCN as text.
    #[default]
    Assembly,
    /// A .cubin, which needs `ptxas`, or an .hsaco, which needs `ld.lld`.
    Binary,
    /// A shared library for this machine's kind of CPU, which has the host code too, and needs neither
    /// MLIR nor a toolkit. Making it needs `ld.lld`.
    Library,
}

/// A target, and how to compile for it. A [`Target`] converts into the defaults.
///
/// ```
/// use warpbound::{Emit, Options, Target};
/// let options = Options::new(Target::new("gfx942")?).block([256, 1, 1]).emit(Emit::Llvm);
/// assert_eq!(options.target().warp_size(), 64);
/// # Ok::<(), warpbound::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Options {
    target: Target,
    pub(crate) emit: Emit,
    /// `None` leaves it to the module.
    offload: Option<bool>,
    pub(crate) block: Option<[u64; 3]>,
    pub(crate) grid: Option<[u64; 3]>,
    pub(crate) max_block: Option<u64>,
    pub(crate) entry: Option<String>,
    sync_after_distribute: bool,
    every_thread: bool,
    pub(crate) grid_bounds: GridBounds,
    bare_pointers: bool,
    pub(crate) fast_math: bool,
    pub(crate) debug_locations: bool,
    pub(crate) conversion: Conversion,
}

impl Options {
    /// The defaults: sizes are inferred, barriers are placed, and the output is assembly.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            emit: Emit::default(),
            offload: None,
            block: None,
            grid: None,
            max_block: None,
            entry: None,
            sync_after_distribute: true,
            every_thread: false,
            grid_bounds: GridBounds::default(),
            bare_pointers: false,
            fast_math: false,
            debug_locations: false,
            conversion: Conversion::default(),
        }
    }

    /// The chip to compile for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The form of the code that [`compile`](crate::compile) returns.
    pub fn emit(self, emit: Emit) -> Self {
        Self { emit, ..self }
    }

    /// Whether the host's parallel work, such as linalg ops on tensors, becomes kernels.
    ///
    /// By default it does when a module with no GPU code is compiled, run or explained. It does not
    /// in [`lower`](crate::lower) and its pass.
    pub fn offload(self, offload: bool) -> Self {
        Self { offload: Some(offload), ..self }
    }

    /// The block of every mapped nest. Loops that do not match it idle or stride.
    /// For LLVM IR, the only block that its kernels are launched with.
    pub fn block(self, threads: [u64; 3]) -> Self {
        Self { block: Some(threads), ..self }
    }

    /// The grid of every mapped nest. For LLVM IR, the only grid that its kernels are launched with.
    pub fn grid(self, blocks: [u64; 3]) -> Self {
        Self { grid: Some(blocks), ..self }
    }

    /// For LLVM IR, the most threads in a block of any shape.
    pub fn max_block(self, threads: u64) -> Self {
        Self { max_block: Some(threads), ..self }
    }

    /// For LLVM IR, the one kernel that the block, the grid and the most threads hold for, by its symbol or its
    /// name in C++. By default they hold for all.
    pub fn entry(self, kernel: impl Into<String>) -> Self {
        Self { entry: Some(kernel.into()), ..self }
    }

    /// With `false`, barriers for memory dependences are left to you.
    pub fn sync_after_distribute(self, sync_after_distribute: bool) -> Self {
        Self { sync_after_distribute, ..self }
    }

    /// With `true`, the code between loops has its effects on every thread, not once.
    pub fn every_thread(self, every_thread: bool) -> Self {
        Self { every_thread, ..self }
    }

    /// What to assume of each kernel's grid.
    pub fn grid_bounds(self, grid_bounds: GridBounds) -> Self {
        Self { grid_bounds, ..self }
    }

    /// With `true`, a kernel takes one pointer for each memref, which must have a static shape.
    pub fn bare_pointers(self, bare_pointers: bool) -> Self {
        Self { bare_pointers, ..self }
    }

    /// With `true`, kernels trade the last bits of floats for speed: they approximate functions and divisions,
    /// regroup sums and drop rounding steps. Infinities and NaNs keep their meaning.
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { fast_math, ..self }
    }

    /// With `true`, the code says which source line each part came from.
    pub fn debug_locations(self, debug_locations: bool) -> Self {
        Self { debug_locations, ..self }
    }

    /// Whether compiling, running or explaining this module offloads.
    pub(crate) fn offloads(&self, module: Op<'_>) -> bool {
        self.offload.unwrap_or_else(|| !warpbound_schedule::has_gpu_code(module))
    }

    /// Those that concern offloading.
    pub(crate) fn scheduling(&self) -> warpbound_schedule::Options {
        warpbound_schedule::Options { target: Some(self.target), label: None, fast_math: self.fast_math }
    }

    /// The same, as the pipeline takes them.
    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings {
            target: TargetChoice::of(self.target),
            offloads: self.offload == Some(true),
            bare_pointers: self.bare_pointers,
            fast_math: self.fast_math,
            conversion: self.conversion,
            ..Settings::default()
        };
        settings.mapping.block = self.block.map(signed);
        settings.mapping.grid = self.grid.map(signed);
        settings.mapping.omits_barriers = !self.sync_after_distribute;
        settings.mapping.every_thread = self.every_thread;
        settings.bounds.grid_bounds = self.grid_bounds;
        settings
    }

    /// The same, as passes take them.
    pub(crate) fn pass_options(&self) -> Vec<PassOption> {
        let mut options = vec![
            PassOption::new("chip", self.target),
            PassOption::new("wave-size", self.target.warp_size()),
            PassOption::new("sync-after-distribute", self.sync_after_distribute),
            PassOption::new("every-thread", self.every_thread),
            PassOption::new("grid-bounds", format!("{:?}", self.grid_bounds).to_lowercase()),
            PassOption::new("bare-pointers", self.bare_pointers),
            PassOption::new("fast-math", self.fast_math),
            PassOption::new("offload", self.offload == Some(true)),
        ];
        if let Some(version) = self.target.code_object_version() {
            options.push(PassOption::new("code-object-version", version));
        }
        if let Some(block) = self.block {
            options.push(PassOption::sizes("block-dims", block));
        }
        if let Some(grid) = self.grid {
            options.push(PassOption::sizes("grid-dims", grid));
        }
        options
    }
}

/// A size that does not fit stays too large for any chip, and is refused there.
fn signed(sizes: [u64; 3]) -> Vec<i64> {
    sizes.map(|size| size.try_into().unwrap_or(i64::MAX)).to_vec()
}

impl From<Target> for Options {
    fn from(target: Target) -> Self {
        Self::new(target)
    }
}

impl From<&Options> for Options {
    fn from(options: &Options) -> Self {
        options.clone()
    }
}

/// One setting, as it is written after a pass's name.
pub(crate) struct PassOption {
    pub name: &'static str,
    pub value: String,
}

impl PassOption {
    fn new(name: &'static str, value: impl ToString) -> Self {
        Self { name, value: value.to_string() }
    }

    pub fn sizes(name: &'static str, [x, y, z]: [u64; 3]) -> Self {
        Self::new(name, format!("{x},{y},{z}"))
    }
}
