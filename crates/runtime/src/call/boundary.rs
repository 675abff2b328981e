//! A call's arguments and results.

use super::{
    Call, Placement,
    region::{Origin, OwnedView, Region, Replica, Writable},
};
use crate::{
    DEVICE_ALIGNMENT, Result, Side, View,
    view::{ALIGNED, ALLOCATED},
};
use std::ops::Range;

/// A memref argument.
pub struct Lent<'d> {
    /// Its fields, which [`Call::enter`] may change.
    pub descriptor: &'d mut [u64],
    /// The distance between elements whose stride is 1.
    pub element_bytes: u64,
    /// Whether the function may write it, on either side.
    pub is_written: bool,
    /// Whether host code may read or write its elements.
    pub is_touched_by_host: bool,
    /// Where it is. With `None`, the device is asked.
    pub side: Option<Side>,
}

impl Lent<'_> {
    #[inline]
    fn view(&self) -> View<'_> {
        View { descriptor: self.descriptor, element_bytes: self.element_bytes }
    }
}

/// Where the caller wants a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// On the host.
    Host,
    /// On the device if an argument is, or if the program put it there with `gpu.alloc`.
    LikeArguments,
}

/// Where a result is, once the call has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Given {
    /// Which memory.
    pub side: Side,
    /// Whether the caller must free it. It must not free an argument, a global or an earlier result.
    pub is_owned: bool,
}

/// Where one argument lies.
struct Span {
    argument: usize,
    hull: Range<u64>,
    /// The hull and the pointer, by which host code will ask for it.
    addresses: Range<u64>,
}

impl Call<'_> {
    /// Takes the memref arguments. One in device memory that host code may touch is pointed at a
    /// replica on the host.
    #[inline]
    pub fn enter(&mut self, arguments: &mut [Lent<'_>]) -> Result<()> {
        let mut needs_regions = false;
        for argument in arguments.iter_mut() {
            let side = match argument.side {
                Some(side) => side,
                None => self.side_of(argument.view().origin()),
            };
            argument.side = Some(side);
            self.has_device_arguments |= side == Side::Device;
            needs_regions |= side == Side::Host || argument.is_touched_by_host;
        }
        if needs_regions { self.add_arguments(arguments) } else { Ok(()) }
    }

    /// What [`Self::enter`] comes to for arguments that are all on the device, and only used there.
    #[inline]
    pub(crate) fn enter_on_device(&mut self, count: usize) {
        self.has_device_arguments = count > 0;
    }

    /// Arguments that overlap share a region, and so overlap in the same way on the other side.
    fn add_arguments(&mut self, arguments: &mut [Lent<'_>]) -> Result<()> {
        let mut spans = Vec::new();
        for (argument, lent) in arguments.iter().enumerate() {
            let hull = lent.view().hull()?;
            let pointer = lent.descriptor[ALIGNED];
            let addresses = hull.start.min(pointer)..hull.end.max(pointer.saturating_add(1));
            if !hull.is_empty() {
                spans.push(Span { argument, hull, addresses });
            }
        }
        spans.sort_by_key(|span| span.addresses.start);
        let mut rest = &spans[..];
        while let [first, others @ ..] = rest {
            let mut addresses = first.addresses.clone();
            let mut count = 1;
            for span in others {
                if span.addresses.start >= addresses.end {
                    break;
                }
                addresses.end = addresses.end.max(span.addresses.end);
                count += 1;
            }
            self.add_overlapping(arguments, &rest[..count], addresses)?;
            rest = &rest[count..];
        }
        Ok(())
    }

    fn add_overlapping(
        &mut self,
        arguments: &mut [Lent<'_>],
        spans: &[Span],
        addresses: Range<u64>,
    ) -> Result<()> {
        let home = arguments[spans[0].argument].side.unwrap_or(Side::Host);
        if home == Side::Device && !spans.iter().any(|span| arguments[span.argument].is_touched_by_host) {
            return Ok(());
        }
        let hull = spans.iter().fold(spans[0].hull.clone(), |hull, span| {
            hull.start.min(span.hull.start)..hull.end.max(span.hull.end)
        });
        let origin = Origin::Arguments { home, writable: writable(arguments, spans, &hull) };
        let bytes = addresses.end - addresses.start;
        let data = hull.start - addresses.start..hull.end - addresses.start;
        let mut region = Region::new(origin, home, addresses.start, bytes, None);
        region.data = data.clone();
        if home == Side::Device {
            let padding = addresses.start % DEVICE_ALIGNMENT;
            let allocation = self.link.host.allocate(bytes.saturating_add(padding), DEVICE_ALIGNMENT)?;
            let start = allocation + padding;
            region.addresses = start..start + bytes;
            *region.replica_mut(Side::Host) = Replica::at(start, Some(allocation));
            region.replica_mut(Side::Host).stale.add(data);
            for span in spans {
                let pointer = &mut arguments[span.argument].descriptor[ALIGNED];
                *pointer = start + (*pointer - addresses.start);
            }
        }
        self.regions.insert(region);
        Ok(())
    }

    /// Hands a memref result to the caller, and points its descriptor at where it will be when the
    /// call has finished. A view of an argument or of a global stays one.
    pub fn give(&mut self, descriptor: &mut [u64], element_bytes: u64, to: Destination) -> Result<Given> {
        let pointer = descriptor[ALIGNED];
        let hull = View { descriptor, element_bytes }.hull()?;
        let side = self.side_of_result(pointer, to);
        let Some(region) = self.regions.at(pointer) else {
            return Ok(Given { side: self.side_of(pointer), is_owned: false });
        };
        let Origin::Allocated { is_kept, .. } = region.origin else {
            let side = region.home().unwrap_or(Side::Host);
            descriptor[ALIGNED] = region.translate(pointer, side);
            return Ok(Given { side, is_owned: false });
        };
        let range = region.offsets(pointer, hull.start.wrapping_sub(pointer) as i64, hull.end - hull.start);
        region.add_replica(&mut self.link, side)?;
        region.refresh(&mut self.link, side, range)?;
        descriptor[ALIGNED] = region.translate(pointer, side);
        let stays_with_program = is_kept && region.home() == Some(side);
        let replica = region.replica_mut(side);
        descriptor[ALLOCATED] = replica.allocation.unwrap_or_default();
        let is_owned = !replica.is_given && !stays_with_program;
        replica.is_given = true;
        Ok(Given { side, is_owned })
    }

    /// Like [`Self::give`], but a result that the caller would not own is copied, so that it does.
    pub fn give_owned(
        &mut self,
        descriptor: &mut [u64],
        element_bytes: u64,
        to: Destination,
    ) -> Result<Side> {
        let pointer = descriptor[ALIGNED];
        let side = self.side_of_result(pointer, to);
        let is_free_to_give = |region: &&mut Region| {
            matches!(region.origin, Origin::Allocated { is_kept: false, .. })
                && !region.replica(side).is_given
        };
        if let Some(region) = self.regions.at(pointer).filter(is_free_to_give) {
            if region.has(side.other()) {
                return Ok(self.give(descriptor, element_bytes, to)?.side);
            }
            // It has only ever been where it is wanted.
            let replica = region.replica_mut(side);
            replica.is_given = true;
            descriptor[ALLOCATED] = replica.allocation.unwrap_or_default();
            return Ok(side);
        }
        self.give_copy(descriptor, element_bytes, side)
    }

    #[cold]
    fn give_copy(&mut self, descriptor: &mut [u64], element_bytes: u64, side: Side) -> Result<Side> {
        let pointer = descriptor[ALIGNED];
        // An earlier result may be on its way into the same buffer.
        if self.link.uses_host_memory() {
            self.link.wait()?;
        }
        let hull = View { descriptor, element_bytes }.hull()?;
        let placement = if side == Side::Host { Placement::Host } else { Placement::Device };
        let copy = self.allocate(hull.end - hull.start, DEVICE_ALIGNMENT, placement, false)?;
        self.copy(copy, hull.start, hull.end - hull.start)?;
        if let Some(region) = self.regions.at(copy) {
            region.replica_mut(side).is_given = true;
        }
        descriptor[ALLOCATED] = copy;
        descriptor[ALIGNED] = copy.wrapping_add(pointer.wrapping_sub(hull.start));
        Ok(side)
    }

    fn side_of_result(&mut self, pointer: u64, to: Destination) -> Side {
        match self.regions.at(pointer) {
            _ if to == Destination::Host => Side::Host,
            Some(region) if region.registrations > 0 => Side::Host,
            Some(Region { origin: Origin::Allocated { placement: Placement::UserDevice, .. }, .. }) => {
                Side::Device
            }
            _ if self.has_device_arguments => Side::Device,
            _ => Side::Host,
        }
    }
}

/// The bytes of those of some overlapping arguments that the function may write.
fn writable(arguments: &[Lent<'_>], spans: &[Span], hull: &Range<u64>) -> Writable {
    let mut views = Vec::new();
    for span in spans {
        let lent = &arguments[span.argument];
        if lent.is_written && span.hull == *hull && lent.view().is_dense() {
            return Writable::All;
        }
        if lent.is_written {
            views.push(OwnedView { descriptor: lent.descriptor.to_vec(), element_bytes: lent.element_bytes });
        }
    }
    Writable::Views(views)
}
