//! The bytes that asynchronous operations read and write, and the check of each access against them.
//!
//! The race detector holds an operation's start against earlier accesses. This holds later accesses
//! against its end.

use super::tracks::Ticket;
use crate::{
    error::{Error, FaultKind},
    memory::{AllocationId, Span},
    runtime::machine::{Culprit, Machine, Step},
    tables::{Access, SiteId},
};
use rustc_hash::FxHashMap;

/// Memory is divided into chunks of this size, which is that of most asynchronous accesses.
const CHUNK_BYTES: usize = u16::BITS as usize;

/// An operation that has started.
#[derive(Clone, Copy)]
pub struct Flight {
    pub ticket: Ticket,
    /// For messages: "asynchronous copy".
    pub name: &'static str,
    /// Who started it, and where.
    pub thread: usize,
    pub site: SiteId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Chunk {
    id: AllocationId,
    index: usize,
}

/// What one operation does to a chunk.
#[derive(Clone, Copy)]
struct Mark {
    flight: Flight,
    /// A bit for each byte that it touches.
    bytes: u16,
}

type Marks = FxHashMap<Chunk, Vec<Mark>>;

/// The operations of a block, as far as some thread may not know of their end.
#[derive(Default)]
pub struct Flights {
    reads: Marks,
    writes: Marks,
}

/// An operation that an access runs into.
struct Conflict {
    flight: Flight,
    /// What the operation does there.
    access: Access,
    /// The first byte that both touch.
    offset: usize,
}

impl Machine {
    /// It is a fault if an access of the running thread could overlap an asynchronous one in time.
    #[inline]
    pub(in crate::runtime) fn check_flights(&mut self, span: Span, access: Access, site: SiteId) -> Step<()> {
        let Flights { reads, writes } = &self.asynchronous.flights;
        if reads.is_empty() && writes.is_empty() {
            return Ok(());
        }
        let mut conflict = self.conflict(span, Access::WRITE);
        if access.writes && conflict.is_none() {
            conflict = self.conflict(span, Access::READ);
        }
        match conflict {
            Some(conflict) => Err(self.touched_in_flight(&conflict, span.id, access, site)),
            None => Ok(()),
        }
    }

    /// Whether, for all the running thread knows, an operation is still writing to a span.
    pub(super) fn is_being_written(&mut self, span: Span) -> bool {
        self.conflict(span, Access::WRITE).is_some()
    }

    /// An access that lasts until its operation ends. The bytes are those at its start.
    pub(super) fn access_in_flight(
        &mut self,
        address: u64,
        size: u64,
        access: Access,
        flight: Flight,
    ) -> Step<&mut [u8]> {
        let address = self.localize(address, flight.site)?;
        self.access(address, size, access, flight.site)?;
        let Some(span) = self.memory.find(address, size) else { return Ok(&mut []) };
        self.mark(span, access, flight);
        Ok(&mut self.memory[span.id].bytes[span.start..span.end])
    }

    /// Notes that an operation touches a span until it ends.
    pub(super) fn mark(&mut self, span: Span, access: Access, flight: Flight) {
        if !self.settings.finds_races {
            return;
        }
        let Flights { reads, writes } = &mut self.asynchronous.flights;
        let tracks = &self.asynchronous.tracks;
        let all_marks = if access.writes { writes } else { reads };
        for (chunk, bytes) in chunks(span) {
            let marks = all_marks.entry(chunk).or_default();
            // The new mark stands in for one of an operation that is sure to end before it.
            for mark in marks.iter_mut().filter(|mark| mark.bytes & bytes != 0) {
                let earlier = mark.flight.ticket;
                if earlier.track == flight.ticket.track
                    || tracks.has_ended_for(earlier, flight.thread, &mut self.races)
                {
                    mark.bytes &= !bytes;
                }
            }
            marks.retain(|mark| mark.bytes != 0);
            marks.push(Mark { flight, bytes });
        }
    }

    /// An operation that makes this kind of `access` to a span, and whose end the running thread does
    /// not know of.
    fn conflict(&mut self, span: Span, access: Access) -> Option<Conflict> {
        let thread = self.current?;
        let Flights { reads, writes } = &self.asynchronous.flights;
        let all_marks = if access.writes { writes } else { reads };
        for (chunk, bytes) in chunks(span) {
            for mark in all_marks.get(&chunk).into_iter().flatten() {
                let common = mark.bytes & bytes;
                if common != 0
                    && !self.asynchronous.tracks.has_ended_for(mark.flight.ticket, thread, &mut self.races)
                {
                    let offset = chunk.index * CHUNK_BYTES + common.trailing_zeros() as usize;
                    return Some(Conflict { flight: mark.flight, access, offset });
                }
            }
        }
        None
    }

    #[cold]
    fn touched_in_flight(
        &self,
        conflict: &Conflict,
        id: AllocationId,
        access: Access,
        site: SiteId,
    ) -> Error {
        let Conflict { flight, offset, .. } = conflict;
        let name = |thread| self.name_thread(thread, self.current);
        let verb = if conflict.access.writes { "writing" } else { "reading" };
        let cause = match self.asynchronous.tracks.witness(flight.ticket) {
            Some(witness) => {
                format!("{} has waited for it, but no barrier follows that wait", name(witness))
            }
            None => "no thread has waited for it".into(),
        };
        let message = format!(
            "{} at byte {offset} of {}, which the {} of {} may still be {verb}: {cause}",
            access.name(),
            self.describe(id),
            flight.name,
            name(flight.thread),
        );
        self.blame(
            Culprit { thread: self.current, site, other_site: Some(flight.site) },
            FaultKind::InFlight,
            message,
        )
    }
}

/// Each chunk of a span, with a bit for each byte of it that the span has.
fn chunks(span: Span) -> impl Iterator<Item = (Chunk, u16)> {
    (span.start / CHUNK_BYTES..span.end.div_ceil(CHUNK_BYTES)).map(move |index| {
        let base = index * CHUNK_BYTES;
        let start = span.start.max(base) - base;
        let end = span.end.min(base + CHUNK_BYTES) - base;
        let bytes = (1u32 << end) - (1u32 << start);
        (Chunk { id: span.id, index }, bytes as u16)
    })
}
