//! The functions of `cpp/ir.cpp`, and what every wrapper shares.

use mlir_sys::{MlirStringCallback, MlirStringRef};
use std::ffi::c_void;

pub mod glue {
    use mlir_sys::*;
    use std::ffi::{c_int, c_void};

    unsafe extern "C" {
        pub fn wbEmitDiagnostic(
            is_error: bool,
            locations: *const MlirLocation,
            messages: *const MlirStringRef,
            count: usize,
        );
        pub fn wbParseModule(context: MlirContext, source: MlirStringRef, name: MlirStringRef) -> MlirModule;
        pub fn wbOperationEffects(
            op: MlirOperation,
            report: unsafe extern "C" fn(c_int, MlirValue, *mut c_void),
            data: *mut c_void,
        ) -> bool;
        pub fn wbOperationViewSource(op: MlirOperation) -> MlirValue;
        pub fn wbOperationCallee(op: MlirOperation, symbol: *mut MlirAttribute, value: *mut MlirValue);
        pub fn wbOperationFlows(
            op: MlirOperation,
            report: unsafe extern "C" fn(MlirOperation, usize, MlirValue, *mut c_void),
            data: *mut c_void,
        );
        pub fn wbOperationIsIsolated(op: MlirOperation) -> bool;
        pub fn wbOperationIsLoop(op: MlirOperation) -> bool;
        pub fn wbTypeLLVMArrayLength(ty: MlirType, length: *mut u64) -> bool;
        pub fn wbOperationSetProperties(op: MlirOperation, properties: MlirAttribute) -> bool;
        pub fn wbOperationProperties(op: MlirOperation) -> MlirAttribute;
        pub fn wbOperationDropReferences(op: MlirOperation);
        pub fn wbOperationDropUses(op: MlirOperation);
        pub fn wbBlockDropUses(block: MlirBlock);
        pub fn wbOperationSymbolRefs(
            op: MlirOperation,
            report: unsafe extern "C" fn(MlirAttribute, *mut c_void),
            data: *mut c_void,
        );
        pub fn wbParallelFor(
            context: MlirContext,
            count: usize,
            work: unsafe extern "C" fn(usize, *mut c_void),
            data: *mut c_void,
        );
        pub fn wbLoadDependentDialects(manager: MlirPassManager);
        pub fn wbRegisterTranslations(registry: MlirDialectRegistry);
    }
}

/// Calls the C API on the raw side of handles, whose lifetimes keep them alive.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_imports)]
        use {crate::ffi::glue::*, mlir_sys::*};
        // SAFETY: a handle is non-null and its object outlives it (see the crate's docs). Each
        // wrapper checks the kind and index that its function expects before it calls.
        unsafe { $function($($argument),*) }
    }};
}
pub(crate) use call;

/// Defines a `Copy` wrapper, compared by identity, of a non-null C handle.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name<'a> {
            pub(crate) raw: $raw,
            _borrow: std::marker::PhantomData<&'a ()>,
        }

        #[allow(dead_code)]
        impl $name<'_> {
            pub(crate) fn wrap(raw: $raw) -> Option<Self> {
                (!raw.ptr.is_null()).then_some(Self { raw, _borrow: std::marker::PhantomData })
            }

            #[track_caller]
            pub(crate) fn expect(raw: $raw) -> Self {
                Self::wrap(raw).expect(concat!("MLIR gave no ", stringify!($name)))
            }

            /// The C API's handle.
            pub fn to_raw(self) -> $raw {
                self.raw
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.raw.ptr == other.raw.ptr
            }
        }

        impl Eq for $name<'_> {}

        impl std::hash::Hash for $name<'_> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.raw.ptr.hash(state);
            }
        }
    };
}
pub(crate) use handle;

/// Implements `Display` by one of the C API's print functions.
macro_rules! printable {
    ($name:ident, $print:ident) => {
        impl std::fmt::Display for $name<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&crate::ffi::printed(|sink, data| {
                    crate::ffi::call!($print(self.raw, sink, data))
                }))
            }
        }
    };
}
pub(crate) use printable;

pub fn string_ref(text: &(impl AsRef<[u8]> + ?Sized)) -> MlirStringRef {
    let bytes = text.as_ref();
    MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() }
}

/// # Safety
/// The bytes must live for `'a`.
pub unsafe fn bytes<'a>(text: MlirStringRef) -> &'a [u8] {
    if text.length == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(text.data.cast(), text.length) }
}

/// Text that a context owns. Bytes that are not UTF-8 read as one replacement character.
pub fn owned_by_context<'a>(text: MlirStringRef) -> &'a str {
    // SAFETY: contexts never free their strings, and outlive every handle.
    let bytes = unsafe { bytes(text) };
    // Op names are read all the time, and this check is much the quicker.
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return unsafe { std::str::from_utf8_unchecked(bytes) };
    }
    std::str::from_utf8(bytes).unwrap_or("\u{fffd}")
}

/// Gathers what a print function writes.
pub fn printed(print: impl FnOnce(MlirStringCallback, *mut c_void)) -> String {
    unsafe extern "C" fn append(text: MlirStringRef, data: *mut c_void) {
        // SAFETY: `data` is the vector below, and the text lives for this call.
        unsafe { (*data.cast::<Vec<u8>>()).extend_from_slice(bytes(text)) }
    }
    let mut text = Vec::<u8>::new();
    print(Some(append), (&raw mut text).cast());
    String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

#[track_caller]
pub fn checked(index: usize, count: isize) -> isize {
    assert!(usize::try_from(count).is_ok_and(|count| index < count), "index {index} is not below {count}");
    index as isize
}
