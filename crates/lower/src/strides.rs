//! Stock's conversion marks the address of a load or store `nuw`, which a negative stride breaks.
//! It promises no such thing of a view's offset, so such an access goes through a view of its element.

use warpbound_ir::{Builder, DYNAMIC, Op};

pub fn avoid_false_flags(device: Op<'_>) {
    for op in device.find(|op| matches!(op.name(), "memref.load" | "memref.store")) {
        let (position, operands) = (usize::from(op.name() == "memref.store"), op.operands());
        let Some(ty) = operands[position].ty().memref().filter(|ty| !ty.is_row_major()) else { continue };
        let may_be_negative = |&stride: &i64| stride == DYNAMIC || stride < 0;
        if !ty.old_strides().is_some_and(|(strides, _)| strides.iter().any(may_be_negative)) {
            continue;
        }
        let (at, context, rank) = (Builder::before(op), op.context(), ty.shape.len());
        let space = ty.memory_space.map(|space| format!(", {space}")).unwrap_or_default();
        let element = at
            .old_grouped("memref.subview", &[&[operands[position]], &operands[position + 1..], &[], &[]])
            .attr("static_offsets", context.i64s(&vec![DYNAMIC; rank]))
            .old_attrs(["static_sizes", "static_strides"].map(|name| (name, context.i64s(&vec![1; rank]))))
            .value(context.parse_type(&format!("memref<{}, strided<[], offset: ?>{space}>", ty.element)));
        let access = at
            .op(op.name(), &[&operands[..position], &[element]].concat())
            .old_attrs(op.old_properties())
            .results(op.results().iter().map(|result| result.ty()))
            .build();
        op.replace_with(&access.results());
    }
}
