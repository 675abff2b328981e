//! Describes one launch in terms of its host function's arguments.

use super::{Formula, Launch, Operator, derive::Deriver};
use warpbound_analysis::ranges::{Comparison, LaunchSizes};
use warpbound_ir::{Op, Value};
use warpbound_ops::{Predicate, arith, gpu, prelude::*, scf};

/// How deeply the conjunctions of a guard may nest.
const MOST_GUARD_DEPTH: u32 = 3;

pub fn describe<'a>(op: gpu::LaunchFunc<'a>, deriver: &mut Deriver<'a>) -> Launch {
    let host = deriver.function;
    let LaunchSizes { grid, block, cluster } = LaunchSizes::of(op.untyped()).expect("the sizes of a launch");
    let mut formula = |value| match deriver.formula(value) {
        basic if basic.is_basic() => basic,
        _ => deriver.argument(value).map_or(Formula::Unknown, |index| Formula::Argument { index }),
    };
    Launch {
        function: host.symbol_name().filter(|_| host.is_function()).map(Into::into),
        grid: grid.map(&mut formula),
        block: block.map(&mut formula),
        cluster: cluster.map(|sizes| sizes.map(&mut formula)),
        dynamic_shared_bytes: shared_bytes(op, &mut formula),
        arguments: op.kernel_operands().into_iter().map(&mut formula).collect(),
        in_control_flow: is_in_control_flow(op.untyped(), host, &grid),
    }
}

/// An arena is added to a launch's own size in 32 bits. In a legal launch that sum does not wrap.
pub fn shared_bytes<'a>(
    launch: gpu::LaunchFunc<'a>,
    formula: &mut impl FnMut(Value<'a>) -> Formula,
) -> Formula {
    let Some(bytes) = launch.dynamic_shared_memory_size() else { return Formula::Constant(0) };
    match (formula(bytes), bytes.produced_by::<arith::Addi>()) {
        (whole @ Formula::Constant(_), _) | (whole, None) => whole,
        (_, Some(sum)) => formula(sum.lhs()).apply(Operator::Add, formula(sum.rhs())),
    }
}

/// A branch that only skips an empty grid does not count, since the manifest's reader skips that too.
fn is_in_control_flow<'a>(launch: Op<'a>, host: Op<'a>, grid: &[Value<'a>; 3]) -> bool {
    let skips_empty_grid = |op: Op<'a>| match op.cast::<scf::If>() {
        Some(branch) => says_not_empty(branch.condition(), grid, MOST_GUARD_DEPTH),
        None => false,
    };
    let has_branches = host.blocks().count() > 1;
    let mut around = launch.ancestors().take_while(|&parent| parent != host);
    has_branches || !around.all(skips_empty_grid)
}

/// Whether a condition only asks that sizes of this grid are not zero.
fn says_not_empty<'a>(condition: Value<'a>, grid: &[Value<'a>; 3], depth: u32) -> bool {
    let Some(op) = condition.producer() else { return false };
    if op.is::<arith::Andi>() && depth > 0 {
        return op.operands().into_iter().all(|part| says_not_empty(part, grid, depth - 1));
    }
    let Some(Comparison { predicate: Predicate::Ne, left, right }) = Comparison::of(op) else { return false };
    right.constant() == Some(0) && grid.iter().any(|&size| is_size_for(size, left))
}

/// A loop's count becomes a size of the grid as it is, or clamped to the chip's limit.
fn is_size_for<'a>(size: Value<'a>, count: Value<'a>) -> bool {
    size == count || size.produced_by::<arith::Minui>().is_some_and(|clamp| clamp.lhs() == count)
}
