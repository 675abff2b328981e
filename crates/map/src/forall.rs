//! Reading an `scf.forall`, and replacing it.

use crate::{mapping::mapping_of, mixed::MixedExt};
use warpbound_analysis::{
    ranges::{Facts, Range},
    views::Mixed,
};
use warpbound_ir::{Builder, Diagnostic, Op, Value};
use warpbound_ops::{OpKind, prelude::*, scf};
use warpbound_plan::{Count, Mapping, Unit};

/// Marks a loop or guard whose body is an iteration of a block loop. Threads may be mapped by a
/// later step, which must tell such a body from a region that the user wrote.
pub const PARALLEL: &str = "wb.parallel";

/// A checked `scf.forall` on memrefs.
#[derive(Clone)]
pub struct Forall<'a> {
    /// The op.
    pub op: Op<'a>,
    dims: Vec<Dim<'a>>,
    /// Its `#gpu` mapping. The counts are set by [`Self::measure`].
    pub mapping: Option<Mapping>,
}

/// One dimension of a parallel loop.
#[derive(Clone, Copy)]
pub(crate) struct Dim<'a> {
    lower: Mixed<'a>,
    upper: Mixed<'a>,
    step: Mixed<'a>,
}

/// A dimension whose bounds and step are all constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ConstantDim {
    lower: i64,
    upper: i64,
    step: i64,
}

impl ConstantDim {
    fn count(self) -> u64 {
        self.upper.max(self.lower).abs_diff(self.lower).div_ceil(self.step as u64)
    }
}

/// The unit of `op`, if it is a well-formed forall with a GPU mapping.
pub fn unit_of(op: Op<'_>) -> Option<Unit> {
    let forall = Forall::of_view(op.cast()?).ok()?;
    Some(forall.mapping?.unit)
}

/// Whether `op` is a well-formed forall over blocks.
pub fn is_block_loop(op: Op<'_>) -> bool {
    unit_of(op) == Some(Unit::Block)
}

/// Turns each well-formed forall on memrefs at or under `op` into nested `scf.for`.
pub fn sequentialize_all(op: Op<'_>) {
    for view in op.find_all::<scf::Forall>().into_iter().rev() {
        if let Ok(forall) = Forall::of_view(view) {
            forall.sequentialize();
        }
    }
}

impl<'a> Forall<'a> {
    /// Reads and checks the op.
    pub fn read(op: Op<'a>) -> Result<Self, Diagnostic<'a>> {
        let view = op.cast().ok_or_else(|| op.error("this op is not an scf.forall"))?;
        Self::of_view(view)
    }

    fn of_view(view: scf::Forall<'a>) -> Result<Self, Diagnostic<'a>> {
        let op = view.untyped();
        if op.result_count() > 0 {
            return Err(op.error(
                "this scf.forall is still on tensors: bufferize first, for example with --one-shot-bufferize",
            ));
        }
        let dims = Dim::all_of(view);
        for dim in &dims {
            if let Mixed::Constant(step @ ..1) = dim.step {
                return Err(op.error(format!("a step is {step}, but must be at least 1")));
            }
        }
        let mapping = mapping_of(view, dims.len()).map_err(|message| op.error(message))?;
        Ok(Self { op, dims, mapping })
    }

    /// Bounds the count of each dimension.
    pub fn measure(mut self, facts: &mut Facts<'a>) -> Result<Self, Diagnostic<'a>> {
        let Some(mapping) = &mut self.mapping else { return Ok(self) };
        for (position, dim) in self.dims.iter().enumerate() {
            mapping.set_count(position, dim.count(facts));
        }
        if mapping.total().min > i64::MAX as u64 {
            let counts: Vec<_> = mapping.counts().map(|count| count.min.to_string()).collect();
            let counts = counts.join(" x ");
            let message = format!("the loop's {counts} iterations overflow the limit of {}", i64::MAX);
            return Err(self.op.error(message));
        }
        Ok(self)
    }

    /// The count of each dimension, if all bounds are constants.
    pub fn constant_counts(&self) -> Option<Vec<u64>> {
        Some(self.constant_dims()?.into_iter().map(ConstantDim::count).collect())
    }

    /// Its dimensions, if all bounds are constants.
    pub(crate) fn constant_dims(&self) -> Option<Vec<ConstantDim>> {
        self.dims.iter().map(Dim::constant).collect()
    }

    /// Whether its counters are just the indices of a buffer of this shape.
    pub(crate) fn covers(&self, shape: &[i64]) -> bool {
        let whole = shape.iter().map(|&upper| ConstantDim { lower: 0, upper, step: 1 });
        self.constant_dims() == Some(whole.collect())
    }

    /// Checks that running it in sequence honours its mapping, which it does unless that has a mask.
    pub(crate) fn check_sequential(&self) -> Result<(), Diagnostic<'a>> {
        match &self.mapping {
            Some(Mapping { mask: Some(mask), unit, .. }) => Err(self.op.error(format!(
                "mask {mask:#x} cannot be honoured: there are no {unit}s left to spread this loop over"
            ))),
            _ => Ok(()),
        }
    }

    /// Reads the bounds again, since values that they name may have been replaced.
    pub(crate) fn refreshed(&self) -> Self {
        let dims = Self::read(self.op).map_or_else(|_| self.dims.clone(), |current| current.dims);
        Self { op: self.op, dims, mapping: self.mapping.clone() }
    }

    /// Computes the count of each dimension of a measured, mapped loop.
    pub(crate) fn build_counts(&self, at: Builder<'a>) -> Vec<Mixed<'a>> {
        let measured = self.mapping.iter().flat_map(Mapping::counts);
        let mut counts = Vec::new();
        for (dim, count) in self.dims.iter().zip(measured) {
            counts.push(match count.constant() {
                Some(count) => Mixed::Constant(count as i64),
                None => Mixed::Dynamic(dim.build_count(at)),
            });
        }
        counts
    }

    /// Replaces the loop by one iteration at `at`: the one with these positions, counted from zero.
    pub fn inline_iteration(&self, at: Builder<'a>, positions: &[Value<'a>]) {
        let counters: Vec<_> =
            self.dims.iter().zip(positions).map(|(dim, &position)| dim.build_counter(at, position)).collect();
        self.inline(at, &counters);
    }

    fn sequentialize(&self) {
        let mut at = Builder::before(self.op);
        // All bounds are created before the outermost loop.
        let bounds: Vec<_> = self.dims.iter().map(|dim| dim.build_sequential_bounds(at)).collect();
        let mut counters = Vec::new();
        for (dim, [lower, upper, step]) in self.dims.iter().zip(bounds) {
            let each = at.repeat(lower, upper, step);
            at = each.inside;
            counters.push(if dim.may_step_past_limit() {
                dim.build_counter(at, each.counter)
            } else {
                each.counter
            });
        }
        self.inline(at, &counters);
    }

    /// Moves the body to `at` with these values for its counters, and erases the loop.
    fn inline(&self, at: Builder<'a>, counters: &[Value<'a>]) {
        let body = self.op.body();
        for (argument, &counter) in body.arguments().into_iter().zip(counters) {
            argument.replace_with(counter);
        }
        let terminator = body.terminator();
        for op in body.ops() {
            if Some(op) != terminator {
                at.take(op);
            }
        }
        self.op.erase();
    }
}

impl<'a> Dim<'a> {
    pub fn of_values(lower: Value<'a>, upper: Value<'a>, step: Value<'a>) -> Self {
        let [lower, upper, step] = [lower, upper, step].map(|value| Mixed::Dynamic(value).folded());
        Self { lower, upper, step }
    }

    /// Bounds on its count.
    pub fn count(&self, facts: &mut Facts<'a>) -> Count {
        count_turns(self.lower, self.upper, self.step, facts)
    }

    fn all_of(forall: scf::Forall<'a>) -> Vec<Self> {
        let lowers = Mixed::list(&forall.static_lower_bound(), &forall.dynamic_lower_bound());
        let uppers = Mixed::list(&forall.static_upper_bound(), &forall.dynamic_upper_bound());
        let steps = Mixed::list(&forall.static_step(), &forall.dynamic_step());
        (0..lowers.len())
            .map(|dim| Self {
                lower: lowers[dim].folded(),
                upper: uppers[dim].folded(),
                step: steps[dim].folded(),
            })
            .collect()
    }

    fn constant(&self) -> Option<ConstantDim> {
        Some(ConstantDim { lower: self.lower.known()?, upper: self.upper.known()?, step: self.step.known()? })
    }

    /// Whether the counter after its last may be too large for an index. An `scf.for` computes that one.
    fn may_step_past_limit(&self) -> bool {
        let upper = self.upper.known().unwrap_or(i64::MAX);
        let step = self.step.known().unwrap_or(i64::MAX);
        upper.checked_add(step - 1).is_none()
    }

    /// The bounds and step of an `scf.for` over its counters, or over its positions if it may step
    /// past the limit.
    fn build_sequential_bounds(&self, at: Builder<'a>) -> [Value<'a>; 3] {
        if self.may_step_past_limit() {
            [at.index(0), self.build_count(at), at.index(1)]
        } else {
            [self.lower, self.upper, self.step].map(|bound| bound.materialize(at))
        }
    }

    /// `ceil((max(upper, lower) - lower) / step)`.
    pub fn build_count(&self, at: Builder<'a>) -> Value<'a> {
        let lower = self.lower.materialize(at);
        let mut count = at.binary(OpKind::ArithMaxsi, self.upper.materialize(at), lower);
        if self.lower != Mixed::ZERO {
            count = at.binary(OpKind::ArithSubi, count, lower);
        }
        if self.step != Mixed::ONE {
            count = at.binary(OpKind::ArithCeildivui, count, self.step.materialize(at));
        }
        count
    }

    /// `position * step + lower`.
    pub fn build_counter(&self, at: Builder<'a>, position: Value<'a>) -> Value<'a> {
        let mut counter = position;
        if self.step != Mixed::ONE {
            counter = at.binary(OpKind::ArithMuli, counter, self.step.materialize(at));
        }
        if self.lower != Mixed::ZERO {
            counter = at.binary(OpKind::ArithAddi, counter, self.lower.materialize(at));
        }
        counter
    }
}

/// Bounds on the count of a loop. The span is taken symbolically, so `%i to %i + 4` has exactly 4.
pub fn count_turns<'a>(lower: Mixed<'a>, upper: Mixed<'a>, step: Mixed<'a>, facts: &mut Facts<'a>) -> Count {
    let lower = facts.mixed(lower);
    let upper = facts.mixed(upper);
    let step = facts.mixed(step);
    let span = facts.algebra.difference(upper, lower);
    let positive = Range::new(1, i64::MAX.into());
    let step = facts.algebra.range(step).refined(positive);
    Count { min: turns(span.lo, step.hi), max: turns(span.hi, step.lo) }
}

/// The iterations that cover `span` in steps of `step`, saturating.
fn turns(span: i128, step: i128) -> u64 {
    let turns = (span.max(0) as u128).div_ceil(step.max(1) as u128);
    u64::try_from(turns).unwrap_or(u64::MAX)
}
