//! Finds data races among the threads of one block.
//!
//! Time advances at each barrier. An access is ordered before a thread's present if it is older
//! than the last barrier of the whole block, or than what the thread has learned about its maker
//! through narrower barriers.

use super::memory::Memory;
use crate::tables::Access;
use std::rc::Rc;

const PAGE_BYTES: usize = 256;

/// A past access: its time, site, thread and kind in one word.
#[derive(Clone, Copy, Default)]
pub struct Record(u64);

impl Record {
    const LAST_SITE: u32 = (1 << 20) - 1;

    fn new(time: u32, site: u32, thread: usize, access: Access) -> Self {
        let kind = u64::from(access.writes) << 1 | u64::from(access.atomic);
        Self(u64::from(time) << 32 | u64::from(site.min(Self::LAST_SITE)) << 12 | (thread as u64) << 2 | kind)
    }

    fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn site(self) -> Option<u32> {
        Some(self.0 as u32 >> 12).filter(|&site| site != Self::LAST_SITE)
    }

    pub fn thread(self) -> usize {
        (self.0 >> 2 & 1023) as usize
    }

    pub fn access(self) -> Access {
        Access { writes: self.0 & 2 != 0, atomic: self.0 & 1 != 0 }
    }
}

/// The history of a word or byte. Many threads may read it, or update it atomically, at once. Of
/// those it keeps the latest and two that are not ordered before that: in its warp, and outside.
#[derive(Clone, Copy, Default)]
struct Cell {
    write: Record,
    latest: Record,
    same_warp: Record,
    other_warp: Record,
}

pub struct Races {
    /// A cell for each word of a page, or for each byte once a narrow access needs that. Pages are
    /// reused without clearing, since old records are ordered before everything.
    pages: Vec<Vec<Cell>>,
    /// The allocation and page that each shadow in use stands for.
    owners: Vec<(usize, usize)>,
    now: u32,
    last_block_barrier: u32,
    /// For each thread, the time before which each other thread's accesses are ordered before it.
    learned: Vec<Option<Rc<[u32]>>>,
    warp_shift: u32,
}

impl Races {
    pub fn new(warp_size: u32) -> Self {
        let (pages, owners, learned) = Default::default();
        Self { pages, owners, learned, now: 1, last_block_barrier: 1, warp_shift: warp_size.ilog2() }
    }

    pub fn begin_block(&mut self, memory: &mut Memory, threads: usize) {
        for (id, page) in self.owners.drain(..) {
            if let Some(shadow) = memory.allocations[id].shadows.get_mut(page) {
                *shadow = 0;
            }
        }
        self.learned.resize(threads, None);
        self.order_block();
    }

    pub fn order_block(&mut self) {
        if self.now == u32::MAX {
            self.pages.iter_mut().for_each(|page| page.fill(Cell::default()));
            self.now = 0;
        }
        self.now += 1;
        self.last_block_barrier = self.now;
        self.learned.fill(None);
    }

    /// Orders all that these threads have done before all that they do next.
    pub fn order(&mut self, threads: &[usize]) {
        if threads.len() == self.learned.len() || self.now == u32::MAX {
            return self.order_block();
        }
        self.now += 1;
        let (mut joined, mut last) = (vec![0; self.learned.len()], None);
        for known in threads.iter().filter_map(|&thread| self.learned[thread].as_ref()) {
            if !last.replace(known).is_some_and(|last| Rc::ptr_eq(last, known)) {
                joined.iter_mut().zip(known.iter()).for_each(|(time, &other)| *time = other.max(*time));
            }
        }
        threads.iter().for_each(|&thread| joined[thread] = self.now);
        let joined = Rc::<[u32]>::from(joined);
        threads.iter().for_each(|&thread| self.learned[thread] = Some(joined.clone()));
    }

    /// Records an access, or gives the earlier one that it races with.
    pub fn record(
        &mut self,
        memory: &mut Memory,
        (id, offset): (usize, usize),
        size: usize,
        (thread, site, access): (usize, u32, Access),
    ) -> Result<(), Record> {
        let allocation = &mut memory.allocations[id];
        if allocation.shadows.is_empty() {
            allocation.shadows = vec![0; allocation.bytes.len().div_ceil(PAGE_BYTES)];
        }
        let (new, learned) = (Record::new(self.now, site, thread, access), self.learned[thread].as_deref());
        let is_concurrent = |old: Record| {
            old.time() >= self.last_block_barrier
                && old.thread() != thread
                && learned.is_none_or(|times| old.time() >= times[old.thread()])
        };
        let in_this_warp = |old: Record| (old.thread() ^ thread) >> self.warp_shift == 0;

        let (mut start, end) = (offset, offset + size);
        while start < end {
            let (page, first) = (start / PAGE_BYTES, start % PAGE_BYTES);
            let length = (end - start).min(PAGE_BYTES - first);
            start += length;
            if allocation.shadows[page] == 0 {
                if self.owners.len() == self.pages.len() {
                    self.pages.push(vec![Cell::default(); PAGE_BYTES / 4]);
                }
                self.pages[self.owners.len()].truncate(PAGE_BYTES / 4);
                self.owners.push((id, page));
                allocation.shadows[page] = self.owners.len() as u32;
            }
            let cells = &mut self.pages[allocation.shadows[page] as usize - 1];
            if (first | length) % 4 != 0 && cells.len() < PAGE_BYTES {
                *cells = cells.iter().flat_map(|&cell| [cell; 4]).collect();
            }
            let shift = if cells.len() == PAGE_BYTES { 0 } else { 2 };
            for cell in &mut cells[first >> shift..(first + length) >> shift] {
                for old in [cell.write, cell.latest, cell.same_warp, cell.other_warp] {
                    let Access { writes, atomic } = old.access();
                    if (writes || access.writes) && !(atomic && access.atomic) && is_concurrent(old) {
                        return Err(old);
                    }
                }
                if access.writes {
                    cell.write = new;
                }
                let previous = std::mem::replace(&mut cell.latest, new);
                if !is_concurrent(previous) {
                    continue;
                } else if in_this_warp(previous) {
                    if !is_concurrent(cell.same_warp) || !in_this_warp(cell.same_warp) {
                        cell.same_warp = previous;
                    }
                } else if !is_concurrent(cell.other_warp) {
                    cell.other_warp = previous;
                }
            }
        }
        Ok(())
    }
}
