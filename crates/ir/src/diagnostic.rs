//! Locations, errors and warnings.

use crate::{
    Context,
    ffi::{call, handle, owned_by_context, printable, printed, string_ref},
};
use mlir_sys::{MlirDiagnostic, MlirLocation, MlirLogicalResult};
use std::{
    ffi::c_void,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, PoisonError},
    thread::{self, ThreadId},
};

handle! {
    /// Where an op came from.
    Location(MlirLocation)
}

printable!(Location, mlirLocationPrint);

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl<'a> Location<'a> {
    /// The context that owns it.
    pub fn context(self) -> Context<'a> {
        Context::expect(call!(mlirLocationGetContext(self.raw)))
    }

    /// The first file position in it.
    pub fn position(self) -> Option<Position> {
        let raw = self.raw;
        if call!(mlirLocationIsAFileLineColRange(raw)) {
            let file = call!(mlirLocationFileLineColRangeGetFilename(raw));
            Some(Position {
                file: owned_by_context(call!(mlirIdentifierStr(file))).to_owned(),
                line: call!(mlirLocationFileLineColRangeGetStartLine(raw)) as u32,
                column: call!(mlirLocationFileLineColRangeGetStartColumn(raw)) as u32,
            })
        } else if call!(mlirLocationIsAName(raw)) {
            Self::expect(call!(mlirLocationNameGetChildLoc(raw))).position()
        } else if call!(mlirLocationIsACallSite(raw)) {
            Self::expect(call!(mlirLocationCallSiteGetCallee(raw))).position()
        } else if call!(mlirLocationIsAFused(raw)) {
            let mut parts = vec![raw; call!(mlirLocationFusedGetNumLocations(raw)) as usize];
            call!(mlirLocationFusedGetLocations(raw, parts.as_mut_ptr()));
            parts.into_iter().find_map(|part| Self::expect(part).position())
        } else {
            None
        }
    }

    /// An error here, not yet reported.
    pub fn error(self, message: impl Into<String>) -> Diagnostic<'a> {
        Diagnostic { parts: vec![(self, message.into())] }
    }
}

/// A failure whose cause has gone to the context's diagnostic handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failed;

/// A message with notes that has not been reported yet.
#[derive(Clone)]
#[must_use]
pub struct Diagnostic<'a> {
    pub(crate) parts: Vec<(Location<'a>, String)>,
}

impl<'a> Diagnostic<'a> {
    /// Adds a note.
    pub fn note(mut self, location: Location<'a>, message: impl Into<String>) -> Self {
        self.parts.push((location, message.into()));
        self
    }

    /// Reports it as an error.
    pub fn emit(self) -> Failed {
        self.send(true);
        Failed
    }

    /// Reports it as a warning.
    pub fn warn(self) {
        self.send(false);
    }

    fn send(self, is_error: bool) {
        let (locations, messages): (Vec<_>, Vec<_>) =
            self.parts.iter().map(|(at, text)| (at.raw, string_ref(text))).unzip();
        call!(wbEmitDiagnostic(is_error, locations.as_ptr(), messages.as_ptr(), messages.len()));
    }
}

impl From<Diagnostic<'_>> for Failed {
    fn from(diagnostic: Diagnostic<'_>) -> Self {
        diagnostic.emit()
    }
}

/// Reports every error, and fails if there is one.
pub fn report<'a>(errors: impl IntoIterator<Item = Diagnostic<'a>>) -> Result<(), Failed> {
    errors.into_iter().map(Diagnostic::emit).last().map_or(Ok(()), Err)
}

/// Runs `work`, and reports a panic in it as an error at `location`.
pub fn guarded<T>(location: Location<'_>, work: impl FnOnce() -> Result<T, Failed>) -> Result<T, Failed> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(location
            .error(format!("internal error: {}; this is a bug in Warpbound", cause.unwrap_or("a panic")))
            .emit())
    })
}

/// How grave a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Captured {
    /// How grave it is.
    pub severity: Severity,
    /// Where it is, if the IR says.
    pub position: Option<Position>,
    /// What it says.
    pub message: String,
    /// Related places.
    pub notes: Vec<Captured>,
}

impl fmt::Display for Captured {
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

impl Captured {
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
            notes: notes.filter(|note| !note.message.starts_with("see current operation")).collect(),
        }
    }
}

/// Runs `work` and gathers the diagnostics that it causes, which other handlers then do not see.
pub fn capture<T>(context: melior::ContextRef<'_>, work: impl FnOnce() -> T) -> (T, Vec<Captured>) {
    struct Sink {
        // MLIR replays its workers' diagnostics on the thread that started them.
        thread: ThreadId,
        found: Mutex<Vec<Captured>>,
    }
    unsafe extern "C" fn handle(raw: MlirDiagnostic, data: *mut c_void) -> MlirLogicalResult {
        // SAFETY: `data` is the sink below, which outlives the handler.
        let sink = unsafe { &*data.cast::<Sink>() };
        let take = || sink.found.lock().unwrap_or_else(PoisonError::into_inner).push(Captured::read(raw));
        let taken = thread::current().id() == sink.thread && catch_unwind(AssertUnwindSafe(take)).is_ok();
        MlirLogicalResult { value: taken.into() }
    }
    struct Attached(mlir_sys::MlirContext, u64);
    impl Drop for Attached {
        fn drop(&mut self) {
            call!(mlirContextDetachDiagnosticHandler(self.0, self.1));
        }
    }

    let sink = Sink { thread: thread::current().id(), found: Mutex::default() };
    // SAFETY: the reference is used only while `context` is borrowed.
    let context = unsafe { context.to_ref() }.to_raw();
    let data = (&raw const sink).cast_mut().cast();
    let attached =
        Attached(context, call!(mlirContextAttachDiagnosticHandler(context, Some(handle), data, None)));
    let result = work();
    drop(attached);
    (result, sink.found.into_inner().unwrap_or_else(PoisonError::into_inner))
}

impl Captured {
    /// An error with no notes.
    #[doc(hidden)]
    pub fn error(position: Option<Position>, message: String) -> Self {
        Self { severity: Severity::Error, position, message, notes: Vec::new() }
    }
}

impl Position {
    /// A place in a file.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
}
