//! Who knows that which operations have ended.
//!
//! The operations on one *track* are numbered from 0, and end in that order. So a wait sees that some
//! first operations of a track have ended. Any thread that is ordered after that wait knows it too.

use crate::{
    runtime::races::{Event, Races},
    tables::Queue,
};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// A row of operations that end in order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Track {
    Queue {
        thread: usize,
        queue: Queue,
    },
    /// Each `wgmma` of a warpgroup.
    Products {
        first_thread: usize,
    },
    /// The phases of an mbarrier, from one of the block's set-ups on. A copy has the ticket of its phase.
    Phases {
        set_up: usize,
    },
}

/// One operation.
#[derive(Clone, Copy)]
pub struct Ticket {
    pub track: Track,
    pub number: u64,
}

/// A wait that has returned.
struct Sighting {
    /// How many operations had ended.
    ended: u64,
    event: Event,
}

/// Some first operations of one track end no later than one of another.
struct Link {
    /// How many.
    started: u64,
    to: Ticket,
}

/// What has happened on one track.
#[derive(Default)]
struct Progress {
    /// How many operations have started.
    started: u64,
    /// For each group that nobody has waited for, how many had started when it was made.
    groups: VecDeque<u64>,
    /// How many are in the groups before those.
    awaited: u64,
    /// With ever more operations.
    links: Vec<Link>,
    /// Those of each thread, with ever more operations.
    sightings: FxHashMap<usize, Vec<Sighting>>,
}

/// All tracks of a block.
#[derive(Default)]
pub struct Tracks {
    progress: FxHashMap<Track, Progress>,
}

impl Tracks {
    /// Adds an operation to a track.
    pub fn start(&mut self, track: Track) -> Ticket {
        let progress = self.progress.entry(track).or_default();
        let number = progress.started;
        progress.started += 1;
        Ticket { track, number }
    }

    /// Makes a group of the operations that are in none. It may be empty.
    pub fn commit(&mut self, track: Track) {
        let progress = self.progress.entry(track).or_default();
        progress.groups.push_back(progress.started);
    }

    /// The operations that a track has so far end no later than `other`.
    pub fn end_with(&mut self, track: Track, other: Ticket) {
        let progress = self.progress.entry(track).or_default();
        progress.links.push(Link { started: progress.started, to: other });
    }

    /// Ends all groups but the `latest`, and gives how many operations have ended by then.
    pub fn close_groups(&mut self, track: Track, latest: u64) -> u64 {
        let progress = self.progress.entry(track).or_default();
        while progress.groups.len() as u64 > latest
            && let Some(started) = progress.groups.pop_front()
        {
            progress.awaited = started;
        }
        progress.awaited
    }

    /// The thread of an event sees that this many operations of a track have `ended`.
    pub fn see_end(&mut self, track: Track, ended: u64, event: Event) {
        let sightings = self.progress.entry(track).or_default().sightings.entry(event.thread()).or_default();
        if sightings.last().is_none_or(|last| last.ended < ended) {
            sightings.push(Sighting { ended, event });
        }
    }

    /// Whether a thread can be sure that an operation has ended.
    pub fn has_ended_for(&self, ticket: Ticket, thread: usize, races: &mut Races) -> bool {
        self.with_links(ticket).any(|(ticket, progress)| {
            // The thread's own waits are the likeliest to tell.
            let mut waits = progress.sightings.get(&thread).into_iter().chain(progress.sightings.values());
            waits.any(|sightings| {
                first_end_of(ticket, sightings).is_some_and(|event| races.knows(thread, event))
            })
        })
    }

    /// A thread that has seen an operation end, if any has.
    pub fn witness(&self, ticket: Ticket) -> Option<usize> {
        let ends = self.with_links(ticket).flat_map(|(ticket, progress)| {
            progress.sightings.values().filter_map(move |sightings| first_end_of(ticket, sightings))
        });
        ends.map(Event::thread).min()
    }

    /// An operation and those that end no earlier by a link, each with the progress of its track.
    fn with_links(&self, ticket: Ticket) -> impl Iterator<Item = (Ticket, &Progress)> {
        let links = self.progress.get(&ticket.track).map_or(&[][..], |progress| &progress.links);
        let later = &links[links.partition_point(|link| link.started <= ticket.number)..];
        let tickets = std::iter::once(ticket).chain(later.iter().map(|link| link.to));
        tickets.filter_map(|ticket| Some((ticket, self.progress.get(&ticket.track)?)))
    }
}

/// The first of one thread's waits that saw an operation end.
fn first_end_of(ticket: Ticket, sightings: &[Sighting]) -> Option<Event> {
    let first = sightings.partition_point(|sighting| sighting.ended <= ticket.number);
    sightings.get(first).map(|sighting| sighting.event)
}
