//! The one error type.

use crate::{Diagnostic, Position, Severity, TargetError, Violation};
use std::fmt;
use warpbound_ir::{Failed, capture, captured};

/// Whose mistake an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not valid MLIR.
    InvalidInput,
    /// The program is valid MLIR, but cannot run as written on this target.
    Refused,
    /// The caller passed an argument or option that makes no sense.
    InvalidArgument,
    /// A tool, library or driver is not installed.
    Missing,
    /// LLVM, `ptxas` or `lld` failed.
    Backend,
    /// A bug in Warpbound.
    Internal,
}

/// Why something failed. It displays as `file:line:col: error: ...`, a line for each diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// An error with no place in the source, such as an [`IdBuilder`](crate::units::IdBuilder) may return.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::at(kind, None, message)
    }

    pub(crate) fn at(kind: ErrorKind, position: Option<Position>, message: impl Into<String>) -> Self {
        Self { kind, diagnostics: vec![captured::error(position, message.into())] }
    }

    /// The failure that MLIR has reported with these diagnostics.
    pub(crate) fn of(kind: ErrorKind, diagnostics: Vec<Diagnostic>) -> Self {
        match first_error(&diagnostics) {
            None => Self::new(ErrorKind::Internal, "MLIR failed and gave no reason"),
            Some(first) if captured::is_bug(first) => Self { kind: ErrorKind::Internal, diagnostics },
            Some(_) => Self { kind, diagnostics },
        }
    }

    /// Gives this place to the diagnostics that have none.
    pub(crate) fn or_at(mut self, position: Option<Position>) -> Self {
        for diagnostic in &mut self.diagnostics {
            if diagnostic.position.is_none() {
                diagnostic.position.clone_from(&position);
            }
        }
        self
    }

    pub(crate) fn argument(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// Whose mistake it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Every error and warning, in order. At least one is an error.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Where the first error is.
    pub fn position(&self) -> Option<&Position> {
        first_error(&self.diagnostics)?.position.as_ref()
    }
}

fn first_error(diagnostics: &[Diagnostic]) -> Option<&Diagnostic> {
    diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.diagnostics.iter().map(ToString::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Error {}

impl From<TargetError> for Error {
    fn from(error: TargetError) -> Self {
        Self::argument(error.to_string())
    }
}

impl From<melior::Error> for Error {
    fn from(error: melior::Error) -> Self {
        Self::argument(error.to_string())
    }
}

impl From<Violation> for Error {
    fn from(violation: Violation) -> Self {
        Self::new(ErrorKind::Refused, violation.to_string())
    }
}

/// What work that succeeded gave.
pub(crate) struct Reported<T> {
    pub value: T,
    pub warnings: Vec<Diagnostic>,
}

/// Runs `work`, and turns what it reports to MLIR into an error of this kind, or into warnings.
pub(crate) fn reported<T>(
    context: melior::ContextRef<'_>,
    kind: ErrorKind,
    work: impl FnOnce() -> Result<T, Failed>,
) -> Result<Reported<T>, Error> {
    let captured = capture(context, work);
    match captured.result {
        Ok(value) => Ok(Reported { value, warnings: captured.diagnostics }),
        Err(Failed) => Err(Error::of(kind, captured.diagnostics)),
    }
}
