//! Barriers of the whole block, and those with a count of threads.

use super::{
    machine::{Machine, Step},
    races::Gate,
    thread::{Barrier, State},
};
use crate::{
    error::FaultKind,
    tables::{Meeting, Vote},
};
use rustc_hash::FxHashMap;

const LAST_BARRIER_ID: u64 = 15;

/// The threads that have arrived at a barrier and gone on, by the rank of their block and the barrier's id.
pub type EarlyArrivals = FxHashMap<(usize, u64), Early>;

/// Those of one barrier.
#[derive(Default)]
pub struct Early {
    count: u64,
    gate: Gate,
}

/// The warps that have wholly reached a barrier.
#[derive(Default)]
struct Arrivals {
    /// Their threads, apart from those that have exited.
    members: Vec<usize>,
    /// What they add to the barrier's count: a full warp each.
    count: u64,
}

impl Machine {
    /// A thread counts towards a barrier, and does not wait.
    pub(super) fn arrive_at_named_barrier(&mut self, thread: usize, id: u64, count: u64) {
        let key = (self.grid.rank_of(thread), id);
        let early = self.early_arrivals.entry(key).or_default();
        early.count += 1;
        self.races.arrive(&mut early.gate, thread, true);
        if early.count == count {
            self.early_arrivals.remove(&key);
        }
    }

    /// Opens each barrier that has all its threads.
    pub(super) fn release_barriers(&mut self) -> Step<()> {
        for leader in self.barrier_leaders() {
            self.release_barrier(leader)?;
        }
        Ok(())
    }

    /// One thread for each barrier that may open. A warp reaches a barrier only as a whole, so its
    /// first waiter speaks for it.
    fn barrier_leaders(&self) -> Vec<usize> {
        let mut leaders: Vec<usize> = Vec::new();
        for (warp, lanes) in self.threads.chunks(self.warp_size).enumerate() {
            let Some(lane) = lanes.iter().position(|thread| thread.barrier().is_some()) else { continue };
            let barrier = lanes[lane].barrier();
            let waiter = warp * self.warp_size + lane;
            let is_at_same = |&leader: &usize| {
                self.threads[leader].barrier() == barrier
                    && self.grid.rank_of(leader) == self.grid.rank_of(waiter)
            };
            if !leaders.iter().any(is_at_same) {
                leaders.push(waiter);
            }
        }
        leaders
    }

    fn release_barrier(&mut self, leader: usize) -> Step<()> {
        let thread = &self.threads[leader];
        let State::Waiting(Meeting::Barrier(vote)) = thread.state else { return Ok(()) };
        let Some(barrier) = thread.barrier() else { return Ok(()) };
        let Barrier { id, count } = barrier;
        let misuse = |message| Err(self.fault_of_waiter(leader, FaultKind::DivergentBarrier, message));
        if id > LAST_BARRIER_ID {
            return misuse(format!("barrier id is {id}, above the limit of {LAST_BARRIER_ID}"));
        }
        if count % self.warp_size as u64 != 0 {
            return misuse(format!(
                "barrier count is {count}, no multiple of the warp size {}",
                self.warp_size
            ));
        }
        let Some(arrivals) = self.arrivals(leader, barrier) else { return Ok(()) };
        let key = (self.grid.rank_of(leader), id);
        let early = self.early_arrivals.get(&key).map_or(0, |early| early.count);
        let arrived = arrivals.count + early - early % self.warp_size as u64;
        if !barrier.is_for_whole_block() && arrived > count {
            return misuse(format!(
                "{arrived} threads reach barrier {id} at once, above its count of {count}"
            ));
        }
        if arrived >= count {
            if let Some(early) = self.early_arrivals.remove(&key) {
                let mut passage = early.gate.open();
                arrivals.members.iter().for_each(|&member| self.races.pass(&mut passage, member));
            }
            self.open_barrier(barrier, vote, &arrivals.members);
        }
        Ok(())
    }

    /// `None` if the barrier is for the whole block, and a warp is missing.
    fn arrivals(&self, leader: usize, barrier: Barrier) -> Option<Arrivals> {
        let block = self.grid.threads_of(self.grid.rank_of(leader));
        let leader = &self.threads[leader];
        let mut arrivals = Arrivals::default();
        for (warp, lanes) in (block.start / self.warp_size..).zip(self.threads[block].chunks(self.warp_size))
        {
            let Some(first) = lanes.iter().find(|thread| !thread.has_exited()) else { continue };
            // Warps may reach a counted barrier from different places, but the lanes of one may not.
            let model = if barrier.is_for_whole_block() { leader } else { first };
            let has_arrived = first.barrier() == Some(barrier)
                && lanes.iter().all(|thread| thread.has_exited() || thread.waits_with(model));
            if has_arrived {
                let live_lanes = (0..lanes.len()).filter(|&lane| lanes[lane].is_live());
                arrivals.members.extend(live_lanes.map(|lane| warp * self.warp_size + lane));
                arrivals.count += self.warp_size as u64;
            } else if barrier.is_for_whole_block() {
                return None;
            }
        }
        Some(arrivals)
    }

    fn open_barrier(&mut self, barrier: Barrier, vote: Vote, members: &[usize]) {
        let in_favour = members.iter().filter(|&&member| self.threads[member].barrier_predicate()).count();
        let answer = vote.decide(in_favour, members.len());
        for &member in members {
            self.threads[member].wake(answer);
        }
        if barrier.is_for_whole_block() && self.grid.joined_blocks == 1 {
            self.races.order_block();
        } else {
            self.races.order(members);
        }
    }
}
