//! Declares the pointers that a kernel only uses as global ones to be such. The driver passes the same bits, and
//! the code needs no `cvta` for them.

use crate::{abi::launchable_type, types::GENERIC_SPACE};
use warpbound_ir::{Op, Type, Value};
use warpbound_ops::{Space, llvm, prelude::*};

/// Retypes those of a module's lowered kernels.
pub fn declare_global(device: Op<'_>) {
    let Some(space) = Space::Global.number() else { return };
    let global = device.context().pointer(space);
    let kernels = device.body().ops().into_iter().filter(|op| op.is_defined_function() && op.is_kernel());
    for kernel in kernels.filter_map(Op::cast::<llvm::Func>) {
        // Any other kernel is refused later, for its signature.
        if kernel.function_type() == launchable_type(kernel) {
            Op::body(*kernel).arguments().into_iter().for_each(|parameter| retype(parameter, global));
            kernel.set_function_type(launchable_type(kernel));
        }
    }
}

/// Does so for a generic pointer that is only cast to `global`, or to a number.
fn retype<'a>(parameter: Value<'a>, global: Type<'a>) {
    let is_cast = |user: &Op<'a>| user.is::<llvm::Addrspacecast>() && user.result(0).ty() == global;
    let (casts, others): (Vec<_>, Vec<_>) = parameter.users().into_iter().partition(is_cast);
    let is_generic = parameter.ty().pointer_space() == Some(GENERIC_SPACE);
    if is_generic && !casts.is_empty() && others.into_iter().all(Op::is::<llvm::Ptrtoint>) {
        parameter.set_type(global);
        casts.into_iter().for_each(|cast| cast.replace_with(&[parameter]));
    }
}
