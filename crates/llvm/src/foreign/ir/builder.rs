//! Creating instructions.

use super::{Type, UNNAMED, Value, llvm};
use llvm_sys::{LLVMAtomicOrdering, LLVMInlineAsmDialect::LLVMInlineAsmDialectATT, prelude::LLVMBuilderRef};
use std::ptr::null_mut;

/// Inserts at one place.
pub struct Builder {
    /// Owned.
    raw: LLVMBuilderRef,
}

impl Builder {
    /// What it creates has the debug location of this instruction.
    pub fn before(instruction: Value) -> Self {
        let raw = llvm!(LLVMCreateBuilderInContext(instruction.context()));
        llvm!(LLVMPositionBuilderBefore(raw, instruction.raw));
        llvm!(LLVMSetCurrentDebugLocation2(raw, LLVMInstructionGetDebugLoc(instruction.raw)));
        Self { raw }
    }

    /// Allocates `count` of a type in the address space that the module's layout has for the stack.
    pub fn alloca(&self, ty: Type, count: Value, alignment: u32) -> Value {
        let buffer = Value::new(llvm!(LLVMBuildArrayAlloca(self.raw, ty.raw, count.raw, UNNAMED)));
        buffer.set_alignment(alignment);
        buffer
    }

    /// The same pointer, as one of type `ty`.
    pub fn cast_space(&self, pointer: Value, ty: Type) -> Value {
        Value::new(llvm!(LLVMBuildPointerCast(self.raw, pointer.raw, ty.raw, UNNAMED)))
    }

    /// The nearest float of type `ty`.
    pub fn cast_float(&self, float: Value, ty: Type) -> Value {
        Value::new(llvm!(LLVMBuildFPCast(self.raw, float.raw, ty.raw, UNNAMED)))
    }

    pub fn element(&self, vector: Value, index: Value) -> Value {
        Value::new(llvm!(LLVMBuildExtractElement(self.raw, vector.raw, index.raw, UNNAMED)))
    }

    /// The vector, with one element replaced.
    pub fn with_element(&self, vector: Value, element: Value, index: Value) -> Value {
        Value::new(llvm!(LLVMBuildInsertElement(self.raw, vector.raw, element.raw, index.raw, UNNAMED)))
    }

    /// A `getelementptr`.
    pub fn step(&self, element: Type, base: Value, indices: &[Value]) -> Value {
        let start = indices.as_ptr().cast_mut().cast();
        Value::new(llvm!(LLVMBuildGEP2(
            self.raw,
            element.raw,
            base.raw,
            start,
            indices.len() as u32,
            UNNAMED
        )))
    }

    /// From an address that is aligned for the type.
    pub fn load(&self, ty: Type, address: Value) -> Value {
        Value::new(llvm!(LLVMBuildLoad2(self.raw, ty.raw, address.raw, UNNAMED)))
    }

    /// To an address with any alignment.
    pub fn store(&self, value: Value, address: Value) {
        Value::new(llvm!(LLVMBuildStore(self.raw, value.raw, address.raw))).set_alignment(1);
    }

    /// Between addresses with any alignment.
    pub fn copy(&self, to: Value, from: Value, bytes: Value) {
        llvm!(LLVMBuildMemCpy(self.raw, to.raw, 1, from.raw, 1, bytes.raw));
    }

    /// A direct call.
    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let ty = function.value_type();
        let start = arguments.as_ptr().cast_mut().cast();
        Value::new(llvm!(LLVMBuildCall2(
            self.raw,
            ty.raw,
            function.raw,
            start,
            arguments.len() as u32,
            UNNAMED
        )))
    }

    /// With the scope that [`Value::scope_id`] gave.
    pub fn fence(&self, ordering: LLVMAtomicOrdering, scope: u32) -> Value {
        Value::new(llvm!(LLVMBuildFenceSyncScope(self.raw, ordering, scope, UNNAMED)))
    }

    /// Inline assembly that gives no instruction, but that may read and write anything as far as LLVM knows.
    pub fn touch_all_memory(&self) -> Value {
        let ty = Type { raw: llvm!(LLVMVoidTypeInContext(LLVMGetBuilderContext(self.raw))) }.function(&[]);
        let clobbers = c"~{memory}";
        let (no, yes) = (false.into(), true.into());
        let assembly = llvm!(LLVMGetInlineAsm(
            ty.raw,
            UNNAMED,
            0,
            clobbers.as_ptr(),
            clobbers.count_bytes(),
            yes,
            no,
            LLVMInlineAsmDialectATT,
            no
        ));
        Value::new(llvm!(LLVMBuildCall2(self.raw, ty.raw, assembly, null_mut(), 0, UNNAMED)))
    }

    pub fn return_void(&self) {
        llvm!(LLVMBuildRetVoid(self.raw));
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
