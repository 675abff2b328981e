//! Lowers `simt` ops and the block barrier.

mod site;

pub use site::Site;

use crate::emit::{EXIT, intrinsic};
use warpbound_ir::{Builder, Diagnostic, Failed, Op, Value, report};
use warpbound_ops::{Dialect, OpKind, Typed, meaning, prelude::*, simt};
use warpbound_target::Target;

/// What an op became, or the reason that the chip cannot run it.
pub type Lowered<'a, T = Value<'a>> = Result<T, Diagnostic<'a>>;

/// How a vendor lowers each op. A method creates the code at its site, and leaves the op in place.
pub trait LaneOps {
    /// `simt.lane_mask`, as an integer with a bit for each lane.
    fn lane_mask<'a>(&self, site: Site<'a>) -> Lowered<'a>;

    /// `simt.ballot`, as an integer with a bit for each lane.
    fn ballot<'a>(&self, site: Site<'a>, op: simt::Ballot<'a>) -> Lowered<'a>;

    /// `simt.read_first_lane`.
    fn read_first_lane<'a>(&self, site: Site<'a>, op: simt::ReadFirstLane<'a>) -> Lowered<'a>;

    /// `simt.shuffle_idx`.
    fn shuffle<'a>(&self, site: Site<'a>, op: simt::ShuffleIdx<'a>) -> Lowered<'a>;

    /// `simt.sync_lanes`.
    fn sync_lanes<'a>(&self, site: Site<'a>, op: simt::SyncLanes<'a>) -> Lowered<'a, ()>;

    /// `simt.suspend`.
    fn suspend(&self, site: Site<'_>);

    /// The intrinsic whose call stands for `simt.exit` until control flow is flat.
    fn exit<'a>(&self, site: Site<'a>) -> Lowered<'a, &'static str>;

    /// `gpu.barrier`.
    fn barrier(&self, site: Site<'_>);
}

/// Lowers all of a module's. The ops that this leaves include `gpu.lane_id`.
pub fn lower(device: Op<'_>, target: Target, vendor: &dyn LaneOps) -> Result<(), Failed> {
    let ops = device.find(|op| {
        let kind = op.kind();
        kind.dialect() == Dialect::Simt || kind == OpKind::GpuBarrier
    });
    let mut errors = Vec::new();
    // Last first, so that an op still sees which op made its mask.
    for op in ops.into_iter().rev() {
        if let Err(error) = lower_op(Site { op, at: Builder::before(op), target }, vendor) {
            errors.push(error);
        }
    }
    report(errors.into_iter().rev())
}

fn lower_op<'a>(site: Site<'a>, vendor: &dyn LaneOps) -> Lowered<'a, ()> {
    let replace = |value| site.op.result(0).replace_with(value);
    let as_mask = |bits| site.at.resize_unsigned(bits, site.at.context.int(64));
    match site.op.typed() {
        Typed::SimtLaneMask(_) => replace(as_mask(vendor.lane_mask(site)?)),
        Typed::SimtBallot(op) => replace(as_mask(vendor.ballot(site, op)?)),
        Typed::SimtReadFirstLane(op) => replace(vendor.read_first_lane(site, op)?),
        Typed::SimtShuffleIdx(op) => replace(vendor.shuffle(site, op)?),
        Typed::SimtSyncLanes(op) => vendor.sync_lanes(site, op)?,
        Typed::SimtSuspend(_) => vendor.suspend(site),
        Typed::SimtExit(_) => {
            intrinsic(site.at, vendor.exit(site)?, &[]).attr(EXIT, site.at.context.unit()).build();
        }
        Typed::GpuBarrier(_) => vendor.barrier(site),
        _ => return Ok(()),
    }
    site.op.erase();
    Ok(())
}

/// Whether several threads must run `op` together, so that no pass may part or join them around it.
pub fn is_convergent(op: Op<'_>) -> bool {
    meaning(op).together.is_some()
}
