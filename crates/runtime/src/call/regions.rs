//! Finds a region by its addresses.

use super::region::Region;
use std::{collections::BTreeMap, ops::Range};

/// The regions of a call, which do not overlap.
#[derive(Default)]
pub struct Regions {
    /// The map moves what it holds about, so a region is boxed.
    by_start: BTreeMap<u64, Box<Region>>,
}

impl Regions {
    #[inline]
    pub fn insert(&mut self, region: Region) {
        self.by_start.insert(region.addresses.start, Box::new(region));
    }

    /// The one that has this address.
    #[inline]
    pub fn at(&mut self, address: u64) -> Option<&mut Region> {
        self.meeting(address..address.saturating_add(1))
    }

    /// The last one that has any of these addresses.
    #[inline]
    pub fn meeting(&mut self, addresses: Range<u64>) -> Option<&mut Region> {
        if self.by_start.is_empty() {
            return None;
        }
        let (_, region) = self.by_start.range_mut(..addresses.end).next_back()?;
        (region.addresses.end > addresses.start).then_some(region)
    }

    #[inline]
    pub fn remove(&mut self, start: u64) -> Option<Region> {
        self.by_start.remove(&start).map(|region| *region)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Region> {
        if self.by_start.is_empty() {
            return None;
        }
        self.by_start.pop_last().map(|(_, region)| *region)
    }

    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Region> {
        self.by_start.values_mut().map(|region| &mut **region)
    }
}
