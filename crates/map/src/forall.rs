//! Reading an `scf.forall`, and replacing it.

use warpbound_analysis::ranges::{Facts, Range, mixed_list};
use warpbound_ir::{Attr, Builder, Diagnostic, Op, Value};
use warpbound_ops::prelude::*;
use warpbound_plan::{Count, Mapping, Unit};
use warpbound_target::AXES;

/// A constant, or the value that holds it.
pub type Bound<'a> = Result<i64, Value<'a>>;

/// Marks a loop or guard whose body is an iteration of a block loop.
pub const PARALLEL: &str = "wb.parallel";

pub fn is_forall(op: Op<'_>) -> bool {
    op.name() == "scf.forall"
}

fn mapping_texts(op: Op<'_>) -> Vec<String> {
    op.attr("mapping").map(Attr::items).unwrap_or_default().iter().map(Attr::to_string).collect()
}

/// Whether `op` is a forall with a `#gpu` mapping.
pub fn is_mapped(op: Op<'_>) -> bool {
    is_forall(op) && mapping_texts(op).iter().any(|text| text.starts_with("#gpu."))
}

/// The unit of a mapped forall whose mapping is well formed.
pub fn unit_of(op: Op<'_>) -> Option<Unit> {
    is_forall(op).then(|| Some(Forall::read(op).ok()?.mapping?.unit))?
}

/// One dimension of a forall.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dim<'a> {
    pub lower: Bound<'a>,
    pub upper: Bound<'a>,
    pub step: Bound<'a>,
}

/// A checked `scf.forall` on memrefs.
#[derive(Clone)]
pub struct Forall<'a> {
    /// The op.
    pub op: Op<'a>,
    pub(crate) dims: Vec<Dim<'a>>,
    /// Its `#gpu` mapping. The counts are set by [`Self::measure`].
    pub mapping: Option<Mapping>,
}

impl<'a> Forall<'a> {
    /// Reads and checks the op.
    pub fn read(op: Op<'a>) -> Result<Self, Diagnostic<'a>> {
        if op.result_count() > 0 {
            return Err(op.error(
                "this scf.forall is still on tensors: bufferize first, for example with --one-shot-bufferize",
            ));
        }
        let groups = op.old_operand_groups();
        let list = |name, i: usize| -> Vec<_> {
            let fold = |bound: Bound<'a>| bound.or_else(|value| value.constant().ok_or(value));
            mixed_list(op, name, &groups[i]).into_iter().map(fold).collect()
        };
        let (lowers, uppers, steps) =
            (list("staticLowerBound", 0), list("staticUpperBound", 1), list("staticStep", 2));
        let dims: Vec<_> =
            (0..lowers.len()).map(|d| Dim { lower: lowers[d], upper: uppers[d], step: steps[d] }).collect();
        if let Some(step) = steps.iter().find_map(|step| step.ok().filter(|&step| step < 1)) {
            return Err(op.error(format!("a step is {step}, but must be at least 1")));
        }
        let mapping = is_mapped(op)
            .then(|| read_mapping(&mapping_texts(op), dims.len()))
            .transpose()
            .map_err(|message| op.error(message))?;
        Ok(Self { op, dims, mapping })
    }

    /// Bounds the count of each dimension.
    pub fn measure(mut self, facts: &mut Facts<'a>) -> Result<Self, Diagnostic<'a>> {
        let Some(mapping) = &mut self.mapping else { return Ok(self) };
        for (dim, (_, count)) in self.dims.iter().zip(&mut mapping.dims) {
            let [lower, upper, step] = [dim.lower, dim.upper, dim.step].map(|bound| facts.mixed(bound));
            let span = facts.algebra.difference(upper, lower);
            let step = facts.algebra.range(step).refined(Range::new(1, i64::MAX.into()));
            let turns = |span: i128, step: i128| {
                u64::try_from((span.max(0) as u128).div_ceil(step.max(1) as u128)).unwrap_or(u64::MAX)
            };
            *count = Count { min: turns(span.lo, step.hi), max: turns(span.hi, step.lo) };
        }
        if mapping.total().min > i64::MAX as u64 {
            let counts: Vec<_> = mapping.dims.iter().map(|dim| dim.1.min.to_string()).collect();
            return Err(self.op.error(format!(
                "the loop's {} iterations overflow the limit of {}",
                counts.join(" x "),
                i64::MAX
            )));
        }
        Ok(self)
    }

    /// The count of each dimension, if all bounds are constants.
    pub fn constant_counts(&self) -> Option<Vec<u64>> {
        let count = |dim: &Dim<'a>| {
            Some(
                dim.upper
                    .ok()?
                    .max(dim.lower.ok()?)
                    .abs_diff(dim.lower.ok()?)
                    .div_ceil(dim.step.ok()? as u64),
            )
        };
        self.dims.iter().map(count).collect()
    }

    /// Checks that running it in sequence honours its mapping.
    pub(crate) fn check_sequential(&self) -> Result<(), Diagnostic<'a>> {
        match &self.mapping {
            Some(Mapping { mask: Some(mask), unit, .. }) => Err(self.op.error(format!(
                "mask {mask:#x} cannot be honoured: there are no {unit}s left to spread this loop over"
            ))),
            _ => Ok(()),
        }
    }

    /// Computes the count of each dimension of a measured, mapped loop.
    pub(crate) fn counts(&self, at: Builder<'a>) -> Vec<Bound<'a>> {
        let known = self.mapping.iter().flat_map(|mapping| &mapping.dims).map(|dim| dim.1.constant());
        let count = |(dim, known): (&Dim<'a>, Option<u64>)| {
            known.map(|count| count as i64).ok_or_else(|| {
                let lower = value(at, dim.lower);
                let end = at.old_binary("arith.maxsi", value(at, dim.upper), lower);
                let span = if dim.lower == Ok(0) { end } else { at.old_binary("arith.subi", end, lower) };
                if dim.step == Ok(1) {
                    span
                } else {
                    at.old_binary("arith.ceildivui", span, value(at, dim.step))
                }
            })
        };
        self.dims.iter().zip(known).map(count).collect()
    }

    /// Replaces the loop by one iteration at `at`: the one with these positions, counted from zero.
    pub fn inline_iteration(&self, at: Builder<'a>, positions: &[Value<'a>]) {
        let counter = |(dim, &position): (&Dim<'a>, &Value<'a>)| {
            let scaled = if dim.step == Ok(1) {
                position
            } else {
                at.old_binary("arith.muli", position, value(at, dim.step))
            };
            if dim.lower == Ok(0) {
                scaled
            } else {
                at.old_binary("arith.addi", scaled, value(at, dim.lower))
            }
        };
        self.inline(at, &self.dims.iter().zip(positions).map(counter).collect::<Vec<_>>());
    }

    fn inline(&self, at: Builder<'a>, counters: &[Value<'a>]) {
        let body = self.op.body();
        body.arguments().iter().zip(counters).for_each(|(old, &new)| old.replace_with(new));
        let mut ops = body.ops();
        ops.pop();
        ops.into_iter().for_each(|op| at.take(op));
        self.op.erase();
    }

    /// Reads the bounds again, since values that they name may have been replaced.
    pub(crate) fn refreshed(&self) -> Self {
        Self { dims: Self::read(self.op).map_or_else(|_| self.dims.clone(), |now| now.dims), ..self.clone() }
    }
}

pub fn value<'a>(at: Builder<'a>, bound: Bound<'a>) -> Value<'a> {
    bound.map_or_else(|value| value, |constant| at.index(constant))
}

/// Turns each well-formed forall on memrefs at or under `op` into nested `scf.for`.
pub fn sequentialize_all(op: Op<'_>) {
    for found in op.find(is_forall).into_iter().rev().filter_map(|op| Forall::read(op).ok()) {
        let outside = Builder::before(found.op);
        let bounds: Vec<_> = found
            .dims
            .iter()
            .map(|dim| [dim.lower, dim.upper, dim.step].map(|bound| value(outside, bound)))
            .collect();
        let (mut at, mut counters) = (outside, Vec::new());
        for [lower, upper, step] in bounds {
            let warpbound_ops::Counted { inside, counter } = at.repeat(lower, upper, step);
            counters.push(counter);
            at = inside;
        }
        found.inline(at, &counters);
    }
}

/// Checks the items of a `mapping` attribute, given as text, for a loop of this rank.
pub fn read_mapping(texts: &[String], rank: usize) -> Result<Mapping, String> {
    let (mut first, mut dims, mut mask) = (None::<(&str, Unit, bool)>, Vec::new(), None);
    for text in texts {
        let unknown = || format!("{text} is not a block, warpgroup, warp, thread or lane mapping");
        let (kind, place) = text
            .strip_prefix("#gpu.")
            .and_then(|rest| rest.strip_suffix('>')?.split_once('<'))
            .ok_or_else(unknown)?;
        let unit = match kind {
            "mask" => {
                mask = Some(place.parse::<i128>().map_err(|_| unknown())? as u64);
                continue;
            }
            "block" => Unit::Block,
            "warpgroup" => Unit::Warpgroup,
            "warp" => Unit::Warp,
            "thread" | "lane" => Unit::Thread,
            _ => return Err(unknown()),
        };
        let linear = place.strip_prefix("linear_dim_").and_then(|number| number.parse().ok());
        let place = linear.or_else(|| AXES.iter().position(|&axis| axis == place)).ok_or_else(unknown)?;
        let (first_kind, _, is_linear) = *first.get_or_insert((kind, unit, linear.is_some()));
        if kind == "lane" && linear.is_none() {
            return Err(format!(
                "{text} is 3-D, but lanes can only be mapped by linear_dim_0 to linear_dim_9"
            ));
        } else if first_kind != kind {
            return Err(format!(
                "the mapping mixes {first_kind} and {kind}; one loop takes one kind of unit"
            ));
        } else if is_linear != linear.is_some() {
            return Err("the mapping mixes linear and 3-D dimensions".into());
        } else if dims.iter().any(|&(taken, _)| taken == place) {
            return Err(format!("the mapping has a duplicate: {text}"));
        }
        dims.push((place, Count { min: 0, max: u64::MAX }));
    }
    match first {
        Some((_, _, false)) if mask.is_some() => Err("a mask needs a linear mapping".into()),
        Some((_, unit, is_linear)) if dims.len() == rank => Ok(Mapping { unit, is_linear, dims, mask }),
        _ => Err(format!("the mapping has {} dimensions, but the loop has {rank}", dims.len())),
    }
}
