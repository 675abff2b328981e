//! NVIDIA's asynchronous operations.
//!
//! Each moves its data at once. A right program cannot tell that from any later time, and a wrong one
//! is caught: `flights` keeps the bytes of each operation, and it is a fault to touch them until the
//! thread knows of a wait that ends it.

mod copies;
mod flights;
mod tracks;

use super::machine::{Machine, Step};
use crate::tables::{ASYNC_OPERANDS, AsyncOp, Queue, Role, SiteId};
use flights::Flights;
use tracks::{Track, Tracks};

/// The asynchronous operations of the running block.
#[derive(Default)]
pub struct Asynchronous {
    flights: Flights,
    tracks: Tracks,
}

impl Machine {
    /// Runs the operation at a site on the running thread.
    pub(super) fn run_async(&mut self, operands: [u64; ASYNC_OPERANDS], site: SiteId) -> Step<()> {
        let (Some(thread), &Role::Async(op)) = (self.current, self.role(site)) else { return Ok(()) };
        self.spend(1, site)?;
        self.settle_store()?;
        let [first, second, third, ..] = operands;
        match op {
            AsyncOp::Copy { bytes } => {
                self.start_copy(copies::Request { to: first, from: second, bytes, read: third }, site)?;
            }
            AsyncOp::Commit(queue) => self.asynchronous.tracks.commit(Track::Queue { thread, queue }),
            AsyncOp::Wait(queue) => self.wait_for_groups(Track::Queue { thread, queue }, first, thread),
            AsyncOp::WaitForAllCopies => {
                let track = Track::Queue { thread, queue: Queue::Copies };
                self.asynchronous.tracks.commit(track);
                self.wait_for_groups(track, 0, thread);
            }
        }
        Ok(())
    }

    /// A thread waits for all groups of a track but the `latest`.
    fn wait_for_groups(&mut self, track: Track, latest: u64, thread: usize) {
        let tracks = &mut self.asynchronous.tracks;
        let ended = tracks.close_groups(track, latest);
        tracks.see_end(track, ended, self.races.event(thread));
    }
}
