//! How a run can fail.

use crate::ErrorKind;
use std::fmt;
use warpbound_sim::{self as sim, ArrayError, Fault};

/// Why a run gave no outcome.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module does not compile.
    #[error(transparent)]
    Compile(#[from] crate::Error),
    /// The entry, an argument or a launch size does not fit the module.
    #[error("{0}")]
    Input(String),
    /// The program went wrong in the simulator, or in host code.
    #[error(transparent)]
    Fault(Box<Fault>),
    /// The program went wrong even in its sequential meaning, so the source is to blame.
    #[error("{0}\nnote: this happens in the sequential meaning of the source")]
    SequentialFault(Box<Fault>),
    /// The results differ from the sequential ones.
    #[error(transparent)]
    Mismatch(Mismatch),
    /// The CUDA driver is missing, or it failed.
    #[error("{0}")]
    Driver(String),
}

impl From<ArrayError> for Error {
    fn from(error: ArrayError) -> Self {
        Self::Input(error.to_string())
    }
}

impl From<crate::TargetError> for Error {
    fn from(error: crate::TargetError) -> Self {
        Self::Compile(error.into())
    }
}

/// Not a `From`, which would put the simulator's own type in the public API.
pub(super) fn translate(error: sim::Error) -> Error {
    match error {
        sim::Error::Refused(diagnostics) => crate::Error::of(ErrorKind::Refused, diagnostics).into(),
        sim::Error::Backend(error) => crate::Error::new(ErrorKind::Backend, error.to_string()).into(),
        sim::Error::Input(message) => Error::Input(message),
        sim::Error::Fault(fault) => Error::Fault(fault),
        sim::Error::Driver(message) => Error::Driver(message),
    }
}

/// One of the values that a run leaves behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// The argument at this position, from 0.
    Argument(usize),
    /// The result at this position, from 0.
    Result(usize),
}

/// The first element that differs from its sequential value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// What holds the element.
    pub output: Output,
    /// The element's index in each dimension.
    pub index: Vec<usize>,
    /// Its value, as printed.
    pub actual: String,
    /// Its sequential value, as printed.
    pub expected: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.index.is_empty() {
            write!(f, "element {:?} of ", self.index)?;
        }
        match self.output {
            Output::Argument(position) => write!(f, "argument {position}")?,
            Output::Result(position) => write!(f, "result {position}")?,
        }
        write!(f, " is {}, but the sequential meaning gives {}", self.actual, self.expected)
    }
}

impl std::error::Error for Mismatch {}
