//! Explains why a block cannot go on.

use super::{
    machine::{Culprit, Machine},
    thread::{Barrier, State, Thread},
};
use crate::{
    error::{Error, FaultKind},
    tables::Meeting,
};

impl Machine {
    /// What `waiter` waits for, when no thread can run.
    pub(super) fn explain_stall(&self, waiter: usize) -> Error {
        let explained = self.explain_incomplete_warpgroup().or_else(|| self.explain_mbarrier());
        if let Some(error) = explained.or_else(|| self.explain_incomplete_warp()) {
            return error;
        }
        // Those at a cluster's barrier wait only for the others.
        let is_stuck_in_block =
            |_, thread: &Thread| thread.is_live() && thread.state != State::Waiting(Meeting::Cluster);
        let waiter = self.find_thread(is_stuck_in_block).unwrap_or(waiter);
        match self.threads[waiter].barrier() {
            Some(barrier) => self.explain_barrier(waiter, barrier),
            None => self.explain_masked_op(waiter),
        }
    }

    fn explain_barrier(&self, waiter: usize, barrier: Barrier) -> Error {
        // A counted barrier needs no particular warp, but it needs all of the waiter's own.
        let absent = self.find_thread(|index, other| {
            let is_in_block = self.grid.rank_of(index) == self.grid.rank_of(waiter);
            let is_needed = (barrier.is_for_whole_block() && is_in_block) || self.in_same_warp(index, waiter);
            is_needed && !other.has_exited() && !other.waits_with(&self.threads[waiter])
        });
        if let Some(absent) = absent {
            return self.blame_absence(waiter, absent, FaultKind::DivergentBarrier, "divergent barrier");
        }
        let message = format!("deadlock: fewer than {} threads reach barrier {}", barrier.count, barrier.id);
        self.fault_of_waiter(waiter, FaultKind::Deadlock, message)
    }

    fn explain_masked_op(&self, waiter: usize) -> Error {
        let thread = &self.threads[waiter];
        let mask = thread.lane_mask();
        let absent = self.find_thread(|index, other| {
            let lane = index % self.warp_size;
            let is_needed = self.in_same_warp(index, waiter) && mask & (1 << lane) != 0;
            is_needed && other.is_awaited_by(thread) && !other.matches_masked(thread)
        });
        let what = format!("deadlock among the lanes of mask {mask:#x}");
        match absent {
            Some(absent) => self.blame_absence(waiter, absent, FaultKind::Deadlock, &what),
            None => self.fault_of_waiter(waiter, FaultKind::Deadlock, what),
        }
    }

    /// A fault of `waiter` that says what became of the thread which it waits for.
    pub(super) fn blame_absence(&self, waiter: usize, absent: usize, kind: FaultKind, what: &str) -> Error {
        let other = &self.threads[absent];
        let fate = if other.is_live() { "waits elsewhere" } else { "has returned without reaching it" };
        let message = format!("{what}: {} {fate}", self.name_thread(absent, Some(waiter)));
        let culprit = Culprit {
            thread: Some(waiter),
            site: self.threads[waiter].site,
            other_site: other.is_live().then_some(other.site),
        };
        self.blame(culprit, kind, message)
    }

    fn find_thread(&self, test: impl Fn(usize, &Thread) -> bool) -> Option<usize> {
        (0..self.threads.len()).find(|&index| test(index, &self.threads[index]))
    }

    fn in_same_warp(&self, one: usize, other: usize) -> bool {
        one / self.warp_size == other / self.warp_size
    }
}
