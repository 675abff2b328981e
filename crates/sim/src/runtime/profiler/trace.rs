//! What a thread has done, and its warp has not yet been replayed through.

use crate::{
    profile::{AccessKind, MemoryKind},
    tables::SiteId,
};
use rustc_hash::FxHashMap;
use std::{cmp::Ordering, collections::VecDeque};

/// The events of one thread.
#[derive(Default)]
pub struct Trace {
    /// Oldest first.
    pub events: VecDeque<Event>,
    /// The branch that was its latest step, until it is known whether that diverged.
    pub fork: Option<Fork>,
}

/// A mark or an access.
#[derive(Clone, Copy)]
pub struct Event {
    pub place: Place,
    /// Only an access has one.
    pub touch: Option<Touch>,
}

/// A site, as reached through some calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// Those calls, by their number in [`Paths`].
    pub path: u32,
    pub site: SiteId,
}

/// Some bytes that a thread touches.
#[derive(Clone, Copy)]
pub struct Touch {
    pub memory: MemoryKind,
    pub kind: AccessKind,
    /// In global memory their address, and elsewhere their offset in the buffer.
    pub start: u64,
    pub bytes: u64,
}

impl Touch {
    /// Whether both do the same to the same memory.
    pub fn is_like(&self, other: &Self) -> bool {
        self.memory == other.memory && self.kind == other.kind
    }
}

/// A conditional branch, and the lanes that came to it together.
#[derive(Clone, Copy)]
pub struct Fork {
    pub site: SiteId,
    pub lanes: u64,
}

impl Trace {
    pub fn next_place(&self) -> Option<Place> {
        self.events.front().map(|event| event.place)
    }

    /// Takes all that the thread touches in its next step, which is at `place`. The touches are sorted
    /// by memory and kind, and one that goes on where the last has ended is joined to it.
    pub fn take_touches(&mut self, place: Place) -> Vec<Touch> {
        let count = self.events.iter().take_while(|event| event.place == place).count();
        let mut touches: Vec<_> = self.events.drain(..count).filter_map(|event| event.touch).collect();
        touches.sort_by_key(|touch| (touch.memory, touch.kind));
        touches.dedup_by(|next, last| {
            let goes_on = last.is_like(next) && last.start + last.bytes == next.start;
            if goes_on {
                last.bytes += next.bytes;
            }
            goes_on
        });
        touches
    }
}

/// Gives a number to each chain of calls.
#[derive(Default)]
pub struct Paths {
    /// The call sites of each, outermost first.
    chains: Vec<Vec<SiteId>>,
    numbers: FxHashMap<Vec<SiteId>, u32>,
}

impl Paths {
    pub fn number(&mut self, call_sites: impl Iterator<Item = SiteId>) -> u32 {
        *self.numbers.entry(call_sites.collect()).or_insert_with_key(|chain| {
            self.chains.push(chain.clone());
            self.chains.len() as u32 - 1
        })
    }

    /// Earlier places in the program compare lower.
    pub fn compare(&self, one: Place, other: Place) -> Ordering {
        if one.path == other.path {
            return one.site.cmp(&other.site);
        }
        let sites = |place: Place| self.chains[place.path as usize].iter().copied().chain([place.site]);
        sites(one).cmp(sites(other))
    }
}
