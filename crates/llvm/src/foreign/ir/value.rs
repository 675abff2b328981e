//! Values of every kind, and instructions.

use super::{Type, list, llvm, present, text};
use crate::context::take_message;
use llvm_sys::{
    LLVMAtomicOrdering, LLVMOpcode,
    core::LLVMGetNextUse,
    prelude::{LLVMContextRef, LLVMMetadataRef, LLVMValueRef},
};
use std::{fmt, ptr::null_mut};

/// An instruction, constant, parameter, function or global.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value {
    /// Never null.
    pub raw: LLVMValueRef,
}

impl Value {
    pub fn new(raw: LLVMValueRef) -> Self {
        Self { raw }
    }

    /// A constant of an integer type.
    pub fn integer(ty: Type, value: u64) -> Self {
        Self::new(llvm!(LLVMConstInt(ty.raw, value, false.into())))
    }

    pub fn poison(ty: Type) -> Self {
        Self::new(llvm!(LLVMGetPoison(ty.raw)))
    }

    /// Of a call or an operation that gives floats: whether it has the flag `afn`.
    pub fn may_approximate(self) -> bool {
        llvm!(LLVMGetFastMathFlags(self.raw)) & llvm_sys::LLVMFastMathApproxFunc != 0
    }

    pub fn ty(self) -> Type {
        Type { raw: llvm!(LLVMTypeOf(self.raw)) }
    }

    pub fn context(self) -> LLVMContextRef {
        llvm!(LLVMGetTypeContext(self.ty().raw))
    }

    pub fn name(self) -> String {
        text(|length| llvm!(LLVMGetValueName2(self.raw, length)))
    }

    /// LLVM adds a suffix to a name that is taken.
    pub fn rename(self, name: &str) {
        llvm!(LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()));
    }

    /// That of an instruction or a constant expression.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        if self.is_instruction() {
            return Some(llvm!(LLVMGetInstructionOpcode(self.raw)));
        }
        present(llvm!(LLVMIsAConstantExpr(self.raw))).map(|raw| llvm!(LLVMGetConstOpcode(raw)))
    }

    pub fn is(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn is_instruction(self) -> bool {
        !llvm!(LLVMIsAInstruction(self.raw)).is_null()
    }

    /// Functions and globals are constants too.
    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.raw)) != 0
    }

    /// An integer constant of up to 64 bits, sign-extended.
    pub fn constant(self) -> Option<i64> {
        self.ty().int_bits().filter(|&bits| bits <= i64::BITS)?;
        present(llvm!(LLVMIsAConstantInt(self.raw))).map(|raw| llvm!(LLVMConstIntGetSExtValue(raw)))
    }

    /// Of an instruction or a constant. That of a global is its initial value.
    pub fn operands(self) -> Vec<Self> {
        let count = llvm!(LLVMGetNumOperands(self.raw)).max(0) as u32;
        (0..count)
            .filter_map(|index| present(llvm!(LLVMGetOperand(self.raw, index))))
            .map(Self::new)
            .collect()
    }

    /// Of an instruction.
    pub fn set_operand(self, index: u32, value: Self) {
        llvm!(LLVMSetOperand(self.raw, index, value.raw));
    }

    /// The user of each use.
    pub fn users(self) -> Vec<Self> {
        let uses = list(llvm!(LLVMGetFirstUse(self.raw)), LLVMGetNextUse);
        uses.into_iter().map(|edge| Self::new(llvm!(LLVMGetUser(edge)))).collect()
    }

    pub fn is_used(self) -> bool {
        !llvm!(LLVMGetFirstUse(self.raw)).is_null()
    }

    /// Makes all its users use `other`, which has the same type.
    pub fn replace_uses(self, other: Self) {
        llvm!(LLVMReplaceAllUsesWith(self.raw, other.raw));
    }

    /// Of an instruction that nothing uses.
    pub fn erase(self) {
        llvm!(LLVMInstructionEraseFromParent(self.raw));
    }

    /// Of an instruction.
    pub fn replace_with(self, other: Self) {
        self.replace_uses(other);
        self.erase();
    }

    /// Of an instruction: the function that holds it.
    pub fn function(self) -> Self {
        Self::new(llvm!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw))))
    }

    /// Of an instruction: the next one in its block.
    pub fn next(self) -> Option<Self> {
        present(llvm!(LLVMGetNextInstruction(self.raw))).map(Self::new)
    }

    /// What it calls, if it is a call of any kind.
    pub fn callee(self) -> Option<Self> {
        use LLVMOpcode::{LLVMCall, LLVMCallBr, LLVMInvoke};
        let is_call = matches!(self.opcode(), Some(LLVMCall | LLVMInvoke | LLVMCallBr));
        is_call.then(|| Self::new(llvm!(LLVMGetCalledValue(self.raw))))
    }

    /// Of a call.
    pub fn arguments(self) -> Vec<Self> {
        let mut operands = self.operands();
        operands.truncate(llvm!(LLVMGetNumArgOperands(self.raw)) as usize);
        operands
    }

    pub fn is_assembly(self) -> bool {
        !llvm!(LLVMIsAInlineAsm(self.raw)).is_null()
    }

    /// The type that it allocates or steps over, if it is an `alloca` or a `getelementptr`.
    pub fn element_type(self) -> Option<Type> {
        let raw = match self.opcode()? {
            LLVMOpcode::LLVMAlloca => llvm!(LLVMGetAllocatedType(self.raw)),
            LLVMOpcode::LLVMGetElementPtr => llvm!(LLVMGetGEPSourceElementType(self.raw)),
            _ => return None,
        };
        Some(Type { raw })
    }

    /// Of an `alloca` or a global. Zero if a global states none.
    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.raw))
    }

    /// Of an `alloca` or a global.
    pub fn set_alignment(self, bytes: u32) {
        llvm!(LLVMSetAlignment(self.raw, bytes));
    }

    /// Of an instruction: whether it is a fence, or an access with an ordering.
    pub fn is_atomic(self) -> bool {
        llvm!(LLVMIsAtomic(self.raw)) != 0
    }

    /// Of an atomic instruction. A `cmpxchg` has two.
    pub fn orderings(self) -> Vec<LLVMAtomicOrdering> {
        if self.is(LLVMOpcode::LLVMAtomicCmpXchg) {
            vec![
                llvm!(LLVMGetCmpXchgSuccessOrdering(self.raw)),
                llvm!(LLVMGetCmpXchgFailureOrdering(self.raw)),
            ]
        } else {
            vec![llvm!(LLVMGetOrdering(self.raw))]
        }
    }

    /// Of an atomic access.
    pub fn make_relaxed(self) {
        let relaxed = LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
        if self.is(LLVMOpcode::LLVMAtomicCmpXchg) {
            llvm!(LLVMSetCmpXchgFailureOrdering(self.raw, relaxed));
            llvm!(LLVMSetCmpXchgSuccessOrdering(self.raw, relaxed));
        } else {
            llvm!(LLVMSetOrdering(self.raw, relaxed));
        }
    }

    /// Of an atomic instruction: the name of its scope. The C API only shows that in print.
    pub fn scope(self) -> String {
        let printed = self.to_string();
        let name = printed.split_once(" syncscope(\"").and_then(|(_, rest)| rest.split('"').next());
        name.unwrap_or_default().to_owned()
    }

    /// Of an atomic instruction: a number that stands for its scope.
    pub fn scope_id(self) -> u32 {
        llvm!(LLVMGetAtomicSyncScopeID(self.raw))
    }

    /// Of an atomic instruction.
    pub fn set_scope(self, name: &str) {
        llvm!(LLVMSetAtomicSyncScopeID(
            self.raw,
            LLVMGetSyncScopeID(self.context(), name.as_ptr().cast(), name.len())
        ));
    }

    /// Of an instruction or a function: the operands of its metadata of this name.
    pub fn metadata(self, name: &str) -> Option<Vec<Self>> {
        let kind = self.metadata_kind(name);
        let node = if self.is_instruction() {
            present(llvm!(LLVMGetMetadata(self.raw, kind)))?
        } else {
            let (_, node) = self.all_metadata().into_iter().find(|&(other, _)| other == kind)?;
            llvm!(LLVMMetadataAsValue(self.context(), node))
        };
        Some(Self::new(node).operands())
    }

    /// Of a function: the kind and the node of each attachment.
    pub fn all_metadata(self) -> Vec<(u32, LLVMMetadataRef)> {
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.raw, &mut count));
        let entry = |index| {
            (
                llvm!(LLVMValueMetadataEntriesGetKind(entries, index)),
                llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index)),
            )
        };
        let all = (0..count as u32).map(entry).collect();
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        all
    }

    /// Of an instruction or a function. The operands are constants or strings of metadata.
    pub fn set_metadata(self, name: &str, operands: &[Self]) {
        let kind = self.metadata_kind(name);
        let mut items: Vec<_> =
            operands.iter().map(|operand| llvm!(LLVMValueAsMetadata(operand.raw))).collect();
        let node = llvm!(LLVMMDNodeInContext2(self.context(), items.as_mut_ptr(), items.len()));
        if self.is_instruction() {
            llvm!(LLVMSetMetadata(self.raw, kind, LLVMMetadataAsValue(self.context(), node)));
        } else {
            llvm!(LLVMGlobalSetMetadata(self.raw, kind, node));
        }
    }

    /// Of an instruction or a function.
    pub fn remove_metadata(self, name: &str) {
        let kind = self.metadata_kind(name);
        if self.is_instruction() {
            llvm!(LLVMSetMetadata(self.raw, kind, null_mut()));
        } else {
            llvm!(LLVMGlobalEraseMetadata(self.raw, kind));
        }
    }

    fn metadata_kind(self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32))
    }

    /// The text of a string of metadata, and none for any other value.
    pub fn metadata_text(self) -> String {
        text(|length| llvm!(LLVMGetMDString(self.raw, length)))
    }
}

/// Slow, since each print numbers all values of a function.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = llvm!(LLVMPrintValueToString(self.raw));
        // SAFETY: LLVM hands over a C string.
        f.write_str(&unsafe { take_message(message) })
    }
}
