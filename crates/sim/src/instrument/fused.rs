//! Gives a fused multiply-add of 16-bit floats one rounding. The CPU's back end would compute it in `f32`.

use super::{
    instrumenter::Instrumenter,
    ir::{Type, Value},
};
use crate::jit::MULTIPLY_ADD_TO_ODD;
use llvm_sys::LLVMTypeKind::{LLVMBFloatTypeKind, LLVMHalfTypeKind};

impl Instrumenter<'_> {
    /// Replaces a call if it is such an `llvm.fma`, and says whether it is.
    pub fn try_narrow_fma(&mut self, call: Value, name: &str) -> bool {
        let ty = call.ty();
        let length = ty.vector_length();
        let scalar = length.and_then(|_| ty.element()).unwrap_or(ty);
        if !name.starts_with("llvm.fma.") || !matches!(scalar.kind(), LLVMHalfTypeKind | LLVMBFloatTypeKind) {
            return false;
        }
        let operands = call.arguments();
        let Some(length) = length else {
            call.replace_with(self.multiply_add(&operands, scalar));
            return true;
        };
        let mut result = Value::poison(ty);
        for position in 0..length {
            let position = self.word(position.into());
            let elements: Vec<_> =
                operands.iter().map(|&operand| self.builder.extract_element(operand, position)).collect();
            result = self.builder.insert_element(result, self.multiply_add(&elements, scalar), position);
        }
        call.replace_with(result);
        true
    }

    fn multiply_add(&self, operands: &[Value], ty: Type) -> Value {
        let double = self.module.double();
        let name = MULTIPLY_ADD_TO_ODD.to_string_lossy();
        let function = self.module.function_named(&name, double.function(&[double; 3]));
        let widened: Vec<_> =
            operands.iter().map(|&operand| self.builder.to_float(operand, double)).collect();
        self.builder.to_float(self.builder.call(function, double, &widened), ty)
    }
}
