//! `gpu.warp_execute_on_lane_0`, which none of stock's conversions lowers.
//!
//! Its region sees *whole* vectors, of which each lane outside holds one *share*. Shares are numbered in
//! row-major order: of a `vector<4x16xf32>` in shares of `vector<1x2xf32>`, lane 9 holds `[1][2..4]`.
//! A value that has the same type on both sides is lane 0's.

use super::warp::{Warp, check_span};
use crate::{
    building::splat,
    vectors::{all_positions, constant_position, extract, insert, shape_of},
};
use warpbound_ir::{Builder, Diagnostic, Type, Value};
use warpbound_ops::{OpKind, Predicate, gpu, llvm, prelude::*, scf, simt};

/// Runs the region under an `scf.if`, with shuffles that carry values in and out.
pub fn run_on_first_lane(op: gpu::WarpExecuteOnLane0<'_>, warp_size: u32) -> Result<(), Diagnostic<'_>> {
    let width = op.warp_size();
    check_span(*op, width, warp_size)?;
    let body = op.untyped().body();
    let results = op.untyped().results();
    let is_number = |ty: Type<'_>| ty.scalar().is_signless() || ty.scalar().float_bits().is_some();
    if width.count_ones() > 1 || !results.iter().all(|result| is_number(result.ty())) {
        return Err(op.error(format!("{} must span a power of two lanes, and give only numbers", op.name())));
    }

    let warp = Warp::before(*op, warp_size);
    let at = warp.at;
    let lanes = Lanes { warp, mask: warp.active_mask(), width, id: op.laneid() };
    if !op.args().is_empty() || !results.is_empty() {
        lanes.check_id();
    }
    for (argument, share) in body.arguments().into_iter().zip(op.args()) {
        argument.replace_with(lanes.gather(share, argument.ty()));
    }

    // The region may read what other lanes have written, and they may read what it writes.
    simt::SyncLanes::new(at, lanes.mask).build();
    let mut steps = body.ops();
    let Some(end) = steps.pop() else { return Ok(()) };
    let types: Vec<_> = end.operands().into_iter().map(Value::ty).collect();
    let branch = scf::If::new(at, lanes.is(0)).results_types(&types).build();
    let first = Builder::at_end(branch.then_region().add_block(), at.location);
    steps.into_iter().for_each(|step| first.take(step));
    scf::Yield::new(first, &end.operands()).build();
    let others = Builder::at_end(branch.else_region().add_block(), at.location);
    let fillers: Vec<_> = types.iter().map(|&ty| splat(others, ty, 1)).collect();
    scf::Yield::new(others, &fillers).build();
    simt::SyncLanes::new(at, lanes.mask).build();

    let wholes = branch.untyped().results().into_iter();
    let shares: Vec<_> = wholes.zip(results).map(|(whole, share)| lanes.spread(whole, share.ty())).collect();
    op.replace_with(&shares);
    Ok(())
}

/// The lanes that run the op together.
struct Lanes<'a> {
    warp: Warp<'a>,
    mask: Value<'a>,
    /// How many they are. A wider warp holds several such groups.
    width: i64,
    /// This lane's number among them, as the op has it.
    id: Value<'a>,
}

impl<'a> Lanes<'a> {
    fn is(&self, lane: i64) -> Value<'a> {
        let at = self.warp.at;
        at.compare(Predicate::Eq, self.id, at.index(lane))
    }

    /// Shuffles go by the chip's own numbering, so another one traps.
    fn check_id(&self) {
        let at = self.warp.at;
        let real = at.with_constant(OpKind::ArithAndi, self.warp.lane, self.width - 1);
        let differs = at.compare(Predicate::Ne, self.id, at.resize_unsigned(real, self.id.ty()));
        llvm::IntrTrap::new(at.when(differs)).build();
    }

    fn read(&self, value: Value<'a>, lane: i64) -> Value<'a> {
        self.warp.read_lane(self.mask, value, self.warp.lanes(lane), self.width)
    }

    /// The whole of which this lane holds `share`.
    fn gather(&self, share: Value<'a>, whole_type: Type<'a>) -> Value<'a> {
        if share.ty() == whole_type {
            return share;
        }
        let at = self.warp.at;
        let mut whole = splat(at, whole_type, 1);
        for element in elements(&shape_of(whole), &shape_of(share)) {
            let sent = extract(at, share, &constant_position(&element.in_share));
            whole = insert(at, self.read(sent, element.lane), whole, &constant_position(&element.in_whole));
        }
        whole
    }

    /// This lane's share of lane 0's `whole`.
    fn spread(&self, whole: Value<'a>, share_type: Type<'a>) -> Value<'a> {
        if whole.ty() == share_type {
            return self.read(whole, 0);
        }
        let at = self.warp.at;
        let mut share = splat(at, share_type, 1);
        for element in elements(&shape_of(whole), &shape_of(share)) {
            let in_share = constant_position(&element.in_share);
            let received = self.read(extract(at, whole, &constant_position(&element.in_whole)), 0);
            let kept = at.select(self.is(element.lane), received, extract(at, share, &in_share));
            share = insert(at, kept, share, &in_share);
        }
        share
    }
}

/// Where an element is, inside the region and outside it.
struct Element {
    in_whole: Vec<i64>,
    lane: i64,
    in_share: Vec<i64>,
}

fn elements(whole_shape: &[i64], share_shape: &[i64]) -> Vec<Element> {
    let locate = |in_whole: Vec<i64>| {
        let mut lane = 0;
        let mut in_share = Vec::new();
        for (dimension, &share_size) in share_shape.iter().enumerate() {
            lane = lane * (whole_shape[dimension] / share_size) + in_whole[dimension] / share_size;
            in_share.push(in_whole[dimension] % share_size);
        }
        Element { in_whole, lane, in_share }
    };
    all_positions(whole_shape).into_iter().map(locate).collect()
}
