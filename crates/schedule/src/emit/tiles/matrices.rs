//! Products by a warp's matrix instructions.
//!
//! A warp has *fragments* of 16 lines of each operand, and multiplies each of the left with each of the right.
//! NVIDIA's come from `ldmatrix`. AMD's lanes load their own elements, and three freedoms keep those loads wide:
//!
//! - Any order of the terms will do if both operands have it, so a lane takes its terms for several instructions
//!   as one run.
//! - Any lines can be a fragment. Where neighbours in memory are lines, they go to neighbouring fragments.
//! - The operands change places, so that a lane's neighbouring results are in one row.

use super::{
    engine::{Cell, Engine, Grid, unit_of},
    shared::{BANK_BYTES, Gaps, Lines, SharedTile, Spacing},
};
use crate::{
    emit::{vectors::packed, writer::Writer},
    graph::{Index, Size},
    schedules::{FRAGMENT_LINES, TileSide, Tiling},
};
use warpbound_ir::{Builder, Context, Value};
use warpbound_ops::{amdgpu, nvgpu, vector};
use warpbound_target::matrix::{Axis, Family, Instruction, Layout, Operand};

/// `ldmatrix` loads four squares of this side.
const SQUARE: i64 = 8;
/// What a lane holds of interleaved fragments before it has sorted them.
const MOST_LOADED_BYTES: i64 = 128;

pub struct Matrices<'a> {
    instruction: Instruction,
    lane: Index,
    sides: [Fragments; 2],
    /// The instructions along the terms that one step has.
    repeats: i64,
    grid: Grid<'a>,
    spacings: [Spacing; 2],
}

/// A warp's fragments of one operand. Line `l` of one is at `first + origin + l * interleaved` in the tile.
struct Fragments {
    first: Index,
    origins: Vec<i64>,
    interleaved: i64,
}

impl Fragments {
    /// Neighbouring warps have neighbouring fragments.
    fn new(side: TileSide, warp: &Index, most_interleaved: i64) -> Self {
        let count = side.each / FRAGMENT_LINES;
        let interleaved = count.min(most_interleaved);
        let span = FRAGMENT_LINES * interleaved;
        let origin = |fragment: i64| fragment / interleaved * span * side.units + fragment % interleaved;
        Self {
            first: warp.times(&Size::constant(span)),
            origins: (0..count).map(origin).collect(),
            interleaved,
        }
    }

    /// These lines of each fragment, which start at one that depends on the lane.
    fn lines(&self, of_lane: &Index, within: &[i64]) -> Lines {
        let mut offsets = Vec::new();
        for origin in &self.origins {
            offsets.extend(within.iter().map(|line| origin + line * self.interleaved));
        }
        offsets.sort_unstable();
        offsets.dedup();
        Lines { first: self.first.plus(&of_lane.times(&Size::constant(self.interleaved))), offsets }
    }
}

/// `number / divisor % count * stride`.
fn digit(number: &Index, divisor: i64, count: i64, stride: i64) -> Index {
    number.quotient(&Size::constant(divisor)).remainder(&Size::constant(count)).times(&Size::constant(stride))
}

/// What a lane's number adds along one axis of a layout.
fn lane_part(layout: &Layout, axis: Axis, lane: &Index) -> Index {
    let terms = layout.lane_terms(axis).into_iter();
    terms.fold(Index::default(), |sum, term| {
        sum.plus(&digit(lane, term.divisor.into(), term.count.into(), term.stride.into()))
    })
}

impl<'a> Matrices<'a> {
    pub fn new(
        context: Context<'a>,
        tiling: &Tiling,
        instruction: Instruction,
        thread: &Index,
        are_along_depth: [bool; 2],
    ) -> Self {
        let is_nvidia = instruction.family == Family::MmaSync;
        let (bytes, longest_run) = (tiling.method.held_bytes(), tiling.method.longest_run());
        let lane_terms = i64::from(instruction.layout(Operand::A).elements());
        let repeats = (longest_run / lane_terms).clamp(1, tiling.depth / i64::from(instruction.shape.k));
        let tile_sides = [tiling.left, tiling.right];
        let warps = unit_of(tiling, thread);
        let sides = [0, 1].map(|side| {
            let fitting = (MOST_LOADED_BYTES / (lane_terms * repeats * bytes)).min(longest_run);
            let most_interleaved = if is_nvidia || are_along_depth[side] { 1 } else { fitting };
            Fragments::new(tile_sides[side], &warps[side], most_interleaved)
        });

        let spacings = [0, 1].map(|side| {
            let length = tile_sides[side].length();
            if are_along_depth[side] {
                // The lanes that gfx9 serves together have four rows at one run of terms, and four at the next.
                let gaps = Gaps::for_columns(tiling.depth, bytes, 1);
                let width = if instruction.family == Family::Mfma { 2 * gaps.width } else { gaps.width };
                return Spacing::of_rows(length, tiling.depth, Gaps { width, ..gaps });
            }
            // Each sixteen of AMD's lanes read side by side, in rows of their own.
            let side_by_side = FRAGMENT_LINES * sides[side].interleaved % (BANK_BYTES / bytes);
            let of_amd = Gaps { period: lane_terms * repeats, width: side_by_side };
            Spacing::of_rows(
                tiling.depth,
                length,
                if is_nvidia { Gaps::for_columns(length, bytes, 1) } else { of_amd },
            )
        });
        let lane = thread.remainder(&Size::constant(instruction.lanes.into()));
        let grid = grid_of(context, instruction, &sides, &lane);
        Self { instruction, lane, sides, repeats, grid, spacings }
    }

    /// The four squares of a fragment, in the order in which `mma.sync` takes them.
    fn load_squares(
        &self,
        writer: &mut Writer<'_, 'a>,
        side: usize,
        tile: &SharedTile<'a>,
        first: &Index,
    ) -> Vec<Value<'a>> {
        // Each eight lanes name the rows of one square. The left operand has both halves of its lines first.
        let (lower, upper) = (digit(&self.lane, SQUARE, 2, SQUARE), digit(&self.lane, 2 * SQUARE, 2, SQUARE));
        let (line, term) = if side == 0 { (lower, upper) } else { (upper, lower) };
        let row = digit(&self.lane, 1, SQUARE, 1);
        let (line, term) =
            if tile.is_along_depth { (line.plus(&row), term) } else { (line, term.plus(&row)) };

        let ty = tile.element.vector_of(&[4, 2]);
        let load = |line: &Index| {
            let subscript = tile.subscript(writer, line, &first.plus(&term));
            nvgpu::Ldmatrix::new(writer.at, ty, tile.buffer, &[subscript], !tile.is_along_depth, 4).value()
        };
        self.sides[side].lines(&line, &[0]).starts(1).iter().map(load).collect()
    }

    fn nvidia_step(
        &self,
        writer: &mut Writer<'_, 'a>,
        tiles: &[SharedTile<'a>; 2],
        first: &Index,
        sums: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let at = writer.at;
        let [left, right] = [0, 1].map(|side| self.load_squares(writer, side, &tiles[side], first));
        let half_type = tiles[1].element.vector_of(&[2, 2]);
        let halves_of = |whole| {
            [[0, 1], [2, 3]]
                .map(|squares| vector::Shuffle::new(at, half_type, whole, whole, &squares).value())
        };
        let halves: Vec<_> = right.into_iter().flat_map(halves_of).collect();
        let mut next = Vec::new();
        for (&left, sums) in left.iter().zip(sums.chunks(halves.len())) {
            next.extend(halves.iter().zip(sums).map(|(&right, &sum)| self.multiply(at, left, right, sum)));
        }
        next
    }

    fn amd_step(
        &self,
        writer: &mut Writer<'_, 'a>,
        tiles: &[SharedTile<'a>; 2],
        first: &Index,
        sums: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let at = writer.at;
        let layout = self.instruction.layout(Operand::A);
        let lane_terms = layout.elements() as usize;
        let first =
            first.plus(&lane_part(&layout, Axis::Column, &self.lane).times(&Size::constant(self.repeats)));
        let terms = lane_terms as i64 * self.repeats;
        let [rows, columns] =
            self.sides.each_ref().map(|side| side.lines(&lane_part(&layout, Axis::Row, &self.lane), &[0]));
        let left = tiles[0].load_lines(writer, &rows, &first, terms);

        // The right fragments are loaded as late as can be, since gfx11 has no registers for all of them.
        let mut sums = sums.to_vec();
        let together = self.sides[1].interleaved as usize;
        for (group, offsets) in columns.offsets.chunks(together).enumerate() {
            let lines = Lines { first: columns.at(offsets[0]), offsets: (0..together as i64).collect() };
            let right = tiles[1].load_lines(writer, &lines, &first, terms);
            for repeat in 0..self.repeats as usize {
                let fragment =
                    |terms: &Vec<Value<'a>>| packed(at, &terms[repeat * lane_terms..][..lane_terms]);
                let right: Vec<_> = right.iter().map(fragment).collect();
                for (left, in_row) in left.iter().map(fragment).zip(sums.chunks_mut(columns.offsets.len())) {
                    let pairs = in_row[group * together..].iter_mut().zip(&right);
                    pairs.for_each(|(sum, &right)| *sum = self.multiply(at, right, left, *sum));
                }
            }
        }
        sums
    }

    /// One instruction.
    fn multiply(&self, at: Builder<'a>, a: Value<'a>, b: Value<'a>, c: Value<'a>) -> Value<'a> {
        let shape = self.instruction.shape;
        let [m, n, k] = [shape.m, shape.n, shape.k].map(i64::from);
        match self.instruction.family {
            Family::MmaSync => {
                let shape = at.context.array(&[m, n, k].map(|size| at.context.i64(size)));
                nvgpu::MmaSync::new(at, c.ty(), a, b, c, shape).value()
            }
            Family::Mfma => amdgpu::Mfma::new(at, c.ty(), a, b, c, m, n, k).value(),
            Family::WmmaGfx11 | Family::WmmaGfx12 => amdgpu::Wmma::new(at, c.ty(), a, b, c, m, n, k).value(),
        }
    }
}

/// There is a sum for each instruction: by left fragment, by right fragment, and by the columns of that.
fn grid_of<'a>(
    context: Context<'a>,
    instruction: Instruction,
    [left, right]: &[Fragments; 2],
    lane: &Index,
) -> Grid<'a> {
    let is_nvidia = instruction.family == Family::MmaSync;
    let layout = instruction.layout(Operand::C);
    let layout = if is_nvidia { layout } else { layout.transposed() };
    let places = (0..layout.elements()).filter_map(|element| layout.place(0, element));
    let mut within = Vec::new();
    for first_column in (0..FRAGMENT_LINES).step_by(instruction.shape.n as usize) {
        within.extend(
            places
                .clone()
                .map(|place| Cell { row: place.row.into(), column: first_column + i64::from(place.column) }),
        );
    }

    let mut sums = Vec::new();
    for row in &left.origins {
        for column in &right.origins {
            let in_tile = |cell: &Cell| Cell {
                row: row + cell.row * left.interleaved,
                column: column + cell.column * right.interleaved,
            };
            sums.extend(
                within.chunks(layout.elements() as usize).map(|cells| cells.iter().map(in_tile).collect()),
            );
        }
    }
    let (rows, columns): (Vec<_>, Vec<_>) = within.iter().map(|cell| (cell.row, cell.column)).unzip();
    let bits = |divisor: u32, count: u32| (0..count.ilog2()).map(move |bit| i64::from(divisor) << bit);
    let element = context.parse_type(instruction.c.name());
    Grid {
        rows: left.lines(&lane_part(&layout, Axis::Row, lane), &rows),
        columns: right.lines(&lane_part(&layout, Axis::Column, lane), &columns),
        peers: layout
            .lane_terms(Axis::Column)
            .iter()
            .flat_map(|term| bits(term.divisor, term.count))
            .collect(),
        vector_type: if is_nvidia {
            element.vector_of(&[2, 2])
        } else {
            element.vector_of(&[layout.elements().into()])
        },
        sums,
    }
}

impl<'a> Engine<'a> for Matrices<'a> {
    fn grid(&self) -> &Grid<'a> {
        &self.grid
    }

    fn spacings(&self) -> [Spacing; 2] {
        self.spacings
    }

    fn step_terms(&self) -> i64 {
        i64::from(self.instruction.shape.k) * self.repeats
    }

    fn step_instructions(&self) -> i64 {
        // AMD's back end loads the fragments of all unrolled steps first, so each of their registers weighs more.
        let weight = if self.instruction.family == Family::MmaSync { 1 } else { 3 };
        let fragments: usize = self.sides.iter().map(|side| side.origins.len()).sum();
        let bits = self.instruction.layout(Operand::A).elements() * self.instruction.a.bits();
        (self.grid.sums.len() as i64 + weight * fragments as i64 * i64::from(bits / u32::BITS)) * self.repeats
    }

    fn step(
        &self,
        writer: &mut Writer<'_, 'a>,
        tiles: &[SharedTile<'a>; 2],
        first: &Index,
        sums: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        match self.instruction.family {
            Family::MmaSync => self.nvidia_step(writer, tiles, first, sums),
            _ => self.amd_step(writer, tiles, first, sums),
        }
    }
}
