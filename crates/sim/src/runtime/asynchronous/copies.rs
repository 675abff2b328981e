//! `cp.async`: one thread's copy of 4, 8 or 16 bytes from global to shared memory.

use super::{flights::Flight, tracks::Track};
use crate::{
    error::FaultKind,
    runtime::machine::{Machine, Step},
    tables::{Access, Queue, SiteId},
};
use warpbound_ops::Space;

const MOST_BYTES: usize = 16;

/// The operands of a copy.
pub struct Request {
    pub to: u64,
    pub from: u64,
    /// How many are written.
    pub bytes: u64,
    /// How many are read. Zeros follow them.
    pub read: u64,
}

impl Machine {
    pub(super) fn start_copy(&mut self, request: Request, site: SiteId) -> Step<()> {
        let Request { to, from, bytes, read } = request;
        if read > bytes {
            let message = format!("an asynchronous copy of {bytes} bytes is told to read {read}");
            return Err(self.fault(FaultKind::Memory, site, message));
        }
        let thread = self.current.unwrap_or(0);
        let ticket = self.asynchronous.tracks.start(Track::Queue { thread, queue: Queue::Copies });
        let flight = Flight { ticket, name: "asynchronous copy", thread, site };

        let mut data = [0; MOST_BYTES];
        // A copy that reads nothing may have any source.
        if read > 0 {
            data[..read as usize].copy_from_slice(self.access_in_flight(from, read, Access::READ, flight)?);
            self.check_pointer(from, Space::Global, bytes, Access::READ, site)?;
        }
        let data = &data[..bytes as usize];

        let to = self.shared_address(to, site)?;
        // Like stores, copies of one and the same value are no race.
        match self.memory.find(to, bytes) {
            Some(span) if self.memory.bytes(span) == Some(data) && self.is_being_written(span) => {
                self.mark(span, Access::WRITE, flight);
            }
            _ => self.access_in_flight(to, bytes, Access::WRITE, flight)?.copy_from_slice(data),
        }
        self.check_pointer(to, Space::Workgroup, bytes, Access::WRITE, site)
    }
}
