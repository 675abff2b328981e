//! The arithmetic from hardware ids to a loop's positions.

use crate::{
    WARP_SIZE,
    forall::{Bound, PARALLEL, value},
};
use warpbound_analysis::ranges::Range;
use warpbound_analysis::ranges::{IdExt, IdKindExt};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{Id, IdKind, Predicate, prelude::*};
use warpbound_plan::{Axis, Coverage, Layout, Source, Unit};

/// The ids of a block's threads, or of a grid's blocks.
#[derive(Clone, Copy)]
pub struct Hardware {
    /// Their sizes along x, y and z, or the most that those can be.
    pub shape: [u64; 3],
    /// Which sizes are only known at run time.
    pub is_dynamic: [bool; 3],
    /// [`IdKind::Thread`] or [`IdKind::Block`].
    pub kind: IdKind,
    /// The warp size to record on each id, which then survives stock's outlining.
    pub relied_warp_size: Option<u64>,
}

/// The first iteration of each unit.
pub struct UnitIds<'a> {
    /// The position along each dimension of the loop.
    pub positions: Vec<Value<'a>>,
    /// Whether this thread has work; `None` if all have.
    pub predicate: Option<Value<'a>>,
}

fn divided<'a>(at: Builder<'a>, id: Value<'a>, width: u64) -> Value<'a> {
    if width == 1 { id } else { at.old_with_constant("arith.divui", id, width as i64) }
}

/// The product of the counts of an axis's dimensions.
pub fn total<'a>(at: Builder<'a>, axis: &Axis, counts: &[Bound<'a>]) -> Bound<'a> {
    axis.dims
        .iter()
        .map(|&d| counts[d])
        .reduce(|all, count| match (all, count) {
            (Ok(a), Ok(b)) => Ok(a.wrapping_mul(b)),
            (Ok(1), other) | (other, Ok(1)) => other,
            (a, b) => Err(at.old_binary("arith.muli", value(at, a), value(at, b))),
        })
        .unwrap_or(Ok(1))
}

/// Splits `number` over the dimensions of an axis.
fn split<'a>(
    at: Builder<'a>,
    mut number: Value<'a>,
    axis: &Axis,
    counts: &[Bound<'a>],
    positions: &mut [Option<Value<'a>>],
) {
    let dims: Vec<_> = axis.dims.iter().copied().filter(|&d| counts[d] != Ok(1)).collect();
    for (i, &d) in dims.iter().enumerate() {
        positions[d] = Some(number);
        if i + 1 < dims.len() {
            let count = value(at, counts[d]);
            positions[d] = Some(at.old_binary("arith.remui", number, count));
            number = at.old_binary("arith.divui", number, count);
        }
    }
}

impl Hardware {
    fn along<'a>(self, at: Builder<'a>, axis: usize) -> Value<'a> {
        if self.shape[axis] == 1 {
            return at.index(0);
        }
        let range = self.is_dynamic[axis].then(|| Range::new(0, i128::from(self.shape[axis]) - 1));
        let id = Id { kind: self.kind, axis }.build_within(at, range);
        if let (Some(size), Some(op)) = (self.relied_warp_size, id.producer()) {
            op.set_attr(WARP_SIZE, at.context.i64(size as i64));
        }
        id
    }

    /// `x + y * X + z * X * Y`.
    fn flat<'a>(self, at: Builder<'a>) -> Value<'a> {
        let step = |outer: Option<Value<'a>>, axis: usize| {
            let id = self.along(at, axis);
            Some(outer.map_or(id, |outer| {
                at.old_binary(
                    "arith.addi",
                    at.old_with_constant("arith.muli", outer, self.shape[axis] as i64),
                    id,
                )
            }))
        };
        (0..3).rev().filter(|&axis| self.shape[axis] > 1).fold(None, step).unwrap_or_else(|| at.index(0))
    }

    /// Which of the units that are `width` threads wide this thread is in.
    pub(crate) fn unit<'a>(self, at: Builder<'a>, width: u64) -> Value<'a> {
        divided(at, self.flat(at), width)
    }

    /// The flat id within a unit that is `width` threads wide, or within the whole.
    pub(crate) fn within<'a>(self, at: Builder<'a>, width: Option<u64>) -> Value<'a> {
        let flat = self.flat(at);
        width.map_or(flat, |width| at.old_with_constant("arith.remui", flat, width as i64))
    }

    /// Each axis's first iteration on this unit, and the condition for having any work.
    fn first_iterations<'a>(
        self,
        at: Builder<'a>,
        layout: &Layout,
        parent: Option<u64>,
        totals: &[Bound<'a>],
    ) -> (Vec<Option<Value<'a>>>, Option<Value<'a>>) {
        let mut conditions = Vec::new();
        let mut first = |(axis, &total): (&Axis, &Bound<'a>)| {
            if axis.coverage == Coverage::Exact && total == Ok(1) {
                return None;
            }
            let id = match axis.source {
                Source::Flat => self.within(at, parent),
                Source::Hardware(d) => self.along(at, d),
            };
            let mut id = divided(at, id, axis.width);
            if let Some(mask) = axis.mask {
                let (mask, one) = (at.int(at.context.int(64), mask as i64), at.int(at.context.int(64), 1));
                if axis.available > 63 {
                    conditions.push(at.compare(Predicate::Ult, id, at.index(64)));
                    id = at.old_with_constant("arith.andi", id, 63);
                }
                let bit = at.old_binary("arith.shli", one, at.resize_unsigned(id, mask.ty()));
                conditions.push(at.compare(Predicate::Eq, at.old_binary("arith.andi", mask, bit), bit));
                let earlier = at.old_binary("arith.andi", mask, at.old_binary("arith.subi", bit, one));
                id = at.resize_unsigned(at.op("math.ctpop", &[earlier]).value(mask.ty()), id.ty());
            }
            match axis.coverage {
                Coverage::Guarded => conditions.push(at.compare(Predicate::Ult, id, value(at, total))),
                Coverage::Strided if axis.has_spare_threads => {
                    conditions.push(at.compare(Predicate::Ult, id, at.index(axis.available as i64)))
                }
                _ => {}
            }
            Some(id)
        };
        let ids = layout.axes.iter().zip(totals).map(&mut first).collect();
        (ids, conditions.into_iter().reduce(|a, b| at.old_binary("arith.andi", a, b)))
    }

    /// The ids and predicate of a loop with these constant counts, which must not stride.
    pub fn unit_ids<'a>(
        self,
        at: Builder<'a>,
        layout: &Layout,
        parent: Option<u64>,
        counts: &[i64],
    ) -> UnitIds<'a> {
        let counts: Vec<_> = counts.iter().map(|&count| Ok(count)).collect();
        let totals: Vec<_> = layout.axes.iter().map(|axis| total(at, axis, &counts)).collect();
        let ((ids, predicate), mut positions) =
            (self.first_iterations(at, layout, parent, &totals), vec![None; counts.len()]);
        layout.axes.iter().zip(ids).for_each(|(axis, id)| {
            id.into_iter().for_each(|id| split(at, id, axis, &counts, &mut positions))
        });
        UnitIds {
            positions: positions
                .into_iter()
                .map(|position| position.unwrap_or_else(|| at.index(0)))
                .collect(),
            predicate,
        }
    }

    /// Builds the guard and the striding loops that give this unit its iterations. Returns the
    /// place for one iteration, and its positions. `narrowed` is how many threads of a unit work, and how many it has.
    pub(crate) fn distribute<'a>(
        self,
        mut at: Builder<'a>,
        layout: &Layout,
        parent: Option<u64>,
        counts: &[Bound<'a>],
        narrowed: Option<(u64, u64)>,
    ) -> (Builder<'a>, Vec<Value<'a>>) {
        let totals: Vec<_> = layout.axes.iter().map(|axis| total(at, axis, counts)).collect();
        let (ids, predicate) = self.first_iterations(at, layout, parent, &totals);
        // The step that maps threads may come later, and must know a block's iteration from a region.
        let mark = |inside: Builder<'a>| {
            inside
                .parent()
                .filter(|_| layout.unit == Unit::Block)
                .into_iter()
                .for_each(|op| op.set_attr(PARALLEL, op.context().unit()))
        };
        let is_working = narrowed.map(|(working, width)| {
            at.compare(Predicate::Ult, self.within(at, Some(width)), at.index(working as i64))
        });
        if let Some(condition) =
            predicate.into_iter().chain(is_working).reduce(|a, b| at.old_binary("arith.andi", a, b))
        {
            at = at.when(condition);
            mark(at);
        }
        let mut positions = vec![None; counts.len()];
        for ((axis, id), total) in layout.axes.iter().zip(ids).zip(totals).rev() {
            let Some(mut number) = id else { continue };
            if axis.coverage == Coverage::Strided {
                warpbound_ops::Counted { inside: at, counter: number } =
                    at.repeat(number, value(at, total), at.index(axis.available.min(i64::MAX as u64) as i64));
                mark(at);
            }
            split(at, number, axis, counts, &mut positions);
        }
        (at, positions.into_iter().map(|position| position.unwrap_or_else(|| at.index(0))).collect())
    }
}
