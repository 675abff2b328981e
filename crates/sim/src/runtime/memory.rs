//! Simulated memory. An address holds an allocation's number above an offset, so a stray access
//! cannot land in a neighbour, let alone in the process.

use std::collections::VecDeque;

const OFFSET_BITS: u32 = 40;
/// Offset zero sits in the middle of an allocation's addresses, so that negative ones stay in it.
const BIAS: u64 = 1 << (OFFSET_BITS - 1);
const MOST_BYTES: u64 = 16 << 30;
/// A freed number rests this long, so that a use after free is seen.
const QUARANTINE: usize = 4096;
/// What memory holds before it is written.
pub const UNWRITTEN: u8 = 0xCD;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Freed,
    Argument(usize),
    Global,
    Heap,
    Stack,
    Private,
    Shared,
    DynamicShared,
    Packet,
}

pub struct Allocation {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    /// For shared memory, the block that its contents belong to.
    pub block: u64,
    /// For each page, one more than the index of its shadow, or 0.
    pub shadows: Vec<u32>,
}

pub struct Memory {
    pub allocations: Vec<Allocation>,
    freed: VecDeque<u32>,
    used: u64,
}

pub fn address_of(id: u32) -> u64 {
    u64::from(id) << OFFSET_BITS | BIAS
}

/// The allocation and the offset in it.
pub fn split(address: u64) -> (usize, i64) {
    ((address >> OFFSET_BITS) as usize, (address & (2 * BIAS - 1)) as i64 - BIAS as i64)
}

impl Memory {
    pub fn new() -> Self {
        let null = Allocation { kind: Kind::Freed, bytes: Vec::new(), block: 0, shadows: Vec::new() };
        Self { allocations: vec![null], freed: VecDeque::new(), used: 0 }
    }

    pub fn allocate(&mut self, kind: Kind, size: u64) -> Result<u32, String> {
        let mut bytes = Vec::new();
        let has_room = self.used.saturating_add(size) <= MOST_BYTES
            && (self.allocations.len() < 1 << (64 - OFFSET_BITS) || self.freed.len() > QUARANTINE);
        if !has_room || bytes.try_reserve_exact(size as usize).is_err() {
            return Err(format!("no memory for {size} more bytes; a run may use up to {MOST_BYTES}"));
        }
        bytes.resize(size as usize, UNWRITTEN);
        Ok(self.adopt(kind, bytes))
    }

    pub fn adopt(&mut self, kind: Kind, bytes: Vec<u8>) -> u32 {
        self.used += bytes.len() as u64;
        let allocation = Allocation { kind, bytes, block: 0, shadows: Vec::new() };
        if self.freed.len() > QUARANTINE
            && let Some(id) = self.freed.pop_front()
        {
            self.allocations[id as usize] = allocation;
            return id;
        }
        self.allocations.push(allocation);
        self.allocations.len() as u32 - 1
    }

    pub fn free(&mut self, id: u32) -> Vec<u8> {
        let allocation = &mut self.allocations[id as usize];
        allocation.kind = Kind::Freed;
        self.used = self.used.saturating_sub(allocation.bytes.len() as u64);
        self.freed.push_back(id);
        std::mem::take(&mut allocation.bytes)
    }

    /// The allocation that holds all of these bytes, and their offset in it.
    pub fn find(&self, address: u64, size: u64) -> Option<(usize, usize)> {
        let (id, offset) = split(address);
        let end = u64::try_from(offset).ok()?.checked_add(size)?;
        (end <= self.allocations.get(id)?.bytes.len() as u64).then_some((id, offset as usize))
    }
}
