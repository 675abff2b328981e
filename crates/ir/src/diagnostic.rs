//! Locations, errors and warnings.

use crate::{
    Context,
    edit::aside,
    ffi::{call, handle, owned_by_context, printable, string_ref},
};
use mlir_sys::{MlirLocation, MlirStringRef};
use std::{
    any::Any,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

unsafe extern "C" {
    fn wbEmitBug(location: MlirLocation, message: MlirStringRef);
}

handle! {
    /// Where an op came from.
    Location(MlirLocation)
}

printable!(Location, mlirLocationPrint);

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Position {
    /// The file's name.
    pub file: String,
    /// The line, from 1. It is 0 for the file as a whole, as in a fault of bytecode.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl Position {
    /// A place in a file.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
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
        Diagnostic { main: Message { location: self, text: message.into() }, notes: Vec::new() }
    }
}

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

/// A failure whose cause has gone to the context's diagnostic handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failed;

/// A message with notes that has not been reported yet.
#[derive(Clone)]
#[must_use]
pub struct Diagnostic<'a> {
    pub(crate) main: Message<'a>,
    pub(crate) notes: Vec<Message<'a>>,
}

/// A text, and the place that it speaks of.
#[derive(Clone)]
pub(crate) struct Message<'a> {
    pub location: Location<'a>,
    pub text: String,
}

impl<'a> Diagnostic<'a> {
    /// Adds a note.
    pub fn note(mut self, location: Location<'a>, message: impl Into<String>) -> Self {
        self.notes.push(Message { location, text: message.into() });
        self
    }

    /// Reports it as an error.
    pub fn emit(self) -> Failed {
        self.send(Severity::Error);
        Failed
    }

    /// Reports it as a warning.
    pub fn warn(self) {
        self.send(Severity::Warning);
    }

    fn send(self, severity: Severity) {
        let parts = || std::iter::once(&self.main).chain(&self.notes);
        let locations: Vec<_> = parts().map(|part| part.location.raw).collect();
        let messages: Vec<_> = parts().map(|part| string_ref(&part.text)).collect();
        let is_error = severity == Severity::Error;
        // The handlers may be a frontend's.
        aside(|| call!(wbEmitDiagnostic(is_error, locations.as_ptr(), messages.as_ptr(), messages.len())));
    }
}

impl From<Diagnostic<'_>> for Failed {
    fn from(diagnostic: Diagnostic<'_>) -> Self {
        diagnostic.emit()
    }
}

/// Reports every error, and fails if there is one.
pub fn report<'a>(errors: impl IntoIterator<Item = Diagnostic<'a>>) -> Result<(), Failed> {
    let mut outcome = Ok(());
    for error in errors {
        outcome = Err(error.emit());
    }
    outcome
}

/// Runs `work`, and reports a panic in it at `location`, as an error that is marked as our bug.
pub fn guarded<T>(location: Location<'_>, work: impl FnOnce() -> Result<T, Failed>) -> Result<T, Failed> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = format!("internal error: {}; this is a bug in Warpbound", cause_of(&*panic));
        aside(|| call!(wbEmitBug(location.raw, string_ref(&message))));
        Err(Failed)
    })
}

fn cause_of(panic: &(dyn Any + Send)) -> &str {
    match panic.downcast_ref::<String>() {
        Some(formatted) => formatted,
        None => panic.downcast_ref::<&str>().unwrap_or(&"a panic"),
    }
}
