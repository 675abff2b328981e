//! `memref.copy` in device code.

use warpbound_ir::{Builder, Diagnostic};
use warpbound_ops::{Nested, memref, prelude::*};

/// Stock would call `memcpy` or a library that only the host has.
pub fn copy_by_loops(copy: memref::Copy<'_>) -> Result<(), Diagnostic<'_>> {
    let source = copy.source();
    let target = copy.target();
    let (Some(source_type), Some(_)) = (source.ty().memref(), target.ty().memref()) else {
        return Err(copy.error("device code cannot copy an unranked memref: cast it to its rank first"));
    };
    let Nested { inside, counters } = Builder::before(*copy).over_elements(source);
    let element = memref::Load::new(inside, source_type.element, source, &counters).value();
    memref::Store::new(inside, element, target, &counters).build();
    copy.erase();
    Ok(())
}
