//! `memref.realloc` in device code, which has no heap.

use warpbound_ir::{Builder, Diagnostic, Value};
use warpbound_ops::{OpKind, Space, memref, prelude::*};

/// Makes a new buffer, and copies what fits. That gets its place later, if its size has a bound.
pub fn allocate_and_copy(realloc: memref::Realloc<'_>) -> Result<(), Diagnostic<'_>> {
    let source = realloc.source();
    let Some(source_type) = source.ty().memref().filter(|_| is_private(source)) else {
        return Err(realloc.error(
            "device code can only reallocate a private buffer that it has just made: allocate another, and copy",
        ));
    };
    let at = Builder::before(*realloc);
    let target = memref::Alloc::new(at, realloc.result().ty())
        .dynamic_sizes(realloc.dynamic_result_size().as_slice())
        .alignment(realloc.alignment())
        .value();

    let zero = at.index(0);
    let old_size = memref::Dim::new(at, source, zero).value();
    let new_size = memref::Dim::new(at, target, zero).value();
    let each = at.repeat(zero, at.binary(OpKind::ArithMinui, old_size, new_size), at.index(1));
    let element = memref::Load::new(each.inside, source_type.element, source, &[each.counter]).value();
    memref::Store::new(each.inside, element, target, &[each.counter]).build();
    realloc.replace_with(&[target]);
    Ok(())
}

/// Whether a buffer is known to be one thread's own. Others could not see the copy of a shared one.
fn is_private(mut buffer: Value<'_>) -> bool {
    while let Some(earlier) = buffer.viewed().produced_by::<memref::Realloc>() {
        buffer = earlier.source();
    }
    let whole = buffer.viewed();
    let is_made_here =
        whole.producer().is_some_and(|op| op.is::<memref::Alloc>() || op.is::<memref::Alloca>());
    is_made_here && whole.ty().memref().is_some_and(|ty| Space::of(ty.memory_space) != Space::Workgroup)
}
