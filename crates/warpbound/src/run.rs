//! Runs a module: in a simulator of any chip, or on a GPU.
//!
//! The simulator executes the lowered NVVM or ROCDL code, and stops at the first [`Fault`]: a data
//! race, a divergent barrier, an access out of bounds and so on. Host code runs too, in a
//! memory of its own. The results
//! are those of the code after LLVM's optimizer, which is what gets emitted.
//!
//! ```
//! use warpbound::{Target, run::{Array, Runner}};
//!
//! let source = r#"
//!   func.func @double(%x: memref<4xf32>) {
//!     scf.forall (%i) in (4) {
//!       %v = memref.load %x[%i] : memref<4xf32>
//!       %w = arith.addf %v, %v : f32
//!       memref.store %w, %x[%i] : memref<4xf32>
//!     } {mapping = [#gpu.thread<x>]}
//!     return
//!   }"#;
//! let context = warpbound::context();
//! let module = warpbound::parse(&context, source, "double.mlir")?;
//!
//! let outcome = Runner::new(Target::new("gfx942")?)
//!     .argument(Array::new(&[4], &[1.0f32, 2.0, 3.0, 4.0])?)
//!     .check(&module)?;
//! assert_eq!(outcome.arguments[0].to_vec(), Some(vec![2.0f32, 4.0, 6.0, 8.0]));
//! assert_eq!(outcome.launches[0].block, [4, 1, 1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod calling;
mod compare;
mod device;
mod error;
mod expectation;
mod load;
mod printed;
mod promises;
mod tolerance;

pub use archive::Archive;
pub use device::Device;
pub use error::{Error, Mismatch, Output, Reference};
pub use expectation::Expectation;
pub use warpbound_sim::{
    AccessKind, AccessProfile, Argument, Array, ArrayError, Checked, Element, Fault, FaultKind,
    KernelProfile, Launch, LineProfile, MemoryKind, Native, Outcome, Profile, Progress, Traffic, Waste,
    WorstLine,
};

use crate::Options;
use melior::ir::Module;
use std::{fmt, sync::Arc};
use warpbound_sim::{Form, KernelSizes, Mode, Order, Settings};

/// How to run a module. It changes no module, and may be shared among threads.
#[derive(Clone)]
#[must_use]
pub struct Runner {
    options: Options,
    device: Device,
    entry: Option<String>,
    arguments: Vec<Argument>,
    seed: u64,
    checks_flags: bool,
    is_profiled: bool,
    tolerance: Option<f64>,
    settings: Settings,
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Runner");
        fields.field("options", &self.options).field("device", &self.device).field("entry", &self.entry);
        fields.finish_non_exhaustive()
    }
}

impl Runner {
    /// The default of [`Self::max_steps`] for small buffers. It grows with the memory in use: by 2000
    /// steps for each byte, up to fifty times this.
    pub const DEFAULT_MAX_STEPS: u64 = warpbound_sim::DEFAULT_MAX_STEPS;

    /// Runs in the simulator, for a [`Target`](crate::Target) or with [`Options`] for lowering.
    pub fn new(options: impl Into<Options>) -> Self {
        Self {
            options: options.into(),
            device: Device::Simulator,
            entry: None,
            arguments: Vec::new(),
            seed: 0,
            checks_flags: false,
            is_profiled: false,
            tolerance: None,
            settings: Settings {
                max_steps: None,
                launch: None,
                dynamic_shared_bytes: 0,
                arguments_on_device: false,
                order: Order::Forward,
                finds_races: true,
                uses_all_cores: false,
                timed_runs: 0,
                progress: None,
            },
        }
    }

    /// Chooses where kernels run.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Names the function or kernel to run. The default is the only public function that no other
    /// calls, or else `main`, or else the only kernel.
    pub fn entry(self, name: impl Into<String>) -> Self {
        Self { entry: Some(name.into()), ..self }
    }

    /// Adds the next argument. With none at all, memrefs of static shape get random data.
    pub fn argument(self, argument: impl Into<Argument>) -> Self {
        self.arguments([argument])
    }

    /// Adds the next arguments.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<Argument>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Makes the simulator pass the memrefs in device memory, as the caller of a library may.
    #[doc(hidden)]
    pub fn arguments_on_device(mut self, on_device: bool) -> Self {
        self.settings.arguments_on_device = on_device;
        self
    }

    /// Chooses the random data. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Gives the grid and block, which an entry that is a kernel needs and a function ignores.
    pub fn launch(mut self, grid: [u64; 3], block: [u64; 3]) -> Self {
        self.settings.launch = Some(KernelSizes { grid, block });
        self
    }

    /// Gives an entry that is a kernel dynamic shared memory.
    pub fn dynamic_shared_bytes(mut self, bytes: u32) -> Self {
        self.settings.dynamic_shared_bytes = bytes;
        self
    }

    /// Limits the loop turns, calls, accesses and waits of all threads together, so that a program
    /// that never ends gives [`FaultKind::StepLimit`]. A real GPU's steps do not count.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.settings.max_steps = Some(steps);
        self
    }

    /// Makes the simulator stop at an `nuw`, `nsw`, `nneg` or `disjoint` flag that does not hold,
    /// even if the poison that results would never be used, and at an access through a pointer
    /// whose `inbounds` or `nuw` does not hold.
    pub fn strict(self, strict: bool) -> Self {
        Self { checks_flags: strict, ..self }
    }

    /// Makes the simulator look for no races, and share the blocks of a long launch among all cores.
    /// A launch that prints, or has atomics on global memory, still runs on one.
    pub fn fast(mut self, fast: bool) -> Self {
        self.settings.finds_races = !fast;
        self.settings.uses_all_cores = fast;
        self
    }

    /// Makes the simulator count what the warps of the optimized kernels do, for [`Outcome::profile`].
    /// That run takes one core. A GPU counts nothing.
    pub fn profile(self, profile: bool) -> Self {
        Self { is_profiled: profile, ..self }
    }

    /// Times each launch on a GPU this often, after a warm-up, for [`Launch::time`],
    /// which is the median. The results are those of one untimed launch.
    pub fn timed_runs(mut self, runs: u32) -> Self {
        self.settings.timed_runs = runs;
        self
    }

    /// How far floats may differ between two runs, relative to the larger one or to 1. The default
    /// is 1e-12 for `f64`, 1e-5 for `f32`, 2e-3 for `f16` and 2e-2 for `bf16`, and wider with
    /// [`Options::fast_math`].
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Calls `report` many times a second during a long run.
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.settings.progress = Some(Arc::new(report));
        self
    }

    /// Runs a source module's sequential meaning, which stock passes give it without the mapper.
    /// Code that reads thread ids or uses barriers or lane operations has none, and is refused.
    pub fn run_sequential(&self, module: &Module<'_>) -> Result<Outcome, Error> {
        let outcome = self.load(module, Mode::Sequential, |loaded| loaded.run(Form::Lowered, Order::Forward));
        outcome.map_err(|error| match error {
            Error::Fault(fault) => Error::SequentialFault(fault),
            error => error,
        })
    }
}
