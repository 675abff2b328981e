//! Creating instructions.

use super::{
    ffi::{UNNAMED, llvm},
    module::Module,
    types::Type,
    value::{Block, Value},
};
use llvm_sys::{
    LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic as RELAXED,
    LLVMAtomicRMWBinOp,
    LLVMIntPredicate::{LLVMIntEQ, LLVMIntNE},
    prelude::LLVMBuilderRef,
};

/// A place to insert instructions. Each method makes the instruction of its name, or folds it.
pub struct Builder {
    raw: LLVMBuilderRef,
}

/// Calls one of the `LLVMBuild` functions that make a value.
macro_rules! build {
    ($builder:expr, $function:ident($($argument:expr),*)) => {
        Value::new(llvm!($function($builder.raw, $($argument,)* UNNAMED)))
    };
}

impl Builder {
    /// It has no place yet.
    pub fn new(module: Module) -> Self {
        Self { raw: llvm!(LLVMCreateBuilderInContext(module.context)) }
    }

    pub fn move_before(&mut self, instruction: Value) {
        llvm!(LLVMPositionBuilderBefore(self.raw, instruction.raw));
    }

    pub fn move_to_end(&mut self, block: Block) {
        llvm!(LLVMPositionBuilderAtEnd(self.raw, block.raw));
    }

    /// The callee is taken to have the type that fits.
    pub fn call(&self, callee: Value, result: Type, arguments: &[Value]) -> Value {
        let parameters: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let ty = result.function(&parameters);
        let start = arguments.as_ptr().cast_mut().cast();
        build!(self, LLVMBuildCall2(ty.raw, callee.raw, start, arguments.len() as u32))
    }

    pub fn return_void(&self) {
        llvm!(LLVMBuildRetVoid(self.raw));
    }

    pub fn phi(&self, ty: Type) -> Value {
        build!(self, LLVMBuildPhi(ty.raw))
    }

    pub fn freeze(&self, value: Value) -> Value {
        build!(self, LLVMBuildFreeze(value.raw))
    }

    pub fn alloca(&self, ty: Type) -> Value {
        build!(self, LLVMBuildAlloca(ty.raw))
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        build!(self, LLVMBuildLoad2(ty.raw, pointer.raw))
    }

    pub fn store(&self, value: Value, pointer: Value) {
        llvm!(LLVMBuildStore(self.raw, value.raw, pointer.raw));
    }

    pub fn load_unaligned(&self, ty: Type, pointer: Value) -> Value {
        let load = self.load(ty, pointer);
        load.set_alignment(1);
        load
    }

    pub fn store_unaligned(&self, value: Value, pointer: Value) -> Value {
        let store = Value::new(llvm!(LLVMBuildStore(self.raw, value.raw, pointer.raw)));
        store.set_alignment(1);
        store
    }

    /// An `atomicrmw` that orders nothing else.
    pub fn atomic_update(&self, operation: LLVMAtomicRMWBinOp, pointer: Value, value: Value) -> Value {
        let is_for_one_thread = false.into();
        Value::new(llvm!(LLVMBuildAtomicRMW(
            self.raw,
            operation,
            pointer.raw,
            value.raw,
            RELAXED,
            is_for_one_thread
        )))
    }

    /// A `cmpxchg` that orders nothing else.
    pub fn compare_and_swap(&self, pointer: Value, expected: Value, value: Value) -> Value {
        let is_for_one_thread = false.into();
        let [pointer, expected, value] = [pointer.raw, expected.raw, value.raw];
        Value::new(llvm!(LLVMBuildAtomicCmpXchg(
            self.raw,
            pointer,
            expected,
            value,
            RELAXED,
            RELAXED,
            is_for_one_thread
        )))
    }

    /// A `getelementptr` with one index.
    pub fn element_pointer(&self, element: Type, base: Value, mut index: Value) -> Value {
        build!(self, LLVMBuildGEP2(element.raw, base.raw, &mut index.raw, 1))
    }

    pub fn extract_value(&self, aggregate: Value, index: u32) -> Value {
        build!(self, LLVMBuildExtractValue(aggregate.raw, index))
    }

    pub fn insert_value(&self, aggregate: Value, field: Value, index: u32) -> Value {
        build!(self, LLVMBuildInsertValue(aggregate.raw, field.raw, index))
    }

    pub fn extract_element(&self, vector: Value, position: Value) -> Value {
        build!(self, LLVMBuildExtractElement(vector.raw, position.raw))
    }

    pub fn insert_element(&self, vector: Value, element: Value, position: Value) -> Value {
        build!(self, LLVMBuildInsertElement(vector.raw, element.raw, position.raw))
    }

    pub fn not(&self, value: Value) -> Value {
        build!(self, LLVMBuildNot(value.raw))
    }

    pub fn negate(&self, value: Value) -> Value {
        build!(self, LLVMBuildNeg(value.raw))
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        build!(self, LLVMBuildAdd(left.raw, right.raw))
    }

    pub fn and(&self, left: Value, right: Value) -> Value {
        build!(self, LLVMBuildAnd(left.raw, right.raw))
    }

    pub fn lshr(&self, value: Value, bits: Value) -> Value {
        build!(self, LLVMBuildLShr(value.raw, bits.raw))
    }

    pub fn fdiv(&self, dividend: Value, divisor: Value) -> Value {
        build!(self, LLVMBuildFDiv(dividend.raw, divisor.raw))
    }

    pub fn equal(&self, left: Value, right: Value) -> Value {
        build!(self, LLVMBuildICmp(LLVMIntEQ, left.raw, right.raw))
    }

    pub fn not_equal(&self, left: Value, right: Value) -> Value {
        build!(self, LLVMBuildICmp(LLVMIntNE, left.raw, right.raw))
    }

    pub fn is_zero(&self, value: Value) -> Value {
        build!(self, LLVMBuildIsNull(value.raw))
    }

    pub fn is_not_zero(&self, value: Value) -> Value {
        build!(self, LLVMBuildIsNotNull(value.raw))
    }

    pub fn bitcast(&self, value: Value, ty: Type) -> Value {
        build!(self, LLVMBuildBitCast(value.raw, ty.raw))
    }

    /// Truncates or zero-extends.
    pub fn resize(&self, value: Value, ty: Type) -> Value {
        let is_signed = false;
        build!(self, LLVMBuildIntCast2(value.raw, ty.raw, is_signed.into()))
    }

    pub fn sign_extend(&self, value: Value, ty: Type) -> Value {
        build!(self, LLVMBuildSExt(value.raw, ty.raw))
    }

    pub fn pointer_to_int(&self, value: Value, ty: Type) -> Value {
        build!(self, LLVMBuildPtrToInt(value.raw, ty.raw))
    }

    pub fn int_to_pointer(&self, value: Value, ty: Type) -> Value {
        build!(self, LLVMBuildIntToPtr(value.raw, ty.raw))
    }

    /// Converts a signed integer or another float.
    pub fn to_float(&self, value: Value, ty: Type) -> Value {
        if value.ty().is_integer() {
            build!(self, LLVMBuildSIToFP(value.raw, ty.raw))
        } else {
            build!(self, LLVMBuildFPCast(value.raw, ty.raw))
        }
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
