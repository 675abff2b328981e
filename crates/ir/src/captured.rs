//! Diagnostics as data, once MLIR has reported them.

use crate::{
    Location, Position,
    ffi::{call, printed},
};
use mlir_sys::{MlirDiagnostic, MlirLogicalResult};
use std::{
    ffi::c_void,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, PoisonError},
    thread::{self, ThreadId},
};

/// How grave a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The work failed.
    Error,
    /// The work went on.
    Warning,
    /// More about another diagnostic, or a remark.
    Note,
}

/// An error, warning or note, with its place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How grave it is.
    pub severity: Severity,
    /// Where it is, if the IR says.
    pub position: Option<Position>,
    /// What it says.
    pub message: String,
    /// Related places.
    pub notes: Vec<Diagnostic>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.position {
            write!(f, "{position}: ")?;
        }
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        write!(f, "{severity}: {}", self.message)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

impl Diagnostic {
    fn read(raw: MlirDiagnostic) -> Self {
        let notes = (0..call!(mlirDiagnosticGetNumNotes(raw)))
            .map(|i| Self::read(call!(mlirDiagnosticGetNote(raw, i))));
        Self {
            severity: match call!(mlirDiagnosticGetSeverity(raw)) {
                mlir_sys::MlirDiagnosticSeverity_MlirDiagnosticError => Severity::Error,
                mlir_sys::MlirDiagnosticSeverity_MlirDiagnosticWarning => Severity::Warning,
                _ => Severity::Note,
            },
            position: Location::wrap(call!(mlirDiagnosticGetLocation(raw))).and_then(Location::position),
            message: printed(|sink, data| call!(mlirDiagnosticPrint(raw, sink, data))),
            // MLIR marks the note that dumps the whole op by nothing but its words.
            notes: notes.filter(|note| !note.message.starts_with("see current operation")).collect(),
        }
    }
}

/// What some work gave, and what it reported on the way.
pub struct Captured<T> {
    /// What it gave.
    pub result: T,
    /// In the order reported.
    pub diagnostics: Vec<Diagnostic>,
}

/// Runs `work` and gathers the diagnostics that it causes, which other handlers then do not see.
pub fn capture<T>(context: melior::ContextRef<'_>, work: impl FnOnce() -> T) -> Captured<T> {
    struct Sink {
        // MLIR replays its workers' diagnostics on the thread that started them.
        thread: ThreadId,
        found: Mutex<Vec<Diagnostic>>,
    }
    unsafe extern "C" fn handle(raw: MlirDiagnostic, data: *mut c_void) -> MlirLogicalResult {
        // SAFETY: `data` is the sink below, which outlives the handler.
        let sink = unsafe { &*data.cast::<Sink>() };
        let take = || sink.found.lock().unwrap_or_else(PoisonError::into_inner).push(Diagnostic::read(raw));
        let taken = thread::current().id() == sink.thread && catch_unwind(AssertUnwindSafe(take)).is_ok();
        MlirLogicalResult { value: taken.into() }
    }
    struct Attached {
        context: mlir_sys::MlirContext,
        handler: u64,
    }
    impl Drop for Attached {
        fn drop(&mut self) {
            call!(mlirContextDetachDiagnosticHandler(self.context, self.handler));
        }
    }

    let sink = Sink { thread: thread::current().id(), found: Mutex::default() };
    // SAFETY: the reference is used only while `context` is borrowed.
    let context = unsafe { context.to_ref() }.to_raw();
    let data = (&raw const sink).cast_mut().cast();
    let handler = call!(mlirContextAttachDiagnosticHandler(context, Some(handle), data, None));
    let attached = Attached { context, handler };
    let result = work();
    drop(attached);
    Captured { result, diagnostics: sink.found.into_inner().unwrap_or_else(PoisonError::into_inner) }
}

/// An error with no notes.
pub fn error(position: Option<Position>, message: String) -> Diagnostic {
    Diagnostic { severity: Severity::Error, position, message, notes: Vec::new() }
}
