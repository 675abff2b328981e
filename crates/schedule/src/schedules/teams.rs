//! How many threads share a row of a reduction, and how many blocks.

use super::{
    Along, BLOCK_THREADS, ENOUGH_BLOCKS, ENOUGH_THREADS, MOST_UNROLLED_WEIGHT, Pattern, Run, parts_of,
    power_of_two,
};
use crate::{
    fusion::{Kernel, MOST_PARTIAL_BYTES},
    graph::{Graph, Size},
};
use std::fmt;

/// A row this short is left to one thread. So is one of `SHORT_STRIDED_ROW` whose neighbours in memory are
/// other threads' to read.
const SHORT_ROW: i64 = 8;
const SHORT_STRIDED_ROW: i64 = 32;
/// The columns of a thread, if that leaves enough threads. Else it has half as many.
const COLUMNS_OF_A_THREAD: i64 = 8;
/// With partial results of this many bytes, joining them costs as much as those columns. In a row of this many
/// columns, which still needs several warps then, a thread has twice as many.
const COSTLY_PARTIAL_BYTES: u64 = 16;
const LONG_ROW: i64 = 1024;
/// Neighbouring words that fill a sector of memory, and those that fill a line.
const SECTOR_WORDS: i64 = 8;
const LINE_WORDS: i64 = 32;
/// A block for short rows, or for rows of unknown length; and one for rows that only it can keep in registers.
const SMALL_BLOCK: i64 = 128;
const LARGE_BLOCK: i64 = 512;
/// Rows are split among blocks so that a thread has about this many columns.
const COLUMNS_AFTER_SPLIT: i64 = 16;
/// With more columns than this for each thread of few blocks, launches cost less than the idle processors.
const MOST_UNSPLIT_COLUMNS: i64 = 256;
/// The most elements that a thread keeps in registers, or has in flight.
const MOST_KEPT: i64 = 32;
/// The most runs that a thread takes in one turn of a loop whose length is not known.
const RUNS_OF_A_TURN: i64 = 2;

/// A block of `in_block` teams of `lanes` threads, in whole warps. Lane `l` of a team takes the `l`-th run of columns,
/// and every `lanes`-th after it; or, where the order must be kept, the `l`-th part of the row. The team joins its
/// partial results by shuffles, and then through shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Teams {
    /// The teams of a block: a power of two.
    pub in_block: i64,
    /// The threads of a team: a power of two.
    pub lanes: i64,
    /// Whether a team's threads are neighbours. Otherwise neighbouring threads have neighbouring rows.
    pub are_neighbours: bool,
    /// Of columns if they are neighbours, and else of rows, which the team then takes together.
    pub run: Run,
    /// The runs of columns that a thread takes in each turn of its loop, so that their loads overlap.
    pub runs_at_once: i64,
    /// The blocks that share each row. If several do, a second launch joins their partial results.
    pub parts: i64,
    /// Whether the columns are unrolled, so that what one pass loads and computes is in registers for the next.
    pub keeps_row: bool,
}

impl Teams {
    /// With runs of at most `longest` elements. `None` if a thread is enough for a row.
    pub(super) fn of(graph: &Graph, kernel: &Kernel, warp_size: i64, longest: i64) -> Option<Self> {
        let most_unrolled = MOST_KEPT.min(MOST_UNROLLED_WEIGHT / kernel.weight()).max(1);
        let run = run_of(graph, kernel, longest.min(most_unrolled));
        let mut teams = Self::within_blocks(kernel, warp_size, run, partial_bytes(graph, kernel))?;
        if kernel.passes(graph) > 1 {
            teams.keep_row_if_possible(graph, kernel, most_unrolled);
        } else if let Some(blocks) = teams.blocks(&kernel.rows).filter(|&blocks| blocks < ENOUGH_BLOCKS) {
            teams.parts = match kernel.columns.known().map(|columns| parts_of(columns, teams.lanes)) {
                Some(columns) if columns <= 2 * COLUMNS_AFTER_SPLIT => 1,
                Some(columns) => parts_of(columns, COLUMNS_AFTER_SPLIT).min(8 * ENOUGH_BLOCKS / blocks),
                None => 2 * ENOUGH_BLOCKS / blocks,
            };
        }
        teams.runs_at_once = teams.runs_of_a_turn(&kernel.columns, most_unrolled);
        Some(teams)
    }

    fn within_blocks(kernel: &Kernel, warp_size: i64, run: Run, partial_bytes: u64) -> Option<Self> {
        let columns = kernel.columns.estimate();
        if kernel.pattern == Pattern::AlongColumns {
            let elements = kernel.rows.estimate().saturating_mul(columns);
            let each = match elements / COLUMNS_OF_A_THREAD {
                threads if threads < ENOUGH_THREADS / 4 => COLUMNS_OF_A_THREAD / 2,
                ENOUGH_THREADS.. if partial_bytes >= COSTLY_PARTIAL_BYTES && columns >= LONG_ROW => {
                    2 * COLUMNS_OF_A_THREAD
                }
                _ => COLUMNS_OF_A_THREAD,
            };
            return (columns > SHORT_ROW)
                .then(|| Self::of_neighbours(&kernel.rows, &kernel.columns, run, each, warp_size));
        }
        if columns <= SHORT_STRIDED_ROW || kernel.rows.known() >= Some(ENOUGH_THREADS * run.length) {
            return None;
        }
        let side_by_side = (LINE_WORDS / run.length).max(SECTOR_WORDS);
        let in_block = power_of_two(kernel.rows.estimate() / run.length).min(side_by_side);
        let lanes = power_of_two(2 * columns.min(1 << 20) / COLUMNS_OF_A_THREAD);
        let lanes = lanes.clamp(parts_of(warp_size, in_block), BLOCK_THREADS / in_block);
        Some(Self {
            in_block,
            lanes,
            are_neighbours: false,
            run,
            runs_at_once: 1,
            parts: 1,
            keeps_row: false,
        })
    }

    /// For rows whose columns are neighbours in memory. A thread should have about `each` of those.
    fn of_neighbours(rows: &Size, columns: &Size, run: Run, each: i64, warp_size: i64) -> Self {
        let lanes = match columns.known() {
            Some(columns) => lanes_for(columns, each.max(run.length), run.length),
            None if rows.estimate() < ENOUGH_BLOCKS => BLOCK_THREADS,
            None => SMALL_BLOCK,
        };
        let lanes = lanes.clamp(parts_of(SECTOR_WORDS, run.length), BLOCK_THREADS);
        let in_block =
            power_of_two(rows.estimate()).clamp(parts_of(warp_size, lanes), parts_of(SMALL_BLOCK, lanes));
        Self { in_block, lanes, are_neighbours: true, run, runs_at_once: 1, parts: 1, keeps_row: false }
    }

    /// Keeps the row if a thread then has at most `most` elements, if need be in a larger block.
    fn keep_row_if_possible(&mut self, graph: &Graph, kernel: &Kernel, most: i64) {
        let Some(columns) = kernel.columns.known() else { return };
        let elements_each = |lanes| parts_of(columns / self.run_of_columns().length, lanes) * self.run.length;
        // Twice the threads have half the registers each, and may need twice the shared memory.
        let may_grow = self.are_neighbours && partial_bytes(graph, kernel) <= MOST_PARTIAL_BYTES / 4;
        if may_grow
            && self.lanes == BLOCK_THREADS
            && (most + 1..=2 * most).contains(&elements_each(self.lanes))
        {
            self.keeps_row = elements_each(LARGE_BLOCK) <= most;
            self.lanes = LARGE_BLOCK;
        } else {
            self.keeps_row = elements_each(self.lanes) <= most;
        }
    }

    /// The most that fit in a thread's share, with at most `most` elements.
    fn runs_of_a_turn(&self, columns: &Size, most: i64) -> i64 {
        let in_sweep = self.parts * self.lanes * self.run_of_columns().length;
        let runs_each = columns.known().map_or(RUNS_OF_A_TURN, |columns| columns / in_sweep);
        let most_runs = (most / self.run.length).min(COLUMNS_OF_A_THREAD);
        if runs_each <= most_runs { runs_each.max(1) } else { 1 << (most_runs / 2).max(1).ilog2() }
    }

    /// The teams of the second launch, whose columns are the partial results of the first.
    pub fn for_parts(&self, rows: &Size, warp_size: i64) -> Self {
        let parts = Size::constant(self.parts);
        let run = Run { length: COLUMNS_OF_A_THREAD / 2, divides: None }.dividing(&parts);
        let teams = Self::of_neighbours(rows, &parts, run, COLUMNS_OF_A_THREAD, warp_size);
        Self { runs_at_once: teams.runs_of_a_turn(&parts, COLUMNS_OF_A_THREAD), ..teams }
    }

    /// Of a block.
    pub fn threads(&self) -> i64 {
        self.in_block * self.lanes
    }

    /// Of a block.
    pub fn rows(&self) -> i64 {
        self.in_block * self.run_of_rows().length
    }

    /// The rows of a team.
    pub fn run_of_rows(&self) -> Run {
        if self.are_neighbours { Run::SINGLE } else { self.run.clone() }
    }

    /// The neighbouring columns that a thread takes together.
    pub fn run_of_columns(&self) -> Run {
        if self.are_neighbours { self.run.clone() } else { Run::SINGLE }
    }

    /// How many blocks some rows take if none is split.
    fn blocks(&self, rows: &Size) -> Option<i64> {
        rows.known().map(|rows| parts_of(rows, self.rows()))
    }
}

/// Of all reductions of a kernel together.
fn partial_bytes(graph: &Graph, kernel: &Kernel) -> u64 {
    kernel.reductions(graph).filter_map(|member| graph.nodes[member.node].partial_bytes).sum()
}

fn run_of(graph: &Graph, kernel: &Kernel, longest: i64) -> Run {
    if kernel.pattern == Pattern::AlongRows {
        // Each row of a run has partial results of its own.
        let longest = longest.min((MOST_PARTIAL_BYTES / 2 / partial_bytes(graph, kernel).max(1)) as i64);
        return Run::of(graph, kernel, Along::Rows, longest).dividing(&kernel.rows);
    }
    let run = Run::of(graph, kernel, Along::Columns, longest);
    // A single pass in any order can take the columns after the last run by themselves.
    let keeps_order = kernel.reductions(graph).any(|member| graph.nodes[member.node].keeps_order);
    if keeps_order || kernel.passes(graph) > 1 { run.dividing(&kernel.columns) } else { run }
}

/// A power of two that leaves each thread at most `each` columns. Half as many are better if only those
/// all have the same number.
fn lanes_for(columns: i64, each: i64, run: i64) -> i64 {
    let lanes = power_of_two(parts_of(columns, each));
    let share_evenly = |lanes: i64| columns % (lanes * run) == 0;
    if lanes > LINE_WORDS && !share_evenly(lanes) && share_evenly(lanes / 2) { lanes / 2 } else { lanes }
}

/// Whether a kernel's rows are so few and so long that it must split them, and so cannot go along them twice.
pub fn must_split(kernel: &Kernel) -> bool {
    // The answer hardly depends on the warp size, and fusion should be the same on every chip.
    Teams::within_blocks(kernel, LINE_WORDS, Run::SINGLE, 0).is_some_and(|teams| {
        let has_few_blocks = teams.blocks(&kernel.rows).is_some_and(|blocks| blocks < ENOUGH_BLOCKS / 2);
        has_few_blocks && kernel.columns.known() > Some(MOST_UNSPLIT_COLUMNS * teams.lanes)
    })
}

impl fmt::Display for Teams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lanes, parts, run, .. } = self;
        write!(f, "{lanes} threads share each, and a block has {}", self.rows())?;
        if !self.are_neighbours {
            f.write_str(" side by side")?;
        }
        if run.length > 1 {
            write!(f, "; {} elements to an access", run.length)?;
        }
        if *parts > 1 {
            write!(f, "; each is split among {parts} blocks")?;
        }
        if self.keeps_row {
            f.write_str("; the elements stay in registers between the passes")?;
        }
        Ok(())
    }
}
