//! Diagnostics as data, once MLIR has reported them.

pub use crate::diagnostic::Severity;

use crate::{
    Location, Op, Position, Root,
    ffi::{call, printed},
};
use mlir_sys::{MlirContext, MlirDiagnostic, MlirLogicalResult};
use std::{
    ffi::c_void,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, PoisonError},
    thread::{self, ThreadId},
};

unsafe extern "C" {
    fn wbDiagnosticIsBug(diagnostic: MlirDiagnostic) -> bool;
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
    /// Whether it reports a panic of ours.
    is_bug: bool,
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
        for note in &self.notes {
            write!(f, "\n{note}")?;
        }
        Ok(())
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
            is_bug: call!(wbDiagnosticIsBug(raw)),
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
    let sink = Sink { thread: thread::current().id(), found: Mutex::default() };
    // SAFETY: the reference is used only while `context` is borrowed.
    let context = unsafe { context.to_ref() }.to_raw();
    let data = (&raw const sink).cast_mut().cast();
    let id = call!(mlirContextAttachDiagnosticHandler(context, Some(gather), data, None));
    let handler = Handler { context, id };
    let result = work();
    drop(handler);
    Captured { result, diagnostics: sink.found.into_inner().unwrap_or_else(PoisonError::into_inner) }
}

impl Root<'_> {
    /// Runs `work`, and drops the diagnostics that it causes which have no place in the source.
    pub fn without_unplaced_diagnostics<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let context = Op::expect(self.raw).context().raw;
        let thread = thread::current().id();
        let data = (&raw const thread).cast_mut().cast();
        let id = call!(mlirContextAttachDiagnosticHandler(context, Some(drop_if_unplaced), data, None));
        let _handler = Handler { context, id };
        work(self)
    }
}

unsafe extern "C" fn drop_if_unplaced(raw: MlirDiagnostic, data: *mut c_void) -> MlirLogicalResult {
    // SAFETY: `data` is the thread of `without_unplaced_diagnostics`, which outlives the handler.
    let thread = unsafe { *data.cast::<ThreadId>() };
    let location = call!(mlirDiagnosticGetLocation(raw));
    let context = call!(mlirLocationGetContext(location));
    let unknown = call!(mlirLocationUnknownGet(context));
    let is_dropped = thread::current().id() == thread && call!(mlirLocationEqual(location, unknown));
    MlirLogicalResult { value: is_dropped.into() }
}

/// Where one call of [`capture`] gathers.
struct Sink {
    /// Only this thread's diagnostics count. MLIR replays its workers' on the thread that started them.
    thread: ThreadId,
    found: Mutex<Vec<Diagnostic>>,
}

/// An attached handler, which is detached in a panic too.
struct Handler {
    context: MlirContext,
    id: u64,
}

impl Drop for Handler {
    fn drop(&mut self) {
        call!(mlirContextDetachDiagnosticHandler(self.context, self.id));
    }
}

unsafe extern "C" fn gather(raw: MlirDiagnostic, data: *mut c_void) -> MlirLogicalResult {
    // SAFETY: `data` is the sink of `capture`, which outlives the handler.
    let sink = unsafe { &*data.cast::<Sink>() };
    let take = || sink.found.lock().unwrap_or_else(PoisonError::into_inner).push(Diagnostic::read(raw));
    let is_taken = thread::current().id() == sink.thread && catch_unwind(AssertUnwindSafe(take)).is_ok();
    MlirLogicalResult { value: is_taken.into() }
}

// Frontends see every method of `Diagnostic`, so what is only for us is a function.

/// An error with no notes.
pub fn error(position: Option<Position>, message: String) -> Diagnostic {
    Diagnostic { severity: Severity::Error, position, message, notes: Vec::new(), is_bug: false }
}

/// Whether a diagnostic reports a panic that [`guarded`](crate::guarded) caught.
pub fn is_bug(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_bug
}
