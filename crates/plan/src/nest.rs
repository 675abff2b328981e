//! A kernel's code as a tree, with as much of it as planning needs.

use crate::mapping::{Count, Mapping, Unit};
use std::fmt;

/// Names a node to the caller that made it. Of two nodes in a sequence, the later has the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

impl NodeId {
    /// The id of the node at this position of the caller's list.
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// That position.
    pub fn index(self) -> usize {
        let Self(index) = self;
        index as usize
    }
}

/// A piece of a kernel.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its name.
    pub id: NodeId,
    /// What it is.
    pub kind: NodeKind,
}

/// The pieces of a kernel.
#[derive(Clone, Debug)]
pub enum NodeKind {
    /// Code that every thread of the unit runs, and that keeps to itself.
    Repeated(Vec<Access>),
    /// Code that every thread runs and that tells them apart, or makes those of a unit meet.
    Cooperative {
        /// What it touches.
        accesses: Vec<Access>,
        /// The widest unit whose threads must all come.
        collective: Option<Unit>,
    },
    /// A block barrier that the user wrote.
    Barrier,
    /// Code that one thread runs for the unit.
    Once {
        /// What it touches.
        accesses: Vec<Access>,
        /// The bytes of the results that all threads need.
        shared_bytes: u64,
    },
    /// A buffer in shared memory, one for each iteration.
    Buffer {
        /// The most that it needs, as a multiple of its alignment.
        bytes: u64,
    },
    /// A mapped loop over units smaller than the one that reaches it.
    Loop(Loop),
    /// A loop that reduces, which the threads of the unit share.
    Reduction(Reduction),
    /// Control flow that all threads of the unit follow together.
    Control(Control),
}

/// A mapped loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// How it is to be spread.
    pub mapping: Mapping,
    /// One iteration.
    pub body: Vec<Node>,
}

/// A loop that reduces.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// What its iterations touch.
    pub accesses: Vec<Access>,
    /// How many they are.
    pub count: Count,
    /// The bytes of one value of each result.
    pub bytes: u64,
    /// Whether those can pass from lane to lane.
    pub can_shuffle: bool,
    /// Whether an iteration may run more than once.
    pub is_repeatable: bool,
}

/// A branch, or a loop that is not spread over threads.
#[derive(Clone, Debug)]
pub struct Control {
    /// The alternatives, or the one body of a loop.
    pub arms: Vec<Vec<Node>>,
    /// Whether it is a loop.
    pub repeats: bool,
    /// Whether its turns are iterations of a parallel loop, which share only reused buffers.
    pub is_parallel: bool,
}

impl Control {
    /// Code that runs once or not at all.
    pub fn optional(body: Vec<Node>) -> Self {
        Self { arms: vec![body, Vec::new()], repeats: false, is_parallel: false }
    }
}

/// A read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Of what.
    pub memory: Memory,
    /// Which of the two.
    pub kind: AccessKind,
    /// By whom.
    pub actor: Actor,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AccessKind {
    /// It only reads.
    Read,
    /// It may write.
    Write,
}

impl fmt::Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
        })
    }
}

/// What an access may touch. Two that differ never overlap, unless one is [`Self::Unknown`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// The buffer that a node makes.
    Made(NodeId),
    /// A buffer from outside that overlaps no other.
    Distinct(u32),
    /// Shared memory that the nest did not make. Each iteration that a block runs finds the same.
    Scratch(u32),
    /// Any buffer that the caller passed, or a global. They may all alias.
    Argument,
    /// Anything.
    Unknown,
}

/// Which thread makes an access. Two accesses by the same known actor need no barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    /// Any thread of the unit.
    Any,
    /// The unit's first thread.
    Leader,
    /// Cooperative code, which orders its own accesses.
    User,
    /// The thread that the address determines. Equal numbers mean equal rules.
    Owner(u32),
}
