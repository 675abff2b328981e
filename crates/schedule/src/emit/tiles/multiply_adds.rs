//! Products by each thread's own multiply-adds.
//!
//! A thread has its rows and its columns in runs of 16 bytes, and takes as many terms at a time. So whichever way
//! an operand lies, every load from shared memory is a wide one.

use super::{
    engine::{Cell, Engine, Grid, unit_of},
    pieces::COMPUTING_SIDE_BY_SIDE,
    shared::{Gaps, Lines, SharedTile, Spacing},
};
use crate::{
    emit::{copies::allow_contraction, vectors::packed_as, writer::Writer},
    graph::{Index, Size},
    schedules::{TileSide, Tiling},
};
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{OpKind, prelude::*, vector};

pub struct MultiplyAdds<'a> {
    grid: Grid<'a>,
    spacings: [Spacing; 2],
    step_terms: i64,
}

/// A thread's lines along one side. Neighbouring threads have neighbouring runs.
pub fn lines_in_runs(side: TileSide, unit: &Index, longest_run: i64) -> Lines {
    let run = side.each.min(longest_run);
    let offset = |line: i64| line / run * run * side.units + line % run;
    Lines { first: unit.times(&Size::constant(run)), offsets: (0..side.each).map(offset).collect() }
}

impl<'a> MultiplyAdds<'a> {
    pub fn new(element: Type<'a>, tiling: &Tiling, thread: &Index, are_along_depth: [bool; 2]) -> Self {
        let longest_run = tiling.method.longest_run();
        let sides = [tiling.left, tiling.right];
        let units = unit_of(tiling, thread);
        let [rows, columns] = [0, 1].map(|side| lines_in_runs(sides[side], &units[side], longest_run));
        let runs = sides.map(|side| side.each.min(longest_run));

        let spacings = [0, 1].map(|side| match are_along_depth[side] {
            true => {
                let gaps = Gaps::for_columns(tiling.depth, tiling.method.held_bytes(), runs[side]);
                Spacing::of_rows(sides[side].length(), tiling.depth, gaps)
            }
            false => {
                // Only the copies use several rows at once.
                let gaps = Gaps::for_columns(sides[side].length(), tiling.method.held_bytes(), 1);
                Spacing::of_rows(
                    tiling.depth,
                    sides[side].length(),
                    Gaps { width: COMPUTING_SIDE_BY_SIDE, ..gaps },
                )
            }
        });
        let mut sums = Vec::new();
        for &row in &rows.offsets {
            let cells = |run: &[i64]| run.iter().map(|&column| Cell { row, column }).collect();
            sums.extend(columns.offsets.chunks(runs[1] as usize).map(cells));
        }
        let peers = (0..tiling.right.units.ilog2()).map(|bit| 1 << bit).collect();
        let grid = Grid { rows, columns, peers, vector_type: element.vector_of(&[runs[1]]), sums };
        Self { grid, spacings, step_terms: longest_run }
    }
}

impl<'a> Engine<'a> for MultiplyAdds<'a> {
    fn grid(&self) -> &Grid<'a> {
        &self.grid
    }

    fn spacings(&self) -> [Spacing; 2] {
        self.spacings
    }

    fn step_terms(&self) -> i64 {
        self.step_terms
    }

    fn step_instructions(&self) -> i64 {
        (self.grid.rows.offsets.len() * self.grid.columns.offsets.len()) as i64 * self.step_terms
    }

    fn step(
        &self,
        writer: &mut Writer<'_, 'a>,
        tiles: &[SharedTile<'a>; 2],
        first: &Index,
        sums: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let at = writer.at;
        let (ty, run) = (self.grid.vector_type, self.grid.sums[0].len());
        let rows = tiles[0].load_lines(writer, &self.grid.rows, first, self.step_terms);
        let columns = tiles[1].load_lines(writer, &self.grid.columns, first, self.step_terms);
        let mut sums = sums.to_vec();
        for term in 0..self.step_terms as usize {
            let of_columns: Vec<_> = columns.iter().map(|column| column[term]).collect();
            let runs: Vec<_> = of_columns.chunks(run).map(|numbers| packed_as(at, ty, numbers)).collect();
            for (row, sums) in rows.iter().zip(sums.chunks_mut(runs.len())) {
                let left = packed_as(at, ty, &vec![row[term]; run]);
                for (sum, &right) in sums.iter_mut().zip(&runs) {
                    *sum = multiply_add(at, left, right, *sum);
                }
            }
        }
        sums
    }
}

/// Whether a product of 16-bit floats keeps its rounding is left to the back end, as it is in a body. The simulator keeps
/// it, and so gives the source's bits.
fn multiply_add<'a>(at: Builder<'a>, left: Value<'a>, right: Value<'a>, sum: Value<'a>) -> Value<'a> {
    match sum.ty().scalar().float_bits() {
        None => at.binary(OpKind::ArithAddi, sum, at.binary(OpKind::ArithMuli, left, right)),
        Some(16) => {
            let product = at.binary(OpKind::ArithMulf, left, right);
            let next = at.binary(OpKind::ArithAddf, sum, product);
            [product, next].into_iter().filter_map(Value::producer).for_each(allow_contraction);
            next
        }
        Some(_) => vector::Fma::new(at, sum.ty(), left, right, sum).value(),
    }
}
