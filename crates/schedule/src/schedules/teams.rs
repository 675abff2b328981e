//! How many threads share a row of a reduction, and how many blocks.

use super::{BLOCK_THREADS, ENOUGH_BLOCKS, Pattern, parts_of, power_of_two};
use crate::{
    fusion::Kernel,
    graph::{Graph, Size},
};
use std::fmt;

/// As many threads as keep the largest chips busy.
const ENOUGH_THREADS: i64 = 65536;
/// A row this short is left to one thread. So is one of `SHORT_STRIDED_ROW` whose neighbours in memory are
/// other threads' to read.
const SHORT_ROW: i64 = 8;
const SHORT_STRIDED_ROW: i64 = 32;
/// The columns of a thread, if that leaves enough threads. Else it has half as many.
const COLUMNS_OF_A_THREAD: i64 = 8;
/// Neighbouring threads that read a whole sector of memory, and those that read a whole line.
const SECTOR_THREADS: i64 = 8;
const LINE_THREADS: i64 = 32;
/// A block for short rows, or for rows of unknown length.
const SMALL_BLOCK: i64 = 128;
/// Rows are split among blocks so that a thread has about this many columns.
const COLUMNS_AFTER_SPLIT: i64 = 16;
/// With more columns than this for each thread of few blocks, launches cost less than the idle processors.
const MOST_UNSPLIT_COLUMNS: i64 = 256;
/// The most columns whose values a thread keeps in registers, and the most code that this may take.
const MOST_KEPT_COLUMNS: i64 = 16;
const MOST_UNROLLED_STEPS: i64 = 1500;

/// A block of `rows * lanes` threads, in whole warps. Lane `l` of a row's team takes column `l`, and every
/// `lanes`-th after it; or, where the order must be kept, the `l`-th run of columns. The team joins its partial results by shuffles, and then through shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Teams {
    /// The rows of a block: a power of two.
    pub rows: i64,
    /// The threads of a team: a power of two.
    pub lanes: i64,
    /// Whether a team's threads are neighbours. Otherwise neighbouring threads have neighbouring rows.
    pub are_neighbours: bool,
    /// The blocks that share each row. If several do, a second launch joins their partial results.
    pub parts: i64,
    /// Whether the columns are unrolled, so that what one pass loads and computes is in registers for the next.
    pub keeps_row: bool,
}

impl Teams {
    /// `None` if a thread is enough for a row.
    pub(super) fn of(graph: &Graph, kernel: &Kernel, warp_size: i64) -> Option<Self> {
        let mut teams = Self::within_blocks(kernel, warp_size)?;
        let columns_each = kernel.columns.known().map(|columns| parts_of(columns, teams.lanes));
        if kernel.passes(graph) > 1 {
            let most = MOST_KEPT_COLUMNS.min(MOST_UNROLLED_STEPS / kernel.steps() as i64);
            teams.keeps_row = columns_each.is_some_and(|columns| columns <= most);
        } else if let Some(blocks) = teams.blocks(&kernel.rows).filter(|&blocks| blocks < ENOUGH_BLOCKS) {
            teams.parts = match columns_each {
                Some(columns) if columns <= 2 * COLUMNS_AFTER_SPLIT => 1,
                Some(columns) => parts_of(columns, COLUMNS_AFTER_SPLIT).min(8 * ENOUGH_BLOCKS / blocks),
                None => 2 * ENOUGH_BLOCKS / blocks,
            };
        }
        Some(teams)
    }

    fn within_blocks(kernel: &Kernel, warp_size: i64) -> Option<Self> {
        let rows = kernel.rows.estimate();
        let columns = kernel.columns.estimate();
        if kernel.pattern == Pattern::AlongColumns {
            return (columns > SHORT_ROW)
                .then(|| Self::of_neighbours(&kernel.rows, &kernel.columns, warp_size));
        }
        if columns <= SHORT_STRIDED_ROW || kernel.rows.known() >= Some(ENOUGH_THREADS) {
            return None;
        }
        let rows = power_of_two(rows).min(LINE_THREADS);
        let lanes = power_of_two(2 * columns.min(1 << 20) / COLUMNS_OF_A_THREAD);
        let lanes = lanes.clamp(parts_of(warp_size, rows), BLOCK_THREADS / rows);
        Some(Self { rows, lanes, are_neighbours: false, parts: 1, keeps_row: false })
    }

    /// For rows whose columns are neighbours in memory.
    fn of_neighbours(rows: &Size, columns: &Size, warp_size: i64) -> Self {
        let lanes = match columns.known() {
            Some(columns)
                if rows.estimate().saturating_mul(columns) >= ENOUGH_THREADS * COLUMNS_OF_A_THREAD =>
            {
                power_of_two(parts_of(columns, COLUMNS_OF_A_THREAD))
            }
            Some(columns) => power_of_two(parts_of(columns, COLUMNS_OF_A_THREAD / 2)),
            None if rows.estimate() < ENOUGH_BLOCKS => BLOCK_THREADS,
            None => SMALL_BLOCK,
        };
        let lanes = lanes.clamp(SECTOR_THREADS, BLOCK_THREADS);
        let rows =
            power_of_two(rows.estimate()).clamp(parts_of(warp_size, lanes), parts_of(SMALL_BLOCK, lanes));
        Self { rows, lanes, are_neighbours: true, parts: 1, keeps_row: false }
    }

    /// The teams of the second launch, whose columns are the partial results of the first.
    pub fn for_parts(&self, rows: &Size, warp_size: i64) -> Self {
        Self::of_neighbours(rows, &Size::constant(self.parts), warp_size)
    }

    /// Of a block.
    pub fn threads(&self) -> i64 {
        self.rows * self.lanes
    }

    /// How many blocks some rows take if none is split.
    fn blocks(&self, rows: &Size) -> Option<i64> {
        rows.known().map(|rows| parts_of(rows, self.rows))
    }
}

/// Whether a kernel's rows are so few and so long that it must split them, and so cannot go along them twice.
pub fn must_split(kernel: &Kernel) -> bool {
    // The answer hardly depends on the warp size, and fusion should be the same on every chip.
    Teams::within_blocks(kernel, LINE_THREADS).is_some_and(|teams| {
        let has_few_blocks = teams.blocks(&kernel.rows).is_some_and(|blocks| blocks < ENOUGH_BLOCKS / 2);
        has_few_blocks && kernel.columns.known() > Some(MOST_UNSPLIT_COLUMNS * teams.lanes)
    })
}

impl fmt::Display for Teams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, lanes, parts, .. } = self;
        write!(f, "{lanes} threads share each, and a block has {rows}")?;
        if !self.are_neighbours {
            f.write_str(" side by side")?;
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
