//! NVIDIA's lane ops, whose instructions all take the mask.

use super::Nvvm;
use crate::{
    emit::intrinsic,
    lanes::{LaneOps, Lowered, Site},
};
use warpbound_ir::Value;
use warpbound_ops::{OpKind, nvvm, prelude::*, simt};

const FIRST_WITH_LANE_OPS: u32 = 30;
const FIRST_WITH_SLEEP: u32 = 70;
const SLEEP_NANOSECONDS: i64 = 64;
/// As the last operand of `shfl`, this makes the whole warp one segment.
const LAST_LANE: i64 = 31;

impl LaneOps for Nvvm {
    fn lane_mask<'a>(&self, site: Site<'a>) -> Lowered<'a> {
        check_chip(site)?;
        Ok(site.call("llvm.nvvm.activemask", &[]))
    }

    fn ballot<'a>(&self, site: Site<'a>, op: simt::Ballot<'a>) -> Lowered<'a> {
        check_chip(site)?;
        let mask = site.narrow(op.mask());
        let votes = site.call("llvm.nvvm.vote.ballot.sync", &[mask, op.predicate()]);
        // Before sm_70 the vote also counts active lanes outside the mask.
        Ok(site.at.binary(OpKind::ArithAndi, votes, mask))
    }

    fn read_first_lane<'a>(&self, site: Site<'a>, op: simt::ReadFirstLane<'a>) -> Lowered<'a> {
        check_chip(site)?;
        let mask = site.narrow(op.mask());
        let first = site.first_lane(op.mask());
        site.in_words(op.value(), |word| fetch(site, mask, word, first))
    }

    fn shuffle<'a>(&self, site: Site<'a>, op: simt::ShuffleIdx<'a>) -> Lowered<'a> {
        check_chip(site)?;
        let mask = site.narrow(op.mask());
        let transfer = site.shuffle_of_word(op, |word, lane| match site.butterfly() {
            Some(distance) => site
                .call("llvm.nvvm.shfl.sync.bfly.i32", &[mask, word, site.int(distance), site.int(LAST_LANE)]),
            None => fetch(site, mask, word, lane),
        })?;
        let value = op.value();
        if value.ty().float_bits() != Some(64) {
            return site.in_words(value, transfer);
        }
        // These only name the halves of a register. LLVM would shift and mask to take it apart.
        let halves = ["llvm.nvvm.d2i.lo", "llvm.nvvm.d2i.hi"].map(|half| transfer(site.call(half, &[value])));
        Ok(intrinsic(site.at, "llvm.nvvm.lohi.i2d", &halves).results_type(value.ty()).value())
    }

    fn sync_lanes<'a>(&self, site: Site<'a>, op: simt::SyncLanes<'a>) -> Lowered<'a, ()> {
        check_chip(site)?;
        site.perform("llvm.nvvm.bar.warp.sync", &[site.narrow(op.mask())]);
        Ok(())
    }

    fn suspend(&self, site: Site<'_>) {
        if site.target.generation() >= FIRST_WITH_SLEEP {
            site.perform("llvm.nvvm.nanosleep", &[site.int(SLEEP_NANOSECONDS)]);
        }
    }

    fn exit<'a>(&self, _: Site<'a>) -> Lowered<'a, &'static str> {
        Ok("llvm.nvvm.exit")
    }

    fn barrier(&self, site: Site<'_>) {
        nvvm::Barrier0::new(site.at).build();
    }
}

fn check_chip(site: Site<'_>) -> Lowered<'_, ()> {
    if site.target.generation() >= FIRST_WITH_LANE_OPS {
        return Ok(());
    }
    let name = site.op.name();
    Err(site
        .op
        .error(format!("{name} needs sm_{FIRST_WITH_LANE_OPS} or later, but the chip is {}", site.target)))
}

/// The `word` that `lane` has.
fn fetch<'a>(site: Site<'a>, mask: Value<'a>, word: Value<'a>, lane: Value<'a>) -> Value<'a> {
    site.call("llvm.nvvm.shfl.sync.idx.i32", &[mask, word, lane, site.int(LAST_LANE)])
}
