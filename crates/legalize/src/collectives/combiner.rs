//! One step of a reduction, which makes one value of two.

use crate::numbers::compute;
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{
    OpKind,
    gpu::{self, AllReduceOperation},
    llvm,
    prelude::*,
    scf,
};

/// How a reduction combines two values.
#[derive(Clone, Copy)]
pub enum Combiner<'a> {
    /// By an operation that it names.
    Named(AllReduceOperation),
    /// By the region of this op.
    Region(gpu::AllReduce<'a>),
}

impl<'a> Combiner<'a> {
    /// Creates the ops that combine two values.
    pub fn combine(self, at: Builder<'a>, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        match self {
            Self::Named(operation) => compute(at, arith_op(operation, left.ty()), left, right),
            Self::Region(reduction) => run_region(at, reduction, &[left, right]),
        }
    }
}

fn arith_op(operation: AllReduceOperation, ty: Type<'_>) -> OpKind {
    let is_float = ty.scalar().float_bits().is_some();
    match operation {
        AllReduceOperation::Add if is_float => OpKind::ArithAddf,
        AllReduceOperation::Add => OpKind::ArithAddi,
        AllReduceOperation::Mul if is_float => OpKind::ArithMulf,
        AllReduceOperation::Mul => OpKind::ArithMuli,
        AllReduceOperation::And => OpKind::ArithAndi,
        AllReduceOperation::Or => OpKind::ArithOri,
        AllReduceOperation::Xor => OpKind::ArithXori,
        AllReduceOperation::Minui => OpKind::ArithMinui,
        AllReduceOperation::Minsi => OpKind::ArithMinsi,
        AllReduceOperation::Minnumf => OpKind::ArithMinnumf,
        AllReduceOperation::Minimumf => OpKind::ArithMinimumf,
        AllReduceOperation::Maxui => OpKind::ArithMaxui,
        AllReduceOperation::Maxsi => OpKind::ArithMaxsi,
        AllReduceOperation::Maxnumf => OpKind::ArithMaxnumf,
        AllReduceOperation::Maximumf => OpKind::ArithMaximumf,
    }
}

/// Runs a copy of a reduction's region, and gives what that yields.
fn run_region<'a>(at: Builder<'a>, reduction: gpu::AllReduce<'a>, arguments: &[Value<'a>]) -> Value<'a> {
    // A region can be copied only with its op.
    let copy = at.copy(*reduction).cast::<gpu::AllReduce>().expect("a copy of the same kind");
    let result = match copy.body().blocks()[..] {
        [only] => at.inline(only, arguments),
        _ => run_blocks(at, copy, arguments),
    };
    copy.erase();
    result
}

/// Moves the blocks of a region that has branches into an `scf.execute_region`.
fn run_blocks<'a>(at: Builder<'a>, reduction: gpu::AllReduce<'a>, arguments: &[Value<'a>]) -> Value<'a> {
    let run = scf::ExecuteRegion::new(at).results_types(&[reduction.result().ty()]).build();
    // Its entry block can have no arguments, so a branch passes them.
    let start = Builder::at_end(run.region().add_block(), at.location);
    llvm::Br::new(start, arguments, reduction.untyped().body()).build();
    run.region().take_blocks(reduction.body());

    for block in run.blocks() {
        let Some(end) = block.terminator().and_then(|last| last.cast::<gpu::Yield>()) else { continue };
        scf::Yield::new(Builder::before(*end), &end.values()).build();
        end.erase();
    }
    run.result(0)
}
