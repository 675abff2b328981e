//! Guards memory accesses and arithmetic.

use super::{
    Instrumenter, Side,
    ir::{Block, UNNAMED, Value, llvm},
};
use crate::{
    FaultKind,
    runtime::hooks,
    tables::{Access, Arithmetic, Flags, Role},
};
use llvm_sys::{
    LLVMAtomicOrdering, LLVMGEPFlagInBounds, LLVMGEPFlagNUW, LLVMIntPredicate::LLVMIntEQ, LLVMOpcode::*,
};

const SYSTEM_SCOPE: u32 = 1;
/// Keeps a long chain of pointers, or a cycle in unreachable code, from taking quadratic time.
const MOST_STEPS: usize = 8;

/// Takes memref descriptors apart, since the fast instruction selector gives up on aggregates.
pub fn dissolve_aggregates(blocks: &[Block]) {
    let mut inserts = Vec::new();
    for instruction in blocks.iter().flat_map(|block| block.instructions()) {
        match instruction.opcode() {
            Some(LLVMInsertValue) => inserts.push(instruction),
            Some(LLVMExtractValue) => {
                if let Some(field) = inserted(instruction.operand(0), &instruction.indices()) {
                    instruction.replace_with(Some(field));
                }
            }
            _ => {}
        }
    }
    inserts.into_iter().rev().filter(|insert| !insert.is_used()).for_each(|insert| insert.replace_with(None));
}

/// The value that was put into `aggregate` at `wanted`, if it is plain to see.
fn inserted(mut aggregate: Value, wanted: &[u32]) -> Option<Value> {
    // Unreachable code may hold a cycle.
    for _ in 0..256 {
        let indices = (aggregate.opcode()? == LLVMInsertValue).then(|| aggregate.indices())?;
        if indices.starts_with(wanted) || wanted.starts_with(&indices) {
            return (indices == wanted).then(|| aggregate.operand(1));
        }
        aggregate = aggregate.operand(0);
    }
    None
}

impl Instrumenter<'_> {
    pub fn instruction(&mut self, instruction: Value) {
        let Some(opcode) = instruction.opcode() else { return };
        self.position = instruction.position().or(self.position);
        self.insert_before(instruction);
        let is_ordered =
            || llvm!(LLVMGetOrdering(instruction.0)) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic;
        let update = Access { writes: true, atomic: true };
        match opcode {
            LLVMLoad => {
                // A compare-and-swap loop starts with a plain load, whose value is only a guess.
                let is_guess = instruction.users().any(|phi| {
                    phi.opcode() == Some(LLVMPHI)
                        && phi.users().any(|user| user.opcode() == Some(LLVMAtomicCmpXchg))
                });
                self.access(
                    instruction,
                    0,
                    instruction,
                    Access { writes: false, atomic: is_guess || is_ordered() },
                );
            }
            LLVMStore => self.access(
                instruction,
                1,
                instruction.operand(0),
                Access { writes: true, atomic: is_ordered() },
            ),
            LLVMAtomicRMW | LLVMAtomicCmpXchg => self.access(instruction, 0, instruction.operand(1), update),
            LLVMAlloca => {
                let size = self.size_of(super::ir::Type(llvm!(LLVMGetAllocatedType(instruction.0))));
                self.replace_by_hook(
                    instruction,
                    hooks::ALLOCA,
                    Role::Plain,
                    &[self.word(size), instruction.operand(0)],
                );
            }
            LLVMAddrSpaceCast if instruction.ty().is_pointer() => {
                instruction
                    .replace_with(Some(self.word_as(self.as_word(instruction.operand(0)), instruction.ty())));
            }
            LLVMFence => instruction.replace_with(None),
            LLVMCall => self.visit_call(instruction),
            LLVMVAArg => self.refuse(instruction, "'va_arg'"),
            LLVMUnreachable => self.fault(FaultKind::Trap, "unreachable code is reached"),
            LLVMUDiv | LLVMURem => self.check_division(instruction, false),
            LLVMSDiv | LLVMSRem => self.check_division(instruction, true),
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

    fn access(&mut self, instruction: Value, pointer: u32, data: Value, access: Access) {
        self.check_steps(instruction.operand(pointer));
        let size = llvm!(LLVMStoreSizeOfType(self.layout, data.ty().0));
        let declared = llvm!(LLVMGetAlignment(instruction.0)).max(1);
        let align = if matches!(self.side, Side::Host) { 1 } else { declared.into() };
        let operands = [instruction.operand(pointer), self.word(size)];
        let space = llvm!(LLVMGetPointerAddressSpace(operands[0].ty().0));
        let real = self.hook(hooks::ACCESS, Role::Access { access, align, space }, &operands);
        llvm!(LLVMSetOperand(instruction.0, pointer, self.word_as(real, self.pointer_type()).0));
        // The bytes behind a simulated address are not aligned as it is. Only one thread runs at a
        // time, so nothing needs to be ordered.
        if matches!(instruction.opcode(), Some(LLVMLoad | LLVMStore)) {
            if llvm!(LLVMIsAtomic(instruction.0)) != 0 {
                llvm!(LLVMSetAtomicSyncScopeID(instruction.0, SYSTEM_SCOPE));
            }
            llvm!(LLVMSetOrdering(instruction.0, LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic));
            llvm!(LLVMSetAlignment(instruction.0, 1));
        }
    }

    /// Checks the flags of the steps that made a pointer. They bind only once it is used.
    fn check_steps(&mut self, mut pointer: Value) {
        if !matches!(self.side, Side::Device { checks_flags: true, .. }) {
            return;
        }
        for _ in 0..MOST_STEPS {
            if pointer.opcode() != Some(LLVMGetElementPtr) {
                return;
            }
            let (flags, base) = (llvm!(LLVMGEPGetNoWrapFlags(pointer.0)), pointer.operand(0));
            let (in_bounds, nuw) = (flags & LLVMGEPFlagInBounds != 0, flags & LLVMGEPFlagNUW != 0);
            if in_bounds || nuw {
                self.hook(hooks::POINTER_STEP, Role::PointerStep { in_bounds, nuw }, &[base, pointer]);
            }
            pointer = base;
        }
    }

    fn check_division(&mut self, division: Value, is_signed: bool) {
        let (dividend, divisor) = (division.operand(0).0, division.operand(1).0);
        if division.operand(1).constant().is_some_and(|divisor| divisor != 0 && divisor != -1) {
            return;
        }
        let is_zero = llvm!(LLVMBuildIsNull(self.builder, divisor, UNNAMED));
        self.fault_if(Value(is_zero), FaultKind::Division, "integer division by zero");
        if is_signed {
            // Only zero and the lowest value are their own negation.
            let (builder, minus_one) = (self.builder, llvm!(LLVMConstAllOnes(division.ty().0)));
            let is_fixed = llvm!(LLVMBuildICmp(
                builder,
                LLVMIntEQ,
                dividend,
                LLVMBuildNeg(builder, dividend, UNNAMED),
                UNNAMED
            ));
            let is_lowest = llvm!(LLVMBuildAnd(
                builder,
                is_fixed,
                LLVMBuildIsNotNull(builder, dividend, UNNAMED),
                UNNAMED
            ));
            let negates = llvm!(LLVMBuildICmp(builder, LLVMIntEQ, divisor, minus_one, UNNAMED));
            let overflows = Value(llvm!(LLVMBuildAnd(builder, is_lowest, negates, UNNAMED)));
            self.fault_if(
                overflows,
                FaultKind::Division,
                "signed division of the lowest value by -1 overflows",
            );
        }
    }

    fn check_flags(&mut self, instruction: Value, op: Arithmetic) {
        let (Side::Device { checks_flags: true, .. }, Some(bits @ ..=64), Some(result_bits @ ..=64)) =
            (self.side, instruction.operand(0).ty().int_bits(), instruction.ty().int_bits())
        else {
            return;
        };
        let (flags, other) = match op {
            Arithmetic::Zext => (Flags { nuw: false, nsw: false }, llvm!(LLVMGetNNeg(instruction.0))),
            Arithmetic::Or => (Flags { nuw: false, nsw: false }, llvm!(LLVMGetIsDisjoint(instruction.0))),
            _ => (
                Flags {
                    nuw: llvm!(LLVMGetNUW(instruction.0)) != 0,
                    nsw: llvm!(LLVMGetNSW(instruction.0)) != 0,
                },
                0,
            ),
        };
        if flags.nuw || flags.nsw || other != 0 {
            let right = if matches!(op, Arithmetic::Trunc | Arithmetic::Zext) {
                self.word(0)
            } else {
                instruction.operand(1)
            };
            self.hook(
                hooks::FLAGS,
                Role::Flags { op, flags, bits, result_bits },
                &[instruction.operand(0), right],
            );
        }
    }
}
