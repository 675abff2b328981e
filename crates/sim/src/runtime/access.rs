//! Checked accesses to memory.

use super::{
    machine::{Culprit, Machine, Step},
    races::Race,
};
use crate::{
    error::{Error, FaultKind, triple},
    memory::{self, Allocation, AllocationId, Kind, Reach, Span, UNWRITTEN},
    tables::{Access, NOWHERE, Role, Scope, Signal, SiteId},
};
use warpbound_ops::Space;

/// An address up to this comes from a null pointer or a number.
const LARGEST_STRAY_NUMBER: u64 = u32::MAX as u64;

impl Machine {
    /// The real address for the load, store or atomic at a site.
    #[inline]
    pub(super) fn real_address(&mut self, address: u64, size: u64, site: SiteId) -> Step<u64> {
        let &Role::Access { access, align, space, signal } = self.role(site) else { return Ok(0) };
        self.spend(1, site)?;
        let address = self.localize(address, site)?;
        if space == Space::Workgroup && self.is_remote(address) {
            let message = "a pointer into address space 3 is used on the shared memory of another block";
            return Err(self.fault(FaultKind::Memory, site, message));
        }
        let real = match signal {
            Some(signal) => self.access_flag(address, size, access, signal, site)?,
            None => self.access(address, size, access, site)?.as_mut_ptr(),
        };
        self.check_pointer(address, space, align, access, site)?;
        Ok(real as u64)
    }

    /// It is a fault unless an address is in this space, and a multiple of `align`.
    #[inline]
    pub(super) fn check_pointer(
        &self,
        address: u64,
        space: Space,
        align: u64,
        access: Access,
        site: SiteId,
    ) -> Step<()> {
        if self.is_in_other_space(address, space) {
            return Err(self.wrong_space(address, space, site));
        }
        if address & (align - 1) != 0 {
            return Err(self.misaligned(address, align, access.name(), site));
        }
        Ok(())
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
        let address = self.localize(address, site)?;
        let Some(span) = self.memory.find(address, size) else {
            return Err(self.out_of_bounds(address, size, access.name(), site));
        };
        if self.memory[span.id].reach != self.own_memory() {
            self.reach_across(span.id, access, site)?;
        }
        if let Some(thread) = self.current {
            self.track(thread, span, access, site)?;
            if self.profiler.is_some() {
                self.profile_access(thread, address, span, access, site);
            }
        }
        Ok(&mut self.memory[span.id].bytes[span.start..span.end])
    }

    /// The bytes of the entry's result at a position, wherever they are.
    pub fn bytes_of_result(&self, position: usize, address: u64, size: u64) -> Step<&[u8]> {
        let bytes = self.memory.find(address, size).and_then(|span| self.memory.bytes(span));
        bytes.ok_or_else(|| self.out_of_bounds(address, size, &format!("result {position}"), NOWHERE))
    }

    /// Both sides can use registered memory, but the host must wait for the kernels that do.
    fn reach_across(&mut self, id: AllocationId, access: Access, site: SiteId) -> Step<()> {
        let is_on_device = self.is_on_device();
        let waits = self.traffic.waits;
        let allocation = &mut self.memory[id];
        let in_use = &mut allocation.in_use;
        let problem = match allocation.reach {
            Reach::Host => "is in host memory: pass it to the kernel as a memref, or register it",
            Reach::Device => "is in device memory: copy it to the host with gpu.memcpy first",
            Reach::Both if is_on_device => {
                *if access.writes { &mut in_use.written_until } else { &mut in_use.read_until } = waits + 1;
                return Ok(());
            }
            Reach::Both if in_use.written_until > waits || (access.writes && in_use.read_until > waits) => {
                "a kernel may still be using"
            }
            Reach::Both => return Ok(()),
        };
        let who = if is_on_device { "a kernel" } else { "the host" };
        let message = format!("{} by {who} of {}, which {problem}", access.name(), self.describe(id));
        Err(self.fault(FaultKind::Memory, site, message))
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
        self.check_flights(span, access, site)?;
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
    pub(super) fn claim_shared(&mut self, id: AllocationId, site: SiteId) -> Step<()> {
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
    pub(super) fn out_of_bounds(&self, address: u64, size: u64, what: &str, site: SiteId) -> Error {
        let id = memory::allocation_of(address);
        let place = match self.memory.owner(address).filter(|_| id != memory::NULL) {
            Some(owner) if owner.kind == Kind::Freed => format!("in {}", self.describe(id)),
            Some(owner) => {
                let offset = self.memory.offset_of(address);
                format!("at byte {offset} of {}, which has {}", self.describe(id), owner.bytes.len())
            }
            None if self.may_be_on_gpu(address) => format!(
                "at address {address:#x}, outside the host's memory: copy a gpu.alloc with gpu.memcpy first"
            ),
            None => format!("at address {address:#x}, outside any buffer"),
        };
        let message = format!("out-of-bounds {what} of {size} bytes {place}");
        self.fault(FaultKind::Memory, site, message)
    }

    fn may_be_on_gpu(&self, address: u64) -> bool {
        self.tables.runs_on_gpu
            && address > LARGEST_STRAY_NUMBER
            && memory::allocation_of(address) == memory::NULL
    }

    #[cold]
    pub(super) fn race(&self, race: Race) -> Error {
        let Race { span, earlier, access, site } = race;
        let pair = format!("this {} from the {} by", access.name(), earlier.access().name());
        let cause = match self.races.other_block(earlier) {
            Some(first) => {
                let thread = triple(self.grid.thread_id(earlier.thread()));
                let block = triple(self.grid.block_beside(first, self.grid.rank_of(earlier.thread())));
                format!("no release and acquire separate {pair} thread {thread} of block {block}")
            }
            None => {
                format!("no barrier separates {pair} {}", self.name_thread(earlier.thread(), self.current))
            }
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
    pub(super) fn misaligned(&self, address: u64, align: u64, what: &str, site: SiteId) -> Error {
        let offset = self.memory.offset_of(address);
        let id = memory::allocation_of(address);
        let declares = |owner: &&Allocation| !matches!(owner.kind, Kind::Argument(_));
        let lowest_bit = |owner: &Allocation| owner.skew & owner.skew.wrapping_neg();
        let message = match self.memory.owner(address).filter(declares).map(lowest_bit) {
            Some(declared) if (1..align).contains(&declared) => format!(
                "misaligned {what} at byte {offset} of {}: it needs an alignment of {align}, and the buffer declares {declared}",
                self.describe(id)
            ),
            _ => format!("misaligned {what} at byte {offset}, which must be a multiple of {align}"),
        };
        self.fault(FaultKind::Memory, site, message)
    }

    pub(super) fn describe(&self, id: AllocationId) -> String {
        let global_name = |index: usize| &self.tables.globals[index].name;
        match self.memory[id].kind {
            Kind::Freed => "a buffer whose life has ended".into(),
            Kind::Argument(index) => format!("argument {index}"),
            Kind::Global(index) => format!("global '{}'", global_name(index)),
            Kind::Shared => format!(
                "shared buffer '{}'",
                global_name(memory::global_of_allocation(self.cluster.original(id)))
            ),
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
