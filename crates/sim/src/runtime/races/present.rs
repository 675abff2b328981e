//! Compares the access that is being made with the past ones, as far as barriers order them.

use super::{
    record::Record,
    shadows::{History, Shadow},
};
use crate::tables::Access;

/// The access that is being made, and what its thread knows of the past. The fields after the first
/// three are those of [`super::Races`].
pub struct Present<'r> {
    /// The access, as it will be remembered.
    pub record: Record,
    pub thread: usize,
    pub access: Access,
    pub block_start: u32,
    pub last_release: u32,
    pub last_block_barrier: u32,
    /// The thread's own clock.
    pub learned: Option<&'r [u32]>,
    pub lane_bits: u32,
}

impl Present<'_> {
    /// A quick test, which most reads fail, of whether there can be any [`Self::suspects`].
    #[inline]
    pub fn may_race(&self, shadow: &Shadow, cell: usize) -> bool {
        let history = &shadow.histories[cell];
        let last = if self.access.writes { history.latest } else { history.write };
        let earlier_blocks_matter =
            if self.access.writes { !shadow.past.cells.is_empty() } else { shadow.past.has_writes };
        (last.time() >= self.last_block_barrier || earlier_blocks_matter) && !self.reads_own_store(history)
    }

    /// The past accesses to a cell that race with this one, unless they were handed over.
    #[inline]
    pub fn suspects(&self, shadow: &Shadow, cell: usize) -> impl Iterator<Item = Record> {
        let history = &shadow.histories[cell];
        let in_block = [history.write, history.latest, history.same_warp, history.other_warp];
        let in_block = in_block.into_iter().filter(|&earlier| self.is_concurrent(earlier));

        let trace = shadow.past.cells.get(cell).filter(|_| !self.reads_store_of_block(history));
        let trace = trace.copied().unwrap_or_default();
        let in_earlier_blocks = [trace.write, trace.witness].into_iter().filter(|earlier| earlier.exists());

        in_block.chain(in_earlier_blocks).filter(|&earlier| self.conflicts_with(earlier))
    }

    /// Whether this reads what the thread has just stored. The store then stands for both, so that
    /// threads which store one value may also read it back.
    #[inline]
    fn reads_own_store(&self, history: &History) -> bool {
        let store = history.write;
        store.time() == self.record.time()
            && !self.access.writes
            && store.thread() == self.thread
            && store.is_plain_store()
    }

    /// Likewise between blocks: whether this reads what the block has stored and not yet released.
    #[inline]
    fn reads_store_of_block(&self, history: &History) -> bool {
        history.write.time() >= self.last_release && !self.access.writes && history.write.is_plain_store()
    }

    /// Two accesses need an order if either writes, unless both are atomic.
    #[inline]
    fn conflicts_with(&self, earlier: Record) -> bool {
        let other = earlier.access();
        (other.writes || self.access.writes) && !(other.atomic && self.access.atomic)
    }

    /// Whether no barrier orders an earlier access of the block before this one.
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

    /// Remembers this access.
    #[inline]
    pub fn add_to(&self, history: &mut History) {
        if self.reads_own_store(history) {
            return;
        }
        let is_better_witness =
            self.record.outranks(history.witness) || history.witness.time() < self.block_start;
        if is_better_witness && !self.reads_store_of_block(history) {
            history.witness = self.record;
        }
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
