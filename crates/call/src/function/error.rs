//! Why a call fails.

use std::fmt;
use warpbound_runtime as runtime;
use warpbound_sim::{self as sim, Fault, FaultKind};

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument does not fit its parameter. Nothing has run.
    Argument,
    /// There is no driver, or it has no GPU.
    NoDriver,
    /// The GPU cannot run code for the chip that was compiled for.
    WrongChip,
    /// The host or the GPU has no room for a buffer.
    OutOfMemory,
    /// An assertion of the program failed.
    Assertion,
    /// A launch breaks a limit of the chip or of its kernel.
    Launch,
    /// The program went wrong in another way.
    Fault,
    /// The driver failed in another way, as it does when a kernel faults.
    Driver,
}

/// Why a call failed. Unless it is for an argument, what the function may write is then undefined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    fault: Option<Box<Fault>>,
    printed: String,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message, fault: None, printed: String::new() }
    }

    pub(super) fn argument(message: String) -> Self {
        Self::new(ErrorKind::Argument, message)
    }

    /// Not a `From`, which would put the runtime's own type in the public API.
    pub(super) fn of_runtime(error: runtime::Error) -> Self {
        let kind = match error.kind {
            runtime::ErrorKind::NoDriver => ErrorKind::NoDriver,
            runtime::ErrorKind::WrongChip => ErrorKind::WrongChip,
            runtime::ErrorKind::OutOfMemory => ErrorKind::OutOfMemory,
            runtime::ErrorKind::Assertion => ErrorKind::Assertion,
            runtime::ErrorKind::Launch => ErrorKind::Launch,
            runtime::ErrorKind::Memory | runtime::ErrorKind::Stopped => ErrorKind::Fault,
            runtime::ErrorKind::Driver => ErrorKind::Driver,
        };
        Self::new(kind, error.message)
    }

    pub(super) fn of_simulator(error: sim::Error) -> Self {
        let message = error.to_string();
        let sim::Error::Fault(fault) = error else { return Self::new(ErrorKind::Fault, message) };
        let kind = match fault.kind {
            FaultKind::Launch => ErrorKind::Launch,
            FaultKind::Trap => ErrorKind::Assertion,
            _ => ErrorKind::Fault,
        };
        Self { kind, message, printed: fault.printed.clone(), fault: Some(fault) }
    }

    pub(super) fn after_printing(self, printed: String) -> Self {
        Self { printed, ..self }
    }

    /// What kind it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the simulator found, and where.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_deref()
    }

    /// What the program had printed by then.
    pub fn printed(&self) -> &str {
        &self.printed
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
