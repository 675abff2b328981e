//! A result as C reads it, with the storage that it points into.

use crate::header::{self, WarpboundDiagnostic, WarpboundResult, WarpboundStatus};
use mlir_sys::MlirStringRef;
use std::{ptr, rc::Rc};
use warpbound::{Compiled, Diagnostic, Error, ErrorKind, Severity};

/// The caller gets a pointer to this as one to its first field.
#[repr(C)]
struct Owned {
    shown: WarpboundResult,
    storage: Storage,
}

/// What it holds stays at its address until it is dropped.
#[derive(Default)]
struct Storage {
    strings: Vec<Vec<u8>>,
    diagnostics: Vec<Rc<WarpboundDiagnostic>>,
}

/// The caller owns the result until [`warpboundResultDestroy`].
pub fn hand_over(outcome: Result<Compiled, Error>) -> *const WarpboundResult {
    let mut storage = Storage::default();
    let diagnostics = match &outcome {
        Ok(compiled) => &compiled.warnings,
        Err(error) => error.diagnostics(),
    };
    let report: String = diagnostics.iter().map(|diagnostic| format!("{diagnostic}\n")).collect();
    let nothing = storage.string("");
    let mut shown = WarpboundResult {
        status: header::WarpboundSuccess,
        code: nothing,
        manifest: nothing,
        header: nothing,
        report: storage.string(report),
        diagnostics: storage.list(diagnostics),
    };
    match outcome {
        Ok(compiled) => {
            shown.code = storage.string(compiled.code);
            shown.manifest = storage.string(compiled.manifest.to_json());
            shown.header = storage.string(compiled.header.unwrap_or_default());
        }
        Err(error) => shown.status = status_of(error.kind()),
    }
    Box::into_raw(Box::new(Owned { shown, storage })).cast()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpboundResultDestroy(result: *const WarpboundResult) {
    if !result.is_null() {
        // SAFETY: `hand_over` made it of such a box, and the caller is done with it.
        drop(unsafe { Box::from_raw(result.cast::<Owned>().cast_mut()) });
    }
}

impl Storage {
    fn string(&mut self, bytes: impl Into<Vec<u8>>) -> MlirStringRef {
        let mut bytes = bytes.into();
        let length = bytes.len();
        bytes.push(0);
        let data = bytes.as_ptr().cast();
        self.strings.push(bytes);
        MlirStringRef { data, length }
    }

    /// Links diagnostics, and gives the first or null.
    fn list(&mut self, diagnostics: &[Diagnostic]) -> *const WarpboundDiagnostic {
        let mut next = ptr::null();
        for diagnostic in diagnostics.iter().rev() {
            let position = diagnostic.position.as_ref();
            let shown = Rc::new(WarpboundDiagnostic {
                severity: match diagnostic.severity {
                    Severity::Error => header::WarpboundError,
                    Severity::Warning => header::WarpboundWarning,
                    _ => header::WarpboundNote,
                },
                file: self.string(position.map_or("", |position| &position.file)),
                line: position.map_or(0, |position| position.line),
                column: position.map_or(0, |position| position.column),
                message: self.string(diagnostic.message.as_str()),
                notes: self.list(&diagnostic.notes),
                next,
            });
            next = Rc::as_ptr(&shown);
            self.diagnostics.push(shown);
        }
        next
    }
}

fn status_of(kind: ErrorKind) -> WarpboundStatus {
    match kind {
        ErrorKind::InvalidInput => header::WarpboundInvalidInput,
        ErrorKind::Refused => header::WarpboundRefused,
        ErrorKind::InvalidArgument => header::WarpboundInvalidArgument,
        ErrorKind::Missing => header::WarpboundMissing,
        ErrorKind::Backend => header::WarpboundBackend,
        _ => header::WarpboundInternal,
    }
}
