//! Which thread copies which piece of a layer.

use crate::graph::{Index, Size};

/// The threads that take neighbouring pieces of a row: a warp.
pub const SIDE_BY_SIDE: i64 = 32;
/// The same where single elements are computed: just enough for a sector. Each thread then has more elements of
/// one row, whose subscripts may take divisions, as in a convolution.
pub const COMPUTING_SIDE_BY_SIDE: i64 = 8;

/// The threads form a rectangle, which each turn moves across the rows of a layer, and then down.
#[derive(Clone, Copy)]
pub struct Deal {
    /// The elements of a piece.
    pub run: i64,
    threads: Rectangle,
    turns: Rectangle,
}

/// Counts along both sides of a layer, as that lies in memory.
#[derive(Clone, Copy)]
pub struct Rectangle {
    pub down: i64,
    pub across: i64,
}

/// The first element of a piece.
pub struct Corner {
    pub row: Index,
    pub column: Index,
}

impl Rectangle {
    fn area(self) -> i64 {
        self.down * self.across
    }

    /// The place with this number, in row-major order.
    fn place(self, number: &Index) -> Corner {
        let across = Size::constant(self.across);
        Corner { row: number.quotient(&across), column: number.remainder(&across) }
    }
}

impl Deal {
    /// All numbers are powers of two. More threads than `side_by_side` share a row only if there are too few rows.
    pub fn new(elements: Rectangle, run: i64, threads: i64, side_by_side: i64) -> Self {
        let pieces = Rectangle { across: elements.across / run, ..elements };
        let working = threads.min(pieces.area());
        let across = side_by_side.max(working / pieces.down).min(pieces.across).min(working);
        let threads = Rectangle { down: working / across, across };
        let turns = Rectangle { down: pieces.down / threads.down, across: pieces.across / across };
        Self { run, threads, turns }
    }

    /// The threads that have pieces. Any others repeat theirs, and must store nothing.
    pub fn threads(self) -> i64 {
        self.threads.area()
    }

    /// The pieces of each.
    pub fn turns(self) -> i64 {
        self.turns.area()
    }

    /// Of a thread's piece in one turn.
    pub fn corner(self, thread: &Index, turn: &Index) -> Corner {
        let own = self.threads.place(&thread.remainder(&Size::constant(self.threads())));
        let moved = self.turns.place(turn);
        let row = moved.row.times(&Size::constant(self.threads.down)).plus(&own.row);
        let piece = moved.column.times(&Size::constant(self.threads.across)).plus(&own.column);
        Corner { row, column: piece.times(&Size::constant(self.run)) }
    }
}
