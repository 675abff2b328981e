//! Finds data races among the threads of one block.
//!
//! Time advances at each barrier. An access is ordered before a thread's present if it is older
//! than the last barrier of the whole block, or than what the thread has learned about its maker
//! through narrower barriers.

mod record;
mod shadows;

pub use record::Record;

use crate::{
    memory::{Memory, Span},
    tables::{Access, SiteId},
};
use shadows::{History, Shadows, within_first_page};
use std::rc::Rc;

/// For each thread of the block, the time before which its accesses are known to have happened.
/// Threads that have just met share one.
type Clock = Rc<[u32]>;

/// The race detector.
pub struct Races {
    shadows: Shadows,
    now: u32,
    /// The time that began at the last barrier of the whole block.
    last_block_barrier: u32,
    /// What each thread has learned since then, if anything.
    learned: Vec<Option<Clock>>,
    /// The low bits of a thread's index that are its lane.
    lane_bits: u32,
}

impl Races {
    pub fn new(warp_size: u32) -> Self {
        Self {
            shadows: Shadows::default(),
            now: 1,
            last_block_barrier: 1,
            learned: Vec::new(),
            lane_bits: warp_size.ilog2(),
        }
    }

    /// Starts on a block of this many threads, which races with no earlier block.
    pub fn begin_block(&mut self, memory: &mut Memory, threads: usize) {
        self.shadows.release_all(memory);
        self.learned.resize(threads, None);
        self.order_block();
    }

    /// Orders all that the block has done before all that it does next.
    pub fn order_block(&mut self) {
        if self.now == u32::MAX {
            self.shadows.clear();
            self.now = 0;
        }
        self.now += 1;
        self.last_block_barrier = self.now;
        self.learned.fill(None);
    }

    /// Orders all that these threads have done before all that they do next.
    pub fn order(&mut self, threads: &[usize]) {
        // Only a barrier of the block can start time over. Taking this for one may hide a race.
        if threads.len() == self.learned.len() || self.now == u32::MAX {
            return self.order_block();
        }
        self.now += 1;
        let mut joined = self.known_to_any(threads);
        for &thread in threads {
            joined[thread] = self.now;
        }
        let joined = Clock::from(joined);
        for &thread in threads {
            self.learned[thread] = Some(joined.clone());
        }
    }

    /// The latest of these threads' clocks, entry by entry.
    fn known_to_any(&self, threads: &[usize]) -> Vec<u32> {
        let mut joined = vec![0; self.learned.len()];
        let mut previous: Option<&Clock> = None;
        for &thread in threads {
            let Some(clock) = &self.learned[thread] else { continue };
            // Neighbours mostly share a clock, which need be read only once.
            if previous.is_some_and(|previous| Rc::ptr_eq(previous, clock)) {
                continue;
            }
            previous = Some(clock);
            for (time, &known) in joined.iter_mut().zip(clock.iter()) {
                *time = known.max(*time);
            }
        }
        joined
    }

    /// Records an access, unless there is an earlier one that it races with, which this gives.
    #[inline]
    pub fn record(
        &mut self,
        memory: &mut Memory,
        span: Span,
        thread: usize,
        site: SiteId,
        access: Access,
    ) -> Option<Record> {
        let present = Present {
            record: Record::new(self.now, site, thread, access),
            thread,
            access,
            last_block_barrier: self.last_block_barrier,
            learned: self.learned[thread].as_deref(),
            lane_bits: self.lane_bits,
        };
        let mut rest = span;
        while rest.start < rest.end {
            let part = within_first_page(rest);
            for history in self.shadows.histories(memory, part) {
                if let Some(earlier) = present.find_race(history) {
                    return Some(earlier);
                }
                present.add_to(history);
            }
            rest.start = part.end;
        }
        None
    }
}

/// The access that is being made, and what its thread knows of the past.
struct Present<'r> {
    /// The access, as it will be remembered.
    record: Record,
    thread: usize,
    access: Access,
    /// As in [`Races`].
    last_block_barrier: u32,
    /// The thread's own clock.
    learned: Option<&'r [u32]>,
    /// As in [`Races`].
    lane_bits: u32,
}

impl Present<'_> {
    #[inline]
    fn find_race(&self, history: &History) -> Option<Record> {
        let remembered = [history.write, history.latest, history.same_warp, history.other_warp];
        remembered.into_iter().find(|&earlier| self.conflicts_with(earlier) && self.is_concurrent(earlier))
    }

    /// Two accesses need an order if either writes, unless both are atomic.
    #[inline]
    fn conflicts_with(&self, earlier: Record) -> bool {
        let other = earlier.access();
        (other.writes || self.access.writes) && !(other.atomic && self.access.atomic)
    }

    /// Whether nothing orders an earlier access before this one.
    #[inline]
    fn is_concurrent(&self, earlier: Record) -> bool {
        earlier.time() >= self.last_block_barrier
            && earlier.thread() != self.thread
            && self.learned.is_none_or(|clock| earlier.time() >= clock[earlier.thread()])
    }

    #[inline]
    fn is_in_same_warp(&self, earlier: Record) -> bool {
        (earlier.thread() ^ self.thread) >> self.lane_bits == 0
    }

    #[inline]
    fn add_to(&self, history: &mut History) {
        if self.access.writes {
            history.write = self.record;
        }
        let displaced = std::mem::replace(&mut history.latest, self.record);
        // This access stands in for one that is ordered before it.
        if !self.is_concurrent(displaced) {
            return;
        }
        // Otherwise it is kept, unless its place holds another that serves as well.
        if self.is_in_same_warp(displaced) {
            let still_serves =
                self.is_concurrent(history.same_warp) && self.is_in_same_warp(history.same_warp);
            if !still_serves {
                history.same_warp = displaced;
            }
        } else if !self.is_concurrent(history.other_warp) {
            history.other_warp = displaced;
        }
    }
}
