//! Which threads do what in a kernel. It follows from the kernel's shape and the chip.
//!
//! A new kind of schedule is a variant of [`Schedule`], a rule in [`Schedule::of`] and a file in `emit`.

mod pattern;
mod teams;
mod tiles;

pub use pattern::{Contraction, Pattern, Side, count_of};
pub use teams::{Teams, must_split};
pub use tiles::{TileSide, Tiles};

use crate::{Options, fusion::Kernel, graph::Graph};
use std::fmt;

/// A whole number of warps on every chip, and few enough that several blocks share a processor.
const BLOCK_THREADS: i64 = 256;

/// About as many blocks as the largest chips have processors.
const ENOUGH_BLOCKS: i64 = 128;

/// How a kernel is spread over the machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// A thread has a row to itself, and takes its columns in order.
    Threads {
        /// Of a block.
        threads: i64,
    },
    /// A team of threads shares each row.
    Teams(Teams),
    /// A block has a tile of a contraction's results.
    Tiles(Tiles),
}

impl Schedule {
    /// The schedule of a kernel.
    pub fn of(graph: &Graph, kernel: &Kernel, options: &Options) -> Self {
        let warp_size = options.warp_size();
        let shared = match &kernel.pattern {
            _ if kernel.rows.is(0) => None,
            Pattern::Elementwise => return Self::Threads { threads: BLOCK_THREADS },
            Pattern::Contraction(contraction) => Some(Self::Tiles(Tiles::of(graph, kernel, contraction))),
            Pattern::AlongColumns | Pattern::AlongRows => {
                Teams::of(graph, kernel, warp_size).map(Self::Teams)
            }
            Pattern::Ordered => None,
        };
        // Each thread has a loop to run, so few rows are spread over more processors.
        let threads = power_of_two(kernel.rows.estimate() / ENOUGH_BLOCKS).clamp(warp_size, BLOCK_THREADS);
        shared.unwrap_or(Self::Threads { threads })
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
            Self::Threads { .. } => f.write_str("a thread for each"),
            Self::Teams(teams) => teams.fmt(f),
            Self::Tiles(tiles) => tiles.fmt(f),
        }
    }
}
