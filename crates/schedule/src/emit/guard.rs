//! The run-time test that a segment's memrefs are apart.

use crate::{
    numbers::Arithmetic,
    overlap::{Extent, promise_apart},
    read::Overlap,
};
use rustc_hash::FxHashMap;
use warpbound_analysis::views::Mixed;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, Predicate, memref, prelude::*, scf};

/// An `scf.if` on that test, or on another.
pub struct Guard<'a> {
    /// Inserts where the test holds.
    pub holds: Builder<'a>,
    /// Inserts where it does not.
    pub otherwise: Builder<'a>,
}

impl<'a> Guard<'a> {
    /// Whether [`Self::write`] can test all of these.
    pub fn can_test(overlaps: &[Overlap<'a>]) -> bool {
        overlaps.iter().flat_map(|overlap| [overlap.written, overlap.other]).all(Extent::exists_for)
    }

    /// `None` if there is nothing to test.
    pub fn write(at: Builder<'a>, overlaps: &[Overlap<'a>]) -> Option<Self> {
        Some(Self::on(at, condition(at, overlaps)?))
    }

    /// One for any condition.
    pub fn on(at: Builder<'a>, condition: Value<'a>) -> Self {
        let branch = scf::If::new(at, condition).build();
        let [holds, otherwise] = [branch.then_region(), branch.else_region()].map(|region| {
            Builder::before(*scf::Yield::new(Builder::at_end(region.add_block(), at.location), &[]).build())
        });
        Self { holds, otherwise }
    }

    /// Tells the kernels that have been written at [`Self::holds`] which memrefs the test has found to be so.
    pub fn pass_on_outcome(&self, overlaps: &[Overlap<'a>]) {
        let Some(branch) = self.holds.parent() else { return };
        let are_apart = |overlap: &&Overlap<'a>| overlap.written != overlap.other && !overlap.may_coincide;
        let pairs: Vec<_> =
            overlaps.iter().filter(are_apart).map(|overlap| [overlap.written, overlap.other]).collect();
        let ops = branch.body().ops();
        promise_apart(Builder::before(ops[0]), &pairs, &ops);
    }
}

fn condition<'a>(at: Builder<'a>, overlaps: &[Overlap<'a>]) -> Option<Value<'a>> {
    let mut extents = FxHashMap::default();
    for buffer in overlaps.iter().flat_map(|overlap| [overlap.written, overlap.other]) {
        extents.entry(buffer).or_insert_with(|| Extent::of(at, buffer).expect("a memref with strides"));
    }
    let is_absent = |&Overlap { written, other, may_coincide }: &Overlap<'a>| {
        if written == other {
            return extents[&written].has_distinct_elements(at);
        }
        let mut are_apart = extents[&written].is_apart_from(at, &extents[&other]);
        if let Some(are_other_parts) = are_other_parts(at, written, other) {
            are_apart = at.binary(OpKind::ArithOri, are_apart, are_other_parts);
        }
        let element = |buffer: Value<'a>| buffer.ty().memref().map(|ty| ty.element);
        if !may_coincide || element(written) != element(other) {
            return are_apart;
        }
        at.binary(OpKind::ArithOri, are_apart, extents[&written].has_layout_of(at, &extents[&other]))
    };
    overlaps.iter().map(is_absent).reduce(|all, one| at.binary(OpKind::ArithAndi, all, one))
}

/// For two subviews of one memref, whose addresses may interleave as those of two blocks of a matrix do: an `i1`
/// that holds only if they have no subscript in common along some dimension.
fn are_other_parts<'a>(at: Builder<'a>, first: Value<'a>, second: Value<'a>) -> Option<Value<'a>> {
    let [first, second] = [first.produced_by::<memref::Subview>()?, second.produced_by::<memref::Subview>()?];
    let whole = Extent::of(at, Some(first.source()).filter(|&source| source == second.source())?)?;
    let mut conditions = Vec::new();
    for (own, other) in Run::all_of(at, first).into_iter().zip(Run::all_of(at, second)) {
        let (Some(own), Some(other)) = (own, other) else { continue };
        conditions.push(at.compare(Predicate::Slt, own.last, other.first));
        conditions.push(at.compare(Predicate::Slt, other.last, own.first));
        if own.stride == other.stride && own.stride > 1 {
            let [own, other] = [own, other].map(|run| at.remainder(run.first, at.index(run.stride)));
            conditions.push(at.compare(Predicate::Ne, own, other));
        }
    }
    let any = conditions.into_iter().reduce(|any, one| at.binary(OpKind::ArithOri, any, one))?;
    Some(at.binary(OpKind::ArithAndi, any, whole.has_distinct_elements(at)))
}

/// The subscripts that a subview takes along one dimension of its source.
#[derive(Clone, Copy)]
struct Run<'a> {
    first: Value<'a>,
    last: Value<'a>,
    stride: i64,
}

impl<'a> Run<'a> {
    /// One for each dimension, if its stride is a positive constant.
    fn all_of(at: Builder<'a>, view: memref::Subview<'a>) -> Vec<Option<Self>> {
        let value = |mixed: Mixed<'a>| match mixed {
            Mixed::Constant(number) => at.index(number),
            Mixed::Dynamic(value) => value,
        };
        let offsets = Mixed::list(&view.static_offsets(), &view.offsets());
        let sizes = Mixed::list(&view.static_sizes(), &view.sizes());
        let run = |(dimension, stride): (usize, i64)| {
            let stride = Some(stride).filter(|&stride| stride > 0)?;
            let first = value(offsets[dimension]);
            let steps = at.plus(value(sizes[dimension]), at.index(-1));
            Some(Self { first, last: at.plus(first, at.times(steps, at.index(stride))), stride })
        };
        view.static_strides().into_iter().enumerate().map(run).collect()
    }
}
