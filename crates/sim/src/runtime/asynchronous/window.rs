//! Addresses in shared memory that have lost their high bits.
//!
//! PTX names shared memory by 32 bits, and a `wgmma` descriptor by 18. A simulated address has its buffer's
//! number far above those. So the instrumenter gives the shared buffers skews that keep them apart, and the low
//! bits still tell which is meant.

use crate::{
    error::FaultKind,
    memory::{self, AllocationId},
    runtime::{
        clusters::RANK_SHIFT,
        machine::{Machine, Step},
    },
    tables::{SiteId, Storage},
};

/// What `mapa` gives for a block that the cluster lacks. It is in no buffer.
pub const IN_NO_BLOCK: u64 = u32::MAX as u64 >> 1;

impl Machine {
    /// The pointer for an operand that must be an address in shared memory.
    pub(super) fn pointer_to_shared(&mut self, operand: u64, site: SiteId) -> Step<u64> {
        let pointer = self.widen(operand, site)?;
        if self.is_shared(pointer) {
            return Ok(pointer);
        }
        let message =
            match self.memory.owner(pointer).filter(|_| memory::allocation_of(pointer) != memory::NULL) {
                Some(_) => format!(
                    "this needs shared memory, and is given {}",
                    self.describe(memory::allocation_of(pointer))
                ),
                None => format!(
                    "this needs shared memory, and is given the address {pointer:#x}, outside any buffer"
                ),
            };
        Err(self.fault(FaultKind::Memory, site, message))
    }

    /// [`Self::pointer_to_shared`], in the block that it means.
    pub(super) fn shared_address(&mut self, operand: u64, site: SiteId) -> Step<u64> {
        let pointer = self.pointer_to_shared(operand, site)?;
        self.localize(pointer, site)
    }

    /// Gives a narrow address its buffer back, if it is in one. Any other stays as it is.
    pub(super) fn widen(&mut self, address: u64, site: SiteId) -> Step<u64> {
        if address > u32::MAX.into() {
            return Ok(address);
        }
        let offset = address % (1 << RANK_SHIFT);
        let mut buffers = self.shared_buffers_at(offset, site);
        // Those of a module's other kernels may lie at the same place.
        if buffers.len() > 1 {
            buffers.retain(|&id| self.memory[id].block == self.block_serial);
            if buffers.len() != 1 {
                let message =
                    format!("the simulator cannot tell which shared buffer has the address {offset:#x}");
                return Err(self.fault(FaultKind::Unsupported, site, message));
            }
        }
        let Some(&id) = buffers.first() else { return Ok(address) };
        let pointer = memory::address_of(id) + offset;
        match (address >> RANK_SHIFT).checked_sub(1) {
            Some(rank) => self.address_in_block(pointer, rank as usize, site),
            None => Ok(pointer),
        }
    }

    /// Those that the code with a site has there.
    fn shared_buffers_at(&self, offset: u64, site: SiteId) -> Vec<AllocationId> {
        let globals = &self.tables.globals;
        let own_code = globals.iter().map(|global| global.first_site).filter(|&first| first <= site).max();
        let mut buffers = Vec::new();
        for (index, global) in globals.iter().enumerate() {
            let id = memory::allocation_of_global(index);
            let is_shared = matches!(global.storage, Storage::Shared | Storage::DynamicShared);
            let addresses = global.skew..global.skew + self.memory[id].bytes.len() as u64;
            if is_shared && Some(global.first_site) == own_code && addresses.contains(&offset) {
                buffers.push(id);
            }
        }
        buffers
    }
}
