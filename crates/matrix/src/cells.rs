//! Where a lane's elements are, at run time.

use crate::spread::{COLUMN, Pair, ROW, Spread};
use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, Predicate, gpu, prelude::*};
use warpbound_target::matrix::Term;

/// Which rows, or which columns, of a larger matrix a spread stands for.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    /// The first, unless that is 0.
    pub start: Option<Value<'a>>,
    /// How many the larger matrix has, if the tiles may reach beyond that.
    pub end: Option<Value<'a>>,
}

/// The row or the column of one of a lane's elements.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Its number. Beyond the edge, that of the last.
    pub index: Value<'a>,
    /// Whether it is within the edge, unless that is sure.
    pub is_inside: Option<Value<'a>>,
}

/// The place of one of a lane's elements.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub lines: Pair<Line<'a>>,
}

impl<'a> Cell<'a> {
    /// One for each position of this lane's fragment of a whole matrix.
    pub fn all(at: Builder<'a>, spread: &Spread) -> Vec<Self> {
        let whole = |axis| {
            let end = spread.overhangs(axis).then(|| at.index(spread.size[axis].into()));
            Span { start: None, end }
        };
        Self::within(at, spread, [ROW, COLUMN].map(whole))
    }

    /// The same for a part of a matrix.
    pub fn within(at: Builder<'a>, spread: &Spread, spans: Pair<Span<'a>>) -> Vec<Self> {
        let lane = lane_id(at);
        let mut lines = [ROW, COLUMN].map(|axis| Lines::new(at, lane, &spread.lane_terms(axis), spans[axis]));
        let cell_at = |position| {
            let offsets = spread.place(0, position);
            Self { lines: [ROW, COLUMN].map(|axis| lines[axis].at_offset(at, offsets[axis])) }
        };
        (0..spread.length()).map(cell_at).collect()
    }

    pub fn indices(self) -> Pair<Value<'a>> {
        self.lines.map(|line| line.index)
    }

    /// What must all hold for it to be in the matrix.
    pub fn conditions(self) -> impl Iterator<Item = Value<'a>> {
        self.lines.into_iter().filter_map(|line| line.is_inside)
    }
}

/// The rows, or the columns, that a lane has. Each is computed once.
struct Lines<'a> {
    first: Value<'a>,
    end: Option<Value<'a>>,
    by_offset: FxHashMap<u32, Line<'a>>,
}

impl<'a> Lines<'a> {
    fn new(at: Builder<'a>, lane: Value<'a>, terms: &[Term], span: Span<'a>) -> Self {
        let mut first = span.start.unwrap_or_else(|| at.index(0));
        for &Term { divisor, count, stride } in terms {
            let shifted = at.with_constant(OpKind::ArithDivui, lane, divisor.into());
            let digit = at.with_constant(OpKind::ArithRemui, shifted, count.into());
            let step = at.with_constant(OpKind::ArithMuli, digit, stride.into());
            first = at.binary(OpKind::ArithAddi, first, step);
        }
        Self { first, end: span.end, by_offset: FxHashMap::default() }
    }

    fn at_offset(&mut self, at: Builder<'a>, offset: u32) -> Line<'a> {
        *self.by_offset.entry(offset).or_insert_with(|| {
            let index = at.with_constant(OpKind::ArithAddi, self.first, offset.into());
            let Some(end) = self.end else { return Line { index, is_inside: None } };
            let last = at.with_constant(OpKind::ArithSubi, end, 1);
            Line {
                index: at.binary(OpKind::ArithMinsi, index, last),
                is_inside: Some(at.compare(Predicate::Slt, index, end)),
            }
        })
    }
}

/// This thread's lane, as an `index`.
pub fn lane_id(at: Builder<'_>) -> Value<'_> {
    gpu::LaneId::new(at).value()
}

/// A builder whose ops run only if all conditions hold.
pub fn when_all<'a>(at: Builder<'a>, conditions: impl IntoIterator<Item = Value<'a>>) -> Builder<'a> {
    all_of(at, conditions).map_or(at, |condition| at.when(condition))
}

/// What `load` gives if all conditions hold, and else `fallback`.
pub fn load_if_all<'a>(
    at: Builder<'a>,
    conditions: impl IntoIterator<Item = Value<'a>>,
    fallback: Value<'a>,
    load: impl FnOnce(Builder<'a>) -> Value<'a>,
) -> Value<'a> {
    match all_of(at, conditions) {
        Some(condition) => at.choose(condition, fallback.ty(), load, |_| fallback),
        None => load(at),
    }
}

fn all_of<'a>(at: Builder<'a>, conditions: impl IntoIterator<Item = Value<'a>>) -> Option<Value<'a>> {
    conditions.into_iter().reduce(|all, next| at.binary(OpKind::ArithAndi, all, next))
}
