//! A buffer with a replica on either side, and the bytes that are stale in each.

use super::{
    Access, Placement, Storage, WHOLE,
    link::{Link, Mark},
    ranges::Ranges,
};
use crate::{DEVICE_ALIGNMENT, Result, Side, View};
use std::ops::Range;

/// Stale stretches that are no further apart than this are copied as one.
const SMALL_GAP: u64 = 4096;

/// Where a region comes from.
pub enum Origin {
    Allocated {
        placement: Placement,
        is_kept: bool,
    },
    /// Arguments that overlap, in the memory where their caller has them.
    Arguments {
        home: Side,
        writable: Writable,
    },
    Tracked(Storage),
}

/// The bytes of a caller's memory that a call may write. The rest may be read-only, or in use by
/// another thread.
pub enum Writable {
    All,
    /// Those of these views, whose addresses are the caller's.
    Views(Vec<OwnedView>),
}

pub struct OwnedView {
    pub descriptor: Vec<u64>,
    pub element_bytes: u64,
}

/// One side's copy of a region.
#[derive(Default)]
pub struct Replica {
    /// The address of offset zero, if the copy exists.
    pub start: Option<u64>,
    /// What the call must free.
    pub allocation: Option<u64>,
    /// Whether the caller gets that allocation if the call ends well.
    pub is_given: bool,
    /// No byte is stale on both sides.
    pub stale: Ranges,
}

impl Replica {
    pub fn at(start: u64, allocation: Option<u64>) -> Self {
        Self { start: Some(start), allocation, ..Self::default() }
    }
}

pub struct Region {
    /// The addresses by which host code knows it. Offsets count from the first.
    pub addresses: Range<u64>,
    /// The offsets that hold data. An argument's pointer may be far from its elements.
    pub data: Range<u64>,
    pub origin: Origin,
    host: Replica,
    device: Replica,
    /// How many owners the program has counted for it.
    pub owners: u64,
    /// How often it is registered. While it is, both replicas are the same memory.
    pub registrations: u32,
    /// The end of the latest copy from or to the host's replica.
    copied: Option<Mark>,
}

impl Region {
    /// A region that is on one side so far, where host code knows it.
    #[inline]
    pub fn new(origin: Origin, side: Side, start: u64, bytes: u64, allocation: Option<u64>) -> Self {
        let mut region = Self {
            addresses: start..start.saturating_add(bytes),
            data: 0..bytes,
            origin,
            host: Replica::default(),
            device: Replica::default(),
            owners: 1,
            registrations: 0,
            copied: None,
        };
        *region.replica_mut(side) = Replica::at(start, allocation);
        region
    }

    #[inline]
    pub fn replica(&self, side: Side) -> &Replica {
        if side == Side::Host { &self.host } else { &self.device }
    }

    #[inline]
    pub fn replica_mut(&mut self, side: Side) -> &mut Replica {
        if side == Side::Host { &mut self.host } else { &mut self.device }
    }

    #[inline]
    pub fn has(&self, side: Side) -> bool {
        self.replica(side).start.is_some()
    }

    /// The offsets of a use. A view may hang over its buffer's end where it is not accessed.
    #[inline]
    pub fn offsets(&self, pointer: u64, first: i64, bytes: u64) -> Range<u64> {
        if bytes == WHOLE {
            return self.data.clone();
        }
        let start = i128::from(pointer - self.addresses.start) + i128::from(first);
        let clamp = |offset: i128| offset.clamp(self.data.start.into(), self.data.end.into()) as u64;
        clamp(start)..clamp(start + i128::from(bytes))
    }

    /// What an address that host code knows is on a side.
    #[inline]
    pub fn translate(&self, address: u64, side: Side) -> u64 {
        self.address(side, address.wrapping_sub(self.addresses.start))
    }

    #[inline]
    fn address(&self, side: Side, offset: u64) -> u64 {
        self.replica(side).start.unwrap_or_default().wrapping_add(offset)
    }

    /// Makes some bytes ready for one side's use.
    #[inline]
    pub fn prepare(
        &mut self,
        link: &mut Link<'_>,
        side: Side,
        range: Range<u64>,
        access: Access,
    ) -> Result<()> {
        if self.registrations > 0 {
            return if side == Side::Host { link.wait() } else { Ok(()) };
        }
        // Nothing is stale in a buffer that has only ever been on this side.
        if self.has(side) && !self.has(side.other()) && !self.starts_undefined() {
            return Ok(());
        }
        self.prepare_replica(link, side, range, access)
    }

    fn prepare_replica(
        &mut self,
        link: &mut Link<'_>,
        side: Side,
        range: Range<u64>,
        access: Access,
    ) -> Result<()> {
        self.add_replica(link, side)?;
        if let Origin::Tracked(Storage::Constant) = self.origin {
            return Ok(());
        }
        let is_stale = self.replica(side).stale.meets(&range);
        if is_stale && access == Access::Overwrite {
            self.replica_mut(side).stale.remove(range.clone());
        } else if is_stale {
            self.refresh(link, side, range.clone())?;
        }
        // The host waits for what it has asked for, and for the device to read what it will change.
        if side == Side::Host && (is_stale || access != Access::Read) {
            link.wait_for(self.copied)?;
        }
        if access != Access::Read {
            self.replica_mut(side.other()).stale.add(range);
        }
        Ok(())
    }

    /// Whether all writes are announced from the start, so that no other bytes need a copy.
    #[inline]
    fn starts_undefined(&self) -> bool {
        matches!(self.origin, Origin::Allocated { placement: Placement::Both, .. })
    }

    /// Gives it a replica on a side that has none. Each byte is as well aligned in both.
    pub fn add_replica(&mut self, link: &mut Link<'_>, side: Side) -> Result<()> {
        if self.has(side) {
            return Ok(());
        }
        let first = self.addresses.start + self.data.start;
        let bytes = self.data.end - self.data.start;
        if let Origin::Tracked(Storage::Constant) = self.origin {
            self.device = Replica::at(link.constant(first, bytes)?, None);
            return Ok(());
        }
        let padding = first % DEVICE_ALIGNMENT;
        let padded = bytes.saturating_add(padding).max(1);
        let allocation = match side {
            Side::Host => link.host.allocate(padded, DEVICE_ALIGNMENT)?,
            Side::Device => link.device.allocate_replica(first, padded)?,
        };
        let data = self.data.clone();
        let starts_undefined = self.starts_undefined();
        let replica = self.replica_mut(side);
        replica.start = Some((allocation + padding).wrapping_sub(data.start));
        replica.allocation = Some(allocation);
        if !starts_undefined {
            replica.stale.add(data);
        }
        Ok(())
    }

    /// Starts to copy those of these bytes that are stale on a side.
    pub fn refresh(&mut self, link: &mut Link<'_>, side: Side, range: Range<u64>) -> Result<()> {
        if !self.replica(side).stale.meets(&range) {
            return Ok(());
        }
        self.copied = Some(link.mark());
        if let Origin::Arguments { home, writable: Writable::Views(views) } = &self.origin
            && *home == side
        {
            self.refresh_views(link, side, views)?;
            self.replica_mut(side).stale = Ranges::default();
            return Ok(());
        }
        for part in self.stale_parts(side, range.clone()) {
            self.transfer(link, side, part)?;
        }
        self.replica_mut(side).stale.remove(range);
        Ok(())
    }

    /// The stale bytes, joined across small gaps that are the same on both sides.
    fn stale_parts(&self, side: Side, range: Range<u64>) -> Vec<Range<u64>> {
        let mut parts: Vec<Range<u64>> = Vec::new();
        let is_bridged = |gap: Range<u64>| {
            gap.end - gap.start <= SMALL_GAP && !self.replica(side.other()).stale.meets(&gap)
        };
        for part in self.replica(side).stale.within(range) {
            match parts.last_mut() {
                Some(last) if is_bridged(last.end..part.start) => last.end = part.end,
                _ => parts.push(part),
            }
        }
        parts
    }

    /// Copies to the caller's memory all stale bytes of these views, and none between them.
    fn refresh_views(&self, link: &mut Link<'_>, home: Side, views: &[OwnedView]) -> Result<()> {
        let stale = &self.replica(home).stale;
        let Some(hull) = stale.hull().filter(|_| !views.is_empty()) else { return Ok(()) };
        // One copy to a buffer of our own costs less than one for each stretch.
        let staged = match home {
            Side::Host => Some(link.fetch(self.address(Side::Device, hull.start), hull.end - hull.start)?),
            Side::Device => None,
        };
        let start = self.address(home, 0);
        for OwnedView { descriptor, element_bytes } in views {
            View { descriptor, element_bytes: *element_bytes }.for_each_run(&mut |run| {
                stale.within(run.start - start..run.end - start).try_for_each(|part| match &staged {
                    Some(staged) => {
                        let in_staged = (part.start - hull.start) as usize..(part.end - hull.start) as usize;
                        link.write(start + part.start, &staged[in_staged])
                    }
                    None => self.transfer(link, home, part),
                })
            })?;
        }
        Ok(())
    }

    fn transfer(&self, link: &mut Link<'_>, into: Side, part: Range<u64>) -> Result<()> {
        let to = self.address(into, part.start);
        let from = self.address(into.other(), part.start);
        link.transfer(into, to, from, part.end - part.start)
    }

    /// Makes the host's replica the only one, and lets kernels use it in place.
    pub fn share(&mut self, link: &mut Link<'_>) -> Result<()> {
        self.refresh(link, Side::Host, self.data.clone())?;
        link.wait_for(self.copied)?;
        if let Some(allocation) = std::mem::take(&mut self.device).allocation {
            link.device.free(allocation)?;
        }
        let first = link.share(self.address(Side::Host, self.data.start), self.data.end - self.data.start)?;
        self.device = Replica::at(first.wrapping_sub(self.data.start), None);
        self.registrations = 1;
        Ok(())
    }

    /// Undoes [`Self::share`].
    pub fn unshare(&mut self, link: &mut Link<'_>) -> Result<()> {
        self.registrations = 0;
        self.device = Replica::default();
        self.device.stale.add(self.data.clone());
        link.unshare(self.address(Side::Host, self.data.start), self.data.end - self.data.start)
    }

    /// The side on which it outlives the call, if it does.
    #[inline]
    pub fn home(&self) -> Option<Side> {
        match self.origin {
            Origin::Arguments { home, .. } => Some(home),
            Origin::Tracked(Storage::Global | Storage::Constant) => Some(Side::Host),
            Origin::Allocated { placement: Placement::UserDevice, .. } => Some(Side::Device),
            Origin::Allocated { placement, is_kept: true } => Some(placement.side()),
            Origin::Allocated { .. } | Origin::Tracked(Storage::Stack) => None,
        }
    }

    /// Starts to bring its home up to date.
    #[inline]
    pub fn write_back(&mut self, link: &mut Link<'_>) -> Result<()> {
        match self.home() {
            Some(home) => self.refresh(link, home, self.data.clone()),
            None => Ok(()),
        }
    }

    /// Spares its home and the results from [`Self::release`]. A result that has moved to the other
    /// side leaves nothing behind, unless the program has kept its address.
    #[inline]
    pub fn keep_what_outlives_the_call(&mut self) {
        let is_kept = matches!(self.origin, Origin::Allocated { is_kept: true, .. });
        let is_given = self.host.is_given || self.device.is_given;
        let home = self.home().filter(|_| is_kept || !is_given);
        for side in [Side::Host, Side::Device] {
            let replica = self.replica_mut(side);
            if replica.is_given || home == Some(side) {
                replica.allocation = None;
            }
        }
    }

    /// Frees its allocations, whatever fails on the way. Doing so again does nothing.
    #[inline]
    pub fn release(&mut self, link: &mut Link<'_>) -> Result<()> {
        let mut outcome = link.wait_for(self.copied.take());
        if self.registrations > 0 {
            outcome = outcome.and(self.unshare(link));
        }
        if let Some(allocation) = self.device.allocation.take() {
            outcome = outcome.and(link.device.free(allocation));
        }
        if let Some(allocation) = self.host.allocation.take() {
            outcome = outcome.and(link.host.free(allocation));
        }
        outcome
    }
}
