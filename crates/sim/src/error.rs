//! Why a run stops.

use std::fmt;
use warpbound_ir::{Position, captured::Diagnostic};

/// Why a program did not run to its end.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The module cannot be run, for reasons that have a place in it.
    #[error("{}", one_per_line(.0))]
    Refused(Vec<Diagnostic>),
    /// The entry, an argument or a size does not fit the module.
    #[error("{0}")]
    Input(String),
    /// The program went wrong while it ran.
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
    /// The GPU's driver is missing, or it failed.
    #[error("{0}")]
    Driver(String),
    /// LLVM made no code.
    #[error(transparent)]
    Backend(#[from] warpbound_llvm::Error),
}

fn one_per_line(diagnostics: &[Diagnostic]) -> String {
    let lines: Vec<_> = diagnostics.iter().map(Diagnostic::to_string).collect();
    lines.join("\n")
}

/// The kind of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An id or size lies outside the range that it is annotated with.
    Range,
    /// An assumption, an overflow flag or an `amdgpu-no-*` attribute is false.
    BrokenPromise,
    /// A launch breaks a limit of the chip or a size that the kernel declares.
    Launch,
    /// The threads of a block do not meet at one barrier.
    DivergentBarrier,
    /// Threads wait for others that never come.
    Deadlock,
    /// An access is outside any buffer, misaligned or from the wrong side, or memory has run out.
    Memory,
    /// Two threads of a launch touch the same bytes, one writing, and nothing orders them.
    Race,
    /// An integer division by zero, or one that overflows.
    Division,
    /// A trap, a failed assertion or unreachable code.
    Trap,
    /// Calls nest too deeply.
    StackOverflow,
    /// The run took more steps than allowed.
    StepLimit,
    /// The simulator cannot model an operation.
    Unsupported,
    /// An access touches what an asynchronous operation may still be reading or writing.
    InFlight,
    /// Not all lanes reach a matrix operation, or they differ in what they must bring alike.
    Matrix,
    /// An mbarrier is used before its set-up is visible, or against its counts.
    Mbarrier,
}

/// Something that a program did wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What kind it is.
    pub kind: FaultKind,
    /// What happened.
    pub message: String,
    /// The op at fault.
    pub position: Option<Position>,
    /// The other access of a race, or where another thread waits.
    pub other_position: Option<Position>,
    /// The block's x, y and z; `None` in host code.
    pub block: Option<[u32; 3]>,
    /// The thread's x, y and z; `None` in host code.
    pub thread: Option<[u32; 3]>,
    /// What the program had printed by then.
    pub printed: String,
    /// Whether it happened in the kernels as LLVM optimizes them.
    pub is_in_optimized_code: bool,
}

/// Ids or sizes as `(x, y, z)`.
pub(crate) fn triple<T: fmt::Display>([x, y, z]: [T; 3]) -> String {
    format!("({x}, {y}, {z})")
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.position {
            write!(f, "{position}: ")?;
        }
        write!(f, "error: {}", self.message)?;
        if let (Some(block), Some(thread)) = (self.block, self.thread) {
            write!(f, " [block {}, thread {}]", triple(block), triple(thread))?;
        }
        if let Some(position) = &self.other_position {
            let whose = if self.kind == FaultKind::InFlight { "asynchronous" } else { "other thread's" };
            write!(f, "\n{position}: note: the {whose} operation")?;
        }
        if self.is_in_optimized_code {
            write!(f, "\nnote: this happens in the code after LLVM's optimizer")?;
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}
