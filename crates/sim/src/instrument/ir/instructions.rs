//! The methods of values that are instructions.

use super::{
    ffi::{llvm, present},
    types::Type,
    value::{Block, Value},
};
use crate::tables::{StepFlags, WrapFlags};
use llvm_sys::{
    LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic, LLVMCallConv::LLVMCCallConv, LLVMFastMathAllowContract,
    LLVMGEPFlagInBounds, LLVMGEPFlagNUW, LLVMOpcode,
};

/// The scope of an access that names none.
const SYSTEM_SCOPE: u32 = 1;

impl Value {
    /// `None` for anything but an instruction.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        let instruction = present(llvm!(LLVMIsAInstruction(self.raw)))?;
        Some(llvm!(LLVMGetInstructionOpcode(instruction)))
    }

    /// Whether it is an instruction of this kind.
    pub fn is(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// Of an instruction that is no terminator.
    pub fn next(self) -> Self {
        Self::new(llvm!(LLVMGetNextInstruction(self.raw)))
    }

    /// The function that holds an instruction.
    pub fn function(self) -> Self {
        Self::new(llvm!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw))))
    }

    /// Of an instruction that has such an operand.
    pub fn set_operand(self, index: u32, value: Self) {
        llvm!(LLVMSetOperand(self.raw, index, value.raw));
    }

    /// Erases an instruction, whose users get `other`.
    pub fn replace_with(self, other: Self) {
        if self.is_used() {
            self.replace_uses(other);
        }
        self.erase();
    }

    /// Erases an instruction. Any users get zero.
    pub fn erase(self) {
        if self.is_used() {
            self.replace_uses(Self::zero(self.ty()));
        }
        llvm!(LLVMInstructionEraseFromParent(self.raw));
    }

    /// Of a call.
    pub fn callee(self) -> Self {
        Self::new(llvm!(LLVMGetCalledValue(self.raw)))
    }

    /// Of a call: the function type that it expects its callee to have.
    pub fn called_type(self) -> Type {
        Type::new(llvm!(LLVMGetCalledFunctionType(self.raw)))
    }

    /// Of a call.
    pub fn arguments(self) -> Vec<Self> {
        (0..llvm!(LLVMGetNumArgOperands(self.raw))).map(|index| self.operand(index)).collect()
    }

    /// Makes a call use C's convention, and return to its caller.
    pub fn make_plain_call(self) {
        llvm!(LLVMSetInstructionCallConv(self.raw, LLVMCCallConv as u32));
        llvm!(LLVMSetTailCall(self.raw, false.into()));
    }

    /// Of an `insertvalue` or `extractvalue`.
    pub fn indices(self) -> Vec<u32> {
        let start = llvm!(LLVMGetIndices(self.raw));
        let count = llvm!(LLVMGetNumIndices(self.raw));
        // SAFETY: the instruction has that many, and at least one.
        unsafe { std::slice::from_raw_parts(start, count as usize) }.to_vec()
    }

    /// Of a `phi`.
    pub fn add_incoming(self, mut value: Self, mut from: Block) {
        llvm!(LLVMAddIncoming(self.raw, &mut value.raw, &mut from.raw, 1));
    }

    /// Of a `phi`: each value, and the block that it comes from.
    pub fn incoming(self) -> Vec<(Self, Block)> {
        let edge = |index| {
            (
                Self::new(llvm!(LLVMGetIncomingValue(self.raw, index))),
                Block::new(llvm!(LLVMGetIncomingBlock(self.raw, index))),
            )
        };
        (0..llvm!(LLVMCountIncoming(self.raw))).map(edge).collect()
    }

    /// Of an `alloca`.
    pub fn allocated_type(self) -> Type {
        Type::new(llvm!(LLVMGetAllocatedType(self.raw)))
    }

    /// Of an access to memory.
    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.raw)).max(1)
    }

    /// Of an access to memory, or an `alloca`.
    pub fn set_alignment(self, bytes: u32) {
        llvm!(LLVMSetAlignment(self.raw, bytes));
    }

    /// Of a load or store.
    pub fn is_atomic(self) -> bool {
        llvm!(LLVMGetOrdering(self.raw)) != LLVMAtomicOrderingNotAtomic
    }

    /// Of a load or store.
    pub fn make_non_atomic(self) {
        if self.is_atomic() {
            llvm!(LLVMSetAtomicSyncScopeID(self.raw, SYSTEM_SCOPE));
            llvm!(LLVMSetOrdering(self.raw, LLVMAtomicOrderingNotAtomic));
        }
    }

    /// Of an `add`, `sub`, `mul`, `shl` or `trunc`.
    pub fn wrap_flags(self) -> WrapFlags {
        WrapFlags { nuw: llvm!(LLVMGetNUW(self.raw)) != 0, nsw: llvm!(LLVMGetNSW(self.raw)) != 0 }
    }

    /// Whether it has a fast-math flag other than `contract`, which only a back end acts on.
    pub fn has_loose_math(self) -> bool {
        let can_have_flags = llvm!(LLVMCanValueUseFastMathFlags(self.raw)) != 0;
        can_have_flags && llvm!(LLVMGetFastMathFlags(self.raw)) & !LLVMFastMathAllowContract != 0
    }

    /// Of a `zext`.
    pub fn is_nneg(self) -> bool {
        llvm!(LLVMGetNNeg(self.raw)) != 0
    }

    /// Of an `or`.
    pub fn is_disjoint(self) -> bool {
        llvm!(LLVMGetIsDisjoint(self.raw)) != 0
    }

    /// Of a `getelementptr`.
    pub fn step_flags(self) -> StepFlags {
        let flags = llvm!(LLVMGEPGetNoWrapFlags(self.raw));
        StepFlags { in_bounds: flags & LLVMGEPFlagInBounds != 0, nuw: flags & LLVMGEPFlagNUW != 0 }
    }

    /// Of a `getelementptr`.
    pub fn drop_step_flags(self) {
        llvm!(LLVMGEPSetNoWrapFlags(self.raw, 0));
    }
}
