//! What becomes of each kind of instruction.

use super::{instrumenter::Instrumenter, ir::Value};
use crate::{
    error::FaultKind,
    runtime::hooks,
    tables::{Arithmetic, Role},
};
use llvm_sys::LLVMOpcode::*;

impl Instrumenter<'_> {
    /// Guards or replaces an instruction, if it could go wrong or means something else on a CPU.
    pub fn visit_instruction(&mut self, instruction: Value) {
        let Some(opcode) = instruction.opcode() else { return };
        self.position = instruction.position().or(self.position);
        self.builder.move_before(instruction);
        match opcode {
            LLVMLoad => self.visit_load(instruction),
            LLVMStore => self.visit_store(instruction),
            LLVMAtomicRMW | LLVMAtomicCmpXchg => self.visit_atomic_update(instruction),
            LLVMAlloca => self.visit_alloca(instruction),
            LLVMAddrSpaceCast if instruction.ty().is_pointer() => self.visit_space_cast(instruction),
            LLVMFence => self.visit_fence(instruction),
            LLVMCall => self.visit_call(instruction),
            LLVMVAArg => self.refuse(instruction, "'va_arg'"),
            LLVMUnreachable => self.fault(FaultKind::Trap, "unreachable code is reached"),
            LLVMUDiv | LLVMURem => self.check_unsigned_division(instruction),
            LLVMSDiv | LLVMSRem => self.check_signed_division(instruction),
            LLVMAdd => self.check_flags(instruction, Arithmetic::Add),
            LLVMSub => self.check_flags(instruction, Arithmetic::Sub),
            LLVMMul => self.check_flags(instruction, Arithmetic::Mul),
            LLVMShl => self.check_flags(instruction, Arithmetic::Shl),
            LLVMTrunc => self.check_flags(instruction, Arithmetic::Trunc),
            LLVMZExt => self.check_flags(instruction, Arithmetic::Zext),
            LLVMOr => self.check_flags(instruction, Arithmetic::Or),
            _ => {}
        }
    }

    fn visit_alloca(&mut self, alloca: Value) {
        let element_bytes = self.word(self.module.size_of(alloca.allocated_type()));
        let count = alloca.operand(0);
        let skew = self.word(self.skew_for(alloca.alignment()));
        self.replace_by_hook(alloca, hooks::ALLOCA, Role::Plain, &[element_bytes, count, skew]);
    }

    /// A simulated address is the same in every space.
    fn visit_space_cast(&mut self, cast: Value) {
        let address = self.as_word(cast.operand(0));
        cast.replace_with(self.word_as(address, cast.ty()));
    }
}
