//! The threads that wait at an mbarrier, and why they would do so for ever.

use super::{Mbarrier, Mbarriers, Ready};
use crate::{
    error::{Error, FaultKind},
    runtime::{
        asynchronous::{Next, TRY_AGAIN},
        machine::{Machine, Step},
        thread::State,
    },
    tables::{Awaited, Meeting, SiteId},
};

/// Threads that only ask in vain this many times in a row are taken to do so for ever.
const MOST_IDLE_ROUNDS: u32 = 10_000;

impl Machine {
    /// Of a phase that has just ended.
    pub(super) fn wake_waiters(&mut self, barrier: Ready) {
        for index in 0..self.threads.len() {
            let thread = &mut self.threads[index];
            let awaits_phase = matches!(
                thread.state,
                State::Waiting(Meeting::Mbarrier(Awaited::Phase | Awaited::PhaseForATurn))
            );
            if awaits_phase && thread.operands[0] == barrier.address {
                thread.wake(true.into());
                self.see_phase_end(barrier, index);
            }
        }
    }

    /// The hardware keeps only a phase's parity, so any with the other parity counts as ended.
    pub(super) fn await_phase(
        &mut self,
        barrier: Ready,
        state: u64,
        awaited: Awaited,
        site: SiteId,
    ) -> Step<Next> {
        if self.mbarrier(barrier).phase % 2 == state % 2 {
            self.wait_at(barrier.address, awaited, site)?;
            return Ok(Next::Suspend);
        }
        self.see_phase_end(barrier, self.current.unwrap_or(0));
        Ok(Next::Answer(true.into()))
    }

    fn see_phase_end(&mut self, barrier: Ready, thread: usize) {
        if self.settings.finds_races {
            let state = self.asynchronous.mbarriers.get(barrier);
            self.races.pass(&mut state.passage, thread);
            self.asynchronous.tracks.see_end(state.track, state.phase, self.races.event(thread));
        }
    }

    /// The running thread starts to wait.
    pub(super) fn wait_at(&mut self, address: u64, awaited: Awaited, site: SiteId) -> Step<()> {
        self.asynchronous.mbarriers.is_asked = true;
        self.thread().operands[0] = address;
        self.start_waiting(Meeting::Mbarrier(awaited), site)
    }

    /// Lets the threads go on that have asked in vain, unless nothing else has happened for too long.
    pub(in crate::runtime) fn release_askers(&mut self) {
        let Mbarriers { is_asked, idle_rounds, .. } = &mut self.asynchronous.mbarriers;
        if !std::mem::take(is_asked) {
            return;
        }
        if !self.threads.iter().any(|thread| thread.is_ready()) {
            *idle_rounds += 1;
            if *idle_rounds > MOST_IDLE_ROUNDS {
                return;
            }
        }
        for thread in &mut self.threads {
            match thread.state {
                State::Waiting(Meeting::Mbarrier(Awaited::PhaseForATurn)) => thread.wake(false.into()),
                State::Waiting(Meeting::Mbarrier(Awaited::SetUp)) => thread.wake(TRY_AGAIN),
                _ => {}
            }
        }
    }

    /// If a thread waits at an mbarrier when none can run: what that lacks.
    pub(in crate::runtime) fn explain_mbarrier(&self) -> Option<Error> {
        let state_of =
            |waiter: usize| self.asynchronous.mbarriers.by_address.get(&self.threads[waiter].operands[0]);
        let waiters = (0..self.threads.len())
            .filter(|&index| matches!(self.threads[index].state, State::Waiting(Meeting::Mbarrier(_))));
        // A wrong number of bytes is a cause, where a missing arrival may be its effect.
        let waiter = waiters.min_by_key(|&waiter| state_of(waiter).is_some_and(|state| state.bytes == 0))?;
        let thread = &self.threads[waiter];
        let name = self.name_mbarrier(thread.operands[0]);
        let message = match state_of(waiter) {
            Some(state) if thread.state != State::Waiting(Meeting::Mbarrier(Awaited::SetUp)) => {
                format!("deadlock: phase {} of {name} never ends: {}", state.phase, state.what_is_missing())
            }
            _ => format!("deadlock: {name} is never set up"),
        };
        Some(self.fault_of_waiter(waiter, FaultKind::Deadlock, message))
    }
}

impl Mbarrier {
    fn what_is_missing(&self) -> String {
        let mut parts = Vec::new();
        if self.pending > 0 {
            parts.push(format!("it lacks {} of its {} arrivals", self.pending, self.count));
        }
        match self.bytes {
            0 => {}
            1.. => parts.push(format!("it expects {} more bytes than have been copied", self.bytes)),
            _ => parts.push(format!("{} more bytes have been copied than it expects", -self.bytes)),
        }
        parts.join(", and ")
    }
}
