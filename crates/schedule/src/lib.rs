//! Internal to Warpbound, with no stable API: turns parallel programs into mapped `scf.forall` loops.
//!
//! The elementwise linalg ops of each block are read into a [`graph`] of plain data (`read`). [`fusion`]
//! decides which of them become kernels, and what each kernel computes. `emit` writes those as mapped
//! loops, which the mapper then treats like any that a user wrote. Stock's bufferization gives the
//! remaining tensors their buffers (`buffers`), and whatever was not scheduled runs on the host.

#![forbid(unsafe_code)]

mod boundary;
mod buffers;
mod emit;
pub mod fusion;
pub mod graph;
mod host;
mod loops;
#[allow(dead_code)]
mod overlap;
mod read;
mod sizes;
mod stock;
mod temporaries;

pub use host::{SEQUENTIAL, has_gpu_code};

use read::{Elementwise, Program};
use rustc_hash::FxHashSet;
use warpbound_analysis::effects::{AccessKind, accesses};
use warpbound_ir::{Block, Context, Failed, Op, Root};
use warpbound_ops::{Dialect, OpKind, builtin, prelude::*};
use warpbound_target::Target;

/// What the caller says about offloading.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The chip. Without one, the schedules suit any.
    pub target: Option<Target>,
}

/// The dialects that scheduling creates ops of.
const DIALECTS: &[Dialect] =
    &[Dialect::Arith, Dialect::Bufferization, Dialect::Gpu, Dialect::Memref, Dialect::Scf, Dialect::Tensor];

/// Moves the parallel work of a module's host code into mapped loops, and gives its tensors buffers.
/// Work that stays on the host gets a warning.
pub fn offload(root: &mut Root<'_>, _: &Options) -> Result<(), Failed> {
    in_each_module(root, schedule_module)
}

/// Only gives a module's tensors buffers, as [`offload`] would. A module without any stays as it is.
pub fn bufferize(root: &mut Root<'_>) -> Result<(), Failed> {
    in_each_module(root, |_| {})
}

fn in_each_module(root: &mut Root<'_>, rewrite: fn(Op<'_>)) -> Result<(), Failed> {
    root.edit(|module| {
        if !module.is::<builtin::Module>() {
            return Err(module
                .error("code can only be offloaded when the pass runs on its builtin.module")
                .emit());
        }
        if module.any(buffers::has_tensor) {
            load_dialects(module.context());
        }
        Ok(())
    })?;
    root.for_each(host::inner_modules, |_, mut inner| in_each_module(&mut inner, rewrite))?;
    buffers::replace_tensors(root, rewrite)
}

fn schedule_module(module: Op<'_>) {
    let work = host::parallel_work(module);
    let is_work: FxHashSet<_> = work.iter().copied().collect();
    for block in blocks_of(&work) {
        schedule_block(block, &is_work);
    }
}

/// Loads all that [`offload`] may need. A pass must do so before any thread starts.
pub fn load_dialects(context: Context<'_>) {
    context.load(DIALECTS);
    context.load_for_passes(&stock::all_passes());
}

/// In the order written.
fn blocks_of<'a>(ops: &[Op<'a>]) -> Vec<Block<'a>> {
    let mut seen = FxHashSet::default();
    ops.iter().filter_map(|op| op.block()).filter(|&block| seen.insert(block)).collect()
}

/// Fusing moves an op's reads to a later place, which must not pass a write to the memory behind a
/// tensor. So the ops between two such writes are fused apart from the others.
fn schedule_block<'a>(block: Block<'a>, work: &FxHashSet<Op<'a>>) {
    let mut elementwise = Vec::new();
    for op in block.ops() {
        match work.contains(&op).then(|| Elementwise::read(op)) {
            Some(Ok(found)) => {
                elementwise.push(found);
                continue;
            }
            Some(Err(obstacle)) => {
                op.error(format!("this {} runs on the host, in sequence: {obstacle}", op.name())).warn();
            }
            None => {}
        }
        if op.any(may_change_a_buffer) {
            fuse(std::mem::take(&mut elementwise));
        }
    }
    fuse(elementwise);
}

fn may_change_a_buffer(op: Op<'_>) -> bool {
    match op.kind() {
        OpKind::CfAssert => false,
        OpKind::BufferizationDeallocTensor | OpKind::MemrefDealloc => true,
        _ => accesses(op).iter().any(|access| access.kind == AccessKind::Write),
    }
}

/// Replaces elementwise ops of one block by kernels.
fn fuse(elementwise: Vec<Elementwise<'_>>) {
    sizes::answer_size_queries(&elementwise);
    let program = Program::of(elementwise);
    for kernel in fusion::kernels(&program.graph) {
        emit::kernel(&program, &kernel);
    }
    // Each op's remaining users come after it.
    for member in program.members.iter().rev() {
        member.op.erase();
    }
}
