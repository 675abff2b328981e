//! Makes profiled code tell the runtime which way each thread goes.

use super::{
    instrumenter::Instrumenter,
    ir::{Block, Value},
};
use crate::{
    runtime::hooks,
    tables::{Mark, Role, Work},
};
use llvm_sys::LLVMOpcode::*;

/// A chip computes a vector one register at a time.
const REGISTER_BYTES: u64 = 4;

impl Instrumenter<'_> {
    /// Marks the start of a block that is not instrumented yet.
    pub fn mark_block(&mut self, block: Block) {
        let mut work = Vec::new();
        let mut position = self.position;
        for instruction in block.instructions() {
            position = instruction.position().or(position);
            let instructions = self.machine_instructions(instruction);
            if instructions > 0 {
                work.push(Work { position, instructions });
            }
        }
        self.builder.move_before(block.first_after_phis());
        self.mark(Mark::Block(work), self.word(true.into()));
    }

    /// Marks the end of an instrumented block, if threads may part there.
    pub fn mark_branch(&mut self, block: Block) {
        if block.successors().len() > 1 {
            self.builder.move_before(block.terminator());
            self.mark(Mark::Branch, self.word(true.into()));
        }
    }

    /// Tells the runtime of each thread that passes here while `condition` holds.
    pub fn mark(&mut self, mark: Mark, condition: Value) {
        self.hook(hooks::MARK, Role::Mark(mark), &[condition]);
    }

    /// About how many of a chip's instructions one of LLVM's becomes.
    fn machine_instructions(&self, instruction: Value) -> u64 {
        let Some(opcode) = instruction.opcode() else { return 0 };
        match opcode {
            // These only give registers other names.
            LLVMPHI | LLVMAlloca | LLVMBitCast | LLVMAddrSpaceCast | LLVMPtrToInt | LLVMIntToPtr
            | LLVMTrunc | LLVMFreeze | LLVMExtractValue | LLVMInsertValue | LLVMExtractElement
            | LLVMInsertElement | LLVMShuffleVector => 0,
            // A constant offset becomes a part of the access, and a plain jump mostly a fall-through.
            LLVMGetElementPtr => {
                instruction.operands().skip(1).any(|index| index.constant().is_none()).into()
            }
            LLVMBr => (instruction.operands().count() > 1).into(),
            LLVMCall if instruction.callee().name() == "llvm.assume" => 0,
            LLVMLoad => 1,
            _ if instruction.ty().vector_length().is_some() => {
                self.module.stored_size_of(instruction.ty()).div_ceil(REGISTER_BYTES)
            }
            _ => 1,
        }
    }
}
