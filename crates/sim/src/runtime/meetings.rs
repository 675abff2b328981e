//! Decides, once every thread of a block has had its turn, which of those that wait go on.

use super::{
    machine::{Machine, Step, cost},
    thread::{State, Thread},
};
use crate::tables::{Meeting, SiteId};

impl Machine {
    /// The running thread comes to a meeting. It must suspend next.
    #[inline]
    pub(super) fn start_waiting(&mut self, meeting: Meeting, site: SiteId) -> Step<()> {
        let thread = self.thread();
        thread.state = State::Waiting(meeting);
        thread.site = site;
        self.spend(cost::WAIT, site)
    }

    /// Lets all threads go on that can. It is a fault if some are left and none can.
    pub(super) fn release_waiters(&mut self) -> Step<()> {
        self.note_ended_blocks()?;
        if !self.threads.iter().any(Thread::is_live) {
            return Ok(());
        }
        for first in (0..self.threads.len()).step_by(self.warp_size) {
            self.release_lanes(first)?;
        }
        self.release_barriers()?;
        self.release_warpgroups()?;
        self.release_cluster();
        self.release_askers();
        if self.threads.iter().any(Thread::is_ready) {
            return Ok(());
        }
        match self.threads.iter().position(Thread::is_live) {
            Some(waiter) => Err(self.explain_stall(waiter)),
            None => Ok(()),
        }
    }
}
