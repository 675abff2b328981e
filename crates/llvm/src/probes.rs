//! Kernels of one instruction, which ask a back end whether it can compile that.

use crate::{Module, Symbol};
use llvm_sys::{
    LLVMAtomicOrdering, LLVMCallConv, LLVMOpcode::*, LLVMTypeKind, core::*,
    debuginfo::LLVMInstructionSetDebugLoc, prelude::*,
};
use std::{ffi::CString, ptr::null_mut};
use warpbound_ir::Position;
use warpbound_target::{Target, Vendor};

/// Both vendors number global memory so.
const GLOBAL_SPACE: u32 = 1;

/// How far apart a probe's operands are in memory.
const OPERAND_BYTES: u64 = 1024;

/// An instruction that some chip may lack.
#[derive(Clone, Copy)]
pub struct Suspect<'m> {
    /// Never null.
    raw: LLVMValueRef,
    /// What holds it.
    module: &'m Module,
}

/// All those of a module: calls of intrinsics and of assembly, atomics, and conversions.
pub fn suspects(module: &Module) -> Vec<Suspect<'_>> {
    let instructions = module.symbols().flat_map(Symbol::instructions);
    let all = instructions.map(|instruction| Suspect { raw: instruction.to_raw(), module });
    all.filter(|each| each.may_be_missing()).collect()
}

fn non_null<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

impl<'m> Suspect<'m> {
    fn may_be_missing(self) -> bool {
        // SAFETY: the instruction is alive, and is asked only what its kind has.
        unsafe {
            match LLVMGetInstructionOpcode(self.raw) {
                LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMAddrSpaceCast | LLVMFRem => true,
                LLVMFPToSI | LLVMFPToUI | LLVMSIToFP | LLVMUIToFP | LLVMFPExt | LLVMFPTrunc => true,
                LLVMLoad | LLVMStore => {
                    LLVMGetOrdering(self.raw) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
                }
                LLVMCall => match self.intrinsic() {
                    // These mean nothing without the `alloca` that they are about.
                    Some(intrinsic) => !intrinsic.name().starts_with("llvm.lifetime."),
                    None => !LLVMIsAInlineAsm(LLVMGetCalledValue(self.raw)).is_null(),
                },
                _ => false,
            }
        }
    }

    /// The intrinsic that it calls, if any.
    pub fn intrinsic(self) -> Option<Symbol<'m>> {
        // SAFETY: the instruction is alive, and each kind is checked before it is used.
        unsafe {
            let call = non_null(LLVMIsACallInst(self.raw))?;
            let callee = non_null(LLVMIsAFunction(LLVMGetCalledValue(call)))?;
            Symbol::wrap(callee).filter(|_| LLVMGetIntrinsicID(callee) != 0)
        }
    }

    /// Where it is in the source, if the module has line tables.
    pub fn position(self) -> Option<Position> {
        let mut length = 0;
        // SAFETY: the instruction is alive, and LLVM gives a name of that length, or null.
        unsafe {
            let line = Some(LLVMGetDebugLocLine(self.raw)).filter(|&line| line > 0)?;
            let name = non_null(LLVMGetDebugLocFilename(self.raw, &mut length).cast_mut())?;
            let file = String::from_utf8_lossy(std::slice::from_raw_parts(name.cast(), length as usize));
            Some(Position::new(file.into_owned(), line, LLVMGetDebugLocColumn(self.raw)))
        }
    }

    /// A sibling module with a kernel that loads the operands, runs the instruction and stores its result.
    pub fn isolate(self, target: Target) -> Module {
        let probe = self.module.empty_sibling();
        let convention = match target.vendor() {
            Vendor::Nvidia => LLVMCallConv::LLVMPTXKernelCallConv,
            _ => LLVMCallConv::LLVMAMDGPUKERNELCallConv,
        };
        // SAFETY: both modules are in one context. Each operand that belongs to the first is replaced
        // by one of the same type, so the probe stands alone. The builder is freed once.
        unsafe {
            let context = LLVMGetModuleContext(probe.to_raw());
            let mut parameters = [LLVMPointerTypeInContext(context, GLOBAL_SPACE)];
            let signature = LLVMFunctionType(LLVMVoidTypeInContext(context), parameters.as_mut_ptr(), 1, 0);
            let kernel = LLVMAddFunction(probe.to_raw(), c"probe".as_ptr(), signature);
            LLVMSetFunctionCallConv(kernel, convention as u32);
            let memory = LLVMGetParam(kernel, 0);
            let builder = LLVMCreateBuilderInContext(context);
            LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, kernel, c"".as_ptr()));

            let copy = LLVMInstructionClone(self.raw);
            LLVMInstructionSetDebugLoc(copy, null_mut());
            for position in 0..LLVMGetNumOperands(copy) as u32 {
                let operand = LLVMGetOperand(copy, position);
                if let Some(intrinsic) = self.intrinsic().filter(|intrinsic| intrinsic.to_raw() == operand) {
                    let name = CString::new(intrinsic.name()).unwrap_or_default();
                    let declared =
                        LLVMAddFunction(probe.to_raw(), name.as_ptr(), LLVMGlobalGetValueType(operand));
                    LLVMSetOperand(copy, position, declared);
                } else if !is_literal(operand) {
                    let distance = OPERAND_BYTES * u64::from(position);
                    let mut offset = LLVMConstInt(LLVMInt64TypeInContext(context), distance, 0);
                    let byte = LLVMInt8TypeInContext(context);
                    let address = LLVMBuildGEP2(builder, byte, memory, &mut offset, 1, c"".as_ptr());
                    let loaded = LLVMBuildLoad2(builder, LLVMTypeOf(operand), address, c"".as_ptr());
                    LLVMSetOperand(copy, position, loaded);
                }
            }
            LLVMInsertIntoBuilder(builder, copy);
            if LLVMTypeIsSized(LLVMTypeOf(copy)) != 0 {
                LLVMBuildStore(builder, copy, memory);
            }
            LLVMBuildRetVoid(builder);
            LLVMDisposeBuilder(builder);
        }
        probe
    }
}

/// Whether an operand is spelled out in full, and so belongs to no module.
///
/// # Safety
/// `operand` must be a live value.
unsafe fn is_literal(operand: LLVMValueRef) -> bool {
    let tests = [
        LLVMIsAConstantInt,
        LLVMIsAConstantFP,
        LLVMIsAConstantDataVector,
        LLVMIsAConstantAggregateZero,
        LLVMIsAUndefValue,
        LLVMIsAInlineAsm,
    ];
    // SAFETY: the caller's promise.
    unsafe {
        tests.iter().any(|test| !test(operand).is_null())
            || LLVMGetTypeKind(LLVMTypeOf(operand)) == LLVMTypeKind::LLVMMetadataTypeKind
    }
}
