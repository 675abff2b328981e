//! The operations that start work which goes on by itself, and those that wait for it.

/// How many words such an operation takes at most. Those that it does not have are zero.
pub const ASYNC_OPERANDS: usize = 9;

/// One of NVIDIA's asynchronous operations. Each names its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AsyncOp {
    /// `cp.async`: the target, the source, and how many of the bytes are read. The rest become zero.
    Copy { bytes: u64 },
    /// Makes a group of the thread's operations that are in none yet.
    Commit(Queue),
    /// Waits for the thread's groups: how many of the latest may go on.
    Wait(Queue),
    /// Waits for all of the thread's `cp.async`, in a group or not.
    WaitForAllCopies,
}

/// The operations of a thread that are put in groups together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Queue {
    /// `cp.async`.
    Copies,
}
