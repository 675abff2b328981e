//! A loop nest, as much of it as planning needs.

use std::fmt;

/// Names a node to the reader that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

/// What runs one iteration of a loop. Smaller units come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unit {
    /// A thread, also when it is called a lane.
    Thread,
    /// A warp or wave.
    Warp,
    /// Four warps.
    Warpgroup,
    /// A block.
    Block,
}

impl Unit {
    /// The threads in one. A block counts as one, since it is an item of the grid.
    pub fn width(self, warp_size: u64) -> u64 {
        match self {
            Self::Thread | Self::Block => 1,
            Self::Warp => warp_size,
            Self::Warpgroup => 4 * warp_size,
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["thread", "warp", "warpgroup", "block"][*self as usize])
    }
}

/// Bounds on a count of iterations, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count {
    /// The fewest.
    pub min: u64,
    /// The most; `u64::MAX` if there may be more.
    pub max: u64,
}

impl Count {
    /// A count that is known.
    pub fn exactly(count: u64) -> Self {
        Self { min: count, max: count }
    }

    /// The count, if it is known.
    pub fn constant(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    /// The count of a nest of loops.
    pub fn product(counts: impl IntoIterator<Item = Self>) -> Self {
        let times =
            |a: Self, b: Self| Self { min: a.min.saturating_mul(b.min), max: a.max.saturating_mul(b.max) };
        counts.into_iter().fold(Self::exactly(1), times)
    }
}

/// A loop's `mapping` attribute, with its counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mapping {
    /// What runs an iteration.
    pub unit: Unit,
    /// Whether the places are `linear_dim_N` and not `x`, `y` and `z`.
    pub is_linear: bool,
    /// The place and count of each dimension. Places differ.
    pub dims: Vec<(usize, Count)>,
    /// Which units may work.
    pub mask: Option<u64>,
}

impl Mapping {
    /// All iterations.
    pub fn total(&self) -> Count {
        Count::product(self.dims.iter().map(|dim| dim.1))
    }

    /// The dimensions, fastest first.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.dims.len()).collect();
        order.sort_by_key(|&d| self.dims[d].0);
        order
    }

    /// The count along x, y or z of a 3-D mapping.
    pub fn along(&self, axis: usize) -> Count {
        self.dims.iter().find(|dim| dim.0 == axis).map_or(Count::exactly(1), |dim| dim.1)
    }

    /// How many units it takes to reach the last set bit that an iteration may need.
    pub(crate) fn units_under_mask(&self) -> Option<u64> {
        let mask = self.mask?;
        let set_bits = (0..64).filter(|bit| mask >> bit & 1 == 1);
        Some(set_bits.take(self.total().max.min(64) as usize).last().map_or(1, |bit| bit + 1))
    }
}

/// What an access may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// The buffer that a node makes.
    Made(NodeId),
    /// A buffer from outside that overlaps no other.
    Distinct(u32),
    /// Shared memory that the nest did not make. Each iteration that a block runs finds the same.
    Scratch(u32),
    /// Any buffer that the caller passed, or a global.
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

/// A read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Of what.
    pub memory: Memory,
    /// Whether it may write.
    pub writes: bool,
    /// By whom.
    pub actor: Actor,
}

/// A mapped loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// How it is to be spread.
    pub mapping: Mapping,
    /// One iteration.
    pub body: Vec<Node>,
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
    /// A buffer of at most this many bytes, one for each iteration.
    Buffer {
        /// Its size, as a multiple of its alignment.
        bytes: u64,
    },
    /// A mapped loop over units smaller than the one that reaches it.
    Loop(Loop),
    /// Control flow that all threads of the unit follow together.
    Control {
        /// The alternatives, or the one body of a loop.
        arms: Vec<Vec<Node>>,
        /// Whether it is a loop.
        repeats: bool,
        /// Whether its turns are iterations of a parallel loop, which share only reused buffers.
        is_parallel: bool,
    },
}

/// Calls `visit` on the outermost mapped loops of `nodes`.
pub(crate) fn outer_loops<'n>(nodes: &'n [Node], visit: &mut impl FnMut(&'n Loop)) {
    for node in nodes {
        match &node.kind {
            NodeKind::Loop(found) => visit(found),
            NodeKind::Control { arms, .. } => arms.iter().for_each(|arm| outer_loops(arm, visit)),
            _ => {}
        }
    }
}
