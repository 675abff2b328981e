//! Keeps the history of each page of memory: in full for the running block, and in short for the
//! launch's earlier blocks.
//!
//! A page is divided into cells, each with a history of its own. They are words until a narrower
//! access needs smaller ones.

use super::record::Record;
use crate::{
    memory::{AllocationId, Memory, Span},
    tables::Scope,
};
use rustc_hash::FxHashMap;
use std::ops::Range;

const PAGE_BYTES: usize = 256;
/// The size of the largest cell.
pub const WORD_BYTES: usize = 4;
/// In an allocation's `shadows`, a page that has none.
const NO_SHADOW: u32 = 0;

/// What the running block has done to a cell. Many threads may read it, or update it atomically, at
/// once. Of those it keeps the latest, and two that are not ordered before that.
#[derive(Clone, Copy, Default)]
pub struct History {
    /// The last write.
    pub write: Record,
    /// The last access of any kind.
    pub latest: Record,
    /// An earlier one from the same warp as that.
    pub same_warp: Record,
    /// An earlier one from another warp.
    pub other_warp: Record,
    /// For later blocks: the last plain access, or else the last atomic one.
    pub witness: Record,
}

/// What earlier blocks have done to a cell. The fields are those of [`History`].
#[derive(Clone, Copy, Default)]
pub struct Trace {
    pub write: Record,
    pub witness: Record,
}

/// What earlier blocks have done to a page.
#[derive(Default)]
pub struct Past {
    /// Empty if they have not touched it.
    pub cells: Vec<Trace>,
    pub has_writes: bool,
}

/// One page of one allocation.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Page {
    id: AllocationId,
    index: usize,
}

/// All that is known of a page that the running block has touched.
#[derive(Default)]
pub struct Shadow {
    page: Page,
    /// The base 2 logarithm of a cell's size.
    cell_bits: u32,
    /// One for each cell. They are used again without clearing, since old records are ordered
    /// before everything.
    pub histories: Vec<History>,
    /// It has the same cells.
    pub past: Past,
}

/// The shadow of each such page, and spare ones.
#[derive(Default)]
pub struct Shadows {
    shadows: Vec<Shadow>,
    /// How many are in use. Those come first.
    in_use: usize,
    /// Of the pages that have no shadow.
    pasts: FxHashMap<Page, Past>,
}

/// The part of a span that lies in its first page.
#[inline]
pub fn within_first_page(span: Span) -> Span {
    let page_end = (span.start / PAGE_BYTES + 1) * PAGE_BYTES;
    Span { end: span.end.min(page_end), ..span }
}

impl Shadow {
    /// The cells of a span that lies in the page, once they are small enough for it.
    #[inline]
    pub fn cells(&mut self, span: Span) -> Range<usize> {
        let start = span.start % PAGE_BYTES;
        let end = start + (span.end - span.start);
        while (start | end).trailing_zeros() < self.cell_bits {
            self.halve_cells();
        }
        start >> self.cell_bits..end >> self.cell_bits
    }

    /// The bytes of a cell.
    pub fn span_of(&self, cell: usize) -> Span {
        let start = self.page.index * PAGE_BYTES + (cell << self.cell_bits);
        Span { id: self.page.id, start, end: start + (1 << self.cell_bits) }
    }

    #[cold]
    fn halve_cells(&mut self) {
        self.cell_bits -= 1;
        self.histories = doubled(&self.histories);
        self.past.cells = doubled(&self.past.cells);
    }

    /// Takes out the page's past, with the accesses since `block_start` added.
    fn take_past(&mut self, block_start: u32) -> Past {
        let mut past = std::mem::take(&mut self.past);
        past.cells.resize(self.histories.len(), Trace::default());
        for (trace, history) in past.cells.iter_mut().zip(&self.histories) {
            if history.write.time() >= block_start {
                trace.write = history.write;
                past.has_writes = true;
            }
            if history.witness.time() >= block_start && history.witness.outranks(trace.witness) {
                trace.witness = history.witness;
            }
        }
        past
    }
}

impl Shadows {
    /// The shadow of the page in which a span starts.
    #[inline]
    pub fn of_page(&mut self, memory: &mut Memory, span: Span) -> &mut Shadow {
        let allocation = &mut memory[span.id];
        if allocation.shadows.is_empty() {
            allocation.shadows = vec![NO_SHADOW; allocation.bytes.len().div_ceil(PAGE_BYTES)];
        }
        let index = span.start / PAGE_BYTES;
        let number = &mut allocation.shadows[index];
        if *number == NO_SHADOW {
            *number = self.assign(Page { id: span.id, index });
        }
        &mut self.shadows[*number as usize - 1]
    }

    /// Gives a page the first spare shadow, and returns one more than its index.
    fn assign(&mut self, page: Page) -> u32 {
        if self.in_use == self.shadows.len() {
            self.shadows.push(Shadow::default());
        }
        let past = self.pasts.remove(&page).unwrap_or_default();
        let cells = past.cells.len().max(PAGE_BYTES / WORD_BYTES);
        let shadow = &mut self.shadows[self.in_use];
        shadow.page = page;
        shadow.cell_bits = (PAGE_BYTES / cells).ilog2();
        shadow.histories.resize(cells, History::default());
        shadow.past = past;
        self.in_use += 1;
        self.in_use as u32
    }

    /// Keeps what the block that began at `block_start` has done to the memory that other blocks
    /// can reach, and makes every shadow a spare one.
    pub fn retire_block(&mut self, memory: &mut Memory, block_start: u32) {
        for (number, shadow) in (1..).zip(&mut self.shadows[..self.in_use]) {
            let allocation = &memory[shadow.page.id];
            // The allocation may have been freed since.
            let is_current = allocation.shadows.get(shadow.page.index) == Some(&number);
            if is_current && allocation.kind.scope() == Scope::Device {
                self.pasts.insert(shadow.page, shadow.take_past(block_start));
            }
        }
        self.release_all(memory);
    }

    /// Makes every shadow a spare one, and keeps nothing of it.
    pub fn release_all(&mut self, memory: &mut Memory) {
        for shadow in &self.shadows[..self.in_use] {
            // The allocation may have been freed or resized since.
            if let Some(number) = memory[shadow.page.id].shadows.get_mut(shadow.page.index) {
                *number = NO_SHADOW;
            }
        }
        self.in_use = 0;
    }

    /// Forgets the past of every page that has no shadow.
    pub fn forget_earlier_blocks(&mut self) {
        self.pasts = FxHashMap::default();
    }

    /// Likewise for one buffer.
    pub fn forget_buffer(&mut self, memory: &Memory, id: AllocationId) {
        for index in 0..memory[id].shadows.len() {
            self.pasts.remove(&Page { id, index });
        }
    }

    /// Forgets every record.
    pub fn clear(&mut self) {
        self.forget_earlier_blocks();
        for shadow in &mut self.shadows {
            shadow.histories.fill(History::default());
            shadow.past = Past::default();
        }
    }
}

/// Each item twice.
fn doubled<T: Copy>(items: &[T]) -> Vec<T> {
    items.iter().flat_map(|&item| [item; 2]).collect()
}
