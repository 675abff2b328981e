//! Types, and how a module lays them out.

use super::llvm;
use crate::context::take_message;
use llvm_sys::{LLVMTypeKind, LLVMTypeKind::*, prelude::LLVMTypeRef, target::LLVMTargetDataRef};
use std::fmt;

/// A type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type {
    /// Never null.
    pub raw: LLVMTypeRef,
}

impl Type {
    pub fn kind(self) -> LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.raw))
    }

    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == LLVMIntegerTypeKind).then(|| llvm!(LLVMGetIntTypeWidth(self.raw)))
    }

    /// The address space of a pointer, or of a vector of them.
    pub fn pointer_space(self) -> Option<u32> {
        let scalar = self.scalar();
        (scalar.kind() == LLVMPointerTypeKind).then(|| llvm!(LLVMGetPointerAddressSpace(scalar.raw)))
    }

    /// The element of a vector, or else itself.
    pub fn scalar(self) -> Self {
        if self.kind() == LLVMVectorTypeKind { self.parts()[0] } else { self }
    }

    /// The fields of a struct, or the one element type of an array or a vector.
    pub fn parts(self) -> Vec<Self> {
        match self.kind() {
            LLVMArrayTypeKind | LLVMVectorTypeKind => vec![Self { raw: llvm!(LLVMGetElementType(self.raw)) }],
            LLVMStructTypeKind => {
                let count = llvm!(LLVMCountStructElementTypes(self.raw));
                (0..count)
                    .map(|index| Self { raw: llvm!(LLVMStructGetTypeAtIndex(self.raw, index)) })
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether it, or a part of it at any depth, passes a test.
    pub fn any(self, test: &impl Fn(Self) -> bool) -> bool {
        test(self) || self.parts().into_iter().any(|part| part.any(test))
    }

    /// The elements of an array or a vector.
    pub fn length(self) -> Option<u64> {
        match self.kind() {
            LLVMArrayTypeKind => Some(llvm!(LLVMGetArrayLength2(self.raw))),
            LLVMVectorTypeKind => Some(llvm!(LLVMGetVectorSize(self.raw)).into()),
            _ => None,
        }
    }

    pub fn is_packed(self) -> bool {
        self.kind() == LLVMStructTypeKind && llvm!(LLVMIsPackedStruct(self.raw)) != 0
    }

    pub fn is_sized(self) -> bool {
        llvm!(LLVMTypeIsSized(self.raw)) != 0
    }

    pub fn array(self, length: u64) -> Self {
        Self { raw: llvm!(LLVMArrayType2(self.raw, length)) }
    }

    /// The type of a function that gives this.
    pub fn function(self, parameters: &[Self]) -> Self {
        let start = parameters.as_ptr().cast_mut().cast();
        Self { raw: llvm!(LLVMFunctionType(self.raw, start, parameters.len() as u32, false.into())) }
    }

    /// Of a function's type.
    pub fn result(self) -> Self {
        Self { raw: llvm!(LLVMGetReturnType(self.raw)) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = llvm!(LLVMPrintTypeToString(self.raw));
        // SAFETY: LLVM hands over a C string.
        f.write_str(&unsafe { take_message(message) })
    }
}

/// A module's data layout.
#[derive(Clone, Copy)]
pub struct Layout {
    pub(super) raw: LLVMTargetDataRef,
}

impl Layout {
    /// The bytes from one array element to the next; zero for a type that has no size.
    pub fn bytes(self, ty: Type) -> u64 {
        if ty.is_sized() { llvm!(LLVMABISizeOfType(self.raw, ty.raw)) } else { 0 }
    }

    /// In bytes.
    pub fn alignment(self, ty: Type) -> u32 {
        if ty.is_sized() { llvm!(LLVMABIAlignmentOfType(self.raw, ty.raw)) } else { 1 }
    }

    /// Where each field of a struct starts. Other types have none.
    pub fn offsets(self, ty: Type) -> Vec<u64> {
        let has_fields = ty.kind() == LLVMStructTypeKind && ty.is_sized();
        let count = if has_fields { ty.parts().len() as u32 } else { 0 };
        (0..count).map(|index| llvm!(LLVMOffsetOfElement(self.raw, ty.raw, index))).collect()
    }
}
