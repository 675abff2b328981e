//! Checked accesses to memory.

use super::{
    machine::{Culprit, Machine, Step},
    races::Race,
};
use crate::{
    error::{Error, FaultKind, triple},
    memory::{self, AllocationId, Kind, Span, UNWRITTEN},
    tables::{Access, Role, Scope, Signal, SiteId},
};
use warpbound_ops::Space;

impl Machine {
    /// The real address for the load, store or atomic at a site.
    #[inline]
    pub(super) fn real_address(&mut self, address: u64, size: u64, site: SiteId) -> Step<u64> {
        let &Role::Access { access, align, space, signal } = self.role(site) else { return Ok(0) };
        self.spend(1, site)?;
        let real = match signal {
            Some(signal) => self.access_flag(address, size, access, signal, site)?,
            None => self.access(address, size, access, site)?.as_mut_ptr(),
        };
        if self.is_in_other_space(address, space) {
            return Err(self.wrong_space(address, space, site));
        }
        if address & (align - 1) != 0 {
            return Err(self.misaligned(address, align, access, site));
        }
        Ok(real as u64)
    }

    /// [`Self::access`] for an atomic, which may acquire before it and release after it.
    fn access_flag(
        &mut self,
        address: u64,
        size: u64,
        access: Access,
        signal: Signal,
        site: SiteId,
    ) -> Step<*mut u8> {
        let (Some(thread), Some(flag)) = (self.current, self.memory.find(address, size)) else {
            return Ok(self.access(address, size, access, site)?.as_mut_ptr());
        };
        if self.memory[flag.id].kind.scope() == Scope::Device {
            self.leave_workers()?;
        }
        if !self.settings.finds_races {
            return Ok(self.access(address, size, access, site)?.as_mut_ptr());
        }
        self.settle_store()?;
        if signal.reads {
            self.races.read_flag(thread, flag, signal);
        }
        let real = self.access(address, size, access, site)?.as_mut_ptr();
        if access.writes {
            self.races.write_flag(&self.memory, thread, flag, signal);
        }
        Ok(real)
    }

    /// Executes the fence at a site. Host code has one thread, and needs none.
    pub(super) fn fence(&mut self, site: SiteId) -> Step<()> {
        self.settle_store()?;
        if let (Some(thread), &Role::Fence(fence)) = (self.current, self.role(site))
            && self.settings.finds_races
        {
            self.races.fence(thread, fence);
        }
        Ok(())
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

    /// Notes an access by a device thread, and checks it against those of the launch's others.
    #[inline]
    fn track(&mut self, thread: usize, span: Span, access: Access, site: SiteId) -> Step<()> {
        self.settle_store()?;
        let allocation = &self.memory[span.id];
        match allocation.kind {
            Kind::Private | Kind::Packet => return Ok(()),
            Kind::Shared | Kind::DynamicShared if allocation.block != self.block_serial => {
                self.claim_shared(span.id, site)?;
            }
            _ => {}
        }
        if !self.settings.finds_races {
            return Ok(());
        }
        match self.races.record(&mut self.memory, span, thread, site, access) {
            Some(race) => Err(self.race(race)),
            None => Ok(()),
        }
    }

    /// Judges the running thread's latest store, now that its value is in memory.
    #[inline]
    pub(super) fn settle_store(&mut self) -> Step<()> {
        match self.current.and_then(|thread| self.races.settle(&self.memory, thread)) {
            Some(race) => Err(self.race(race)),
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
                let offset = self.memory.offset_of(address);
                format!("at byte {offset} of {}, which has {}", self.describe(id), owner.bytes.len())
            }
            None => format!("at address {address:#x}, outside any buffer"),
        };
        let message = format!("out-of-bounds {} of {size} bytes {place}", access.name());
        self.fault(FaultKind::Memory, site, message)
    }

    #[cold]
    fn race(&self, race: Race) -> Error {
        let Race { span, earlier, access, site } = race;
        let thread = triple(self.grid.thread_id(earlier.thread()));
        let pair = format!("this {} from the {} by thread {thread}", access.name(), earlier.access().name());
        let cause = match self.races.other_block(earlier) {
            Some(block) => format!("no release and acquire separate {pair} of block {}", triple(block)),
            None => format!("no barrier separates {pair}"),
        };
        let message = format!("data race at byte {} of {}: {cause}", span.start, self.describe(span.id));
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
        let offset = self.memory.offset_of(address);
        let what = access.name();
        let id = memory::allocation_of(address);
        let message = match self.memory.owner(address).map(|owner| owner.skew) {
            Some(declared) if (1..align).contains(&declared) => format!(
                "misaligned {what} at byte {offset} of {}: it needs an alignment of {align}, and the buffer declares {declared}",
                self.describe(id)
            ),
            _ => format!("misaligned {what} at byte {offset}, which must be a multiple of {align}"),
        };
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
