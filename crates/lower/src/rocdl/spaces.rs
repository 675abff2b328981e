//! Memory that stock's conversion, or the back end, crashes on.

use warpbound_ir::{Diagnostic, Failed, Op, Value, report};
use warpbound_target::Target;

/// From here on, an address space holds descriptors of buffers, or nothing at all.
const FIRST_WITHOUT_ADDRESSES: i64 = 8;

/// How the attributes of the `ptr` dialect are printed. It has no views, since none of its ops is lowered.
const POINTER_ATTRIBUTE: &str = "#ptr.";

/// Refuses the first memref in such a space.
pub fn refuse_unknown(device: Op<'_>, target: Target) -> Result<(), Failed> {
    let values = device.all().into_iter().flat_map(|op| {
        let arguments: Vec<_> = op.blocks().flat_map(|block| block.arguments()).collect();
        op.results().into_iter().chain(arguments)
    });
    report(values.filter_map(|value| refusal(value, target)).take(1).collect::<Vec<_>>())
}

fn refusal(value: Value<'_>, target: Target) -> Option<Diagnostic<'_>> {
    let space = value.ty().memref()?.memory_space?;
    let is_unknown = match space.int() {
        Some(number) => number >= FIRST_WITHOUT_ADDRESSES,
        None => space.to_string().starts_with(POINTER_ATTRIBUTE),
    };
    is_unknown.then(|| value.location().error(format!("{target} has no memrefs in the memory space {space}")))
}
