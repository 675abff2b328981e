//! The run-time test that a segment's memrefs are apart.

use crate::{overlap::Extent, read::Overlap};
use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, prelude::*, scf};

/// An `scf.if` on that test.
pub struct Guard<'a> {
    /// Inserts where none of the overlaps happens.
    pub apart: Builder<'a>,
    /// Inserts where one may.
    pub otherwise: Builder<'a>,
}

impl<'a> Guard<'a> {
    /// Whether [`Self::write`] can test all of these.
    pub fn can_test(overlaps: &[Overlap<'a>]) -> bool {
        overlaps.iter().flat_map(|overlap| [overlap.written, overlap.other]).all(Extent::exists_for)
    }

    /// `None` if there is nothing to test.
    pub fn write(at: Builder<'a>, overlaps: &[Overlap<'a>]) -> Option<Self> {
        let branch = scf::If::new(at, condition(at, overlaps)?).build();
        let [apart, otherwise] = [branch.then_region(), branch.else_region()].map(|region| {
            Builder::before(*scf::Yield::new(Builder::at_end(region.add_block(), at.location), &[]).build())
        });
        Some(Self { apart, otherwise })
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
        let are_apart = extents[&written].is_apart_from(at, &extents[&other]);
        let element = |buffer: Value<'a>| buffer.ty().memref().map(|ty| ty.element);
        if !may_coincide || element(written) != element(other) {
            return are_apart;
        }
        at.binary(OpKind::ArithOri, are_apart, extents[&written].has_layout_of(at, &extents[&other]))
    };
    overlaps.iter().map(is_absent).reduce(|all, one| at.binary(OpKind::ArithAndi, all, one))
}
