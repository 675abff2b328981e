//! Tiles in shared memory.

use crate::{
    emit::{
        launch::Launch,
        vectors::{packed, run_type, unpacked},
        writer::Writer,
    },
    graph::{Index, Size},
    numbers::bytes_of,
    schedules::{WIDEST_ACCESS, parts_of},
};
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{memref, prelude::*, vector};

/// All banks of shared memory together. An access to addresses that are so far apart has a conflict.
pub const BANK_BYTES: i64 = 128;

/// Gives a block's tiles their places in one buffer, so that later tiles can use the room of earlier ones.
pub struct Arena<'a> {
    at: Builder<'a>,
    buffer: Value<'a>,
    used_bytes: i64,
    /// The most that were ever used, which is the buffer's size.
    bytes: i64,
}

/// Where the elements of a matrix lie. The gaps move rows that threads use together to other banks.
#[derive(Clone, Copy)]
pub struct Spacing {
    pub rows: i64,
    /// From one row to the next, without the gaps between rows.
    pub stride: i64,
    pub between_rows: Gaps,
    pub within_row: Gaps,
}

/// `width` unused elements after each `period` rows or columns.
#[derive(Clone, Copy)]
pub struct Gaps {
    pub period: i64,
    pub width: i64,
}

/// One layer of an operand, or a part of a block's results. The buffer may have several, as *stages*.
#[derive(Clone)]
pub struct SharedTile<'a> {
    /// Of one dimension.
    pub buffer: Value<'a>,
    pub element: Type<'a>,
    /// Whether each row is a line. Otherwise each is a term.
    pub is_along_depth: bool,
    spacing: Spacing,
    stage: Index,
}

/// Some of a tile's lines that one thread has.
#[derive(Clone)]
pub struct Lines {
    /// What depends on the thread.
    pub first: Index,
    /// From there to each, in order.
    pub offsets: Vec<i64>,
}

impl Lines {
    pub fn at(&self, offset: i64) -> Index {
        self.first.plus(&Index::constant(offset))
    }

    /// They fall into runs of so many neighbours, each of which starts at a multiple of that.
    pub fn run(&self) -> i64 {
        (0..).zip(&self.offsets).take_while(|&(position, &offset)| position == offset).count() as i64
    }

    /// The first line of each run of this length, which must go into [`Self::run`].
    pub fn starts(&self, run: i64) -> Vec<Index> {
        self.offsets.iter().step_by(run as usize).map(|&offset| self.at(offset)).collect()
    }
}

impl Gaps {
    pub const NONE: Self = Self { period: 1, width: 0 };

    /// Lets each of eight threads take 16 bytes from the same column of its own row, if their rows are `apart`.
    /// Rows that fill the banks only together stay together, so that they are also written without conflict.
    pub fn for_columns(row_length: i64, element_bytes: i64, apart: i64) -> Self {
        let filling = parts_of(BANK_BYTES, row_length * element_bytes);
        Self { period: apart.max(filling), width: WIDEST_ACCESS / element_bytes }
    }

    fn before(self, position: &Index) -> Index {
        position.quotient(&Size::constant(self.period)).times(&Size::constant(self.width))
    }
}

impl Spacing {
    pub fn of_rows(rows: i64, length: i64, between_rows: Gaps) -> Self {
        Self { rows, stride: length, between_rows, within_row: Gaps::NONE }
    }

    /// With all gaps.
    pub fn elements(self) -> i64 {
        self.rows * self.stride + parts_of(self.rows, self.between_rows.period) * self.between_rows.width
    }
}

impl<'a> Arena<'a> {
    pub fn new(launch: &Launch<'a>) -> Self {
        let buffer = launch.shared_buffer(launch.inside.context.int(u8::BITS), &[0]);
        Self { at: launch.inside, buffer, used_bytes: 0, bytes: 0 }
    }

    pub fn bytes(&self) -> i64 {
        self.bytes
    }

    /// A tile at its first stage.
    pub fn tile(
        &mut self,
        element: Type<'a>,
        spacing: Spacing,
        is_along_depth: bool,
        stages: i64,
    ) -> SharedTile<'a> {
        let at = self.at;
        let space = self.buffer.ty().memref().expect("a shared buffer").memory_space;
        let count = spacing.elements() * stages;
        let alignment = WIDEST_ACCESS.max(element.layout().map_or(1, |layout| layout.alignment as i64));
        let start = parts_of(self.used_bytes, alignment) * alignment;
        self.used_bytes = start + count * bytes_of(element) as i64;
        self.bytes = self.bytes.max(self.used_bytes);
        self.buffer.set_type(at.context.int(u8::BITS).buffer(&[self.bytes], space));

        let view = memref::View::new(at, element.buffer(&[count], space), self.buffer, at.index(start), &[]);
        SharedTile { buffer: view.value(), element, is_along_depth, spacing, stage: Index::default() }
    }

    /// Gives up all tiles so far. A barrier must lie between their last use and the first of a later one.
    pub fn clear(&mut self) {
        self.used_bytes = 0;
    }
}

impl<'a> SharedTile<'a> {
    pub fn at_stage(&self, stage: Index) -> Self {
        Self { stage, ..self.clone() }
    }

    /// Of an element in the buffer.
    pub fn subscript(&self, writer: &mut Writer<'_, 'a>, line: &Index, term: &Index) -> Value<'a> {
        writer.index(&self.position(line, term))
    }

    fn position(&self, line: &Index, term: &Index) -> Index {
        let Spacing { stride, between_rows, within_row, .. } = self.spacing;
        let (row, column) = if self.is_along_depth { (line, term) } else { (term, line) };
        let of_stage = self.stage.times(&Size::constant(self.spacing.elements()));
        let of_row = row.times(&Size::constant(stride)).plus(&between_rows.before(row));
        of_stage.plus(&of_row).plus(column).plus(&within_row.before(column))
    }

    fn element_bytes(&self) -> i64 {
        bytes_of(self.element) as i64
    }

    /// The most elements of a run that one access takes.
    fn widest(&self, run: i64) -> i64 {
        run.min(WIDEST_ACCESS / self.element_bytes()).max(1)
    }

    /// Loads a run of neighbours, from this element on.
    pub fn load(&self, writer: &mut Writer<'_, 'a>, line: &Index, term: &Index, run: i64) -> Vec<Value<'a>> {
        let at = writer.at;
        let first = self.position(line, term);
        let width = self.widest(run);
        let mut numbers = Vec::new();
        for offset in (0..run).step_by(width as usize) {
            let subscript = [writer.index(&first.plus(&Index::constant(offset)))];
            if width == 1 {
                numbers.push(memref::Load::new(at, self.element, self.buffer, &subscript).value());
            } else {
                let load = vector::Load::new(at, run_type(self.element, width), self.buffer, &subscript);
                numbers.extend(unpacked(at, load.alignment(width * self.element_bytes()).value()));
            }
        }
        numbers
    }

    /// Loads some terms of each of some lines, by line and then by term.
    pub fn load_lines(
        &self,
        writer: &mut Writer<'_, 'a>,
        lines: &Lines,
        first: &Index,
        terms: i64,
    ) -> Vec<Vec<Value<'a>>> {
        if self.is_along_depth {
            return lines.starts(1).iter().map(|line| self.load(writer, line, first, terms)).collect();
        }
        let mut by_line = vec![Vec::new(); lines.offsets.len()];
        for term in (0..terms).map(|offset| first.plus(&Index::constant(offset))) {
            let starts = lines.starts(lines.run());
            let numbers = starts.iter().flat_map(|line| self.load(writer, line, &term, lines.run()));
            by_line.iter_mut().zip(numbers).for_each(|(of_line, number)| of_line.push(number));
        }
        by_line
    }

    /// Stores one element, or a vector of up to 16 bytes from this element on.
    pub fn store(&self, writer: &mut Writer<'_, 'a>, line: &Index, term: &Index, value: Value<'a>) {
        let subscript = [self.subscript(writer, line, term)];
        if value.ty() == self.element {
            memref::Store::new(writer.at, value, self.buffer, &subscript).build();
        } else {
            let bytes = bytes_of(value.ty()) as i64;
            vector::Store::new(writer.at, value, self.buffer, &subscript).alignment(bytes).build();
        }
    }

    /// Stores a number for each of some columns of a row.
    pub fn store_row(
        &self,
        writer: &mut Writer<'_, 'a>,
        row: &Index,
        columns: &Lines,
        numbers: &[Value<'a>],
    ) {
        let width = self.widest(columns.run());
        for (column, numbers) in columns.starts(width).iter().zip(numbers.chunks(width as usize)) {
            let run = packed(writer.at, numbers);
            self.store(writer, row, column, run);
        }
    }
}
