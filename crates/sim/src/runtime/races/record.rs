//! One past access, packed into a word so that the history of memory stays small.

use crate::tables::{Access, SiteId};

/// The parts of a record, from its lowest bit up. A cluster has up to 16 blocks of 1024 threads.
const ATOMIC: u64 = 1 << 0;
const WRITES: u64 = 1 << 1;
const THREAD_SHIFT: u32 = 2;
const THREAD_BITS: u32 = 14;
const SITE_SHIFT: u32 = THREAD_SHIFT + THREAD_BITS;
const TIME_SHIFT: u32 = 36;

/// The latest time that fits.
pub const LAST_TIME: u32 = (u64::MAX >> TIME_SHIFT) as u32;

/// Stands for every site whose number does not fit.
const UNKNOWN_SITE: SiteId = (1 << (TIME_SHIFT - SITE_SHIFT)) - 1;

/// A past access: its time, site, thread and kind. The default is older than any.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Record {
    bits: u64,
}

impl Record {
    #[inline]
    pub(super) fn new(time: u32, site: SiteId, thread: usize, access: Access) -> Self {
        let mut bits = u64::from(time) << TIME_SHIFT;
        bits |= u64::from(site.min(UNKNOWN_SITE)) << SITE_SHIFT;
        bits |= (thread as u64) << THREAD_SHIFT;
        bits |= if access.writes { WRITES } else { 0 };
        bits |= if access.atomic { ATOMIC } else { 0 };
        Self { bits }
    }

    #[inline]
    pub(super) fn time(self) -> u32 {
        (self.bits >> TIME_SHIFT) as u32
    }

    /// Whether it is an access, and not the default.
    #[inline]
    pub(super) fn exists(self) -> bool {
        self.time() != 0
    }

    #[inline]
    pub(super) fn is_plain_store(self) -> bool {
        self.bits & (WRITES | ATOMIC) == WRITES
    }

    /// Whether it is to be kept in place of an earlier one. A plain access conflicts with more than
    /// an atomic one does.
    #[inline]
    pub(super) fn outranks(self, earlier: Self) -> bool {
        !self.access().atomic || earlier.access().atomic || !earlier.exists()
    }

    pub fn site(self) -> Option<SiteId> {
        let site = (self.bits >> SITE_SHIFT) as SiteId & UNKNOWN_SITE;
        (site != UNKNOWN_SITE).then_some(site)
    }

    /// Its maker's index in the block.
    #[inline]
    pub fn thread(self) -> usize {
        (self.bits >> THREAD_SHIFT) as usize % (1 << THREAD_BITS)
    }

    #[inline]
    pub fn access(self) -> Access {
        Access { writes: self.bits & WRITES != 0, atomic: self.bits & ATOMIC != 0 }
    }
}
