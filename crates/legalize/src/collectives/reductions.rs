//! The ops that combine the values of many threads, and give each of them the total.

use super::{
    combiner::Combiner,
    warp::{Warp, check_span, read_id},
};
use crate::building::{Bounds, fold};
use warpbound_ir::{Builder, Diagnostic, Value};
use warpbound_ops::{Id, IdKind, OpKind, Predicate, gpu, memref, prelude::*};

/// The most threads that a block has on any chip.
const LARGEST_BLOCK: i64 = 1024;

/// Rewrites a `gpu.subgroup_reduce`.
pub fn subgroup_reduce(reduce: gpu::SubgroupReduce<'_>, warp_size: u32) -> Result<(), Diagnostic<'_>> {
    let stride = reduce.cluster_stride().unwrap_or(1);
    if let Some(size) = reduce.cluster_size() {
        check_span(*reduce, size.saturating_mul(stride), warp_size)?;
    }
    let warp = Warp::before(*reduce, warp_size);
    let reduction = Reduction {
        warp,
        cluster: Cluster::within(warp, reduce.cluster_size().unwrap_or(warp.size), stride),
        combiner: Combiner::Named(reduce.op()),
    };
    let total = if reduce.uniform() {
        reduction.over_all_lanes(reduce.value())
    } else {
        reduction.over_active_lanes(reduce.value())
    };
    reduce.replace_with(&[total]);
    Ok(())
}

/// Rewrites a `gpu.all_reduce`: each warp reduces its lanes, and then each thread the warps' totals.
pub fn all_reduce(reduce: gpu::AllReduce<'_>, warp_size: u32) {
    let warp = Warp::before(*reduce, warp_size);
    let combiner = match reduce.op() {
        Some(operation) => Combiner::Named(operation),
        None => Combiner::Region(reduce),
    };
    let reduction = Reduction { warp, cluster: Cluster { size: warp.size, stride: 1 }, combiner };
    let of_warp = reduction.over_all_lanes(reduce.value());
    let of_block = reduction.over_warps(of_warp);
    reduce.replace_with(&[of_block]);
}

/// The lanes that share a total. With a size of 2 and a stride of 4, those are lanes 0 and 4, lanes
/// 1 and 5, and so on up to 3 and 7; then lanes 8 and 12.
#[derive(Clone, Copy)]
struct Cluster {
    /// How many they are: a power of two.
    size: i64,
    /// From one to the next: a power of two.
    stride: i64,
}

impl Cluster {
    /// As much of such a cluster as fits the warp.
    fn within(warp: Warp<'_>, size: i64, stride: i64) -> Self {
        let stride = stride.clamp(1, warp.size);
        Self { size: size.clamp(1, warp.size / stride), stride }
    }

    /// After this many lanes, the pattern of clusters repeats.
    fn span(self) -> i64 {
        self.size * self.stride
    }

    /// The lowest lane of this lane's cluster.
    fn first_lane(self, warp: Warp<'_>) -> Value<'_> {
        let place_bits = (self.size - 1) * self.stride;
        warp.at.with_constant(OpKind::ArithAndi, warp.lane, !place_bits)
    }
}

/// A reduction whose ops are being created.
struct Reduction<'a> {
    /// Where they go.
    warp: Warp<'a>,
    /// Which lanes it combines.
    cluster: Cluster,
    /// How it combines two values.
    combiner: Combiner<'a>,
}

impl<'a> Reduction<'a> {
    /// Reduces as a tree, which every lane of the warp must reach. The lowest lane of each cluster
    /// gathers the others, and then tells them the total.
    fn over_all_lanes(&self, value: Value<'a>) -> Value<'a> {
        let Self { warp, cluster, combiner } = *self;
        let at = warp.at;
        let lane_count = count_lanes(warp);
        let mask = warp.mask_of_first(lane_count);
        let mut total = value;
        for level in 0..cluster.size.ilog2() {
            let distance = cluster.stride << level;
            let partner = at.with_constant(OpKind::ArithXori, warp.lane, distance);
            let of_partner = warp.read_partner(mask, total, distance, cluster.span());
            let of_both = combiner.combine(at, total, of_partner);
            let partner_exists = at.compare(Predicate::Ult, partner, lane_count);
            total = at.select(partner_exists, of_both, total);
        }
        warp.read_lane(mask, total, cluster.first_lane(warp), cluster.span())
    }

    /// Reduces over whichever lanes are here. Each goes through its cluster a lane at a time.
    fn over_active_lanes(&self, value: Value<'a>) -> Value<'a> {
        let Self { warp, cluster, combiner } = *self;
        let at = warp.at;
        let mask = warp.active_mask();
        let first_lane = cluster.first_lane(warp);
        let offsets = Bounds {
            lower: warp.lanes(0),
            upper: warp.lanes(cluster.span()),
            step: warp.lanes(cluster.stride),
        };
        // A combiner may have no neutral value, so the total starts at the first active lane's.
        let not_started = at.int(at.context.int(1), 0);
        let [total, _] = fold(at, offsets, [value, not_started], |at, offset, [total, has_started]| {
            let warp = warp.inside(at);
            let source = at.binary(OpKind::ArithAddi, first_lane, offset);
            let is_active = warp.is_in_mask(mask, source);
            let next = warp.read_lane(mask, value, source, cluster.span());
            let combined = combiner.combine(at, total, next);
            let with_next = at.select(has_started, combined, next);
            let total = at.select(is_active, with_next, total);
            let has_started = at.binary(OpKind::ArithOri, has_started, is_active);
            [total, has_started]
        });
        total
    }

    /// Reduces a value that each warp of the block has, through a slot for each in shared memory.
    fn over_warps(&self, of_warp: Value<'a>) -> Value<'a> {
        let Self { warp, combiner, .. } = *self;
        let at = warp.at;
        let ty = of_warp.ty();
        let shared = gpu::AddressSpace::Workgroup.to_attr(at.context);
        let slots = memref::Alloca::new(at, ty.buffer(&[LARGEST_BLOCK / warp.size], Some(shared))).value();

        let own_slot = read_id(at, IdKind::Subgroup);
        let is_first_lane = at.compare(Predicate::Eq, warp.lane, warp.lanes(0));
        memref::Store::new(at.when(is_first_lane), of_warp, slots, &[own_slot]).build();
        gpu::Barrier::new(at).build();

        let load = |at, slot| memref::Load::new(at, ty, slots, &[slot]).value();
        let later_slots =
            Bounds { lower: at.index(1), upper: read_id(at, IdKind::SubgroupCount), step: at.index(1) };
        let first = load(at, at.index(0));
        let [total] =
            fold(at, later_slots, [first], |at, slot, [total]| [combiner.combine(at, total, load(at, slot))]);
        // If the reduction is in a loop, the next turn writes the slots again.
        gpu::Barrier::new(at).build();
        total
    }
}

/// How many lanes this warp has. The last one of a block may not be full.
pub fn count_lanes(warp: Warp<'_>) -> Value<'_> {
    let at = warp.at;
    let in_block = count_threads(at);
    let in_earlier_warps = at.with_constant(OpKind::ArithMuli, read_id(at, IdKind::Subgroup), warp.size);
    let remaining = at.binary(OpKind::ArithSubi, in_block, in_earlier_warps);
    let count = at.with_constant(OpKind::ArithMinsi, remaining, warp.size);
    at.resize_unsigned(count, warp.lane.ty())
}

/// How many threads the block has.
fn count_threads(at: Builder<'_>) -> Value<'_> {
    let size = |axis| Id { kind: IdKind::BlockDim, axis }.build(at, None);
    let in_plane = at.binary(OpKind::ArithMuli, size(0), size(1));
    at.binary(OpKind::ArithMuli, in_plane, size(2))
}
