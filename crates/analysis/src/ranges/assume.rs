//! Ranges from `llvm.intr.assume`.
//!
//! An assumption holds only where it runs. It is taken as a fact about a value, wherever that is
//! used, only if nothing can come between the value's definition and the assumption: both are in
//! one block, and every op between them returns.

use super::{comparison::Comparison, range::Range};
use rustc_hash::FxHashSet;
use warpbound_ir::{Block, Op, Value};
use warpbound_ops::{OpKind, Predicate, arith, llvm, meaning, memref, prelude::*};

/// One thing that a block assumes.
pub struct Assumption<'a> {
    /// The op that says so.
    pub at: Op<'a>,
    /// What it is about.
    pub value: Value<'a>,
    /// The values that it leaves; possibly none.
    pub range: Range,
    /// Whether it holds from the value's definition on.
    pub is_fact: bool,
    /// The size that it bounds, if that holds from the memref's definition on.
    pub size: Option<SizeOf<'a>>,
}

/// The size of one dimension of a memref.
#[derive(Clone, Copy)]
pub struct SizeOf<'a> {
    /// The memref.
    pub memref: Value<'a>,
    /// The dimension.
    pub dim: usize,
}

/// A range that a value lies in if some condition is true.
pub(super) struct Implied<'a> {
    pub value: Value<'a>,
    pub range: Range,
}

/// What `block`, whose ops are `ops`, assumes; in order.
pub fn assumptions<'a>(block: Block<'a>, ops: &[Op<'a>]) -> Vec<Assumption<'a>> {
    let Some(last) = ops.iter().rposition(|op| op.is::<llvm::IntrAssume>()) else { return Vec::new() };
    let mut found = Vec::new();
    // The values from whose definition control is sure to reach the current op.
    let mut fresh: FxHashSet<_> = block.arguments().into_iter().collect();
    for &op in &ops[..=last] {
        if let Some(assume) = op.cast::<llvm::IntrAssume>() {
            for Implied { value, range } in implied_by(assume.cond()) {
                let size = SizeOf::read_by(value).filter(|size| fresh.contains(&size.memref));
                found.push(Assumption { at: op, value, range, is_fact: fresh.contains(&value), size });
            }
        } else if op.any(may_not_return) {
            fresh.clear();
        }
        fresh.extend(op.results());
    }
    found
}

impl<'a> SizeOf<'a> {
    /// The size that `value` is, if a `memref.dim` of a constant dimension gives it.
    fn read_by(value: Value<'a>) -> Option<Self> {
        let read = value.produced_by::<memref::Dim>()?;
        let dim = usize::try_from(read.index().constant()?).ok()?;
        Some(Self { memref: read.source(), dim })
    }
}

/// Whether `op` itself, apart from the ops inside it, may stop the thread or run for ever.
fn may_not_return(op: Op<'_>) -> bool {
    match op.kind() {
        // The effects of these do not tell whether they return.
        OpKind::LlvmIntrAssume | OpKind::GpuBarrier | OpKind::SimtSyncLanes => false,
        OpKind::CfAssert | OpKind::ScfWhile | OpKind::LlvmIntrTrap => true,
        _ if meaning(op).ends_thread => true,
        // An op of unknown effects may do anything, and branches between blocks can form a loop.
        _ => op.effects().is_none() || op.regions().any(|region| region.blocks().len() > 1),
    }
}

/// What `condition` being true says about values: each comparison that is `and`ed into it holds.
pub(super) fn implied_by(condition: Value<'_>) -> Vec<Implied<'_>> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut work = vec![condition];
    while let Some(condition) = work.pop() {
        let Some(op) = condition.producer() else { continue };
        if !seen.insert(condition) {
            continue;
        }
        if let Some(both) = op.cast::<arith::Andi>() {
            work.extend([both.lhs(), both.rhs()]);
        } else if let Some(implied) = Comparison::of(op).and_then(implied_by_comparison) {
            found.push(implied);
        }
    }
    found
}

/// What a comparison with a constant says of its other operand, if an interval can hold that.
fn implied_by_comparison(comparison: Comparison<'_>) -> Option<Implied<'_>> {
    let has_bound_on_right = comparison.right.constant().is_some();
    let Comparison { predicate, left: value, right: bound } =
        if has_bound_on_right { comparison } else { comparison.mirrored() };
    let bound = i128::from(bound.constant()?);
    let all = Range::signed(value.ty().int_bits()?);
    let range = match predicate {
        Predicate::Eq => Range::exactly(bound),
        Predicate::Slt => Range::new(all.lo, bound - 1),
        Predicate::Sle => Range::new(all.lo, bound),
        Predicate::Sgt => Range::new(bound + 1, all.hi),
        Predicate::Sge => Range::new(bound, all.hi),
        Predicate::Ult if bound >= 0 => Range::new(0, bound - 1),
        Predicate::Ule if bound >= 0 => Range::new(0, bound),
        _ => return None,
    };
    Some(Implied { value: before_lossless_cast(value), range })
}

/// A cast between `index` and `i64` changes nothing, so what holds of its result holds of its source.
fn before_lossless_cast(value: Value<'_>) -> Value<'_> {
    let has_64_bits = |value: Value<'_>| value.ty().int_bits() == Some(64);
    match value.produced_by::<arith::IndexCast>() {
        Some(cast) if has_64_bits(value) && has_64_bits(cast.in_()) => cast.in_(),
        _ => value,
    }
}
