//! Reads the region that computes one element.

use super::{
    piece::{Binding, Body, Obstacle, Part},
    sizes::shaped,
};
use crate::{
    graph::{Index, Role},
    numbers::is_number,
};
use rustc_hash::FxHashSet;
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Block, Op, Value};
use warpbound_ops::{Dialect, OpKind, Typed, arith, cf, linalg, prelude::*};

/// A read of one element at subscripts that the body computes.
pub struct Gather<'a> {
    pub source: Value<'a>,
    pub subscripts: Vec<Value<'a>>,
}

impl<'a> Gather<'a> {
    pub fn of(op: Op<'a>) -> Option<Self> {
        match op.typed() {
            Typed::TensorExtract(extract) => {
                Some(Self { source: extract.tensor(), subscripts: extract.indices() })
            }
            Typed::MemrefLoad(load) => Some(Self { source: load.memref(), subscripts: load.indices() }),
            _ => None,
        }
    }
}

/// Fusing repeats, drops and reorders iterations, so a region may only compute, read and assert.
pub fn check<'a>(owner: Op<'a>, summaries: &mut Summaries<'a>) -> Result<(), Obstacle> {
    let is_harmless = |op: Op<'a>| {
        let takes_numbers = op.operands().into_iter().all(|operand| is_number(operand.ty()));
        let is_allowed = match op.kind() {
            OpKind::TensorExtract | OpKind::MemrefLoad => shaped(op.operand(0)).is_some(),
            OpKind::CfAssert | OpKind::MemrefDim => true,
            OpKind::FuncCall => {
                let callee = summaries.of(op);
                takes_numbers && !callee.reads && !callee.writes
            }
            _ => takes_numbers && op.effects().is_some_and(|effects| effects.is_empty()),
        };
        is_allowed && op.results().into_iter().all(|result| is_number(result.ty()))
    };
    let mut inside = owner.find(|op| op != owner).into_iter();
    if inside.all(is_harmless) { Ok(()) } else { Err(Obstacle::ImpureBody) }
}

/// The ops of a block that some values depend on.
pub struct Slice<'a> {
    /// In order.
    pub steps: Vec<Op<'a>>,
    /// Those values, and all that the steps use.
    pub used: FxHashSet<Value<'a>>,
}

impl<'a> Slice<'a> {
    /// It has the ops that pass `is_root` too, but nothing that only `given` values depend on.
    pub fn of(
        block: Block<'a>,
        values: &[Value<'a>],
        given: &[Value<'a>],
        is_root: fn(Op<'a>) -> bool,
    ) -> Self {
        let mut slice = Self { steps: Vec::new(), used: values.iter().copied().collect() };
        for op in block.ops().into_iter().rev().skip(1) {
            let is_wanted = |result: &Value<'a>| slice.used.contains(result) && !given.contains(result);
            if op.results().iter().any(is_wanted) || is_root(op) {
                slice.used.extend(op.all().into_iter().flat_map(Op::operands));
                slice.steps.push(op);
            }
        }
        slice.steps.reverse();
        slice
    }
}

pub fn asserts(op: Op<'_>) -> bool {
    op.any(Op::is::<cf::Assert>)
}

impl<'a> Body<'a> {
    /// Adds the slice's gathers, cost and scalars to `part`. `bindings` are those of the block's
    /// arguments, and `loops` has the value of each `linalg.index`.
    pub fn read(
        part: &mut Part<'a>,
        owner: Op<'a>,
        slice: Slice<'a>,
        yields: Vec<Value<'a>>,
        bindings: Vec<(Value<'a>, Binding<'a>)>,
        loops: &[Index],
    ) -> Self {
        let ops: Vec<_> = slice.steps.iter().flat_map(|step| step.all()).collect();
        let mut body = Self { steps: slice.steps, yields, bindings, ..Self::default() };
        for index in ops.iter().filter_map(|op| op.cast::<linalg::Index>()) {
            body.bindings.push((index.result(), Binding::Index(loops[index.dim() as usize].clone())));
        }
        for &op in &ops {
            if let Some(gather) = Gather::of(op) {
                let subscripts = gather.subscripts.iter().map(|&value| body.subscript(value)).collect();
                body.gathers.insert(op, part.read(gather.source, subscripts, Role::Conditional));
            }
            body.contracted.extend(sum_of_product(op).into_iter().flat_map(|sum| [op, sum]));
        }

        let bound = body.bindings.iter().filter_map(|(_, binding)| match binding {
            Binding::Scalar(scalar) => Some(scalar),
            _ => None,
        });
        let is_passed = |value: &&Value<'a>| {
            is_number(value.ty())
                && !value.is_defined_in(owner)
                && value.produced_by::<arith::Constant>().is_none()
        };
        part.node.scalars += slice.used.iter().chain(bound).filter(is_passed).count();
        part.node.cost = ops.iter().fold(0, |sum: u32, &op| sum.saturating_add(cost(op)));
        part.node.has_effects = ops.iter().any(|op| op.is::<cf::Assert>());
        body
    }

    fn subscript(&self, value: Value<'a>) -> Index {
        match self.bindings.iter().find(|(bound, _)| *bound == value) {
            Some((_, Binding::Index(index))) => index.clone(),
            _ => value.constant().map_or_else(Index::unknown, Index::constant),
        }
    }
}

/// The sum that is all that a product is for. A product that two ops use keeps its rounding, so that both
/// see the same number.
fn sum_of_product(op: Op<'_>) -> Option<Op<'_>> {
    let [user] = op.cast::<arith::Mulf>()?.result().users()[..] else { return None };
    matches!(user.kind(), OpKind::ArithAddf | OpKind::ArithSubf).then_some(user)
}

/// About how many instructions an op takes.
fn cost(op: Op<'_>) -> u32 {
    use OpKind::*;
    match op.kind() {
        LinalgIndex | ArithConstant | ArithBitcast | ArithIndexCast => 0,
        ArithDivf | ArithDivsi | ArithDivui | ArithRemsi | ArithRemui | MathSqrt | MathRsqrt => 10,
        ArithCeildivsi | ArithCeildivui | ArithFloordivsi => 10,
        MathAbsf | MathAbsi | MathFloor | MathCeil | MathFma | MathCopysign => 1,
        ArithRemf => 20,
        kind if kind.dialect() == Dialect::Math => 20,
        // How long these take is not known, so they are never repeated.
        FuncCall => 1000,
        _ if op.is_loop() => 1000,
        _ => 1,
    }
}
