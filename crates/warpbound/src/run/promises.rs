//! Warns of arguments that overlap, although the entry promises that they do not.

use melior::ir::Module;
use warpbound_analysis::{
    aliases::{may_overlap, without_promises},
    usage::Usage,
};
use warpbound_ir::{Op, Value, capture, captured::Diagnostic, inspect_op};
use warpbound_ops::{memref, prelude::*};
use warpbound_sim::{Bound, overlapping_arguments};

/// One warning for each such pair of which one may be written. The promise is only broken if the code touches the
/// bytes that they have in common, so it is no fault.
pub(super) fn warn_of_overlaps(
    module: &Module<'_>,
    entry: Option<&str>,
    arguments: &[Bound],
) -> Vec<Diagnostic> {
    let pairs = overlapping_arguments(arguments);
    let warn = |root: Op<'_>| {
        let function = warpbound_sim::choose(root, entry).ok()?;
        let parameters = function.region(0).entry()?.arguments();
        for [first, second] in pairs {
            let both = [*parameters.get(first)?, *parameters.get(second)?];
            let is_written =
                |buffer: Value<'_>| buffer.ty().is_memref() && Usage::of(buffer, |_| None).writes;
            if let Some(promise) = promise_about(function, both).filter(|_| both.into_iter().any(is_written))
            {
                let message =
                    format!("arguments {first} and {second} overlap, but are promised here to be apart");
                promise.error(message).warn();
            }
        }
        Some(())
    };
    capture(module.context(), || inspect_op(&module.as_operation(), warn)).diagnostics
}

/// The function itself for an `llvm.noalias`, or a `memref.distinct_objects` that it always reaches.
fn promise_about<'a>(function: Op<'a>, both: [Value<'a>; 2]) -> Option<Op<'a>> {
    if !may_overlap(both[0], both[1]) {
        return Some(function);
    }
    let mut promises = function.body().ops().into_iter().filter(|op| op.is::<memref::DistinctObjects>());
    promises.find(|promise| {
        let named: Vec<_> = promise.operands().into_iter().map(without_promises).collect();
        both.iter().all(|buffer| named.contains(buffer))
    })
}
