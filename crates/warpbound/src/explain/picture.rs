//! Works out which thread runs each of a loop's first iterations.

use warpbound_plan::{Axis, Layout, Mapping, Source};

/// The most cells along either side of a picture.
pub const MOST_ALONG_SIDE: u64 = 32;

/// A count with no useful bound is drawn as this many turns of its units.
const TURNS_OF_UNBOUNDED: u64 = 2;

/// The first iterations of a loop, with the fastest dimension along each row.
#[derive(Clone, Debug, PartialEq, Eq, Default)]
pub struct Picture {
    /// Row after row.
    pub cells: Vec<Cell>,
    /// The cells of a row.
    pub columns: usize,
    /// Whether the loop has more iterations than there are cells.
    pub is_cut: bool,
}

/// One iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The first thread of the unit that runs it.
    pub thread: u64,
    /// Whether that unit has run another before.
    pub is_later_turn: bool,
}

impl Picture {
    pub fn of(mapping: &Mapping, layout: &Layout, block: [u64; 3]) -> Self {
        let drawn =
            DrawnLoop { layout, block, order: mapping.order(), counts: drawn_counts(mapping, layout) };
        let total = drawn.counts.iter().copied().fold(1, u64::saturating_mul);
        let fastest_count = drawn.order.first().map_or(1, |&fastest| drawn.counts[fastest]);
        let columns = fastest_count.min(MOST_ALONG_SIDE);
        let shown = total.min(columns * MOST_ALONG_SIDE);
        Self {
            cells: (0..shown).map(|iteration| drawn.cell(iteration)).collect(),
            columns: columns as usize,
            is_cut: shown < total,
        }
    }
}

/// The count to draw for each dimension, which is at least one.
fn drawn_counts(mapping: &Mapping, layout: &Layout) -> Vec<u64> {
    let mut counts = Vec::new();
    for (dimension, count) in mapping.counts().enumerate() {
        let axis = layout.axes.iter().find(|axis| axis.dims.contains(&dimension));
        let units = axis.map_or(1, |axis| axis.available);
        let drawn = count.constant().unwrap_or(count.max.min(TURNS_OF_UNBOUNDED * units));
        counts.push(drawn.max(1));
    }
    counts
}

/// A loop with the counts that are drawn.
struct DrawnLoop<'l> {
    layout: &'l Layout,
    block: [u64; 3],
    /// The dimensions, fastest first.
    order: Vec<usize>,
    /// By dimension.
    counts: Vec<u64>,
}

impl DrawnLoop<'_> {
    fn cell(&self, iteration: u64) -> Cell {
        let counters = self.counters(iteration);
        let mut cell = Cell { thread: 0, is_later_turn: false };
        for axis in &self.layout.axes {
            let position = self.position_along(axis, &counters);
            cell.thread += unit_at(axis, position) * axis.width * self.thread_stride(axis);
            cell.is_later_turn |= position >= axis.available;
        }
        cell
    }

    /// The counter of each dimension in an iteration.
    fn counters(&self, iteration: u64) -> Vec<u64> {
        let mut counters = vec![0; self.counts.len()];
        let mut rest = iteration;
        for &dimension in &self.order {
            counters[dimension] = rest % self.counts[dimension];
            rest /= self.counts[dimension];
        }
        counters
    }

    /// The counters of the dimensions that share an axis, as one number.
    fn position_along(&self, axis: &Axis, counters: &[u64]) -> u64 {
        let mut position = 0u64;
        for &dimension in axis.dims.iter().rev() {
            position = position.saturating_mul(self.counts[dimension]) + counters[dimension];
        }
        position
    }

    /// How far apart in flat ids two threads are that are neighbours along an axis.
    fn thread_stride(&self, axis: &Axis) -> u64 {
        match axis.source {
            Source::Hardware(dimension) => self.block[..dimension].iter().product(),
            Source::Flat => 1,
        }
    }
}

/// The unit that runs a position: that of the mask's next set bit, or else each in turn.
fn unit_at(axis: &Axis, position: u64) -> u64 {
    let mask = axis.mask.unwrap_or(0);
    let mut allowed = (0..u64::from(u64::BITS)).filter(|bit| (mask >> bit) & 1 == 1);
    allowed.nth(position as usize).unwrap_or(position % axis.available)
}
