//! What a module may hold, and what its functions may be called.

use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{OpKind, prelude::*};

/// LLVM takes any function whose name starts so for an intrinsic.
const INTRINSIC_PREFIX: &str = "llvm.";

/// Refuses code that is directly in a device module, where nothing would run it.
pub fn refuse_stray_ops<'a>(root: Op<'a>, errors: &mut Vec<Diagnostic<'a>>) {
    for device in root.device_modules() {
        for op in device.body().ops() {
            if op.symbol_name().is_none() && !describes_module(op) {
                errors.push(op.error(format!("{} is in a gpu.module but in no function", op.name())));
            }
        }
    }
}

fn describes_module(op: Op<'_>) -> bool {
    use OpKind::{LlvmLinkerOptions, LlvmMlirGlobalCtors, LlvmMlirGlobalDtors, LlvmModuleFlags};
    matches!(op.kind(), LlvmModuleFlags | LlvmLinkerOptions | LlvmMlirGlobalCtors | LlvmMlirGlobalDtors)
}

/// Refuses to define a function with the name of an intrinsic. Declaring one is fine.
pub fn refuse_reserved_names<'a>(root: Op<'a>, errors: &mut Vec<Diagnostic<'a>>) {
    for function in root.find_outermost(|op| op.is_function()) {
        let is_reserved = function.symbol_name().is_some_and(|name| name.starts_with(INTRINSIC_PREFIX));
        if is_reserved && function.is_defined_function() {
            errors
                .push(function.error("a function's name cannot start with 'llvm.', which is for intrinsics"));
        }
    }
}
