//! The proxy fences that `nvgpu` has no way to say, and that stock leaves out.

use warpbound_analysis::nvgpu_types::TensorMapType;
use warpbound_ir::{Builder, Op};
use warpbound_ops::{llvm, nvgpu, nvvm, prelude::*};

/// The host writes each map to global memory, where an earlier kernel may have seen another. So a kernel
/// must drop what is cached of that address before it uses one.
pub fn acquire_tensor_maps(device: Op<'_>) {
    for kernel in device.body().ops().into_iter().filter(|op| op.is_defined_function() && op.is_kernel()) {
        for argument in kernel.body().arguments() {
            if argument.is_used() && TensorMapType::of(argument.ty()).is_some() {
                nvgpu::TmaFenceDescriptor::new(Builder::at_start(kernel.body(), kernel.location()), argument)
                    .build();
            }
        }
    }
}

/// The fence of a map is younger than sm_90. Unlike our back end, stock's does not raise the PTX version by itself.
pub fn ask_for_later_ptx(device: Op<'_>) {
    let features = device.context().parse_attr(r#"#llvm.target_features<["+ptx83"]>"#);
    for function in device.body().ops() {
        if function.any(Op::is::<nvgpu::TmaFenceDescriptor>)
            && function.attr(llvm::Func::TARGET_FEATURES).is_none()
        {
            function.set_attr(llvm::Func::TARGET_FEATURES, features);
        }
    }
}

/// Plain stores to a tile reach the copy that reads it only through a fence.
pub fn publish_stored_tiles(device: Op<'_>) {
    for store in device.find_all::<nvgpu::TmaAsyncStore>() {
        let fence = nvvm::FenceProxy::new(Builder::before(*store), nvvm::ProxyKind::AsyncShared);
        fence.space(nvvm::SharedSpace::SharedCta).build();
    }
}
