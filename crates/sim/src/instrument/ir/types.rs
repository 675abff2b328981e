//! Types.

use super::ffi::llvm;
use llvm_sys::{LLVMTypeKind::*, prelude::LLVMTypeRef};

/// A type. Each reader gives `None` for a type of another kind.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type {
    pub(super) raw: LLVMTypeRef,
}

impl Type {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self { raw }
    }

    pub fn kind(self) -> llvm_sys::LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.raw))
    }

    pub fn is_void(self) -> bool {
        self.kind() == LLVMVoidTypeKind
    }

    pub fn is_integer(self) -> bool {
        self.kind() == LLVMIntegerTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMPointerTypeKind
    }

    /// Whether it is a struct or an array.
    pub fn is_aggregate(self) -> bool {
        matches!(self.kind(), LLVMStructTypeKind | LLVMArrayTypeKind)
    }

    /// The width of an integer of up to 64 bits.
    pub fn small_int_bits(self) -> Option<u32> {
        if !self.is_integer() {
            return None;
        }
        let bits = llvm!(LLVMGetIntTypeWidth(self.raw));
        (bits <= u64::BITS).then_some(bits)
    }

    /// Of a pointer.
    pub fn address_space(self) -> u32 {
        llvm!(LLVMGetPointerAddressSpace(self.raw))
    }

    pub fn vector_length(self) -> Option<u32> {
        (self.kind() == LLVMVectorTypeKind).then(|| llvm!(LLVMGetVectorSize(self.raw)))
    }

    /// The element of an array or a vector.
    pub fn element(self) -> Option<Self> {
        let has_one = matches!(self.kind(), LLVMArrayTypeKind | LLVMVectorTypeKind);
        has_one.then(|| Self::new(llvm!(LLVMGetElementType(self.raw))))
    }

    /// The fields of a struct.
    pub fn fields(self) -> Option<Vec<Self>> {
        if self.kind() != LLVMStructTypeKind {
            return None;
        }
        let count = llvm!(LLVMCountStructElementTypes(self.raw));
        Some((0..count).map(|index| Self::new(llvm!(LLVMStructGetTypeAtIndex(self.raw, index)))).collect())
    }

    /// How many fields a struct has, or elements an array.
    pub fn member_count(self) -> Option<u32> {
        match self.kind() {
            LLVMStructTypeKind => Some(llvm!(LLVMCountStructElementTypes(self.raw))),
            LLVMArrayTypeKind => Some(llvm!(LLVMGetArrayLength2(self.raw)) as u32),
            _ => None,
        }
    }

    /// Of a function type.
    pub fn result(self) -> Self {
        Self::new(llvm!(LLVMGetReturnType(self.raw)))
    }

    /// An array of this element.
    pub fn array(self, length: usize) -> Self {
        Self::new(llvm!(LLVMArrayType2(self.raw, length as u64)))
    }

    /// A vector of this element.
    pub fn vector(self, length: u32) -> Self {
        Self::new(llvm!(LLVMVectorType(self.raw, length)))
    }

    /// The type of a function that returns this.
    pub fn function(self, parameters: &[Self]) -> Self {
        let start = parameters.as_ptr().cast_mut().cast();
        let is_variadic = false;
        Self::new(llvm!(LLVMFunctionType(self.raw, start, parameters.len() as u32, is_variadic.into())))
    }
}
