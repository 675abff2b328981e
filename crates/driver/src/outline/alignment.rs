//! Tells a kernel how the buffers that its launch passes are aligned.

use warpbound_analysis::alignment::Alignments;
use warpbound_ir::{NamedAttr, Value};
use warpbound_ops::{attrs, gpu, kernels::set_parameter_attr};

/// Marks each parameter whose buffer is known to be aligned for more than its elements.
pub fn declare<'a>(kernel: gpu::Func<'a>, passed: &[Value<'a>], alignments: &mut Alignments<'a>) {
    for (position, &value) in passed.iter().enumerate() {
        if let Some(element) = value.ty().memref().and_then(|ty| ty.element.layout())
            && alignments.of(value) > element.alignment
        {
            let value = kernel.context().i64(alignments.of(value) as i64);
            set_parameter_attr(kernel, position, NamedAttr { name: attrs::llvm::ALIGN, value });
        }
    }
}
