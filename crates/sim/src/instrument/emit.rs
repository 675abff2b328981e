//! Builds calls of the runtime and the conversions around them.

use super::{
    Instrumenter,
    ir::{Type, UNNAMED, Value, llvm},
};
use crate::{
    FaultKind,
    runtime::hooks::{self, Hook},
    tables::{Role, SLOT_BYTES, Site},
};

impl Instrumenter<'_> {
    pub fn insert_before(&mut self, instruction: Value) {
        llvm!(LLVMPositionBuilderBefore(self.builder, instruction.0));
    }

    pub fn int_type(&self, bits: u32) -> Type {
        Type(llvm!(LLVMIntTypeInContext(self.context, bits)))
    }

    pub fn pointer_type(&self) -> Type {
        Type(llvm!(LLVMPointerTypeInContext(self.context, 0)))
    }

    pub fn word(&self, value: u64) -> Value {
        Value(llvm!(LLVMConstInt(self.int_type(64).0, value, 0)))
    }

    /// The bytes from one array element to the next.
    pub fn size_of(&self, ty: Type) -> u64 {
        if llvm!(LLVMTypeIsSized(ty.0)) != 0 { llvm!(LLVMABISizeOfType(self.layout, ty.0)) } else { 0 }
    }

    /// The bits of a scalar or small vector, zero-extended.
    pub fn as_word(&self, value: Value) -> Value {
        let (ty, word) = (value.ty(), self.int_type(64));
        if ty.is_pointer() {
            return Value(llvm!(LLVMBuildPtrToInt(self.builder, value.0, word.0, UNNAMED)));
        }
        let bits = self.int_type(llvm!(LLVMSizeOfTypeInBits(self.layout, ty.0)) as u32);
        let value = llvm!(LLVMBuildBitCast(self.builder, value.0, bits.0, UNNAMED));
        Value(llvm!(LLVMBuildIntCast2(self.builder, value, word.0, 0, UNNAMED)))
    }

    /// The inverse of [`Self::as_word`]. A struct takes its fields from 32 bits each.
    pub fn word_as(&self, word: Value, ty: Type) -> Value {
        if ty.is_pointer() {
            return Value(llvm!(LLVMBuildIntToPtr(self.builder, word.0, ty.0, UNNAMED)));
        } else if let Some(fields) = ty.fields() {
            return fields.into_iter().zip(0..2).fold(
                Value(llvm!(LLVMGetPoison(ty.0))),
                |whole, (field, index)| {
                    let half = llvm!(LLVMBuildLShr(
                        self.builder,
                        word.0,
                        self.word(32 * u64::from(index)).0,
                        UNNAMED
                    ));
                    let part = self.word_as(Value(half), field);
                    Value(llvm!(LLVMBuildInsertValue(self.builder, whole.0, part.0, index, UNNAMED)))
                },
            );
        }
        let bits = self.int_type(llvm!(LLVMSizeOfTypeInBits(self.layout, ty.0)) as u32);
        let value = llvm!(LLVMBuildIntCast2(self.builder, word.0, bits.0, 0, UNNAMED));
        Value(llvm!(LLVMBuildBitCast(self.builder, value, ty.0, UNNAMED)))
    }

    pub fn call(&self, callee: Value, result: Type, arguments: &[Value]) -> Value {
        let ty = result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        Value(llvm!(LLVMBuildCall2(self.builder, ty.0, callee.0, start, count, UNNAMED)))
    }

    /// Calls the runtime from a new site at the current source position.
    pub fn hook(&mut self, hook: Hook, role: Role, operands: &[Value]) -> Value {
        let mut words = vec![self.word(self.tables.sites.len() as u64)];
        words.extend(operands.iter().map(|&operand| self.as_word(operand)));
        self.tables.sites.push(Site { position: self.position, role });
        let callee = self.word_as(self.word(hook.0 as u64), self.pointer_type());
        self.call(callee, self.int_type(64), &words)
    }

    /// Replaces an instruction by a call of the runtime.
    pub fn replace_by_hook(
        &mut self,
        instruction: Value,
        hook: Hook,
        role: Role,
        operands: &[Value],
    ) -> Value {
        let word = self.hook(hook, role, operands);
        instruction.replace_with(instruction.is_used().then(|| self.word_as(word, instruction.ty())));
        word
    }

    /// Stops the run if any lane of `condition` is true.
    pub fn fault_if(&mut self, mut condition: Value, kind: FaultKind, message: impl Into<String>) {
        if let Some((length, _)) = condition.ty().vector() {
            let bits = self.int_type(length);
            let lanes = llvm!(LLVMBuildBitCast(self.builder, condition.0, bits.0, UNNAMED));
            condition = Value(llvm!(LLVMBuildIsNotNull(self.builder, lanes, UNNAMED)));
        }
        self.hook(hooks::FAULT_IF, Role::Fault(kind, message.into()), &[condition]);
    }

    pub fn fault(&mut self, kind: FaultKind, message: impl Into<String>) {
        self.fault_if(self.word(1), kind, message);
    }

    /// Replaces an instruction by a fault that names it.
    pub fn refuse(&mut self, instruction: Value, what: &str) {
        self.fault(FaultKind::Unsupported, format!("the simulator cannot model {what}"));
        instruction.replace_with(None);
    }

    /// The address of one of the slots at `slots`.
    pub fn slot(&self, slots: Value, index: usize) -> Value {
        let mut offset = self.word((index * SLOT_BYTES) as u64).0;
        Value(llvm!(LLVMBuildGEP2(self.builder, self.int_type(8).0, slots.0, &mut offset, 1, UNNAMED)))
    }
}
