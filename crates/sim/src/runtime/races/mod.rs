//! Finds data races among the threads of a launch.
//!
//! Time advances at each block, barrier and release. Blocks run one after another, so the time of
//! an access also tells its block. An access is ordered before a thread's present in three ways:
//!
//! - it is of the same block, and older than the last barrier of the whole block;
//! - the thread has learned of it through narrower barriers, or at one of the `gates`;
//! - it was released to an atomic flag that the thread has acquired, which `handovers` knows.
//!
//! `shadows` keeps the past accesses to each word, and `present` compares a new one with those.

mod events;
mod gates;
mod graph;
mod handovers;
mod present;
mod record;
mod shadows;

pub use events::Event;
pub use gates::{Gate, Passage};

use crate::{
    memory::{AllocationId, Memory, Span},
    tables::{Access, Fence, Signal, SiteId},
};
use graph::Moment;
use handovers::Handovers;
use present::Present;
use record::{LAST_TIME, Record};
use shadows::{Shadows, WORD_BYTES, within_first_page};
use std::rc::Rc;

/// The history of a launch starts over after this many blocks, so that its size has a bound.
const MOST_BLOCKS: usize = 1 << 22;

/// For each thread of the block, the time before which its accesses are known to have happened.
/// Threads that have just met share one.
type Clock = Rc<[u32]>;

/// Two accesses that nothing orders.
#[derive(Clone, Copy)]
pub struct Race {
    /// Bytes that both touch.
    pub span: Span,
    pub earlier: Record,
    /// The access of the running thread.
    pub access: Access,
    /// Where it makes that.
    pub site: SiteId,
}

/// Two plain stores that no barrier orders, which is harmless if the later changes nothing.
struct Doubt {
    race: Race,
    /// Starts with what the race's span held before the later store.
    before: [u8; WORD_BYTES],
}

/// A block that has begun.
#[derive(Clone, Copy)]
struct Begun {
    time: u32,
    id: [u32; 3],
}

/// The race detector.
pub struct Races {
    shadows: Shadows,
    handovers: Handovers,
    /// About the latest store, which had not been made when it was recorded.
    doubts: Vec<Doubt>,
    /// Those of this launch, in the order in which they ran.
    blocks: Vec<Begun>,
    now: u32,
    /// How often time has started over.
    epoch: u32,
    /// The time at which the running block began.
    block_start: u32,
    /// That, or the time of the block's last release to a flag.
    last_release: u32,
    /// The time that began at the last barrier of the whole block.
    last_block_barrier: u32,
    /// What each thread has learned since then, if anything.
    learned: Vec<Option<Clock>>,
    /// Each thread's last release fence.
    last_fences: Vec<Option<Moment>>,
    /// The low bits of a thread's index that are its lane.
    lane_bits: u32,
}

impl Races {
    pub fn new(warp_size: u32) -> Self {
        Self {
            shadows: Shadows::default(),
            handovers: Handovers::default(),
            doubts: Vec::new(),
            blocks: Vec::new(),
            now: 1,
            epoch: 0,
            block_start: 1,
            last_release: 1,
            last_block_barrier: 1,
            learned: Vec::new(),
            last_fences: Vec::new(),
            lane_bits: warp_size.ilog2(),
        }
    }

    /// Starts on a launch with this many threads in a block, which races with no earlier launch.
    pub fn begin_launch(&mut self, memory: &mut Memory, threads: usize) {
        self.shadows.release_all(memory);
        self.shadows.forget_earlier_blocks();
        self.handovers = Handovers::new(threads);
        self.blocks.clear();
        self.learned.resize(threads, None);
        self.last_fences = vec![None; threads];
    }

    /// Starts on the launch's next block.
    pub fn begin_block(&mut self, memory: &mut Memory, id: [u32; 3]) {
        self.shadows.retire_block(memory, self.block_start);
        self.handovers.begin_block();
        self.order_block();
        self.block_start = self.now;
        self.last_release = self.now;
        self.blocks.push(Begun { time: self.now, id });
    }

    /// Forgets the accesses to a buffer that is about to be freed, whose number will be used again.
    pub fn forget(&mut self, memory: &Memory, id: AllocationId) {
        self.shadows.forget_buffer(memory, id);
    }

    /// The block that made an access, unless that is the running one.
    pub fn other_block(&self, record: Record) -> Option<[u32; 3]> {
        let block = self.blocks.iter().rfind(|block| block.time <= record.time())?;
        (record.time() < self.block_start).then_some(block.id)
    }

    /// Orders all that the block has done before all that it does next.
    pub fn order_block(&mut self) {
        self.advance();
        self.last_block_barrier = self.now;
        self.learned.fill(None);
        self.handovers.meet(0..self.learned.len());
    }

    /// Orders all that these threads have done before all that they do next.
    pub fn order(&mut self, threads: &[usize]) {
        if threads.len() == self.learned.len() {
            return self.order_block();
        }
        self.advance();
        let mut joined = self.known_to_any(threads);
        for &thread in threads {
            joined[thread] = self.now;
        }
        let joined = Clock::from(joined);
        for &thread in threads {
            self.learned[thread] = Some(joined.clone());
        }
        self.handovers.meet(threads.iter().copied());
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

    /// A thread executes a fence.
    pub fn fence(&mut self, thread: usize, fence: Fence) {
        if fence.acquires {
            self.handovers.acquire_seen(thread, fence.scope);
        }
        if fence.releases {
            self.advance();
            self.last_fences[thread] = Some(self.moment(thread));
            self.handovers.prepare_release(self.moment(thread), fence.scope);
        }
    }

    /// A thread reads a flag atomically. This comes before the access is recorded.
    pub fn read_flag(&mut self, thread: usize, flag: Span, signal: Signal) {
        self.handovers.read_flag(thread, flag, signal.fence, self.block_start);
    }

    /// A thread writes a flag atomically. This comes after the access is recorded.
    pub fn write_flag(&mut self, memory: &Memory, thread: usize, flag: Span, signal: Signal) {
        if !signal.fence.releases && !self.handovers.has_prepared(thread, self.last_block_barrier) {
            return;
        }
        self.advance();
        self.last_release = self.now;
        self.handovers.write_flag(self.moment(thread), flag, memory[flag.id].kind.scope(), signal.fence);
    }

    /// What barriers and its own program have ordered before a thread's present.
    fn moment(&self, thread: usize) -> Moment {
        Moment {
            thread,
            time: self.now,
            block_start: self.block_start,
            last_block_barrier: self.last_block_barrier,
            learned: self.learned[thread].clone(),
        }
    }

    /// Begins a new time.
    fn advance(&mut self) {
        if self.now == LAST_TIME || self.handovers.is_full() || self.blocks.len() > MOST_BLOCKS {
            self.start_over();
        }
        self.now += 1;
    }

    /// Forgets every access so far, which may hide a race but makes none up.
    #[cold]
    fn start_over(&mut self) {
        self.shadows.clear();
        self.handovers = Handovers::new(self.learned.len());
        self.learned.fill(None);
        self.last_fences.fill(None);
        self.now = 1;
        self.epoch += 1;
        self.block_start = 1;
        self.last_release = 1;
        self.last_block_barrier = 1;
        self.blocks = Vec::from_iter(self.blocks.last().map(|&block| Begun { time: 1, ..block }));
    }

    /// Records an access that is about to be made, unless it is sure to race. [`Self::settle`] must
    /// follow before the next access or fence, and before another thread runs.
    #[inline]
    pub fn record(
        &mut self,
        memory: &mut Memory,
        span: Span,
        thread: usize,
        site: SiteId,
        access: Access,
    ) -> Option<Race> {
        let present = Present {
            record: Record::new(self.now, site, thread, access),
            thread,
            access,
            block_start: self.block_start,
            last_release: self.last_release,
            last_block_barrier: self.last_block_barrier,
            learned: self.learned[thread].as_deref(),
            lane_bits: self.lane_bits,
        };
        let mut rest = span;
        while rest.start < rest.end {
            let part = within_first_page(rest);
            let shadow = self.shadows.of_page(memory, part);
            for cell in shadow.cells(part) {
                if present.may_race(shadow, cell) {
                    for earlier in present.suspects(shadow, cell) {
                        let race = Race { span: shadow.span_of(cell), earlier, access, site };
                        match Doubt::about(race, memory) {
                            Some(doubt) => self.doubts.push(doubt),
                            None if self.handovers.orders(earlier, thread) => {}
                            None => return Some(race),
                        }
                    }
                }
                present.add_to(&mut shadow.histories[cell]);
            }
            rest.start = part.end;
        }
        None
    }

    /// The race of a thread's latest store with an earlier store, if it was of another value.
    #[inline]
    pub fn settle(&mut self, memory: &Memory, thread: usize) -> Option<Race> {
        if self.doubts.is_empty() {
            return None;
        }
        let mut changes = self.doubts.drain(..).filter(|doubt| doubt.has_changed(memory));
        changes.find(|doubt| !self.handovers.orders(doubt.race.earlier, thread)).map(|doubt| doubt.race)
    }
}

impl Doubt {
    /// `None` unless both accesses are plain stores.
    fn about(race: Race, memory: &Memory) -> Option<Self> {
        if !race.earlier.is_plain_store() || race.access != Access::WRITE {
            return None;
        }
        let bytes = memory.bytes(race.span)?;
        let mut before = [0; WORD_BYTES];
        before[..bytes.len()].copy_from_slice(bytes);
        Some(Self { race, before })
    }

    fn has_changed(&self, memory: &Memory) -> bool {
        memory.bytes(self.race.span).is_some_and(|bytes| !self.before.starts_with(bytes))
    }
}
