//! Keeps the history of each page of memory that the running block has touched.

use super::record::Record;
use crate::memory::{AllocationId, Memory, Span};

const PAGE_BYTES: usize = 256;
const WORD_BYTES: usize = 4;
const PAGE_WORDS: usize = PAGE_BYTES / WORD_BYTES;
/// In an allocation's `shadows`, a page that has none.
const NO_SHADOW: u32 = 0;

/// The history of a word or byte. Many threads may read it, or update it atomically, at once. Of
/// those it keeps the latest, and two that are not ordered before that.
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
}

/// One page of one allocation.
struct Page {
    id: AllocationId,
    index: usize,
}

/// The shadow of each such page, and spare ones.
#[derive(Default)]
pub struct Shadows {
    /// Each has a history for every word of a page, or for every byte once a narrow access needs
    /// that. They are used again without clearing, since old records are ordered before everything.
    shadows: Vec<Vec<History>>,
    /// The page that each shadow in use stands for. Those come first.
    owners: Vec<Page>,
}

/// The part of a span that lies in its first page.
#[inline]
pub fn within_first_page(span: Span) -> Span {
    let page_end = (span.start / PAGE_BYTES + 1) * PAGE_BYTES;
    Span { end: span.end.min(page_end), ..span }
}

impl Shadows {
    /// The histories of a span that lies in one page.
    #[inline]
    pub fn histories(&mut self, memory: &mut Memory, span: Span) -> &mut [History] {
        let allocation = &mut memory[span.id];
        if allocation.shadows.is_empty() {
            allocation.shadows = vec![NO_SHADOW; allocation.bytes.len().div_ceil(PAGE_BYTES)];
        }
        let index = span.start / PAGE_BYTES;
        let number = &mut allocation.shadows[index];
        if *number == NO_SHADOW {
            *number = self.assign(Page { id: span.id, index });
        }
        let shadow = &mut self.shadows[*number as usize - 1];

        let start = span.start % PAGE_BYTES;
        let end = start + (span.end - span.start);
        if shadow.len() == PAGE_WORDS {
            if start.is_multiple_of(WORD_BYTES) && end.is_multiple_of(WORD_BYTES) {
                return &mut shadow[start / WORD_BYTES..end / WORD_BYTES];
            }
            split_into_bytes(shadow);
        }
        &mut shadow[start..end]
    }

    /// Gives a page the first spare shadow, and returns one more than its index.
    fn assign(&mut self, page: Page) -> u32 {
        match self.shadows.get_mut(self.owners.len()) {
            Some(spare) => spare.truncate(PAGE_WORDS),
            None => self.shadows.push(vec![History::default(); PAGE_WORDS]),
        }
        self.owners.push(page);
        self.owners.len() as u32
    }

    /// Makes every shadow a spare one.
    pub fn release_all(&mut self, memory: &mut Memory) {
        for page in self.owners.drain(..) {
            // The allocation may have been freed or resized since.
            if let Some(number) = memory[page.id].shadows.get_mut(page.index) {
                *number = NO_SHADOW;
            }
        }
    }

    /// Forgets every record.
    pub fn clear(&mut self) {
        for shadow in &mut self.shadows {
            shadow.fill(History::default());
        }
    }
}

#[cold]
fn split_into_bytes(shadow: &mut Vec<History>) {
    *shadow = shadow.iter().flat_map(|&word| [word; WORD_BYTES]).collect();
}
