//! Decides which lanes of a warp run an operation together. A warp is known by its first thread,
//! and a set of its lanes is a mask.

use super::{
    lane_ops::{Group, lanes_of},
    machine::{Machine, Step},
    thread::{State, Thread},
};
use crate::{
    error::FaultKind,
    tables::{LaneOp, Meeting},
};
use warpbound_target::PermuteReach;

impl Machine {
    /// Lets lanes of the warp that starts at thread `first` go on, if any can.
    pub(super) fn release_lanes(&mut self, first: usize) -> Step<()> {
        self.release_masked(first)?;
        // A lane that can still run may yet join a convergent operation.
        if !self.warp(first).iter().any(Thread::is_ready) {
            self.release_convergent(first)?;
        }
        Ok(())
    }

    /// Runs each masked operation that every live lane of its mask has reached.
    fn release_masked(&mut self, first: usize) -> Step<()> {
        let mut unvisited =
            self.lanes_where(first, |thread| matches!(thread.state, State::Waiting(Meeting::Masked(_))));
        while let Some(lane) = lanes_of(unvisited).next() {
            let leader = &self.threads[first + lane];
            let mask = leader.lane_mask();
            let present = self.lanes_where(first, |thread| thread.matches_masked(leader));
            if let Some(lane) = lanes_of(present & !mask).next() {
                let message =
                    format!("lane {lane} executes this operation, but its mask {mask:#x} leaves it out");
                return Err(self.fault_of_waiter(first + lane, FaultKind::Deadlock, message));
            }
            unvisited &= !present;
            let expected = mask & self.lanes_where(first, |thread| thread.is_awaited_by(leader));
            if let State::Waiting(meeting) = leader.state
                && present == expected
            {
                self.execute(meeting, first, present);
            }
        }
        Ok(())
    }

    /// The lanes that are furthest behind go first, so that they catch up with the others.
    fn release_convergent(&mut self, first: usize) -> Step<()> {
        let is_waiting = |thread: &&Thread| matches!(thread.state, State::Waiting(Meeting::Convergent(_)));
        let waiting = self.warp(first).iter().filter(is_waiting);
        let Some(leader) = waiting.min_by(|one, other| one.place().cmp(other.place())) else { return Ok(()) };
        let present = self
            .lanes_where(first, |thread| thread.state == leader.state && thread.place().eq(leader.place()));
        let State::Waiting(meeting) = leader.state else { return Ok(()) };
        if meeting == Meeting::Convergent(LaneOp::Matrix) {
            if present.count_ones() as usize != self.warp_size {
                return Ok(());
            }
            self.run_matrix_op(first)?;
        }
        self.execute(meeting, first, present);
        Ok(())
    }

    /// Gives each lane that is `present` its answer, and lets it go on.
    fn execute(&mut self, meeting: Meeting, first: usize, present: u64) {
        let (Meeting::Masked(op) | Meeting::Convergent(op)) = meeting else { return };
        let group = Group {
            warp: self.warp(first),
            warp_size: self.warp_size,
            present,
            first_operand: if let Meeting::Masked(_) = meeting { 1 } else { 0 },
            permutes_in_halves: self.target.is_some_and(|chip| chip.permute_reach() != PermuteReach::Whole),
        };
        let answers = group.answers(op);
        for lane in lanes_of(present) {
            self.threads[first + lane].wake(answers[lane]);
        }
        match op {
            LaneOp::Sync => {
                let members: Vec<_> = lanes_of(present).map(|lane| first + lane).collect();
                self.races.order(&members);
            }
            LaneOp::EndWave => {
                for lane in lanes_of(self.lanes_where(first, Thread::is_live)) {
                    self.threads[first + lane].state = State::Exited;
                }
            }
            _ => {}
        }
    }

    /// The last warp of a block may have fewer threads than lanes.
    pub(super) fn warp(&self, first: usize) -> &[Thread] {
        &self.threads[first..self.threads.len().min(first + self.warp_size)]
    }

    fn lanes_where(&self, first: usize, test: impl Fn(&Thread) -> bool) -> u64 {
        let mut mask = 0;
        for (lane, thread) in self.warp(first).iter().enumerate() {
            mask |= u64::from(test(thread)) << lane;
        }
        mask
    }
}
