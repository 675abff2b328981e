//! Settles what a compiler leaves to the linker.

use super::{
    DYNAMIC_SHARED_ALIGNMENT, Foreign,
    ir::{Builder, Slot, Value},
    places,
};
use llvm_sys::{
    LLVMLinkage::*,
    LLVMOpcode::{LLVMAddrSpaceCast, LLVMCall, LLVMGetElementPtr, LLVMLoad, LLVMStore},
    LLVMTypeKind::LLVMVoidTypeKind,
};
use rustc_hash::FxHashSet;

const TRAP: &str = "llvm.trap";

impl Foreign {
    /// Gives each symbol a name, exports each kernel, and leaves dynamic shared memory to the driver.
    pub(super) fn tidy_symbols(&self) {
        for symbol in [self.module.functions(), self.module.variables()].concat() {
            if symbol.name().is_empty() {
                symbol.rename("unnamed");
            }
        }
        for kernel in self.kernel_functions() {
            if !matches!(kernel.linkage(), LLVMExternalLinkage | LLVMWeakODRLinkage | LLVMWeakAnyLinkage) {
                kernel.set_linkage(LLVMExternalLinkage);
            }
        }
        for variable in self.module.variables() {
            if variable.symbol().is_shared() && self.module.layout().bytes(variable.value_type()) == 0 {
                variable.make_declaration();
                variable.set_alignment(variable.alignment().max(DYNAMIC_SHARED_ALIGNMENT));
            }
        }
    }

    /// Aligns each shared buffer as far as its accesses say that it is. CUB declares less than it then relies on.
    pub(super) fn align_shared_buffers(&self) {
        for variable in self.module.variables().into_iter().filter(|variable| variable.symbol().is_shared()) {
            let claimed = claimed_alignment(variable);
            // A claim that one instruction can rely on is the program's own to keep.
            if claimed > DYNAMIC_SHARED_ALIGNMENT.max(variable.alignment()) {
                variable.set_alignment(claimed);
            }
        }
    }

    /// One Rust crate's IR only declares the functions of `core` that panic. On a GPU a panic ends in a trap.
    pub(super) fn trap_at_panics(&self) {
        let is_of_core =
            |name: &str| name.starts_with("_ZN4core") || (name.starts_with("_R") && name.contains("_4core"));
        let panics = |function: &Value| {
            !function.is_defined() && function.has(Slot::Function, "noreturn") && is_of_core(&function.name())
        };
        for call in self.module.functions().into_iter().filter(panics).flat_map(Value::calls) {
            if call.is(LLVMCall) && call.ty().kind() == LLVMVoidTypeKind {
                let declared = self.module.function_named(TRAP);
                let trap =
                    declared.unwrap_or_else(|| self.module.add_function(TRAP, call.ty().function(&[])));
                places::inherit(Builder::before(call).call(trap, &[]), call);
                call.erase();
            }
        }
    }
}

/// The most that a load or a store states of a pointer, or of one that is computed from it.
fn claimed_alignment(base: Value) -> u32 {
    let mut claimed = 0;
    let mut pointers = vec![base];
    // Code that nothing reaches may compute a pointer from itself.
    let mut seen = FxHashSet::default();
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match user.opcode() {
                Some(LLVMGetElementPtr | LLVMAddrSpaceCast) if seen.insert(user) => pointers.push(user),
                Some(LLVMLoad | LLVMStore) if user.operands().last() == Some(&pointer) => {
                    claimed = claimed.max(user.alignment());
                }
                _ => {}
            }
        }
    }
    claimed
}
