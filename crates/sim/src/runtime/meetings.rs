//! Decides, once every thread of a block has had its turn, which of those that wait go on.

use super::{
    machine::{Machine, Step},
    thread::Thread,
};

impl Machine {
    /// Lets all threads go on that can. It is a fault if some are left and none can.
    pub(super) fn release_waiters(&mut self) -> Step<()> {
        if !self.threads.iter().any(Thread::is_live) {
            return Ok(());
        }
        for first in (0..self.threads.len()).step_by(self.warp_size) {
            self.release_lanes(first)?;
        }
        self.release_barriers()?;
        if self.threads.iter().any(Thread::is_ready) {
            return Ok(());
        }
        match self.threads.iter().position(Thread::is_live) {
            Some(waiter) => Err(self.explain_stall(waiter)),
            None => Ok(()),
        }
    }
}
