//! Checked accesses to memory.

use super::{
    machine::{Culprit, Machine, Step},
    races::Record,
};
use crate::{
    error::{Error, FaultKind, triple},
    memory::{self, AllocationId, Kind, Span, UNWRITTEN},
    tables::{Access, Role, SiteId},
};
use warpbound_ops::Space;

impl Machine {
    /// The real address for the load, store or atomic at a site.
    #[inline]
    pub(super) fn real_address(&mut self, address: u64, size: u64, site: SiteId) -> Step<u64> {
        let &Role::Access { access, align, space } = self.role(site) else { return Ok(0) };
        self.spend(1, site)?;
        let real = self.access(address, size, access, site)?.as_mut_ptr();
        if self.is_in_other_space(address, space) {
            return Err(self.wrong_space(address, space, site));
        }
        if address & (align - 1) != 0 {
            return Err(self.misaligned(address, align, access, site));
        }
        Ok(real as u64)
    }

    /// The bytes behind an address, once they are known to exist and to be free of races.
    #[inline]
    pub(super) fn access(
        &mut self,
        address: u64,
        size: u64,
        access: Access,
        site: SiteId,
    ) -> Step<&mut [u8]> {
        if size == 0 {
            return Ok(&mut []);
        }
        let Some(span) = self.memory.find(address, size) else {
            return Err(self.out_of_bounds(address, size, access, site));
        };
        if let Some(thread) = self.current {
            self.track(thread, span, access, site)?;
        }
        Ok(&mut self.memory[span.id].bytes[span.start..span.end])
    }

    /// Notes an access by a device thread, and checks it against those of the block's others.
    #[inline]
    fn track(&mut self, thread: usize, span: Span, access: Access, site: SiteId) -> Step<()> {
        let allocation = &self.memory[span.id];
        match allocation.kind {
            Kind::Private | Kind::Packet => return Ok(()),
            Kind::Shared | Kind::DynamicShared if allocation.block != self.block_serial => {
                self.claim_shared(span.id, site)?;
            }
            _ => {}
        }
        match self.races.record(&mut self.memory, span, thread, site, access) {
            Some(earlier) => Err(self.race(span, access, site, earlier)),
            None => Ok(()),
        }
    }

    /// A block's first touch of a shared buffer, which keeps nothing of the block before.
    #[cold]
    fn claim_shared(&mut self, id: AllocationId, site: SiteId) -> Step<()> {
        let allocation = &mut self.memory[id];
        allocation.block = self.block_serial;
        allocation.bytes.fill(UNWRITTEN);
        if allocation.kind == Kind::Shared {
            self.grid.static_shared_bytes += allocation.bytes.len() as u64;
        }
        self.check_shared_bytes(site)
    }

    /// All spaces are one here, but on a GPU a pointer into the wrong one reaches other memory.
    #[inline]
    fn is_in_other_space(&self, address: u64, space: Space) -> bool {
        if !self.is_on_device() || matches!(space, Space::Generic | Space::Other) {
            return false;
        }
        self.memory.owner(address).is_some_and(|allocation| space_of(allocation.kind) != space)
    }

    #[cold]
    fn out_of_bounds(&self, address: u64, size: u64, access: Access, site: SiteId) -> Error {
        let id = memory::allocation_of(address);
        let place = match self.memory.owner(address).filter(|_| id != memory::NULL) {
            Some(owner) if owner.kind == Kind::Freed => format!("in {}", self.describe(id)),
            Some(owner) => {
                let offset = memory::offset_of(address);
                format!("at byte {offset} of {}, which has {}", self.describe(id), owner.bytes.len())
            }
            None => format!("at address {address:#x}, outside any buffer"),
        };
        let message = format!("out-of-bounds {} of {size} bytes {place}", access.name());
        self.fault(FaultKind::Memory, site, message)
    }

    #[cold]
    fn race(&self, span: Span, access: Access, site: SiteId, earlier: Record) -> Error {
        let message = format!(
            "data race at byte {} of {}: no barrier separates this {} from the {} by thread {}",
            span.start,
            self.describe(span.id),
            access.name(),
            earlier.access().name(),
            triple(self.grid.thread_id(earlier.thread())),
        );
        self.blame(
            Culprit { thread: self.current, site, other_site: earlier.site() },
            FaultKind::Race,
            message,
        )
    }

    #[cold]
    fn wrong_space(&self, address: u64, space: Space, site: SiteId) -> Error {
        let number = space.number().unwrap_or_default();
        let buffer = self.describe(memory::allocation_of(address));
        let message = format!("a pointer into address space {number} is used on {buffer}");
        self.fault(FaultKind::Memory, site, message)
    }

    #[cold]
    fn misaligned(&self, address: u64, align: u64, access: Access, site: SiteId) -> Error {
        let offset = memory::offset_of(address);
        let what = access.name();
        let message = format!("misaligned {what} at byte {offset}, which must be a multiple of {align}");
        self.fault(FaultKind::Memory, site, message)
    }

    fn describe(&self, id: AllocationId) -> String {
        let global_name = || &self.tables.globals[memory::global_of_allocation(id)].name;
        match self.memory[id].kind {
            Kind::Freed => "a buffer whose life has ended".into(),
            Kind::Argument(index) => format!("argument {index}"),
            Kind::Global => format!("global '{}'", global_name()),
            Kind::Shared => format!("shared buffer '{}'", global_name()),
            Kind::DynamicShared => "dynamic shared memory".into(),
            Kind::Heap => "an allocated buffer".into(),
            Kind::Stack => "a stack buffer".into(),
            Kind::Private => "a private buffer".into(),
            Kind::Packet => "the launch's packet".into(),
        }
    }
}

/// Where a GPU would have an allocation.
#[inline]
fn space_of(kind: Kind) -> Space {
    match kind {
        Kind::Shared | Kind::DynamicShared => Space::Workgroup,
        Kind::Private => Space::Private,
        _ => Space::Global,
    }
}
