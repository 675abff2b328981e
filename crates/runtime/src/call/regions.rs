//! Finds a region by its addresses.

use super::region::Region;
use std::{collections::BTreeMap, ops::Range};

/// A call with no more regions than this allocates nothing for them.
const FEW: usize = 4;

/// The regions of a call, which do not overlap.
#[derive(Default)]
pub struct Regions {
    few: [Option<Region>; FEW],
    /// Those of `few` from here on have never been used.
    used: usize,
    /// The rest. The map moves what it holds about, so a region is boxed.
    by_start: Option<BTreeMap<u64, Box<Region>>>,
}

impl Regions {
    #[inline]
    pub fn insert(&mut self, region: Region) {
        match self.few.iter().position(Option::is_none) {
            Some(index) => {
                self.few[index].get_or_insert(region);
                self.used = self.used.max(index + 1);
            }
            None => self.insert_into_map(region),
        }
    }

    #[inline(never)]
    fn insert_into_map(&mut self, region: Region) {
        self.by_start.get_or_insert_default().insert(region.addresses.start, Box::new(region));
    }

    /// The one that has this address.
    #[inline]
    pub fn at(&mut self, address: u64) -> Option<&mut Region> {
        if self.used == 0 {
            return None;
        }
        self.meeting(address..address.saturating_add(1))
    }

    /// One that has any of these addresses.
    #[inline]
    pub fn meeting(&mut self, addresses: Range<u64>) -> Option<&mut Region> {
        let meets = |region: &&mut Region| {
            region.addresses.start < addresses.end && region.addresses.end > addresses.start
        };
        if let Some(region) = self.few.iter_mut().take(self.used).flatten().find(meets) {
            return Some(region);
        }
        last_before(self.by_start.as_mut()?, addresses.end).filter(meets)
    }

    #[inline]
    pub fn remove(&mut self, start: u64) -> Option<Region> {
        let starts_there = |region: &mut Region| region.addresses.start == start;
        let among_few = self.few.iter_mut().find_map(|place| place.take_if(starts_there));
        among_few.or_else(|| Some(*self.by_start.as_mut()?.remove(&start)?))
    }

    /// Calls `visit` on each, until that fails.
    #[inline]
    pub fn try_for_each<E>(&mut self, mut visit: impl FnMut(&mut Region) -> Result<(), E>) -> Result<(), E> {
        self.few.iter_mut().take(self.used).flatten().try_for_each(&mut visit)?;
        match &mut self.by_start {
            Some(by_start) => by_start.values_mut().try_for_each(|region| visit(region)),
            None => Ok(()),
        }
    }
}

#[inline(never)]
fn last_before(by_start: &mut BTreeMap<u64, Box<Region>>, end: u64) -> Option<&mut Region> {
    by_start.range_mut(..end).next_back().map(|(_, region)| &mut **region)
}
