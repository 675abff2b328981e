//! Internal to Warpbound, with no stable API: turns parallel programs into mapped `scf.forall` loops.
//!
//! The linalg and tensor ops of each block are `read` into a [`graph`] of plain data. [`fusion`] decides
//! which of them become kernels, and [`schedules`] which threads do what in each. `emit` writes those as
//! mapped loops, which the mapper then treats like any that a user wrote. Stock's bufferization gives the
//! remaining tensors their buffers (`buffers`), and the linalg ops on memrefs then take the same way.
//! Last come the loops that the program spells out (`nests`).

#![forbid(unsafe_code)]

mod arrays;
mod boundary;
mod buffers;
mod copies;
mod emit;
pub mod fusion;
pub mod graph;
mod host;
pub mod laws;
mod nests;
mod numbers;
mod overlap;
mod read;
pub mod report;
mod rewrites;
pub mod schedules;
mod stock;
mod temporaries;

pub use host::{SEQUENTIAL, has_gpu_code};
pub use nests::{Decision, warn_of_parallel_work};

use buffers::Copies;
use read::Phase;
use report::Reporter;
use std::sync::Mutex;
use warpbound_ir::{Context, Failed, Op, Root};
use warpbound_ops::{Dialect, builtin, prelude::*};
use warpbound_target::Target;

/// What the caller says about offloading.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The chip. Without one, the schedules suit any.
    pub target: Option<Target>,
    /// If the kernels are to be described: the attribute that gives each its position in the report.
    pub label: Option<&'static str>,
    /// Whether a schedule may regroup and rescale floats. Lowering takes the other liberties of fast math.
    pub fast_math: bool,
}

impl Options {
    /// Kernels for no particular chip shuffle within this many lanes, which every chip can.
    const NARROWEST_WARP: u32 = 32;

    /// The lanes that a schedule may count on.
    pub fn warp_size(&self) -> i64 {
        self.target.map_or(Self::NARROWEST_WARP, Target::warp_size).into()
    }
}

/// What offloading decided.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Of the linalg and tensor ops.
    pub arrays: report::Arrays,
    /// One for each loop of the source that may have been parallel.
    pub loops: Vec<Decision>,
}

/// The dialects that scheduling creates ops of.
const DIALECTS: &[Dialect] = {
    use Dialect::*;
    &[Amdgpu, Arith, Bufferization, Complex, Gpu, Index, Linalg, Math, Memref, Nvgpu, Scf, Tensor, Vector]
};

/// Moves the parallel work of a module's host code into mapped loops, and gives its tensors buffers.
/// Work that stays on the host gets a warning.
pub fn offload(root: &mut Root<'_>, options: &Options) -> Result<Report, Failed> {
    let arrays = Mutex::default();
    let schedule = |module: Op<'_>, phase: Phase| {
        arrays::schedule(module, phase, options, &mut Reporter::new(&arrays, options.label));
    };
    in_each_module(root, &|root| {
        buffers::replace_tensors(root, Copies::Parallel, |module| schedule(module, Phase::Tensors))?;
        root.edit(|module| schedule(module, Phase::Memrefs));
        Ok(())
    })?;
    let loops = root.edit(|module| nests::offload(module, options));
    Ok(Report { arrays: arrays.into_inner().unwrap_or_default(), loops })
}

/// Only gives a module's tensors buffers, as [`offload`] would. A module without any stays as it is.
pub fn bufferize(root: &mut Root<'_>) -> Result<(), Failed> {
    in_each_module(root, &|root| buffers::replace_tensors(root, Copies::Plain, |_| {}))
}

fn in_each_module(
    root: &mut Root<'_>,
    work: &(dyn Fn(&mut Root<'_>) -> Result<(), Failed> + Sync),
) -> Result<(), Failed> {
    root.edit(|module| {
        if !module.is::<builtin::Module>() {
            return Err(module
                .error("code can only be offloaded when the pass runs on its builtin.module")
                .emit());
        }
        if module.any(|op| buffers::has_tensor(op) || op.dialect() == Dialect::Linalg) {
            load_dialects(module.context());
        }
        Ok(())
    })?;
    root.for_each(|module| module.inner_modules(), |_, mut inner| in_each_module(&mut inner, work))?;
    work(root)
}

/// Loads all that [`offload`] may need. A pass must do so before any thread starts.
pub fn load_dialects(context: Context<'_>) {
    context.load(DIALECTS);
    context.load(nests::DIALECTS);
    context.load_for_passes(&stock::all_passes());
}
