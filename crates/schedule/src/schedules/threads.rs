//! How many rows a thread has, where it needs no other thread for them.

use super::{
    Along, BLOCK_THREADS, ENOUGH_BLOCKS, ENOUGH_THREADS, MOST_UNROLLED_WEIGHT, Pattern, Run, power_of_two,
};
use crate::{
    fusion::Kernel,
    graph::{Graph, Size},
};
use std::fmt;

/// Of a block whose threads have several elements each.
const SMALL_BLOCK: i64 = 128;
/// With this many loads in flight for each operand, a thread hides the latency of memory.
const MOST_ELEMENTS: i64 = 8;
/// Fewer elements than this do not fill a warp with runs.
const FEW_ELEMENTS: i64 = 512;
/// A kernel of more weight than this, and with fewer elements than this, waits for its arithmetic and not for
/// memory. It needs all the threads that it can get.
const LIGHT: i64 = 24;
const SOME_ELEMENTS: i64 = 1 << 15;

/// A thread has `runs` runs of rows to itself, and takes their columns in order. Neighbouring threads have
/// neighbouring runs. The rows that fill no block go to blocks of their own, with one to a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Threads {
    /// Of a block.
    pub threads: i64,
    /// Of neighbouring rows.
    pub run: Run,
    /// Of a thread.
    pub runs: i64,
}

impl Threads {
    /// With runs of at most `longest` rows.
    pub(super) fn of(graph: &Graph, kernel: &Kernel, warp_size: i64, longest: i64) -> Self {
        let rows = kernel.rows.estimate();
        let most = longest.min(MOST_UNROLLED_WEIGHT / kernel.weight());
        if kernel.pattern != Pattern::Elementwise {
            let run =
                if rows >= ENOUGH_THREADS { Run::of(graph, kernel, Along::Rows, most) } else { Run::SINGLE };
            // Each thread has a loop to run, so few rows are spread over more processors.
            let threads = power_of_two(rows / run.length / ENOUGH_BLOCKS).clamp(warp_size, BLOCK_THREADS);
            return Self { threads, run, runs: 1 };
        }
        let least_rows = if kernel.weight() <= LIGHT { FEW_ELEMENTS } else { SOME_ELEMENTS };
        let run = if rows >= least_rows { Run::of(graph, kernel, Along::Rows, most) } else { Run::SINGLE };
        // No load overlaps those on the other side of an assertion.
        let has_effects = kernel.members.iter().any(|member| member.cone.owes_assertion);
        let each = if has_effects { 1 } else { (rows / ENOUGH_THREADS).min(MOST_ELEMENTS).min(most) };
        let runs = 1 << (each / run.length).max(1).ilog2();
        let threads = if run.length * runs > 1 { SMALL_BLOCK } else { BLOCK_THREADS };
        Self { threads, run, runs }
    }

    /// The rows of a thread.
    pub fn each(&self) -> i64 {
        self.run.length * self.runs
    }
}

/// Each line of elements has a thread for every [`Self::EACH`] of them. Those threads take neighbouring
/// elements, and step along the line together. So a thread divides only once, whatever the sizes are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sweeps {
    /// All dimensions but the last, together.
    pub lines: Size,
    /// The last.
    pub length: Size,
}

impl Sweeps {
    /// The most elements of a thread.
    pub const EACH: i64 = MOST_ELEMENTS;
    /// Of a block.
    pub const THREADS: i64 = BLOCK_THREADS;

    /// `None` unless the kernel is elementwise, and its last size is only known at run time.
    pub(super) fn of(graph: &Graph, kernel: &Kernel) -> Option<Self> {
        let shape = kernel.leader(graph).ordered_shape(graph);
        let length = shape.into_iter().rfind(|size| !size.is(1)).filter(|size| size.known().is_none())?;
        let lines = kernel.rows.divided_by(&length).filter(|_| kernel.pattern == Pattern::Elementwise)?;
        Some(Self { lines, length })
    }
}

impl fmt::Display for Threads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.each(), self.run.length) {
            (1, _) => f.write_str("a thread for each"),
            (each, 1) => write!(f, "{each} for each thread"),
            (each, length) => write!(f, "{each} for each thread, {length} to an access"),
        }
    }
}
