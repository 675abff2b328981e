//! Gives a module that has no target the conventions of one.

use super::{
    Checked, Foreign,
    ir::{Builder, Value},
    places,
    targets::kernel_convention,
};
use llvm_sys::{
    LLVMCallConv::{LLVMCCallConv, LLVMSPIRFUNCCallConv, LLVMSPIRKERNELCallConv},
    LLVMOpcode::LLVMAlloca,
};
use warpbound_ops::Space;
use warpbound_target::{Target, Vendor};

/// On a kernel: whether all blocks of its grid are whole.
pub const WHOLE_BLOCKS: &str = "uniform-work-group-size";

/// Both vendors number constant memory so. In a module for SPIR, it is the number of generic pointers.
pub const CONSTANT_SPACE: u32 = 4;

/// Whether a function is a kernel of no vendor in particular.
pub fn is_kernel(function: Value) -> bool {
    function.convention() == LLVMSPIRKERNELCallConv as u32
}

impl Foreign {
    /// Refuses a module with no target that would mean different things to the vendors.
    pub(super) fn check_portable(&self) -> Checked {
        if self.kernel_functions().is_empty() {
            return Err(self.refusal(
                self.module.definitions().first().copied(),
                "there is no GPU code here: this module has no GPU's triple, and no function that is a spir_kernel",
            ));
        }
        let is_spir = self.module.triple().starts_with("spir");
        let is_common =
            |space: u32| Space::numbered(space) != Space::Other || (space == CONSTANT_SPACE && !is_spir);
        for instruction in self.module.instructions() {
            let values = instruction.operands().into_iter().chain([instruction]);
            if let Some(space) =
                values.filter_map(|value| value.ty().pointer_space()).find(|&space| !is_common(space))
            {
                let message = format!(
                    "address space {space} is not portable: use 0 for any memory, 1 for global and 3 for shared memory"
                );
                return Err(self.refusal(Some(instruction), message));
            }
        }
        Ok(())
    }

    /// Replaces SPIR's calling conventions, which OpenCL C may have under any triple.
    pub(super) fn use_conventions(&self, target: Target) {
        for function in self.module.definitions().into_iter().filter(|&function| is_kernel(function)) {
            function.set_convention(kernel_convention(target));
            // As in the `gpu` dialect, blocks are whole unless the kernel says otherwise.
            if function.string(WHOLE_BLOCKS).is_none() {
                function.set_string(WHOLE_BLOCKS, "true");
            }
        }
        let calls =
            self.module.instructions().into_iter().filter(|instruction| instruction.callee().is_some());
        for value in calls.chain(self.module.functions()) {
            if value.convention() == LLVMSPIRFUNCCallConv as u32 {
                value.set_convention(LLVMCCallConv as u32);
            }
        }
    }

    /// AMD's code is a shared object, and can only reach an exported symbol directly if no other object may replace it.
    pub(super) fn protect_symbols(&self, target: Target) {
        if target.vendor() == Vendor::Amd {
            let symbols = [self.module.functions(), self.module.variables()].concat();
            symbols.into_iter().filter(|symbol| symbol.symbol().is_exported()).for_each(Value::protect);
        }
    }

    /// AMD's stack has an address space of its own, in which a portable module does not allocate.
    pub(super) fn move_buffers_to_stack(&self, target: Target) {
        if target.vendor() != Vendor::Amd {
            return;
        }
        let is_generic =
            |value: &Value| value.is(LLVMAlloca) && value.ty().pointer_space() == Space::Generic.number();
        for old in self.module.instructions().into_iter().filter(is_generic).collect::<Vec<_>>() {
            let Some(ty) = old.element_type() else { continue };
            // Only an `alloca` itself may have its life marked, and such marks are only hints.
            let marks_life = |user: &Value| {
                user.callee().is_some_and(|callee| callee.name().starts_with("llvm.lifetime."))
            };
            old.users().into_iter().filter(marks_life).for_each(Value::erase);

            let at = Builder::before(old);
            let new = at.alloca(ty, old.operands()[0], old.alignment());
            places::inherit(new, old);
            old.replace_with(at.cast_space(new, old.ty()));
        }
    }
}
