//! Keeps a nest with no iterations from being launched, and its buffers from being copied.

use warpbound_analysis::views::Mixed;
use warpbound_ir::{Builder, Op};
use warpbound_ops::{
    OpKind, Predicate,
    mapping::{self, Item, Processor},
    prelude::*,
    scf,
};

/// Puts a site under a test of its run-time bounds. The mapper does so for a block loop, whose grid
/// would be empty, but gives any other loop its one block.
pub fn skip_if_empty(site: Op<'_>) {
    let Some(forall) = site.cast::<scf::Forall>().filter(|_| site.result_count() == 0) else { return };
    let is_for_blocks = |item: &Item| matches!(item, Item::Dim(dim) if dim.processor == Processor::Block);
    if mapping::read(forall).iter().any(is_for_blocks) {
        return;
    }
    let at = Builder::before(site);
    let value = |bound| match bound {
        Mixed::Constant(number) => at.index(number),
        Mixed::Dynamic(value) => value,
    };
    let is_constant = |bound| match bound {
        Mixed::Constant(_) => true,
        Mixed::Dynamic(value) => value.constant().is_some(),
    };
    let lowers = Mixed::list(&forall.static_lower_bound(), &forall.dynamic_lower_bound());
    let uppers = Mixed::list(&forall.static_upper_bound(), &forall.dynamic_upper_bound());
    let open =
        lowers.into_iter().zip(uppers).filter(|&(lower, upper)| !is_constant(lower) || !is_constant(upper));
    let tests = open.map(|(lower, upper)| at.compare(Predicate::Slt, value(lower), value(upper)));
    if let Some(has_iterations) = tests.reduce(|all, test| at.binary(OpKind::ArithAndi, all, test)) {
        at.when(has_iterations).take(site);
    }
}
