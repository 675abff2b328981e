//! AMD's lane ops. Its instructions take no mask: they act on all the lanes that are active.

use super::{Rocdl, butterflies::read_partner};
use crate::{
    emit::intrinsic,
    lanes::{LaneOps, Lowered, Site},
};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, Predicate, llvm, prelude::*, rocdl, scf, simt};
use warpbound_target::PermuteReach;

/// On some chips, `ds_bpermute` stays within each half of a wave64.
const HALF_WAVE: i64 = 32;
/// In units of 64 clocks.
const SLEEP_TIME: i64 = 2;

impl LaneOps for Rocdl {
    fn lane_mask<'a>(&self, site: Site<'a>) -> Lowered<'a> {
        let yes = site.at.int(site.at.context.int(1), 1);
        Ok(vote(site, yes))
    }

    fn ballot<'a>(&self, site: Site<'a>, op: simt::Ballot<'a>) -> Lowered<'a> {
        let votes = vote(site, op.predicate());
        Ok(site.at.binary(OpKind::ArithAndi, votes, site.narrow(op.mask())))
    }

    fn read_first_lane<'a>(&self, site: Site<'a>, op: simt::ReadFirstLane<'a>) -> Lowered<'a> {
        let first = site.first_lane(op.mask());
        if is_same_for_all(op.mask()) {
            read_lane(site, op.value(), first)
        } else {
            read_lane_in_turns(site, op.value(), first)
        }
    }

    fn shuffle<'a>(&self, site: Site<'a>, op: simt::ShuffleIdx<'a>) -> Lowered<'a> {
        let width = op.width().constant();
        let reach = site.target.permute_reach();
        let may_cross_halves =
            i64::from(site.target.warp_size()) > HALF_WAVE && width.is_none_or(|width| width > HALF_WAVE);
        let butterfly = site.butterfly().filter(|&distance| distance < HALF_WAVE);
        if may_cross_halves && reach == PermuteReach::Half {
            let width = width.map_or("not a constant".into(), |width| width.to_string());
            Err(site.op.error(format!(
                "shuffle width is {width}, but {} in wave64 can only shuffle within {HALF_WAVE} lanes",
                site.target
            )))
        } else if let Some(distance) = butterfly {
            site.shuffle(op, |word, _| read_partner(site, word, distance))
        } else if may_cross_halves && reach == PermuteReach::HalfWithSwap {
            site.shuffle(op, |word, lane| site.call("llvm.amdgcn.wave.shuffle", &[word, lane]))
        } else {
            site.shuffle(op, |word, lane| permute(site, word, lane))
        }
    }

    fn sync_lanes<'a>(&self, site: Site<'a>, _: simt::SyncLanes<'a>) -> Lowered<'a, ()> {
        between_fences(site.at, "wavefront", || site.perform("llvm.amdgcn.wave.barrier", &[]));
        Ok(())
    }

    fn suspend(&self, site: Site<'_>) {
        site.perform("llvm.amdgcn.s.sleep", &[site.int(SLEEP_TIME)]);
    }

    fn exit<'a>(&self, site: Site<'a>) -> Lowered<'a, &'static str> {
        let function = site.op.ancestors().find(|op| op.is_function());
        if !function.is_some_and(Op::is_kernel) {
            return Err(site.op.error(format!(
                "{} in a device function would end the whole wave on {}: inline the function into its kernel",
                site.op.name(),
                site.target
            )));
        }
        Ok("llvm.amdgcn.endpgm")
    }

    fn barrier(&self, site: Site<'_>) {
        between_fences(site.at, "workgroup", || {
            rocdl::SBarrier::new(site.at).build();
        });
    }
}

/// A bit for each active lane whose predicate holds.
fn vote<'a>(site: Site<'a>, predicate: Value<'a>) -> Value<'a> {
    intrinsic(site.at, "llvm.amdgcn.ballot", &[predicate]).results_type(site.lane_bits()).value()
}

/// The `word` that `lane` has. The instruction names a lane by its word's offset in bytes.
fn permute<'a>(site: Site<'a>, word: Value<'a>, lane: Value<'a>) -> Value<'a> {
    let offset = site.at.with_constant(OpKind::ArithShli, lane, size_of::<u32>().ilog2().into());
    site.call("llvm.amdgcn.ds.bpermute", &[offset, word])
}

/// The `value` that `lane` has. The whole wave must name the same lane.
fn read_lane<'a>(site: Site<'a>, value: Value<'a>, lane: Value<'a>) -> Lowered<'a> {
    site.in_words(value, |word| site.call("llvm.amdgcn.readlane", &[word, lane]))
}

/// [`read_lane`] where groups name different lanes. Each turn serves one group, which then leaves.
fn read_lane_in_turns<'a>(site: Site<'a>, value: Value<'a>, lane: Value<'a>) -> Lowered<'a> {
    let location = site.at.location;
    let turns = scf::While::new(site.at, &[]).results_types(&[value.ty()]).build();

    let turn = Site { at: Builder::at_end(turns.before().add_block(), location), ..site };
    let served = turn.call("llvm.amdgcn.readfirstlane", &[lane]);
    let read = read_lane(turn, value, served)?;
    let waits = turn.at.compare(Predicate::Ne, served, lane);
    scf::Condition::new(turn.at, waits, &[read]).build();

    let again = turns.after().add_block();
    again.add_argument(value.ty(), location);
    scf::Yield::new(Builder::at_end(again, location), &[]).build();
    Ok(turns.result(0))
}

/// Whether all lanes that use a mask together certainly have the same one.
fn is_same_for_all(mask: Value<'_>) -> bool {
    let mut source = mask;
    while let Some(ballot) = source.produced_by::<simt::Ballot>()
        && is_structured(source)
    {
        source = ballot.mask();
    }
    source.constant().is_some() || (source.produced_by::<simt::LaneMask>().is_some() && is_structured(source))
}

/// Among branches, lanes can leave a loop with values from different turns.
fn is_structured(value: Value<'_>) -> bool {
    value.block().is_some_and(|block| block.region().entry() == Some(block))
}

/// A barrier orders memory only with a fence on each side.
fn between_fences(at: Builder<'_>, scope: &str, build_barrier: impl FnOnce()) {
    llvm::Fence::new(at, llvm::AtomicOrdering::Release).syncscope(scope).build();
    build_barrier();
    llvm::Fence::new(at, llvm::AtomicOrdering::Acquire).syncscope(scope).build();
}
