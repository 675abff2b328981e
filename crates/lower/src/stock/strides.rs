//! Stock's conversion marks the address of a load or store `nuw`, which a negative stride breaks.
//! It promises no such thing of a view's offset, so such an access goes through a view of its element.

use warpbound_ir::{Builder, DYNAMIC, MemRef, Op, Value};
use warpbound_ops::{OpKind, Typed, memref, prelude::*};

/// Rewrites each load and store of a buffer that may have a negative stride.
pub fn avoid_false_flags(device: Op<'_>) {
    for op in device.find(|op| matches!(op.kind(), OpKind::MemrefLoad | OpKind::MemrefStore)) {
        let at = Builder::before(op);
        match op.typed() {
            Typed::MemrefLoad(load) => {
                let Some(element) = element_view(at, load.memref(), &load.indices()) else { continue };
                let access = memref::Load::new(at, load.result().ty(), element, &[]).attrs(op.properties());
                op.replace_with(&[access.value()]);
            }
            Typed::MemrefStore(store) => {
                let Some(element) = element_view(at, store.memref(), &store.indices()) else { continue };
                memref::Store::new(at, store.value(), element, &[]).attrs(op.properties()).build();
                op.erase();
            }
            _ => {}
        }
    }
}

/// A view of rank zero of one element, if the buffer needs one.
fn element_view<'a>(at: Builder<'a>, buffer: Value<'a>, indices: &[Value<'a>]) -> Option<Value<'a>> {
    let ty = buffer.ty().memref().filter(may_have_negative_stride)?;
    let space = ty.memory_space.map(|space| format!(", {space}")).unwrap_or_default();
    let view_type = at.context.parse_type(&format!("memref<{}, strided<[], offset: ?>{space}>", ty.element));
    let offsets = vec![DYNAMIC; indices.len()];
    let ones = vec![1; indices.len()];
    Some(memref::Subview::new(at, view_type, buffer, &offsets, &ones, &ones).offsets(indices).value())
}

fn may_have_negative_stride(ty: &MemRef<'_>) -> bool {
    let may_be_negative = |&stride: &i64| stride == DYNAMIC || stride < 0;
    !ty.is_row_major() && ty.strided_layout().is_some_and(|layout| layout.strides.iter().any(may_be_negative))
}
