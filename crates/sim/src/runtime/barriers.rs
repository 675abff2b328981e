//! Block and named barriers, and the diagnosis of a block that cannot go on.

use super::{Machine, State, Step, Thread};
use crate::{Error, FaultKind, error::triple, tables::Meeting};

const BARRIER_IDS: u64 = 16;

impl Thread {
    /// The id and thread count of the barrier at which it waits.
    fn barrier(&self) -> Option<(u64, u64)> {
        matches!(self.state, State::Waiting(Meeting::Barrier(_)))
            .then_some((self.operands[0], self.operands[1]))
    }

    fn waits_with(&self, other: &Self) -> bool {
        self.barrier() == other.barrier() && self.place().eq(other.place())
    }
}

impl Machine {
    /// Lets all threads go on that can. False once all have ended.
    pub(super) fn release(&mut self) -> Step<bool> {
        if !self.threads.iter().any(Thread::is_live) {
            return Ok(false);
        }
        let width = self.warp_size();
        let mut barriers = Vec::new();
        for first in (0..self.threads.len()).step_by(width) {
            self.release_lanes(first)?;
            let waiter =
                self.threads[first..].iter().take(width).position(|thread| thread.barrier().is_some());
            if let Some(waiter) = waiter.map(|lane| first + lane)
                && barriers
                    .iter()
                    .all(|&other: &usize| self.threads[other].barrier() != self.threads[waiter].barrier())
            {
                barriers.push(waiter);
            }
        }
        barriers.into_iter().try_for_each(|waiter| self.release_barrier(waiter))?;
        let can_run = self.threads.iter().any(|thread| thread.state == State::Ready);
        match self.threads.iter().position(Thread::is_live) {
            Some(waiter) if !can_run => Err(self.explain_wait(waiter)),
            live => Ok(live.is_some()),
        }
    }

    fn release_barrier(&mut self, waiter: usize) -> Step<()> {
        let (leader, width) = (&self.threads[waiter], self.warp_size());
        let (State::Waiting(Meeting::Barrier(vote)), Some((id, count))) = (leader.state, leader.barrier())
        else {
            return Ok(());
        };
        let misuse = |message| {
            Err(self.fault_of(Some(waiter), FaultKind::DivergentBarrier, (leader.site, None), message))
        };
        if id >= BARRIER_IDS {
            return misuse(format!("barrier id is {id}, above the limit of {}", BARRIER_IDS - 1));
        } else if count % width as u64 != 0 {
            return misuse(format!("barrier count is {count}, no multiple of the warp size {width}"));
        }
        let (mut members, mut arrived) = (Vec::new(), 0);
        for (warp, lanes) in self.threads.chunks(width).enumerate() {
            // Warps may reach a counted barrier from different places, but the lanes of one may not.
            let Some(first) = lanes.iter().find(|thread| thread.state != State::Exited) else { continue };
            let model = if count == 0 { leader } else { first };
            if first.barrier() == leader.barrier()
                && lanes.iter().all(|thread| thread.state == State::Exited || thread.waits_with(model))
            {
                members.extend(
                    (0..lanes.len()).filter(|&lane| lanes[lane].is_live()).map(|lane| warp * width + lane),
                );
                arrived += width as u64;
            } else if count == 0 {
                return Ok(());
            }
        }
        if count != 0 && arrived > count {
            return misuse(format!(
                "{arrived} threads reach barrier {id} at once, above its count of {count}"
            ));
        } else if arrived < count {
            return Ok(());
        }
        let yes = members.iter().filter(|&&member| self.threads[member].operands[2] != 0).count();
        for &member in &members {
            let thread = &mut self.threads[member];
            (thread.state, thread.answer) = (State::Ready, vote.decide(yes, members.len()));
        }
        if count == 0 {
            self.races.order_block()
        } else {
            self.races.order(&members)
        }
        Ok(())
    }

    fn explain_wait(&self, waiter: usize) -> Error {
        let (thread, width) = (&self.threads[waiter], self.warp_size());
        let mut others = self.threads.iter().enumerate();
        let (kind, what, missing) = match thread.barrier() {
            Some((id, count)) => {
                let missing = others.find(|&(index, other)| {
                    (count == 0 || index / width == waiter / width)
                        && other.state != State::Exited
                        && !other.waits_with(thread)
                });
                match missing {
                    Some(_) => (FaultKind::DivergentBarrier, "divergent barrier".to_owned(), missing),
                    None => (
                        FaultKind::Deadlock,
                        format!("deadlock: fewer than {count} threads reach barrier {id}"),
                        None,
                    ),
                }
            }
            None => {
                let mask = thread.operands[0];
                let missing = others.find(|&(index, other)| {
                    index / width == waiter / width
                        && mask >> (index % width) & 1 != 0
                        && other.is_live()
                        && (other.state, other.operands[0]) != (thread.state, mask)
                });
                (FaultKind::Deadlock, format!("deadlock among the lanes of mask {mask:#x}"), missing)
            }
        };
        let Some((index, other)) = missing else {
            return self.fault_of(Some(waiter), kind, (thread.site, None), what);
        };
        let fate = if other.is_live() { "waits elsewhere" } else { "has returned without reaching it" };
        let message = format!("{what}: thread {} {fate}", triple(self.thread_id(index)));
        self.fault_of(Some(waiter), kind, (thread.site, other.is_live().then_some(other.site)), message)
    }
}
