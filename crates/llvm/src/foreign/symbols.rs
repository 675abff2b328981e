//! Settles what a compiler leaves to the linker.

use super::{
    DYNAMIC_SHARED_ALIGNMENT, Foreign,
    ir::{Builder, Slot, Value},
    places,
};
use llvm_sys::{LLVMLinkage::*, LLVMOpcode::LLVMCall, LLVMTypeKind::LLVMVoidTypeKind};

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
