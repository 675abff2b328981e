//! Values of every kind, constants, and blocks.

use super::{
    ffi::{list, llvm, present, text},
    types::Type,
};
use crate::{jit::take_message, translate::position_index};
use llvm_sys::{
    LLVMOpcode::LLVMPHI,
    core::{LLVMGetNextInstruction, LLVMGetNextUse},
    prelude::{LLVMBasicBlockRef, LLVMValueRef},
};
use warpbound_llvm::Symbol;

/// An instruction, constant, parameter, function or global.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value {
    pub(super) raw: LLVMValueRef,
}

impl From<Symbol<'_>> for Value {
    fn from(symbol: Symbol<'_>) -> Self {
        Self::new(symbol.to_raw())
    }
}

impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self { raw }
    }

    /// A constant of an integer type.
    pub fn integer(ty: Type, value: u64) -> Self {
        let sign_extends = false;
        Self::new(llvm!(LLVMConstInt(ty.raw, value, sign_extends.into())))
    }

    /// A constant of a float type.
    pub fn real(ty: Type, value: f64) -> Self {
        Self::new(llvm!(LLVMConstReal(ty.raw, value)))
    }

    pub fn zero(ty: Type) -> Self {
        Self::new(llvm!(LLVMConstNull(ty.raw)))
    }

    pub fn all_ones(ty: Type) -> Self {
        Self::new(llvm!(LLVMConstAllOnes(ty.raw)))
    }

    pub fn poison(ty: Type) -> Self {
        Self::new(llvm!(LLVMGetPoison(ty.raw)))
    }

    /// Of an integer constant: the constant pointer with that address.
    pub fn to_pointer(self, ty: Type) -> Self {
        Self::new(llvm!(LLVMConstIntToPtr(self.raw, ty.raw)))
    }

    pub fn ty(self) -> Type {
        Type::new(llvm!(LLVMTypeOf(self.raw)))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.raw, &mut length));
        text(start, length)
    }

    pub fn rename(self, name: &str) {
        llvm!(LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()));
    }

    pub(super) fn print(self) -> String {
        let message = llvm!(LLVMPrintValueToString(self.raw));
        // SAFETY: LLVM hands over a C string.
        unsafe { take_message(message) }
    }

    pub fn operand(self, index: u32) -> Self {
        assert!((index as i32) < llvm!(LLVMGetNumOperands(self.raw)), "no operand {index}");
        Self::new(llvm!(LLVMGetOperand(self.raw, index)))
    }

    /// Of an instruction or a constant.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..llvm!(LLVMGetNumOperands(self.raw)) as u32).map(move |index| self.operand(index))
    }

    /// The user of each use.
    pub fn users(self) -> Vec<Self> {
        let uses = list(llvm!(LLVMGetFirstUse(self.raw)), LLVMGetNextUse);
        uses.map(|edge| Self::new(llvm!(LLVMGetUser(edge)))).collect()
    }

    pub fn is_used(self) -> bool {
        !llvm!(LLVMGetFirstUse(self.raw)).is_null()
    }

    /// Makes all its users use `other`.
    pub fn replace_uses(self, other: Self) {
        llvm!(LLVMReplaceAllUsesWith(self.raw, other.raw));
    }

    /// An integer constant of up to 64 bits, sign-extended.
    pub fn constant(self) -> Option<i64> {
        self.ty().small_int_bits()?;
        let constant = present(llvm!(LLVMIsAConstantInt(self.raw)))?;
        Some(llvm!(LLVMConstIntGetSExtValue(constant)))
    }

    /// An element of a vector, if that is a constant.
    pub fn constant_element(self, index: u32) -> Option<Self> {
        let constant = present(llvm!(LLVMIsAConstant(self.raw)))?;
        present(llvm!(LLVMGetAggregateElement(constant, index))).map(Self::new)
    }

    /// The text of inline assembly.
    pub fn assembly(self) -> Option<String> {
        let assembly = present(llvm!(LLVMIsAInlineAsm(self.raw)))?;
        let mut length = 0;
        let start = llvm!(LLVMGetInlineAsmAsmString(assembly, &mut length));
        Some(text(start, length))
    }

    /// Of inline assembly: where its results and arguments go.
    pub fn constraints(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetInlineAsmConstraintString(self.raw, &mut length));
        text(start, length)
    }

    /// Of a call of inline assembly: its only input, if that is in the register of its only result.
    pub fn tied_input(self) -> Option<Self> {
        let is_tied = self.callee().constraints().split(',').nth(1) == Some("0");
        let [input] = self.arguments()[..] else { return None };
        (is_tied && input.ty() == self.ty()).then_some(input)
    }

    pub fn is_function(self) -> bool {
        !llvm!(LLVMIsAFunction(self.raw)).is_null()
    }

    /// Of an instruction or function: the index of its source position in the tables.
    pub fn position(self) -> Option<usize> {
        position_index(llvm!(LLVMGetDebugLocLine(self.raw)))
    }
}

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block {
    pub(super) raw: LLVMBasicBlockRef,
}

impl Block {
    pub(super) fn new(raw: LLVMBasicBlockRef) -> Self {
        Self { raw }
    }

    /// Those that it has at this moment.
    pub fn instructions(self) -> Vec<Value> {
        list(self.first().raw, LLVMGetNextInstruction).map(Value::new).collect()
    }

    pub fn first(self) -> Value {
        Value::new(llvm!(LLVMGetFirstInstruction(self.raw)))
    }

    pub fn first_after_phis(self) -> Value {
        let mut instruction = self.first();
        while instruction.is(LLVMPHI) {
            instruction = instruction.next();
        }
        instruction
    }

    pub fn terminator(self) -> Value {
        Value::new(llvm!(LLVMGetBasicBlockTerminator(self.raw)))
    }

    /// One for each edge.
    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().raw;
        let count = llvm!(LLVMGetNumSuccessors(terminator));
        (0..count).map(|index| Self::new(llvm!(LLVMGetSuccessor(terminator, index)))).collect()
    }
}
