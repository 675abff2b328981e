//! What multiplies two tiles in shared memory, and which results each thread has of that.

use super::{
    matrices::Matrices,
    multiply_adds::MultiplyAdds,
    places::Edge,
    shared::{Lines, SharedTile, Spacing},
};
use crate::{
    emit::{
        vectors::{packed_as, unpacked},
        writer::Writer,
    },
    graph::{Index, Size},
    numbers::Arithmetic,
    schedules::{Method, Tiling, parts_of},
};
use warpbound_ir::{Builder, Context, Type, Value};
use warpbound_ops::prelude::*;

/// Steps are unrolled up to this size, at which their loop costs next to nothing.
const MOST_UNROLLED_INSTRUCTIONS: i64 = 256;

/// The time of so short a sum goes to other things, so its code may as well be quick to compile.
const SHORT_SUM: i64 = 64;

/// A way to add products to the *sums* in a thread's registers.
pub trait Engine<'a> {
    fn grid(&self) -> &Grid<'a>;

    /// How a layer of each operand must lie in shared memory, to be read without conflicts.
    fn spacings(&self) -> [Spacing; 2];

    /// The terms of one step. They go into those of a layer.
    fn step_terms(&self) -> i64;

    /// About how many instructions a step takes.
    fn step_instructions(&self) -> i64;

    /// Adds the terms of the step that starts at `first`.
    fn step(
        &self,
        writer: &mut Writer<'_, 'a>,
        tiles: &[SharedTile<'a>; 2],
        first: &Index,
        sums: &[Value<'a>],
    ) -> Vec<Value<'a>>;

    /// Adds the terms of a layer.
    fn add_layer(
        &self,
        writer: &mut Writer<'_, 'a>,
        tiles: &[SharedTile<'a>; 2],
        terms: &Edge,
        sums: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let steps = parts_of(terms.most_in_tile(), self.step_terms());
        let is_short = terms.count.estimate() <= SHORT_SUM;
        let most_unrolled =
            MOST_UNROLLED_INSTRUCTIONS / if is_short { 4 } else { 1 } / self.step_instructions();
        let unrolled = (1..=steps.min(most_unrolled)).rfind(|count| steps % count == 0).unwrap_or(1);
        let take_turn = |writer: &mut Writer<'_, 'a>, turn: &Index, sums: &[Value<'a>]| {
            let first_step = turn.times(&Size::constant(unrolled));
            (0..unrolled).fold(sums.to_vec(), |sums, step| {
                let first = first_step.plus(&Index::constant(step)).times(&Size::constant(self.step_terms()));
                self.step(writer, tiles, &first, &sums)
            })
        };
        let turns = steps / unrolled;
        if turns == 1 {
            return take_turn(writer, &Index::default(), sums);
        }
        writer.repeat(writer.up_to(writer.at.index(turns)), sums, |writer, turn, sums| {
            writer.keep_loop_rolled();
            let turn = writer.bind(turn, &Size::constant(turns));
            take_turn(writer, &turn, sums)
        })
    }
}

/// The engine of a plain product, whose operands lie along their depth or not.
pub fn engine_for<'a>(
    context: Context<'a>,
    tiling: &Tiling,
    thread: &Index,
    are_along_depth: [bool; 2],
) -> Box<dyn Engine<'a> + 'a> {
    match tiling.method {
        Method::Matrix(instruction) => {
            Box::new(Matrices::new(context, tiling, instruction, thread, are_along_depth))
        }
        Method::MultiplyAdd(element) => {
            Box::new(MultiplyAdds::new(context.parse_type(element.name()), tiling, thread, are_along_depth))
        }
        Method::Body(_) => unreachable!("a body is run, not multiplied"),
    }
}

/// The number of a thread's unit down its tile, and across it. Neighbouring units have neighbouring columns.
pub fn unit_of(tiling: &Tiling, thread: &Index) -> [Index; 2] {
    let unit = thread.quotient(&Size::constant(tiling.method.lanes()));
    let across = Size::constant(tiling.right.units);
    [unit.quotient(&across), unit.remainder(&across)]
}

/// A thread has the result in each of some columns of each of some rows.
pub struct Grid<'a> {
    pub rows: Lines,
    pub columns: Lines,
    /// The bits in which its number differs from those of its warp's other threads that have its rows.
    pub peers: Vec<i64>,
    /// Of each of its sums.
    pub vector_type: Type<'a>,
    /// The results that are the elements of each sum.
    pub sums: Vec<Vec<Cell>>,
}

/// One of a thread's results, by its offsets in the [`Lines`] of the rows and of the columns.
#[derive(Clone, Copy)]
pub struct Cell {
    pub row: i64,
    pub column: i64,
}

/// A value for each of a thread's results, by row and then by column.
pub type Table<'a> = Vec<Vec<Value<'a>>>;

impl<'a> Grid<'a> {
    pub fn zeros(&self, at: Builder<'a>) -> Vec<Value<'a>> {
        vec![at.zero(self.vector_type); self.sums.len()]
    }

    pub fn table_of(&self, at: Builder<'a>, sums: &[Value<'a>]) -> Table<'a> {
        let mut table = vec![vec![sums[0]; self.columns.offsets.len()]; self.rows.offsets.len()];
        for (cells, &sum) in self.sums.iter().zip(sums) {
            for (&cell, number) in cells.iter().zip(unpacked(at, sum)) {
                let [row, column] = self.subscripts_of(cell);
                table[row][column] = number;
            }
        }
        table
    }

    /// The opposite of [`Self::table_of`].
    pub fn sums_of(&self, at: Builder<'a>, table: &Table<'a>) -> Vec<Value<'a>> {
        let number = |&cell: &Cell| {
            let [row, column] = self.subscripts_of(cell);
            table[row][column]
        };
        let sum = |cells: &Vec<Cell>| {
            packed_as(at, self.vector_type, &cells.iter().map(number).collect::<Vec<_>>())
        };
        self.sums.iter().map(sum).collect()
    }

    fn subscripts_of(&self, cell: Cell) -> [usize; 2] {
        [(&self.rows, cell.row), (&self.columns, cell.column)]
            .map(|(lines, offset)| lines.offsets.binary_search(&offset).expect("one of the thread's lines"))
    }
}
