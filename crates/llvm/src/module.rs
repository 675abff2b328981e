//! Owned LLVM modules.

use crate::Error;
use llvm_sys::{
    LLVMCallConv, LLVMDiagnosticSeverity, LLVMLinkage, LLVMVisibility,
    bit_reader::LLVMParseBitcodeInContext2, core::*, linker::LLVMLinkModules2, prelude::*,
};
use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_void},
    fmt,
    marker::PhantomData,
    rc::Rc,
};
use warpbound_ir::Op;

/// An LLVM context that keeps errors, where LLVM's default would print them and exit.
struct Context {
    raw: LLVMContextRef,
    errors: RefCell<Vec<String>>,
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every module holds an `Rc` of this, so none is left.
        unsafe { LLVMContextDispose(self.raw) }
    }
}

extern "C" fn keep_error(info: LLVMDiagnosticInfoRef, data: *mut c_void) {
    // SAFETY: `data` is the context that owns this handler, and `info` lives for this call.
    unsafe {
        if matches!(LLVMGetDiagInfoSeverity(info), LLVMDiagnosticSeverity::LLVMDSError) {
            (*data.cast::<Context>())
                .errors
                .borrow_mut()
                .push(take_message(LLVMGetDiagInfoDescription(info)));
        }
    }
}

/// # Safety
/// `message` must be a string that LLVM has handed over.
pub(crate) unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// A module of LLVM IR.
pub struct Module {
    raw: LLVMModuleRef,
    context: Rc<Context>,
}

impl Module {
    /// An empty module in a context of its own.
    pub fn empty() -> Self {
        // SAFETY: the handler's data is the `Rc`'s allocation, which lives as long as the context.
        unsafe {
            let context = Rc::new(Context { raw: LLVMContextCreate(), errors: RefCell::default() });
            LLVMContextSetDiagnosticHandler(
                context.raw,
                Some(keep_error),
                Rc::as_ptr(&context).cast_mut().cast(),
            );
            Self { raw: LLVMModuleCreateWithNameInContext(c"warpbound".as_ptr(), context.raw), context }
        }
    }

    /// Translates a lowered builtin or GPU module into this module's context.
    pub fn translate_sibling(&self, module: Op<'_>) -> Result<Self, Error> {
        // SAFETY: both the op and the context are alive, and the result is ours.
        let raw = unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(module.to_raw(), self.context.raw.cast()) };
        if raw.is_null() {
            Err(Error::Translation)
        } else {
            Ok(Self { raw: raw.cast(), context: self.context.clone() })
        }
    }

    /// Reads bitcode into this module's context.
    pub(crate) fn parse_sibling(&self, bitcode: &[u8]) -> Result<Self, Error> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: the module is read in full before the buffer, which only borrows, is freed.
        let failed = unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(
                bitcode.as_ptr().cast(),
                bitcode.len(),
                c"".as_ptr(),
                0,
            );
            let failed = LLVMParseBitcodeInContext2(self.context.raw, buffer, &mut raw);
            LLVMDisposeMemoryBuffer(buffer);
            failed
        };
        self.outcome(failed != 0)?;
        Ok(Self { raw, context: self.context.clone() })
    }

    /// The C API's handle, valid while this lives.
    pub fn to_raw(&self) -> LLVMModuleRef {
        self.raw
    }

    /// Moves the contents of a sibling into this module.
    pub fn link(&mut self, mut other: Self) -> Result<(), Error> {
        assert!(Rc::ptr_eq(&self.context, &other.context), "modules of two contexts");
        let source = std::mem::replace(&mut other.raw, std::ptr::null_mut());
        // SAFETY: both are in one context, and linking consumes the source.
        self.outcome(unsafe { LLVMLinkModules2(self.raw, source) } != 0)
    }

    /// Fails if the last call did, or if LLVM has reported an error since the last look.
    pub fn outcome(&self, failed: bool) -> Result<(), Error> {
        match self.context.errors.take().into_iter().next() {
            Some(first) => Err(Error::Backend(first.trim().to_owned())),
            None if failed => Err(Error::Backend("LLVM failed and gave no reason".into())),
            None => Ok(()),
        }
    }

    /// Its functions, then its globals.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        type Next = unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef;
        let list = |first: LLVMValueRef, next: Next| {
            let present =
                |raw: LLVMValueRef| (!raw.is_null()).then_some(Symbol { raw, _module: PhantomData });
            // SAFETY: no method of `Symbol` removes one from its list.
            std::iter::successors(present(first), move |symbol| present(unsafe { next(symbol.raw) }))
        };
        // SAFETY: the module is alive.
        let (function, global) = unsafe { (LLVMGetFirstFunction(self.raw), LLVMGetFirstGlobal(self.raw)) };
        list(function, LLVMGetNextFunction).chain(list(global, LLVMGetNextGlobal))
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the module is alive, and the text is ours.
        f.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.raw)) })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: the module is ours, and its context is dropped after it.
            unsafe { LLVMDisposeModule(self.raw) }
        }
    }
}

/// A function or global of a module.
#[derive(Clone, Copy)]
pub struct Symbol<'m> {
    raw: LLVMValueRef,
    _module: PhantomData<&'m Module>,
}

impl Symbol<'_> {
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

    pub(crate) fn rename(self, name: &str) {
        // SAFETY: the symbol is alive, and LLVM copies the name.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()) }
    }

    /// Whether it is used here and defined elsewhere.
    pub fn is_needed(self) -> bool {
        // SAFETY: the symbol is alive.
        unsafe { LLVMIsDeclaration(self.raw) != 0 && !LLVMGetFirstUse(self.raw).is_null() }
    }

    /// Whether it is defined here and visible elsewhere.
    pub fn is_exported(self) -> bool {
        use LLVMLinkage::{LLVMAppendingLinkage, LLVMInternalLinkage, LLVMPrivateLinkage};
        // SAFETY: the symbol is alive.
        unsafe {
            LLVMIsDeclaration(self.raw) == 0
                && !matches!(
                    LLVMGetLinkage(self.raw),
                    LLVMInternalLinkage | LLVMPrivateLinkage | LLVMAppendingLinkage
                )
        }
    }

    pub(crate) fn is_local(self) -> bool {
        // SAFETY: the symbol is alive.
        let linkage = unsafe { LLVMGetLinkage(self.raw) };
        matches!(linkage, LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
    }

    /// Whether it is a kernel of either vendor.
    pub fn is_kernel(self) -> bool {
        let kernels =
            [LLVMCallConv::LLVMPTXKernelCallConv as u32, LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32];
        // SAFETY: the symbol is alive, and only a function is asked for its convention.
        unsafe {
            !LLVMIsAFunction(self.raw).is_null() && kernels.contains(&LLVMGetFunctionCallConv(self.raw))
        }
    }

    /// Whether it is a global in shared memory.
    pub fn is_shared(self) -> bool {
        // SAFETY: the symbol is alive, and every symbol is a pointer.
        unsafe { LLVMGetPointerAddressSpace(LLVMTypeOf(self.raw)) == 3 }
    }

    /// The type of the function or of the global's contents, as text.
    pub(crate) fn value_type(self) -> String {
        // SAFETY: the symbol is alive, and the text is ours.
        unsafe { take_message(LLVMPrintTypeToString(LLVMGlobalGetValueType(self.raw))) }
    }

    pub(crate) fn internalize(self) {
        // SAFETY: the symbol is alive.
        unsafe {
            LLVMSetVisibility(self.raw, LLVMVisibility::LLVMDefaultVisibility);
            LLVMSetLinkage(self.raw, LLVMLinkage::LLVMInternalLinkage);
        }
    }

    /// Lets the linker leave it out unless it is used.
    pub(crate) fn make_optional(self) {
        // SAFETY: the symbol is alive.
        unsafe { LLVMSetLinkage(self.raw, LLVMLinkage::LLVMLinkOnceODRLinkage) }
    }

    /// Defines a declared integer global as a constant.
    pub(crate) fn define_constant(self, value: u64) {
        // SAFETY: the symbol is alive, and its kind and type are checked before they are used.
        unsafe {
            let ty = LLVMGlobalGetValueType(self.raw);
            if LLVMGetTypeKind(ty) == llvm_sys::LLVMTypeKind::LLVMIntegerTypeKind {
                LLVMSetInitializer(self.raw, LLVMConstInt(ty, value, 0));
                LLVMSetGlobalConstant(self.raw, 1);
                self.internalize();
            }
        }
    }
}
