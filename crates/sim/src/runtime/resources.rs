//! AMD's raw buffer resources. What lies beyond a resource's size reads as zero, and is not written.
//!
//! A *handle* has the number of a resource above an offset, which pointer arithmetic may change.

use super::machine::{Machine, Step};
use crate::{
    error::FaultKind,
    tables::{Access, Role, SiteId},
};
use rustc_hash::FxHashMap;
use warpbound_target::Target;

const OFFSET_BITS: u32 = 36;
/// Offset zero sits in the middle, so that a step below it leaves the number alone.
const BIAS: u64 = 1 << (OFFSET_BITS - 1);

/// The hardware checks each part of this size on its own.
const CHECKED_BYTES: u64 = 4;

const GFX10: u32 = 100;
const GFX1250: u32 = 125;

/// Some bytes of memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Resource {
    base: u64,
    bytes: u64,
}

/// Those that one block has made.
#[derive(Default)]
pub struct Resources {
    /// The serial number of that block.
    block: u64,
    all: Vec<Resource>,
    numbers: FxHashMap<Resource, u64>,
}

/// The operands of `llvm.amdgcn.make.buffer.rsrc`.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub base: u64,
    /// Its two highest bits choose a swizzle.
    pub stride: u64,
    pub records: u64,
    pub flags: u64,
}

impl Descriptor {
    /// How many bytes are within bounds. `None` unless an offset is simply added to the base.
    fn bytes_in_bounds(self, generation: u32) -> Option<u64> {
        const ADDS_THREAD_ID: u64 = 1 << 23;
        const UNCHECKED: u64 = 2;
        const RAW: u64 = 3;
        if generation >= GFX1250 {
            return (self.stride == 0).then_some(self.records);
        }
        // On gfx9 the lower of the two bits only chooses how caches are used.
        let swizzle = self.stride >> if generation < GFX10 { 15 } else { 14 };
        if swizzle != 0 || self.flags & ADDS_THREAD_ID != 0 {
            return None;
        }
        let records = u64::from(self.records as u32);
        match if generation < GFX10 { RAW } else { self.flags >> 28 & 0b11 } {
            RAW => Some(records),
            UNCHECKED => Some(if records == 0 { 0 } else { u64::MAX }),
            _ => None,
        }
    }
}

/// The part of an access that is within bounds, which is its start.
struct Inside {
    address: u64,
    bytes: u64,
}

impl Machine {
    /// Gives the handle of a resource's start.
    pub(super) fn make_resource(&mut self, descriptor: Descriptor, site: SiteId) -> Step<u64> {
        let Some(bytes) = descriptor.bytes_in_bounds(self.generation()) else {
            let message = "the simulator cannot model a buffer resource that is swizzled or structured";
            return Err(self.fault(FaultKind::Unsupported, site, message));
        };
        if self.resources.block != self.block_serial {
            self.resources = Resources { block: self.block_serial, ..Resources::default() };
        }
        let Resources { all, numbers, .. } = &mut self.resources;
        let resource = Resource { base: descriptor.base, bytes };
        let number = *numbers.entry(resource).or_insert_with(|| {
            all.push(resource);
            all.len() as u64
        });
        Ok(number << OFFSET_BITS | BIAS)
    }

    /// The handle of an intrinsic's access, whose offset has a part for each lane and one for the wave.
    pub(super) fn step_into_resource(
        &self,
        handle: u64,
        offsets: [u64; 2],
        size: u64,
        site: SiteId,
    ) -> Step<u64> {
        let [of_lane, of_wave] = offsets;
        let stepped = handle + (of_lane + of_wave).min(u32::MAX.into());
        if of_wave != 0
            && self.generation() < GFX10
            && self.inside(stepped, size, site)?.bytes != self.inside(handle + of_lane, size, site)?.bytes
        {
            let message =
                "this access is beyond its buffer only by its sgprOffset, which gfx9 may or may not check";
            return Err(self.fault(FaultKind::Memory, site, message));
        }
        Ok(stepped)
    }

    /// The real address for the load or atomic at a site: that of a copy, unless all of it is within bounds.
    pub(super) fn real_address_in_resource(&mut self, handle: u64, size: u64, site: SiteId) -> Step<u64> {
        let Inside { address, bytes } = self.inside(handle, size, site)?;
        if bytes == size {
            return self.real_address(address, size, site);
        }
        self.spend(1, site)?;
        let is_load = matches!(self.role(site), Role::Access { signal: None, .. });
        let mut copy = self.access(address, if is_load { bytes } else { 0 }, Access::READ, site)?.to_vec();
        copy.resize(size as usize, 0);
        let thread = self.thread();
        let real = thread.reserve_registers(copy.len());
        thread.registers[..copy.len()].copy_from_slice(&copy);
        Ok(real)
    }

    /// Stores as much as is within bounds of the value that the thread's registers hold.
    pub(super) fn store_in_resource(&mut self, handle: u64, size: u64, site: SiteId) -> Step<()> {
        let Inside { address, bytes } = self.inside(handle, size, site)?;
        if bytes == 0 {
            return self.spend(1, site);
        }
        let real = self.real_address(address, bytes, site)? as *mut u8;
        let value = &self.thread().registers[..bytes as usize];
        // SAFETY: that many bytes of simulated memory are there, which are none of the registers.
        unsafe { real.copy_from_nonoverlapping(value.as_ptr(), value.len()) };
        Ok(())
    }

    fn inside(&self, handle: u64, size: u64, site: SiteId) -> Step<Inside> {
        let index = ((handle >> OFFSET_BITS) as usize).checked_sub(1);
        let known = index.and_then(|index| self.resources.all.get(index));
        let Some(resource) = known.filter(|_| self.resources.block == self.block_serial) else {
            return Err(self.fault(
                FaultKind::Memory,
                site,
                "this buffer resource was not made by this block",
            ));
        };
        let offset = u64::from(handle as u32);
        let room = resource.bytes.saturating_sub(offset);
        let bytes = if room >= size { size } else { room - room % CHECKED_BYTES };
        Ok(Inside { address: resource.base.wrapping_add(offset), bytes })
    }

    fn generation(&self) -> u32 {
        self.target.map_or(0, Target::generation)
    }
}
