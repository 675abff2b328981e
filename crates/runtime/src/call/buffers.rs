//! How buffers begin and end.

use super::{
    Call,
    region::{Origin, Region, Writable},
};
use crate::{DEVICE_ALIGNMENT, Error, ErrorKind, Result, Side};

/// Where a new buffer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// No kernel uses it, so host code need not announce its own uses.
    Host,
    /// Both sides use it, and announce every use.
    Both,
    /// Only kernels use it.
    Device,
    /// On the device, until the program frees it: a `gpu.alloc`.
    UserDevice,
    /// Host memory that kernels use in place: a `gpu.alloc host_shared`.
    Shared,
}

impl Placement {
    pub(crate) const ALL: [Self; 5] = [Self::Host, Self::Both, Self::Device, Self::UserDevice, Self::Shared];

    /// The side whose address host code gets.
    pub(super) fn side(self) -> Side {
        match self {
            Self::Host | Self::Both | Self::Shared => Side::Host,
            Self::Device | Self::UserDevice => Side::Device,
        }
    }
}

/// Host memory that the runtime did not allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// It never changes, so the device may keep its copy for later calls.
    Constant,
    /// It outlives the call, and is brought up to date when that ends.
    Global,
    /// It ends with its function.
    Stack,
}

impl Storage {
    pub(crate) const ALL: [Self; 3] = [Self::Constant, Self::Global, Self::Stack];
}

impl Call<'_> {
    /// Makes a buffer. If it is still there when the call ends, it is freed, unless it is a result,
    /// the user's to free, or `is_kept`.
    pub fn allocate(
        &mut self,
        bytes: u64,
        alignment: u64,
        placement: Placement,
        is_kept: bool,
    ) -> Result<u64> {
        if (bytes as i64) < 0 {
            let message = "the sizes of this buffer are negative, or too large for any memory";
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let bytes = bytes.max(1);
        let alignment = alignment.max(1);
        let side = placement.side();
        let allocation = match placement {
            Placement::Host => self.link.host.allocate(bytes, alignment)?,
            // The device's replica gets the alignment of the host's.
            Placement::Both | Placement::Shared => {
                self.link.host.allocate(bytes, alignment.max(DEVICE_ALIGNMENT))?
            }
            Placement::Device | Placement::UserDevice => {
                self.link.device.allocate(bytes.saturating_add(alignment.saturating_sub(DEVICE_ALIGNMENT)))?
            }
        };
        let start = if side == Side::Device { allocation.next_multiple_of(alignment) } else { allocation };
        let origin = Origin::Allocated { placement, is_kept };
        self.regions.insert(Region::new(origin, side, start, bytes, Some(allocation)));
        if placement == Placement::Shared {
            self.register(start, bytes)?;
        }
        Ok(start)
    }

    /// Frees a buffer after the work so far.
    pub fn free(&mut self, address: u64) -> Result<()> {
        if self.allocated_at(address).is_some() {
            return self.remove(address);
        }
        match &mut self.foreign_frees {
            _ if address == 0 => Ok(()),
            Some(later) => {
                later.push(address);
                Ok(())
            }
            None => self.free_foreign(address),
        }
    }

    /// Counts one more owner of a buffer that this call has allocated, and ignores any other.
    pub fn retain(&mut self, address: u64) {
        if let Some(region) = self.allocated_at(address) {
            region.owners += 1;
        }
    }

    /// Counts one owner less, and frees the buffer with its last. It starts with one.
    pub fn release(&mut self, address: u64) -> Result<()> {
        let Some(region) = self.allocated_at(address) else { return Ok(()) };
        region.owners -= 1;
        if region.owners == 0 { self.remove(address) } else { Ok(()) }
    }

    fn allocated_at(&mut self, address: u64) -> Option<&mut Region> {
        let region = self.regions.at(address)?;
        (matches!(region.origin, Origin::Allocated { .. }) && region.addresses.start == address)
            .then_some(region)
    }

    /// Lets the program free its arguments. That happens when the call ends, since their memory may
    /// be written until then.
    pub fn allow_freeing_arguments(&mut self) {
        self.foreign_frees = Some(Vec::new());
    }

    /// Says that another call of this program is under way on this thread.
    pub(crate) fn nest(&mut self) {
        self.is_nested = true;
    }

    /// Frees what an earlier call or the caller has allocated.
    pub(super) fn free_foreign(&mut self, address: u64) -> Result<()> {
        match self.side_of(address) {
            Side::Host => self.link.host.free(address),
            Side::Device => self.link.device.free(address),
        }
    }

    fn remove(&mut self, start: u64) -> Result<()> {
        self.regions.remove(start).map_or(Ok(()), |mut region| region.release(&mut self.link))
    }

    /// Lets kernels use host memory that is neither an argument nor from [`Self::allocate`].
    pub fn track(&mut self, address: u64, bytes: u64, storage: Storage) -> Result<()> {
        // The outer call may have the current values on the device, where this one cannot see them.
        if self.is_nested && storage == Storage::Global {
            let message = "a call from within another cannot use a global that kernels use";
            return Err(Error::new(ErrorKind::Memory, message));
        }
        self.add_tracked(address, bytes, storage)
    }

    fn add_tracked(&mut self, address: u64, bytes: u64, storage: Storage) -> Result<()> {
        let addresses = address..address.saturating_add(bytes);
        if addresses.is_empty() {
            return Ok(());
        }
        while let Some(met) = self.regions.meeting(addresses.clone()) {
            let start = met.addresses.start;
            let is_stack = matches!(met.origin, Origin::Tracked(Storage::Stack));
            if is_stack && storage == Storage::Stack {
                self.remove(start)?;
            } else if start + met.data.start <= address && addresses.end <= start + met.data.end {
                // The function may write a global, even if it only reads the argument that is the same memory.
                if let (Origin::Arguments { writable, .. }, Storage::Global) = (&mut met.origin, storage) {
                    *writable = Writable::All;
                }
                return Ok(());
            } else {
                let message = "an argument is a part of a global that kernels use; pass all of it, or a copy";
                return Err(Error::new(ErrorKind::Memory, message));
            }
        }
        if storage != Storage::Global || self.side_of(address) == Side::Host {
            self.regions.insert(Region::new(Origin::Tracked(storage), Side::Host, address, bytes, None));
        }
        Ok(())
    }

    /// Undoes [`Self::track`] for memory on the stack, whose addresses other data is about to get.
    pub fn forget(&mut self, address: u64) -> Result<()> {
        match self.regions.at(address) {
            Some(Region { origin: Origin::Tracked(Storage::Stack), .. }) => self.remove(address),
            _ => Ok(()),
        }
    }

    /// Lets kernels use host memory in place, with all the buffer that it is in, until it is
    /// unregistered or the call ends.
    pub fn register(&mut self, address: u64, bytes: u64) -> Result<()> {
        if self.regions.at(address).is_none() {
            self.add_tracked(address, bytes, Storage::Global)?;
        }
        let Some(region) = self.regions.at(address).filter(|_| bytes > 0) else { return Ok(()) };
        match region.origin {
            // Kernels reach these anyway, and a constant's pages cannot be pinned.
            Origin::Tracked(Storage::Constant) | Origin::Arguments { home: Side::Device, .. } => Ok(()),
            _ if !region.has(Side::Host) => Ok(()),
            _ if region.registrations == 0 => region.share(&mut self.link),
            _ => {
                region.registrations += 1;
                Ok(())
            }
        }
    }

    /// Undoes one [`Self::register`].
    pub fn unregister(&mut self, address: u64) -> Result<()> {
        match self.regions.at(address) {
            Some(region) if region.registrations == 1 => region.unshare(&mut self.link),
            Some(region) => {
                region.registrations = region.registrations.saturating_sub(1);
                Ok(())
            }
            None => Ok(()),
        }
    }
}
