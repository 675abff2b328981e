//! Which threads do what in a kernel. It follows from the kernel's shape and the chip.
//!
//! A new kind of schedule is a variant of [`Schedule`], a rule in [`Schedule::of`] and a file in `emit`.

mod attention;
mod operands;
mod pattern;
mod shortcut;
mod streams;
mod teams;
mod threads;
mod tiles;
mod tiling;
mod transposes;

pub use attention::AttentionTiles;
pub use operands::{Attended, Contraction, Side, count_of, set_loops};
pub use pattern::Pattern;
pub use shortcut::Shortcut;
pub use streams::{Along, Run};
pub use teams::{Teams, must_split};
pub use threads::{Sweeps, Threads};
pub use tiles::Tiles;
pub use tiling::{FRAGMENT_LINES, Loads, Method, TileSide, Tiling};
pub use transposes::{Planes, Transposes, Turn};

use crate::{Options, fusion::Kernel, graph::Graph};
use std::fmt;

/// A whole number of warps on every chip, and few enough that several blocks share a processor.
const BLOCK_THREADS: i64 = 256;

/// About as many blocks as the largest chips have processors.
pub const ENOUGH_BLOCKS: i64 = 128;

/// In bytes: the most that one access of a thread takes.
pub const WIDEST_ACCESS: i64 = warpbound_target::WIDEST_ACCESS as i64;

/// As many threads as keep the largest chips busy.
const ENOUGH_THREADS: i64 = 65536;

/// The code of one element is repeated for a thread's others, up to about this many instructions.
pub const MOST_UNROLLED_WEIGHT: i64 = 1200;

/// How a kernel is spread over the machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// A thread has its rows to itself.
    Threads(Threads),
    /// The same, where each line of elements has a length that is only known at run time.
    Sweeps(Sweeps),
    /// A block has a tile of elements, which it reads in one direction and writes in another.
    Transposes(Transposes),
    /// A team of threads shares each row.
    Teams(Teams),
    /// A block has a tile of a contraction's results.
    Tiles(Tiles),
    /// A block has some queries of an attention.
    Attention(AttentionTiles),
}

impl Schedule {
    /// The schedule of a kernel. It may need a [`Shortcut`].
    pub fn of(graph: &Graph, kernel: &Kernel, options: &Options) -> Self {
        let shared = match &kernel.pattern {
            _ if kernel.rows.is(0) => None,
            Pattern::Elementwise => Transposes::of(graph, kernel).map(Self::Transposes),
            Pattern::Contraction(operands) => Some(Self::Tiles(Tiles::of(graph, kernel, operands, options))),
            Pattern::Attention(operands) => {
                let node = &graph.nodes[kernel.members[0].node];
                Some(Self::Attention(AttentionTiles::of(node, operands, options)))
            }
            _ => None,
        };
        shared.unwrap_or_else(|| Self::with_runs_up_to(i64::MAX, graph, kernel, options))
    }

    /// The schedule of a kernel where its shortcut does not apply.
    fn general(graph: &Graph, kernel: &Kernel, options: &Options) -> Self {
        Sweeps::of(graph, kernel)
            .map_or_else(|| Self::with_runs_up_to(1, graph, kernel, options), Self::Sweeps)
    }

    fn with_runs_up_to(longest: i64, graph: &Graph, kernel: &Kernel, options: &Options) -> Self {
        let warp_size = options.warp_size();
        let can_share =
            !kernel.rows.is(0) && matches!(kernel.pattern, Pattern::AlongColumns | Pattern::AlongRows);
        match can_share.then(|| Teams::of(graph, kernel, warp_size, longest)).flatten() {
            Some(teams) => Self::Teams(teams),
            None => Self::Threads(Threads::of(graph, kernel, warp_size, longest)),
        }
    }

    /// Whether it takes a second launch, which joins the partial results of the first.
    pub fn is_split(&self) -> bool {
        matches!(self, Self::Teams(Teams { parts: 2.., .. }) | Self::Tiles(Tiles { parts: 2.., .. }))
    }
}

/// The least power of two that is at least `count`, up to a size that no limit here reaches.
fn power_of_two(count: i64) -> i64 {
    (count.clamp(1, 1 << 40) as u64).next_power_of_two() as i64
}

/// How many parts of a size it takes to cover a count.
pub fn parts_of(count: i64, size: i64) -> i64 {
    (count as u64).div_ceil(size as u64) as i64
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Threads(threads) => threads.fmt(f),
            Self::Sweeps(_) => write!(f, "up to {} for each thread", Sweeps::EACH),
            Self::Transposes(transposes) => transposes.fmt(f),
            Self::Teams(teams) => teams.fmt(f),
            Self::Tiles(tiles) => tiles.fmt(f),
            Self::Attention(tiles) => tiles.fmt(f),
        }
    }
}
