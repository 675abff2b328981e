//! Tells a kernel how the buffers that its launch passes are aligned.

use warpbound_analysis::alignment::Alignments;
use warpbound_ir::{NamedAttr, Value};
use warpbound_ops::{attrs, gpu};

/// Marks each parameter whose buffer is known to be aligned for more than its elements.
pub fn declare<'a>(kernel: gpu::Func<'a>, passed: &[Value<'a>], alignments: &mut Alignments<'a>) {
    let context = kernel.context();
    let declared = kernel.arg_attrs().map(|list| list.items()).unwrap_or_default();
    let mut all = Vec::new();
    for (position, &value) in passed.iter().enumerate() {
        let mut entries = declared.get(position).map(|attrs| attrs.entries()).unwrap_or_default();
        if let Some(element) = value.ty().memref().and_then(|ty| ty.element.layout())
            && alignments.of(value) > element.alignment
        {
            entries.push(NamedAttr {
                name: attrs::llvm::ALIGN,
                value: context.i64(alignments.of(value) as i64),
            });
        }
        all.push(entries);
    }
    if all.iter().any(|entries| !entries.is_empty()) {
        let dictionaries: Vec<_> = all.iter().map(|entries| context.dictionary(entries)).collect();
        kernel.set_arg_attrs(context.array(&dictionaries));
    }
}
