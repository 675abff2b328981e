//! The arithmetic, guards and loops that take a unit from its id to its iterations.
//!
//! Along each axis of a layout, a unit's id is the number of its first iteration. A guard keeps
//! idle units out, a striding loop gives the others their further iterations, and each number is
//! split into the positions of the axis's dimensions.

use crate::{
    forall::{Forall, PARALLEL},
    ids::{Hardware, divide_by_width},
    mixed::MixedExt,
};
use warpbound_analysis::views::Mixed;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, Predicate, math, prelude::*};
use warpbound_plan::{Axis, Coverage, Layout, Source, Unit};

const MASK_BITS: u32 = u64::BITS;

/// The first iteration of each unit.
pub struct UnitIds<'a> {
    /// The position along each dimension of the loop.
    pub positions: Vec<Value<'a>>,
    /// Whether this thread has work; `None` if all have.
    pub predicate: Option<Value<'a>>,
}

/// How one loop is spread.
pub struct Distribution<'l> {
    /// The ids of the block or grid.
    pub hardware: Hardware,
    /// How the iterations lie on the units.
    pub layout: &'l Layout,
    /// The threads of the unit that it is spread within; `None` for the whole block or grid.
    pub parent_width: Option<u64>,
    /// Set if only the first threads of each unit work.
    pub narrowing: Option<Narrowing>,
}

/// The part of each unit that works.
#[derive(Clone, Copy)]
pub struct Narrowing {
    /// The threads that work.
    pub working: u64,
    /// The threads that the unit has.
    pub width: u64,
}

/// Where a unit starts along one axis.
struct Start<'a, 'l> {
    axis: &'l Axis,
    /// The number of its first iteration.
    number: Value<'a>,
    /// The iterations along the axis.
    total: Mixed<'a>,
}

/// Where a unit starts in a loop.
struct Starts<'a, 'l> {
    /// For each axis but those with one iteration and one unit, which need no id.
    along_axes: Vec<Start<'a, 'l>>,
    /// Whether it has any work; `None` if all units have.
    has_work: Option<Value<'a>>,
}

impl Hardware {
    /// The ids and predicate of a loop with these constant counts, which must not stride.
    /// `parent_width` is the threads of the unit that it is spread within; `None` for the whole.
    pub fn unit_ids<'a>(
        self,
        at: Builder<'a>,
        layout: &Layout,
        parent_width: Option<u64>,
        counts: &[i64],
    ) -> UnitIds<'a> {
        let counts: Vec<_> = counts.iter().copied().map(Mixed::Constant).collect();
        let distribution = Distribution { hardware: self, layout, parent_width, narrowing: None };
        let starts = distribution.build_starts(at, &counts);
        let mut positions = Positions::new(&counts);
        for start in starts.along_axes {
            positions.split(at, start.number, start.axis);
        }
        UnitIds { positions: positions.finish(at), predicate: starts.has_work }
    }
}

impl<'l> Distribution<'l> {
    /// Replaces a measured loop by the iterations of the unit that runs the code.
    pub fn replace<'a>(&self, forall: &Forall<'a>) {
        let forall = forall.refreshed();
        let mut at = Builder::before(forall.op);
        let counts = forall.build_counts(at);
        let starts = self.build_starts(at, &counts);

        let is_working_thread = self.narrowing.map(|Narrowing { working, width }| {
            let id = self.hardware.id_within(at, Some(width));
            at.compare(Predicate::Ult, id, at.index(working as i64))
        });
        if let Some(condition) = all_of(at, starts.has_work.into_iter().chain(is_working_thread)) {
            at = at.when(condition);
            self.mark_block_iteration(at);
        }

        // The slowest axis strides outermost.
        let mut positions = Positions::new(&counts);
        for Start { axis, mut number, total } in starts.along_axes.into_iter().rev() {
            if axis.coverage == Coverage::Strided {
                let end = total.materialize(at);
                let stride = at.index(i64::try_from(axis.available).unwrap_or(i64::MAX));
                let turn = at.repeat(number, end, stride);
                at = turn.inside;
                number = turn.counter;
                self.mark_block_iteration(at);
            }
            positions.split(at, number, axis);
        }
        forall.inline_iteration(at, &positions.finish(at));
    }

    /// Marks the guard or loop that `inside` is in as [`PARALLEL`], if it holds a block's iteration.
    fn mark_block_iteration(&self, inside: Builder<'_>) {
        if self.layout.unit == Unit::Block
            && let Some(op) = inside.parent()
        {
            op.set_attr(PARALLEL, op.context().unit());
        }
    }

    fn build_starts<'a>(&self, at: Builder<'a>, counts: &[Mixed<'a>]) -> Starts<'a, 'l> {
        let axes = &self.layout.axes;
        let totals: Vec<_> = axes.iter().map(|axis| build_total(at, axis, counts)).collect();
        let mut along_axes = Vec::new();
        let mut conditions = Vec::new();
        for (axis, total) in axes.iter().zip(totals) {
            if axis.coverage == Coverage::Exact && total == Mixed::ONE {
                continue;
            }
            let mut number = self.build_unit_id(at, axis);
            if let Some(mask) = axis.mask {
                number = build_rank_in_mask(at, number, mask, axis.available, &mut conditions);
            }
            let end = match axis.coverage {
                Coverage::Guarded => Some(total),
                // The threads after the last whole unit would repeat the second turn of unit 0.
                Coverage::Strided if axis.has_spare_threads => Some(Mixed::Constant(axis.available as i64)),
                Coverage::Strided | Coverage::Exact => None,
            };
            if let Some(end) = end {
                conditions.push(at.compare(Predicate::Ult, number, end.materialize(at)));
            }
            along_axes.push(Start { axis, number, total });
        }
        Starts { along_axes, has_work: all_of(at, conditions) }
    }

    fn build_unit_id<'a>(&self, at: Builder<'a>, axis: &Axis) -> Value<'a> {
        let thread = match axis.source {
            Source::Flat => self.hardware.id_within(at, self.parent_width),
            Source::Hardware(along) => self.hardware.id_along(at, along),
        };
        divide_by_width(at, thread, axis.width)
    }
}

/// Iteration k runs on the unit of the k-th set bit, so a unit's iteration is the number of set
/// bits below its own. Adds to `conditions` that its own bit is set.
fn build_rank_in_mask<'a>(
    at: Builder<'a>,
    mut id: Value<'a>,
    mask: u64,
    available_units: u64,
    conditions: &mut Vec<Value<'a>>,
) -> Value<'a> {
    let mask_type = at.context.int(MASK_BITS);
    let mask = at.int(mask_type, mask as i64);
    let one = at.int(mask_type, 1);
    // Units past the mask are idle, and their shift must not overflow.
    if available_units >= MASK_BITS.into() {
        let bits = i64::from(MASK_BITS);
        conditions.push(at.compare(Predicate::Ult, id, at.index(bits)));
        id = at.with_constant(OpKind::ArithAndi, id, bits - 1);
    }
    let own_bit = at.binary(OpKind::ArithShli, one, at.resize_unsigned(id, mask_type));
    let own_bit_if_set = at.binary(OpKind::ArithAndi, mask, own_bit);
    conditions.push(at.compare(Predicate::Eq, own_bit_if_set, own_bit));

    let lower_bits = at.binary(OpKind::ArithSubi, own_bit, one);
    let lower_set_bits = at.binary(OpKind::ArithAndi, mask, lower_bits);
    let rank = math::Ctpop::new(at, lower_set_bits).value();
    at.resize_unsigned(rank, id.ty())
}

/// The product of the counts of an axis's dimensions.
pub fn build_total<'a>(at: Builder<'a>, axis: &Axis, counts: &[Mixed<'a>]) -> Mixed<'a> {
    axis.dims.iter().fold(Mixed::ONE, |total, &dim| total.times(counts[dim], at))
}

/// The conjunction of some conditions; `None` if there are none.
pub fn all_of<'a>(at: Builder<'a>, conditions: impl IntoIterator<Item = Value<'a>>) -> Option<Value<'a>> {
    conditions.into_iter().reduce(|all, next| at.binary(OpKind::ArithAndi, all, next))
}

/// The position of an iteration along each dimension of its loop, as far as it has been computed.
struct Positions<'a, 'c> {
    counts: &'c [Mixed<'a>],
    computed: Vec<Option<Value<'a>>>,
}

impl<'a, 'c> Positions<'a, 'c> {
    fn new(counts: &'c [Mixed<'a>]) -> Self {
        Self { counts, computed: vec![None; counts.len()] }
    }

    /// Splits an iteration's `number` along an axis over that axis's dimensions, fastest first.
    fn split(&mut self, at: Builder<'a>, mut number: Value<'a>, axis: &Axis) {
        let dims: Vec<_> = axis.dims.iter().copied().filter(|&dim| self.counts[dim] != Mixed::ONE).collect();
        let Some((&slowest, faster)) = dims.split_last() else { return };
        for &dim in faster {
            let count = self.counts[dim].materialize(at);
            self.computed[dim] = Some(at.binary(OpKind::ArithRemui, number, count));
            number = at.binary(OpKind::ArithDivui, number, count);
        }
        self.computed[slowest] = Some(number);
    }

    /// All positions. A dimension with one iteration is at 0.
    fn finish(self, at: Builder<'a>) -> Vec<Value<'a>> {
        self.computed.into_iter().map(|position| position.unwrap_or_else(|| at.index(0))).collect()
    }
}
