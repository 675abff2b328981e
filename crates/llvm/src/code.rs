//! A look at the blocks and instructions of a function.

use crate::{Symbol, symbol::convergent_for};
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMOpcode, core::*, prelude::*};
use std::{iter::successors, marker::PhantomData};

/// A basic block.
#[derive(Clone, Copy)]
pub struct Block<'m> {
    /// Never null.
    raw: LLVMBasicBlockRef,
    /// Borrows the module that owns it.
    _module: PhantomData<&'m ()>,
}

/// An instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction<'m> {
    /// Never null.
    raw: LLVMValueRef,
    /// Borrows the module that owns it.
    _module: PhantomData<&'m ()>,
}

impl<'m> Symbol<'m> {
    /// The blocks of a function. A global or a declaration has none.
    pub(crate) fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        let wrap = |raw: LLVMBasicBlockRef| (!raw.is_null()).then_some(Block { raw, _module: PhantomData });
        // SAFETY: the symbol and its blocks are alive, and only a function is asked for them.
        unsafe {
            let is_function = !LLVMIsAFunction(self.to_raw()).is_null();
            let first = if is_function { wrap(LLVMGetFirstBasicBlock(self.to_raw())) } else { None };
            successors(first, move |last| wrap(LLVMGetNextBasicBlock(last.raw)))
        }
    }

    /// The instructions of all its blocks.
    pub(crate) fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The function of each instruction that uses it, directly or in a constant expression.
    /// `None` if anything else uses it, such as a global's initial value.
    pub(crate) fn using_functions(self) -> Option<Vec<Symbol<'m>>> {
        let mut functions = Vec::new();
        let mut unvisited = vec![self.to_raw()];
        // SAFETY: all that uses a live value is alive, and each kind is checked before it is used.
        unsafe {
            while let Some(value) = unvisited.pop() {
                let mut next = LLVMGetFirstUse(value);
                while !next.is_null() {
                    let user = LLVMGetUser(next);
                    next = LLVMGetNextUse(next);
                    if !LLVMIsAConstantExpr(user).is_null() {
                        unvisited.push(user);
                        continue;
                    }
                    let block = LLVMGetInstructionParent(Instruction::wrap(user)?.raw);
                    functions.push(Symbol::wrap(LLVMGetBasicBlockParent(block))?);
                }
            }
        }
        Some(functions)
    }
}

impl<'m> Block<'m> {
    /// Its instructions, in order.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        // SAFETY: the block and its instructions are alive.
        unsafe {
            let first = Instruction::wrap(LLVMGetFirstInstruction(self.raw));
            successors(first, |last| Instruction::wrap(LLVMGetNextInstruction(last.raw)))
        }
    }
}

impl Instruction<'_> {
    /// `None` for null and for any other kind of value.
    ///
    /// # Safety
    /// `raw` must be null, or a value of a module that outlives the result.
    unsafe fn wrap(raw: LLVMValueRef) -> Option<Self> {
        // SAFETY: the caller's promise. LLVM's test takes null.
        let is_instruction = unsafe { !LLVMIsAInstruction(raw).is_null() };
        is_instruction.then_some(Self { raw, _module: PhantomData })
    }

    /// The C API's handle.
    pub fn to_raw(self) -> LLVMValueRef {
        self.raw
    }

    fn opcode(self) -> LLVMOpcode {
        // SAFETY: the instruction is alive.
        unsafe { LLVMGetInstructionOpcode(self.raw) }
    }

    /// Whether it is a load.
    pub fn is_load(self) -> bool {
        self.opcode() == LLVMOpcode::LLVMLoad
    }

    /// Whether it is a load, a store or an atomic update.
    pub fn is_access(self) -> bool {
        use LLVMOpcode::*;
        matches!(self.opcode(), LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg)
    }

    /// Whether it is a store or an atomic update.
    pub fn is_write(self) -> bool {
        self.is_access() && !self.is_load()
    }

    /// In bytes, if it is an access.
    pub fn alignment(self) -> Option<u32> {
        // SAFETY: the instruction is alive, and of a kind that has an alignment.
        self.is_access().then(|| unsafe { LLVMGetAlignment(self.raw) })
    }

    /// Whether it adds to a pointer an offset that is no constant.
    pub fn is_computed_address(self) -> bool {
        // SAFETY: its operands are alive.
        let varies = |index| unsafe { LLVMIsConstant(index) == 0 };
        self.opcode() == LLVMOpcode::LLVMGetElementPtr && self.operands().skip(1).any(varies)
    }

    /// Whether it multiplies two integers of which neither is a constant.
    pub fn is_product_of_variables(self) -> bool {
        // SAFETY: its operands are alive.
        let varies = |factor| unsafe { LLVMIsConstant(factor) == 0 };
        self.opcode() == LLVMOpcode::LLVMMul && self.operands().all(varies)
    }

    /// Whether it allocates on the stack after its function's first block, or a size that is no constant.
    pub fn is_dynamic_alloca(self) -> bool {
        if self.opcode() != LLVMOpcode::LLVMAlloca {
            return false;
        }
        // SAFETY: the instruction is alive and in a function, and an `alloca` has one operand.
        unsafe {
            let block = LLVMGetInstructionParent(self.raw);
            let is_at_start = block == LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block));
            !is_at_start || LLVMIsAConstantInt(LLVMGetOperand(self.raw, 0)).is_null()
        }
    }

    /// Those of its operands that are instructions.
    pub fn inputs(self) -> impl Iterator<Item = Self> {
        // SAFETY: its operands are in its module.
        self.operands().filter_map(|operand| unsafe { Self::wrap(operand) })
    }

    /// The text of the inline assembly that it calls, if it does.
    pub(crate) fn assembly(self) -> Option<String> {
        if self.opcode() != LLVMOpcode::LLVMCall {
            return None;
        }
        // SAFETY: the call and its callee are alive, and LLVM gives a non-null text of that length.
        unsafe {
            let assembly = LLVMIsAInlineAsm(LLVMGetCalledValue(self.raw));
            if assembly.is_null() {
                return None;
            }
            let mut length = 0;
            let start = LLVMGetInlineAsmAsmString(assembly, &mut length);
            Some(String::from_utf8_lossy(std::slice::from_raw_parts(start.cast(), length)).into_owned())
        }
    }

    /// Keeps the optimizer from changing which lanes make a call together. Any other instruction stays as it is.
    pub(crate) fn make_convergent(self) {
        if self.opcode() == LLVMOpcode::LLVMCall {
            // SAFETY: it is a call, and alive.
            unsafe {
                LLVMAddCallSiteAttribute(self.raw, LLVMAttributeFunctionIndex, convergent_for(self.raw))
            }
        }
    }

    fn operands(self) -> impl Iterator<Item = LLVMValueRef> {
        // SAFETY: the instruction is alive, and has that many.
        unsafe {
            let count = LLVMGetNumOperands(self.raw) as u32;
            (0..count).map(move |position| LLVMGetOperand(self.raw, position))
        }
    }
}
