//! Declares the pointers that a kernel only uses as global ones to be such. The driver passes the same bits, and
//! the code needs no `cvta` for them.

use warpbound_ir::{Op, Value};
use warpbound_ops::{OpKind, Space, llvm, prelude::*};

use crate::types::GENERIC_SPACE;

/// Retypes those of a module's lowered kernels.
pub fn declare_global(device: Op<'_>) {
    let Some(space) = Space::Global.number() else { return };
    let global = device.context().pointer(space);
    let kernels = device.body().ops().into_iter().filter(|op| op.is_defined_function() && op.is_kernel());
    for kernel in kernels.filter_map(Op::cast::<llvm::Func>) {
        let parameters = Op::body(*kernel).arguments();
        let is_cast = |user: &Op<'_>| user.is::<llvm::Addrspacecast>() && user.result(0).ty() == global;
        let signature = || {
            device
                .context()
                .llvm_function(&parameters.iter().copied().map(Value::ty).collect::<Vec<_>>(), None)
        };
        // Any other kernel is refused later, for its signature.
        if kernel.function_type() != signature() {
            continue;
        }
        for &parameter in parameters.iter().filter(|value| value.ty().pointer_space() == Some(GENERIC_SPACE))
        {
            let (casts, others): (Vec<_>, Vec<_>) = parameter.users().into_iter().partition(is_cast);
            if !casts.is_empty() && others.iter().all(|user| user.kind() == OpKind::LlvmPtrtoint) {
                parameter.set_type(global);
                casts.into_iter().for_each(|cast| cast.replace_with(&[parameter]));
            }
        }
        kernel.set_function_type(signature());
    }
}
