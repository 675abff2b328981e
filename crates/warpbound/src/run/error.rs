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
    /// The results differ from those of another way to run the module.
    #[error(transparent)]
    Mismatch(Mismatch),
    /// The GPU's driver is missing, or it failed.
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
    /// What host code has printed. Its index in a [`Mismatch`] is a line, from 1.
    Printed,
}

/// What a run's results are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reference {
    /// The source's sequential meaning.
    Sequential,
    /// The kernels before LLVM's optimizer.
    Unoptimized,
    /// The same kernels, with their blocks and threads in reverse order.
    ReverseOrder,
    /// The simulator, for a run on a GPU.
    Simulator,
    /// The array of an [`Expectation`](super::Expectation).
    Expected,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sequential => "the sequential meaning",
            Self::Unoptimized => "the code before LLVM's optimizer",
            Self::ReverseOrder => "the reverse order of blocks and threads",
            Self::Simulator => "the simulator",
            Self::Expected => "the expected data",
        })
    }
}

/// The first element in which two runs differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// What holds the element.
    pub output: Output,
    /// The element's index in each dimension.
    pub index: Vec<usize>,
    /// Its value, as printed.
    pub actual: String,
    /// Its value in the reference, as printed.
    pub expected: String,
    /// The other run.
    pub reference: Reference,
}

impl Mismatch {
    /// Names the element and both its values.
    pub(super) fn difference(&self) -> String {
        let Self { output, index, actual, expected, reference } = self;
        if let (Output::Printed, [line]) = (output, &index[..]) {
            return format!("line {line} of {output} has {actual}, but {reference} gives {expected}");
        }
        let element = if index.is_empty() { String::new() } else { format!("element {index:?} of ") };
        format!("{element}{output} is {actual}, but {reference} gives {expected}")
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.difference())?;
        if self.reference == Reference::Unoptimized {
            f.write_str(
                "\nnote: the optimizer has changed a result, so either that depends on something undefined, \
                 such as memory that was never written, or the code is miscompiled",
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for Mismatch {}
