//! A module's own data layout gives way to the chip's, which must not change what its code means.

use super::{
    Checked, Foreign,
    ir::{Type, Value},
    parameters,
};
use crate::Module;
use llvm_sys::LLVMOpcode::LLVMGetElementPtr;
use warpbound_target::Target;

impl Foreign {
    /// Refuses a module in which some offset or size would change under the layout that it now has.
    pub(super) fn check_layout(&self, stated: &Module, target: Target) -> Checked {
        if stated.layout_text().is_empty() || stated.layout_text() == self.module.layout_text() {
            return Ok(());
        }
        let (old, new) = (stated.layout(), self.module.layout());
        let moves = |ty: Type| old.bytes(ty) != new.bytes(ty) || old.offsets(ty) != new.offsets(ty);
        let refuse = |user: Option<Value>, ty: Type| {
            let message = format!(
                "the module's data layout gives {ty} another size or other offsets than {target} does"
            );
            Err(self.refusal(user, message))
        };
        for ty in self.module.variables().into_iter().map(Value::value_type) {
            // The size of a lone pointer is nobody's concern.
            if ty.pointer_space().is_none() && ty.any(&moves) {
                return refuse(None, ty);
            }
        }
        for instruction in self.module.instructions() {
            let Some(ty) = instruction.element_type() else { continue };
            if (instruction.is(LLVMGetElementPtr) || ty.pointer_space().is_none()) && ty.any(&moves) {
                return refuse(Some(instruction), ty);
            }
        }
        for kernel in self.kernel_functions() {
            let mut passed =
                (0..kernel.parameters().len()).filter_map(|index| parameters::in_place(kernel, index));
            if let Some(ty) = passed.find(|ty| ty.any(&moves)) {
                return refuse(Some(kernel), ty);
            }
        }
        Ok(())
    }
}
