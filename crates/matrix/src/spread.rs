//! Which lane holds which element of a matrix, on plain data.
//!
//! A matrix is covered by *tiles* of one size, each of which the lanes hold in one layout. A lane's
//! fragment has its elements of the first tile, then those of the next to the right, and so on by rows.
//! The last tiles may *overhang* the matrix. What a lane holds beyond an edge is a copy of what is at it.

use warpbound_target::matrix::{Axis, Digit, Layout, Term};

/// The positions in a [`Pair`].
pub const ROW: usize = 0;
pub const COLUMN: usize = 1;

/// Something for the rows, and the same for the columns.
pub type Pair<T> = [T; 2];

/// How a warp holds a matrix.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Spread {
    layout: Layout,
    tile: Pair<u32>,
    /// Of the matrix.
    pub size: Pair<u32>,
}

impl Spread {
    /// `layout` must be for one tile, and have no padding.
    pub fn new(layout: Layout, tile: Pair<u32>, size: Pair<u32>) -> Self {
        Self { layout, tile, size }
    }

    /// One in which neighbouring lanes have neighbouring elements. It is exact if the lanes can share
    /// the elements evenly.
    pub fn even(size: Pair<u32>, lanes: u32) -> Self {
        let columns = lanes.min(1 << size[COLUMN].trailing_zeros());
        let rows = lanes / columns;
        Self::new(
            Layout::new(&[Digit::columns(columns, 1), Digit::rows(rows, 1)], &[]),
            [rows, columns],
            size,
        )
    }

    pub fn lanes(&self) -> u32 {
        self.layout.lanes()
    }

    /// How many tiles there are along each axis.
    pub fn tiles(&self) -> Pair<u32> {
        [ROW, COLUMN].map(|axis| self.size[axis].div_ceil(self.tile[axis]))
    }

    /// The elements in each lane's fragment.
    pub fn length(&self) -> usize {
        let [down, across] = self.tiles();
        (down * across * self.layout.elements()) as usize
    }

    /// The part of a fragment that is of one tile.
    pub fn positions_of(&self, [down, across]: Pair<u32>) -> std::ops::Range<usize> {
        let elements = self.layout.elements() as usize;
        let first = (down * self.tiles()[COLUMN] + across) as usize * elements;
        first..first + elements
    }

    pub fn overhangs(&self, axis: usize) -> bool {
        !self.size[axis].is_multiple_of(self.tile[axis])
    }

    /// Whether the lanes hold each element once, and nothing else.
    pub fn is_exact(&self) -> bool {
        self.length() as u64 * u64::from(self.lanes())
            == u64::from(self.size[ROW]) * u64::from(self.size[COLUMN])
    }

    /// What a lane's number adds to the row or column of all its elements.
    pub fn lane_terms(&self, axis: usize) -> Vec<Term> {
        self.layout.lane_terms([Axis::Row, Axis::Column][axis])
    }

    /// Where the element at a position of a lane's fragment is. That may be beyond an edge.
    pub fn place(&self, lane: u32, position: usize) -> Pair<u32> {
        let elements = self.layout.elements();
        let tile = position as u32 / elements;
        let across = self.tiles()[COLUMN];
        let in_tile = self.layout.place(lane, position as u32 % elements).expect("a layout with no padding");
        [tile / across * self.tile[ROW] + in_tile.row, tile % across * self.tile[COLUMN] + in_tile.column]
    }

    /// The same registers, as those of the transposed matrix. Their tiles come in another order.
    pub fn transposed(&self) -> Self {
        let swapped = |[row, column]: Pair<u32>| [column, row];
        Self::new(self.layout.transposed(), swapped(self.tile), swapped(self.size))
    }
}
