//! The functions and globals of an LLVM module.

use crate::context::take_message;
use llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMCallConv, LLVMLinkage, LLVMTypeKind, LLVMVisibility, core::*, prelude::*,
};
use std::marker::PhantomData;
use warpbound_ops::Space;

/// A function or global of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol<'m> {
    /// Never null.
    raw: LLVMValueRef,
    /// Borrows the module that owns it.
    _module: PhantomData<&'m ()>,
}

impl Symbol<'_> {
    /// `None` for null, which ends a list.
    ///
    /// # Safety
    /// Any other `raw` must be a function or global of a module that outlives the result.
    pub(crate) unsafe fn wrap(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self { raw, _module: PhantomData })
    }

    /// The C API's handle.
    pub fn to_raw(self) -> LLVMValueRef {
        self.raw
    }

    /// Its name.
    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: the symbol is alive, and LLVM gives a non-null name of that length.
        let name =
            unsafe { std::slice::from_raw_parts(LLVMGetValueName2(self.raw, &mut length).cast(), length) };
        String::from_utf8_lossy(name).into_owned()
    }

    /// LLVM adds a suffix if the module has the name already.
    pub(crate) fn rename(self, name: &str) {
        // SAFETY: the symbol is alive, and LLVM copies the name.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()) }
    }

    /// Whether it is used here and defined elsewhere.
    pub fn is_needed(self) -> bool {
        // SAFETY: the symbol is alive.
        self.is_declaration() && unsafe { !LLVMGetFirstUse(self.raw).is_null() }
    }

    /// Whether it is defined here and visible elsewhere.
    pub fn is_exported(self) -> bool {
        // The linker joins appending globals, such as `llvm.used`, so their names never clash.
        !self.is_declaration() && !self.is_local() && self.linkage() != LLVMLinkage::LLVMAppendingLinkage
    }

    /// Whether only this module can see it.
    pub(crate) fn is_local(self) -> bool {
        matches!(self.linkage(), LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
    }

    pub(crate) fn is_declaration(self) -> bool {
        // SAFETY: the symbol is alive.
        unsafe { LLVMIsDeclaration(self.raw) != 0 }
    }

    fn linkage(self) -> LLVMLinkage {
        // SAFETY: the symbol is alive.
        unsafe { LLVMGetLinkage(self.raw) }
    }

    /// Whether it is a kernel of either vendor.
    pub fn is_kernel(self) -> bool {
        self.is_ptx_kernel() || self.has_convention(LLVMCallConv::LLVMAMDGPUKERNELCallConv)
    }

    /// Whether it is a kernel of NVIDIA's.
    pub(crate) fn is_ptx_kernel(self) -> bool {
        self.has_convention(LLVMCallConv::LLVMPTXKernelCallConv)
    }

    fn has_convention(self, convention: LLVMCallConv) -> bool {
        // SAFETY: the symbol is alive, and only a function is asked for its convention.
        unsafe {
            !LLVMIsAFunction(self.raw).is_null() && LLVMGetFunctionCallConv(self.raw) == convention as u32
        }
    }

    /// Whether it is a global in shared memory.
    pub fn is_shared(self) -> bool {
        // SAFETY: the symbol is alive, and every symbol is a pointer.
        let space = unsafe { LLVMGetPointerAddressSpace(LLVMTypeOf(self.raw)) };
        Space::numbered(space) == Space::Workgroup
    }

    /// The type of the function or of the global's contents, as text.
    pub(crate) fn value_type(self) -> String {
        // SAFETY: the symbol is alive, and the text is ours.
        unsafe { take_message(LLVMPrintTypeToString(LLVMGlobalGetValueType(self.raw))) }
    }

    /// Hides it from other modules.
    pub(crate) fn internalize(self) {
        // SAFETY: the symbol is alive.
        unsafe {
            LLVMSetVisibility(self.raw, LLVMVisibility::LLVMDefaultVisibility);
            LLVMSetLinkage(self.raw, LLVMLinkage::LLVMInternalLinkage);
        }
    }

    /// Keeps the optimizer from changing which lanes call a function together. A global stays as it is.
    pub(crate) fn make_convergent(self) {
        // SAFETY: the symbol is alive, and only a function gets the attribute.
        unsafe {
            if !LLVMIsAFunction(self.raw).is_null() {
                LLVMAddAttributeAtIndex(self.raw, LLVMAttributeFunctionIndex, convergent_for(self.raw));
            }
        }
    }

    /// Lets the linker leave it out unless it is used.
    pub(crate) fn make_optional(self) {
        // SAFETY: the symbol is alive.
        unsafe { LLVMSetLinkage(self.raw, LLVMLinkage::LLVMLinkOnceODRLinkage) }
    }

    /// Defines a declared global, which must be an array of as many bytes, as a constant.
    pub(crate) fn define_bytes(self, bytes: &[u8]) {
        let omits_terminator = 1;
        // SAFETY: the symbol is alive, its type is checked before it is defined, and LLVM copies the bytes.
        unsafe {
            let ty = LLVMGlobalGetValueType(self.raw);
            let context = LLVMGetTypeContext(ty);
            let value =
                LLVMConstStringInContext2(context, bytes.as_ptr().cast(), bytes.len(), omits_terminator);
            assert!(LLVMTypeOf(value) == ty, "the global has another type");
            LLVMSetInitializer(self.raw, value);
            LLVMSetGlobalConstant(self.raw, 1);
        }
    }

    /// Defines a declared integer global as a constant.
    pub(crate) fn define_constant(self, value: u64) {
        // SAFETY: the symbol is alive, and its kind and type are checked before they are used.
        unsafe {
            let ty = LLVMGlobalGetValueType(self.raw);
            if LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMIntegerTypeKind {
                LLVMSetInitializer(self.raw, LLVMConstInt(ty, value, 0));
                LLVMSetGlobalConstant(self.raw, 1);
                self.internalize();
            }
        }
    }
}

/// The attribute `convergent`, in the context of a value.
///
/// # Safety
/// The value must be alive.
pub(crate) unsafe fn convergent_for(value: LLVMValueRef) -> LLVMAttributeRef {
    const NAME: &str = "convergent";
    // SAFETY: the caller's promise, and LLVM reads only that much of the name.
    unsafe {
        let kind = LLVMGetEnumAttributeKindForName(NAME.as_ptr().cast(), NAME.len());
        LLVMCreateEnumAttribute(LLVMGetTypeContext(LLVMTypeOf(value)), kind, 0)
    }
}
