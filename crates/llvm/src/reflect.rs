//! The calls by which libdevice chooses among its variants, such as `__nvvm_reflect("__CUDA_FTZ")`.
//! LLVM answers a few of them, and gives the others 0.

use crate::Module;
use llvm_sys::{core::*, prelude::*};

/// Replaces the calls for which `setting` has a value.
pub fn answer(module: &mut Module, setting: impl Fn(&str) -> Option<u64>) {
    // SAFETY: the module is alive. A use is left before its call is erased, and each kind is checked.
    unsafe {
        let function = LLVMGetNamedFunction(module.to_raw(), c"__nvvm_reflect".as_ptr());
        if function.is_null() {
            return;
        }
        let mut next = LLVMGetFirstUse(function);
        while !next.is_null() {
            let call = LLVMIsACallInst(LLVMGetUser(next));
            next = LLVMGetNextUse(next);
            if !call.is_null()
                && LLVMGetTypeKind(LLVMTypeOf(call)) == llvm_sys::LLVMTypeKind::LLVMIntegerTypeKind
                && LLVMGetNumArgOperands(call) == 1
                && let Some(value) = string_at(LLVMGetOperand(call, 0)).and_then(|name| setting(&name))
            {
                LLVMReplaceAllUsesWith(call, LLVMConstInt(LLVMTypeOf(call), value, 0));
                LLVMInstructionEraseFromParent(call);
            }
        }
    }
}

/// The text of the global that `pointer` is, or is a cast of.
///
/// # Safety
/// `pointer` must be a live value.
unsafe fn string_at(mut pointer: LLVMValueRef) -> Option<String> {
    // SAFETY: the caller's promise, and each kind is checked before it is used.
    unsafe {
        while !LLVMIsAConstantExpr(pointer).is_null() {
            pointer = LLVMGetOperand(pointer, 0);
        }
        if LLVMIsAGlobalVariable(pointer).is_null() {
            return None;
        }
        let contents = LLVMIsAConstantDataSequential(LLVMGetInitializer(pointer));
        if contents.is_null() || LLVMIsConstantString(contents) == 0 {
            return None;
        }
        let mut length = 0;
        let bytes = std::slice::from_raw_parts(LLVMGetAsString(contents, &mut length).cast(), length);
        Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').into())
    }
}
