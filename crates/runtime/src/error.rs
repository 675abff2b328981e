//! Why a call stops.

use std::fmt;

/// What the runtime's functions give.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// What kind it is.
    pub kind: ErrorKind,
    /// What happened.
    pub message: String,
}

/// The kind of an [`Error`]. The numbers are the statuses of a compiled library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// There is no driver, or it has no GPU.
    NoDriver = 1,
    /// The GPU cannot run code for the chip that was compiled for.
    WrongChip = 2,
    /// The host or the device has no room for a buffer.
    OutOfMemory = 3,
    /// An assertion of the program failed.
    Assertion = 4,
    /// A launch breaks a limit of the chip or of its kernel.
    Launch = 5,
    /// A buffer is described or used wrongly.
    Memory = 6,
    /// The driver failed in another way, as it does when a kernel faults.
    Driver = 7,
    /// A [`Host`](crate::Host) or a [`Device`](crate::Device) has stopped the call, and knows why.
    Stopped = 8,
}

impl Error {
    /// An error of this kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// An error of the kind [`ErrorKind::Stopped`].
    pub fn stopped() -> Self {
        Self::new(ErrorKind::Stopped, "the call was stopped")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
