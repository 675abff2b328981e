//! Thin handles over LLVM's C API. They live only while one module is being instrumented, and no
//! instruction is used after it is erased.

use llvm_sys::{LLVMOpcode, LLVMTypeKind, prelude::*};

macro_rules! llvm {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_imports)]
        use llvm_sys::{core::*, debuginfo::*, target::*};
        // SAFETY: every handle is alive (see the module's docs), and each caller has checked that
        // it is of the kind that the function expects.
        unsafe { $function($($argument),*) }
    }};
}
pub(super) use llvm;

/// The attribute index of a call's result, and of the function itself.
pub const RESULT: u32 = llvm_sys::LLVMAttributeReturnIndex;
pub const FUNCTION: u32 = llvm_sys::LLVMAttributeFunctionIndex;
/// Values get no names.
pub const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type(pub LLVMTypeRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(pub LLVMBasicBlockRef);

/// Collects one of LLVM's linked lists.
pub fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> Vec<*mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: `next` is the step function of the list that `first` is in.
    std::iter::successors(present(first), |&item| present(unsafe { next(item) })).collect()
}

fn text(start: *const std::ffi::c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    // SAFETY: both come from one of LLVM's string getters.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into_owned()
}

pub fn attribute_kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Value {
    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.0, &mut length));
        text(start, length)
    }

    pub fn rename(self, name: &str) {
        llvm!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn print(self) -> String {
        let message = llvm!(LLVMPrintValueToString(self.0));
        // SAFETY: LLVM hands over a C string.
        unsafe { crate::jit::take_message(message) }
    }

    /// `None` for anything but an instruction.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        (!llvm!(LLVMIsAInstruction(self.0)).is_null()).then(|| llvm!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn operand(self, index: u32) -> Self {
        assert!((index as i32) < llvm!(LLVMGetNumOperands(self.0)), "no operand {index}");
        Self(llvm!(LLVMGetOperand(self.0, index)))
    }

    pub fn users(self) -> impl Iterator<Item = Self> {
        let uses = list(llvm!(LLVMGetFirstUse(self.0)), llvm_sys::core::LLVMGetNextUse);
        uses.into_iter().map(|edge| Self(llvm!(LLVMGetUser(edge))))
    }

    pub fn is_used(self) -> bool {
        !llvm!(LLVMGetFirstUse(self.0)).is_null()
    }

    /// An integer constant of up to 64 bits, sign-extended.
    pub fn constant(self) -> Option<i64> {
        let is_small = self.ty().int_bits().is_some_and(|bits| bits <= 64);
        (is_small && !llvm!(LLVMIsAConstantInt(self.0)).is_null())
            .then(|| llvm!(LLVMConstIntGetSExtValue(self.0)))
    }

    /// Erases an instruction, whose users get `other`.
    pub fn replace_with(self, other: Option<Self>) {
        if self.is_used() {
            let other = other.map_or_else(|| llvm!(LLVMConstNull(self.ty().0)), |other| other.0);
            llvm!(LLVMReplaceAllUsesWith(self.0, other));
        }
        llvm!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Of a call.
    pub fn arguments(self) -> Vec<Self> {
        (0..llvm!(LLVMGetNumArgOperands(self.0))).map(|index| self.operand(index)).collect()
    }

    /// Of an `insertvalue` or `extractvalue`.
    pub fn indices(self) -> Vec<u32> {
        let (start, count) = (llvm!(LLVMGetIndices(self.0)), llvm!(LLVMGetNumIndices(self.0)));
        // SAFETY: the instruction has that many, and at least one.
        unsafe { std::slice::from_raw_parts(start, count as usize) }.to_vec()
    }

    /// The text of inline assembly.
    pub fn assembly(self) -> Option<String> {
        let mut length = 0;
        let start = (!llvm!(LLVMIsAInlineAsm(self.0)).is_null())
            .then(|| llvm!(LLVMGetInlineAsmAsmString(self.0, &mut length)))?;
        Some(text(start, length))
    }

    pub fn is_function(self) -> bool {
        !llvm!(LLVMIsAFunction(self.0)).is_null()
    }

    /// Of a function or global.
    pub fn is_defined(self) -> bool {
        llvm!(LLVMIsDeclaration(self.0)) == 0
    }

    /// Of a function or global.
    pub fn value_type(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.0)))
    }

    /// Of a function.
    pub fn parameters(self) -> Vec<Self> {
        (0..llvm!(LLVMCountParams(self.0))).map(|index| Self(llvm!(LLVMGetParam(self.0, index)))).collect()
    }

    /// Of a function.
    pub fn blocks(self) -> Vec<Block> {
        list(llvm!(LLVMGetFirstBasicBlock(self.0)), llvm_sys::core::LLVMGetNextBasicBlock)
            .into_iter()
            .map(Block)
            .collect()
    }

    /// A function's string attribute.
    pub fn attribute(self, name: &str) -> Option<String> {
        let found =
            llvm!(LLVMGetStringAttributeAtIndex(self.0, FUNCTION, name.as_ptr().cast(), name.len() as u32));
        let mut length = 0;
        let start = (!found.is_null()).then(|| llvm!(LLVMGetStringAttributeValue(found, &mut length)))?;
        Some(text(start, length as usize))
    }

    /// The index of an instruction's or function's source position, which `locate` made its line.
    pub fn position(self) -> Option<usize> {
        (llvm!(LLVMGetDebugLocLine(self.0)) as usize).checked_sub(1)
    }
}

impl Type {
    pub fn kind(self) -> LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.0))
    }

    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == LLVMTypeKind::LLVMIntegerTypeKind).then(|| llvm!(LLVMGetIntTypeWidth(self.0)))
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMPointerTypeKind
    }

    pub fn is_void(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMVoidTypeKind
    }

    /// The length and element of a vector.
    pub fn vector(self) -> Option<(u32, Self)> {
        (self.kind() == LLVMTypeKind::LLVMVectorTypeKind)
            .then(|| (llvm!(LLVMGetVectorSize(self.0)), Self(llvm!(LLVMGetElementType(self.0)))))
    }

    /// The fields of a struct.
    pub fn fields(self) -> Option<Vec<Self>> {
        (self.kind() == LLVMTypeKind::LLVMStructTypeKind).then(|| {
            let count = llvm!(LLVMCountStructElementTypes(self.0));
            (0..count).map(|index| Self(llvm!(LLVMStructGetTypeAtIndex(self.0, index)))).collect()
        })
    }

    /// The type of a function that returns this.
    pub fn function(self, parameters: &[Self]) -> Self {
        Self(llvm!(LLVMFunctionType(
            self.0,
            parameters.as_ptr().cast_mut().cast(),
            parameters.len() as u32,
            0
        )))
    }
}

impl Block {
    pub fn instructions(self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstInstruction(self.0)), llvm_sys::core::LLVMGetNextInstruction)
            .into_iter()
            .map(Value)
            .collect()
    }

    pub fn terminator(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockTerminator(self.0)))
    }

    /// One for each edge.
    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().0;
        (0..llvm!(LLVMGetNumSuccessors(terminator)))
            .map(|index| Self(llvm!(LLVMGetSuccessor(terminator, index))))
            .collect()
    }
}
