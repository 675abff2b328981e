//! Checked accesses to memory, and buffers on the heap and the stack.

use super::{
    Machine, Step,
    memory::{self, Kind, UNWRITTEN},
};
use crate::{Error, FaultKind, error::triple, tables::Access};

/// NVIDIA's limit on a thread's local memory, which is above AMD's.
const MOST_PRIVATE_BYTES: u64 = 512 << 10;

impl Machine {
    /// The bytes behind an address, once the access is known to be legal.
    pub(super) fn access(&mut self, address: u64, size: u64, access: Access, site: u32) -> Step<&mut [u8]> {
        if size == 0 {
            return Ok(&mut []);
        }
        let Some((id, offset)) = self.memory.find(address, size) else {
            return Err(self.stray(address, size, access, site));
        };
        let allocation = &self.memory.allocations[id];
        if let Some(thread) = self.current
            && !matches!(allocation.kind, Kind::Private | Kind::Packet)
        {
            if matches!(allocation.kind, Kind::Shared | Kind::DynamicShared)
                && allocation.block != self.launch.block_serial
            {
                self.claim_shared(id, site)?;
            }
            let outcome =
                self.races.record(&mut self.memory, (id, offset), size as usize, (thread, site, access));
            if let Err(old) = outcome {
                let message = format!(
                    "data race at byte {offset} of {}: no barrier separates this {} from the {} by thread {}",
                    self.describe(id),
                    access.name(),
                    old.access().name(),
                    triple(self.thread_id(old.thread())),
                );
                return Err(self.fault_of(self.current, FaultKind::Race, (site, old.site()), message));
            }
        }
        Ok(&mut self.memory.allocations[id].bytes[offset..offset + size as usize])
    }

    /// All spaces are one here, but on a GPU a pointer into the wrong one reaches other memory.
    pub(super) fn check_space(&self, address: u64, space: u32, site: u32) -> Step<()> {
        let id = memory::split(address).0;
        let Some(allocation) = self.memory.allocations.get(id).filter(|_| self.current.is_some()) else {
            return Ok(());
        };
        let own = match allocation.kind {
            Kind::Shared | Kind::DynamicShared => 3,
            Kind::Private => 5,
            _ => 1,
        };
        if space != own && matches!(space, 1 | 3 | 5) {
            let message = format!("a pointer into address space {space} is used on {}", self.describe(id));
            return Err(self.fault(FaultKind::Memory, site, message));
        }
        Ok(())
    }

    /// A block's first touch of a shared buffer, which keeps nothing of the block before.
    fn claim_shared(&mut self, id: usize, site: u32) -> Step<()> {
        let allocation = &mut self.memory.allocations[id];
        allocation.block = self.launch.block_serial;
        allocation.bytes.fill(UNWRITTEN);
        if allocation.kind == Kind::Shared {
            self.launch.static_shared_bytes += allocation.bytes.len() as u64;
        }
        self.check_shared_bytes(site)
    }

    fn describe(&self, id: usize) -> String {
        let name = || &self.tables.globals[id - 1].name;
        match self.memory.allocations[id].kind {
            Kind::Freed => "a buffer whose life has ended".into(),
            Kind::Argument(index) => format!("argument {index}"),
            Kind::Global => format!("global '{}'", name()),
            Kind::Shared => format!("shared buffer '{}'", name()),
            Kind::DynamicShared => "dynamic shared memory".into(),
            Kind::Heap => "an allocated buffer".into(),
            Kind::Stack => "a stack buffer".into(),
            Kind::Private => "a private buffer".into(),
            Kind::Packet => "the launch's packet".into(),
        }
    }

    #[cold]
    fn stray(&self, address: u64, size: u64, access: Access, site: u32) -> Error {
        let (id, offset) = memory::split(address);
        let place = match self.memory.allocations.get(id).filter(|_| id != 0) {
            Some(found) if found.kind == Kind::Freed => format!("in {}", self.describe(id)),
            Some(found) => {
                format!("at byte {offset} of {}, which has {}", self.describe(id), found.bytes.len())
            }
            None => format!("at address {address:#x}, outside any buffer"),
        };
        self.fault(
            FaultKind::Memory,
            site,
            format!("out-of-bounds {} of {size} bytes {place}", access.name()),
        )
    }

    pub(super) fn read_word(&mut self, address: u64, site: u32) -> Step<u64> {
        let mut word = [0; 8];
        word.copy_from_slice(self.access(address, 8, Access::READ, site)?);
        Ok(u64::from_ne_bytes(word))
    }

    pub(super) fn copy(&mut self, to: u64, from: u64, size: u64, site: u32) -> Step<()> {
        self.spend(1 + size / 64, site)?;
        let bytes = self.access(from, size, Access::READ, site)?.to_vec();
        self.access(to, size, Access::WRITE, site)?.copy_from_slice(&bytes);
        Ok(())
    }

    /// Copies between two unranked memrefs of any layout.
    pub(super) fn copy_memref(&mut self, element: u64, from: u64, to: u64, site: u32) -> Step<()> {
        let rank = self.read_word(from, site)? as usize;
        let mut descriptor = |unranked: u64| -> Step<Vec<u64>> {
            let start = self.read_word(unranked + 8, site)?;
            (0..3 + 2 * rank as u64).map(|field| self.read_word(start + 8 * field, site)).collect()
        };
        let (from, to) = (descriptor(from)?, descriptor(to)?);
        let sizes = &from[3..3 + rank];
        for linear in 0..sizes.iter().fold(1u64, |count, &size| count.saturating_mul(size)) {
            let [from, to] = [&from, &to].map(|descriptor| {
                let (mut rest, mut offset) = (linear, descriptor[2]);
                for (size, stride) in sizes.iter().zip(&descriptor[3 + rank..]).rev() {
                    offset = offset.wrapping_add((rest % size).wrapping_mul(*stride));
                    rest /= size;
                }
                descriptor[1].wrapping_add(offset.wrapping_mul(element))
            });
            self.copy(to, from, element, site)?;
        }
        Ok(())
    }

    pub(super) fn allocate(&mut self, kind: Kind, size: u64, site: u32) -> Step<u32> {
        self.spend(size / 256, site)?;
        self.memory.allocate(kind, size).map_err(|message| self.fault(FaultKind::Memory, site, message))
    }

    pub(super) fn free(&mut self, address: u64, site: u32) -> Step<()> {
        let (id, offset) = memory::split(address);
        if offset == 0 && self.memory.allocations.get(id).is_some_and(|found| found.kind == Kind::Heap) {
            self.memory.free(id as u32);
        } else if address != 0 {
            return Err(self.fault(FaultKind::Memory, site, "this frees what is not a live allocation"));
        }
        Ok(())
    }

    pub(super) fn push_buffer(&mut self, size: u64, site: u32) -> Step<u64> {
        let total = self.thread().buffer_bytes.saturating_add(size);
        if self.current.is_some() && total > MOST_PRIVATE_BYTES {
            let message = format!("private memory is {total} bytes, above the limit of {MOST_PRIVATE_BYTES}");
            return Err(self.fault(FaultKind::StackOverflow, site, message));
        }
        let id =
            self.allocate(if self.current.is_some() { Kind::Private } else { Kind::Stack }, size, site)?;
        let thread = self.thread();
        thread.buffers.push(id);
        thread.buffer_bytes = total;
        Ok(memory::address_of(id))
    }

    /// Frees all but the first `kept` of the thread's stack buffers.
    pub(super) fn pop_buffers(&mut self, kept: usize) {
        while self.thread().buffers.len() > kept
            && let Some(id) = self.thread().buffers.pop()
        {
            let size = self.memory.free(id).len() as u64;
            self.thread().buffer_bytes -= size;
        }
    }
}
