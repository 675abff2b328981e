//! AMD has registers for positions, but not for most sizes.

use super::{Rocdl, sizes};
use crate::{
    emit::intrinsic,
    ids::{IdReads, Reader},
};
use warpbound_analysis::ranges::Range;
use warpbound_bounds::constant_range;
use warpbound_ir::{Attr, NamedAttr, Value};
use warpbound_ops::{Dialect, Id, IdKind, OpKind, attrs, ids::RANGE, prelude::*};
use warpbound_target::AXES;

/// Each `mbcnt` counts in one half of a wave64.
const HALF_WAVE: u32 = 32;

impl IdReads for Rocdl {
    fn read<'a>(&self, reader: &Reader<'a, '_>, id: Id, range: Range) -> Value<'a> {
        match id.kind {
            IdKind::Thread | IdKind::Block | IdKind::Cluster => register(reader, id, range),
            IdKind::Lane => lane_id(reader, range),
            IdKind::SubgroupSize => reader.bounded(reader.int(reader.target.warp_size().into()), range),
            IdKind::BlockDim => reader.bounded(sizes::block(reader, id.axis), range),
            IdKind::GridDim => reader.bounded(sizes::grid(reader, id.axis), range),
            IdKind::ClusterBlock => {
                call(reader, &id.amd_intrinsic().expect("an intrinsic for this id"), &[], range)
            }
            IdKind::ClusterSize => cluster_size(reader, id.axis, range),
            IdKind::ClusterCount => reader.bounded(cluster_count(reader, id.axis), range),
            IdKind::Global | IdKind::Subgroup | IdKind::SubgroupCount => unreachable!("{id} is computed"),
        }
    }

    fn nominal_block_size<'a>(&self, reader: &Reader<'a, '_>, axis: usize) -> Value<'a> {
        sizes::nominal_block(reader, axis)
    }

    fn own_op_calls_library(&self, kind: IdKind) -> bool {
        matches!(kind, IdKind::BlockDim | IdKind::GridDim)
    }
}

fn register<'a>(reader: &Reader<'a, '_>, id: Id, range: Range) -> Value<'a> {
    let kind = id.rocdl_op().expect("an op for this id");
    reader.at.of_kind(kind, &[]).optional(RANGE, word_range(reader, range)).value(reader.word())
}

/// A lane's id is the count of the lanes below it in a full mask.
fn lane_id<'a>(reader: &Reader<'a, '_>, range: Range) -> Value<'a> {
    let full_mask = || reader.int(-1);
    let low_range = Range::new(0, range.hi.min(HALF_WAVE.into()));
    let low = call(reader, "llvm.amdgcn.mbcnt.lo", &[full_mask(), reader.int(0)], low_range);
    if reader.target.warp_size() == HALF_WAVE {
        return low;
    }
    call(reader, "llvm.amdgcn.mbcnt.hi", &[full_mask(), low], range)
}

fn cluster_size<'a>(reader: &Reader<'a, '_>, axis: usize, range: Range) -> Value<'a> {
    let name = format!("llvm.amdgcn.cluster.workgroup.max.id.{}", AXES[axis]);
    let last_block = call(reader, &name, &[], range.minus(Range::exactly(1)));
    reader.at.with_constant(OpKind::ArithAddi, last_block, 1)
}

fn cluster_count<'a>(reader: &Reader<'a, '_>, axis: usize) -> Value<'a> {
    let blocks = reader.read(IdKind::GridDim, axis);
    reader.at.binary(OpKind::ArithDivui, blocks, reader.read(IdKind::ClusterSize, axis))
}

/// Calls an intrinsic that gives a word in `range`.
fn call<'a>(reader: &Reader<'a, '_>, name: &str, operands: &[Value<'a>], range: Range) -> Value<'a> {
    let context = reader.at.context;
    let result_attrs = word_range(reader, range)
        .map(|value| context.array(&[context.dictionary(&[NamedAttr { name: attrs::llvm::RANGE, value }])]));
    intrinsic(reader.at, name, operands).res_attrs(result_attrs).results_type(reader.word()).value()
}

fn word_range<'a>(reader: &Reader<'a, '_>, range: Range) -> Option<Attr<'a>> {
    constant_range(reader.at.context, range, 32, Dialect::Rocdl)
}
