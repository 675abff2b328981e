//! Simulated memory. An address holds an allocation's number above an offset, so a stray access
//! cannot land in a neighbour, let alone in the process.
//!
//! A buffer whose code declares an alignment starts that many bytes past a round address, its
//! skew, and so has exactly that alignment. Any other has no skew, and is aligned to every size.
//!
//! Host and device have their allocations in the one list, and each says which side can reach it.
//! All addresses lie above those of any real machine, so that none is mistaken for a GPU's.

use crate::tables::Scope;
use rustc_hash::FxHashMap;
use std::{
    collections::VecDeque,
    ops::{Index, IndexMut},
};

const OFFSET_BITS: u32 = 40;
/// The bits of an address that hold its offset.
pub const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;
/// Offset zero sits in the middle of an allocation's addresses, so that negative ones stay in it.
pub const BIAS: u64 = 1 << (OFFSET_BITS - 1);
/// What the high bits of an address have beyond the number of its allocation.
const FIRST_NUMBER: u64 = 1 << (REAL_ADDRESS_BITS - OFFSET_BITS);
const REAL_ADDRESS_BITS: u32 = 57;
const MOST_ALLOCATIONS: usize = (1 << (u64::BITS - OFFSET_BITS)) - FIRST_NUMBER as usize;
const MOST_BYTES: u64 = 16 << 30;
/// A freed number rests until this many more are freed, so that a use after free is seen.
const QUARANTINE: usize = 4096;

/// What memory holds before it is written.
pub const UNWRITTEN: u8 = 0xCD;

/// The number of an allocation.
pub type AllocationId = usize;

/// Where a null pointer points, and any real one. It is never allocated.
pub const NULL: AllocationId = 0;

/// The allocation of the global at an index, since globals are allocated first and in order.
pub fn allocation_of_global(index: usize) -> AllocationId {
    index + 1
}

/// The inverse of [`allocation_of_global`].
pub fn global_of_allocation(id: AllocationId) -> usize {
    id - 1
}

/// The address of an allocation's first byte, less its skew.
#[inline]
pub fn address_of(id: AllocationId) -> u64 {
    ((id as u64 + FIRST_NUMBER) << OFFSET_BITS) | BIAS
}

/// The allocation that an address belongs to, which need not exist.
#[inline]
pub fn allocation_of(address: u64) -> AllocationId {
    (address >> OFFSET_BITS).saturating_sub(FIRST_NUMBER) as AllocationId
}

/// What an allocation is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Freed,
    /// The entry's argument at this position.
    Argument(usize),
    /// The global at this index of the tables.
    Global(usize),
    Heap,
    /// On the stack of host code.
    Stack,
    /// On the stack of a device thread.
    Private,
    Shared,
    DynamicShared,
    /// One of the packets that describe a launch to an AMD kernel.
    Packet,
}

impl Kind {
    /// The threads that see the same bytes there, if more than one does.
    #[inline]
    pub fn scope(self) -> Scope {
        match self {
            Self::Shared | Self::DynamicShared => Scope::Block,
            _ => Scope::Device,
        }
    }
}

/// Who may touch an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Host,
    Device,
    /// Registered memory of the host.
    Both,
}

/// When kernels last used registered memory: as the number of the host's wait that ends that use.
#[derive(Clone, Copy, Default)]
pub struct InUse {
    pub read_until: u64,
    pub written_until: u64,
}

/// One buffer.
#[derive(Clone)]
pub struct Allocation {
    pub kind: Kind,
    pub reach: Reach,
    /// Whether it is the device's copy of a buffer of the host, whose kind it has.
    pub is_replica: bool,
    pub in_use: InUse,
    pub bytes: Vec<u8>,
    /// How far its first byte is from [`address_of`].
    pub skew: u64,
    /// For shared memory, the serial number of the block that its contents belong to.
    pub block: u64,
    /// The race detector's: for each page, one more than the index of its shadow, or 0.
    pub shadows: Vec<u32>,
}

impl Allocation {
    fn new(kind: Kind, reach: Reach, bytes: Vec<u8>) -> Self {
        Self {
            kind,
            reach,
            is_replica: false,
            in_use: InUse::default(),
            bytes,
            skew: 0,
            block: 0,
            shadows: Vec::new(),
        }
    }
}

/// Bytes that lie within one allocation.
#[derive(Clone, Copy)]
pub struct Span {
    pub id: AllocationId,
    /// The offset of the first.
    pub start: usize,
    /// The offset after the last.
    pub end: usize,
}

/// An allocation that could not be made.
#[derive(Debug, thiserror::Error)]
#[error("no memory for {size} more bytes; a run may use up to {MOST_BYTES}")]
pub struct OutOfMemory {
    size: u64,
}

/// All the memory of one run, indexed by [`AllocationId`].
#[derive(Clone)]
pub struct Memory {
    allocations: Vec<Allocation>,
    /// The numbers that can be used again, oldest first.
    freed: VecDeque<AllocationId>,
    /// The bytes of all live allocations.
    used: u64,
    /// The device's copy of each constant, by the host's address.
    pub constants: FxHashMap<u64, u64>,
}

impl Memory {
    pub fn new() -> Self {
        let null = Allocation::new(Kind::Freed, Reach::Host, Vec::new());
        Self { allocations: vec![null], freed: VecDeque::new(), used: 0, constants: FxHashMap::default() }
    }

    /// Adds an allocation of [`UNWRITTEN`] bytes.
    pub fn allocate(&mut self, kind: Kind, reach: Reach, size: u64) -> Result<AllocationId, OutOfMemory> {
        let has_room = self.used.saturating_add(size) <= MOST_BYTES;
        let has_number = self.allocations.len() < MOST_ALLOCATIONS || self.can_reuse_number();
        let mut bytes = Vec::new();
        if !has_room || !has_number || bytes.try_reserve_exact(size as usize).is_err() {
            return Err(OutOfMemory { size });
        }
        bytes.resize(size as usize, UNWRITTEN);
        Ok(self.adopt(kind, reach, bytes))
    }

    /// Adds an allocation of these bytes, whatever the limits.
    pub fn adopt(&mut self, kind: Kind, reach: Reach, bytes: Vec<u8>) -> AllocationId {
        self.used += bytes.len() as u64;
        let allocation = Allocation::new(kind, reach, bytes);
        if self.can_reuse_number()
            && let Some(id) = self.freed.pop_front()
        {
            self.allocations[id] = allocation;
            return id;
        }
        self.allocations.push(allocation);
        self.allocations.len() - 1
    }

    /// The bytes of all live allocations.
    pub fn used(&self) -> u64 {
        self.used
    }

    fn can_reuse_number(&self) -> bool {
        self.freed.len() > QUARANTINE
    }

    /// Ends an allocation's life, and gives what it held.
    pub fn free(&mut self, id: AllocationId) -> Vec<u8> {
        let allocation = &mut self.allocations[id];
        allocation.kind = Kind::Freed;
        allocation.shadows = Vec::new();
        self.used = self.used.saturating_sub(allocation.bytes.len() as u64);
        self.freed.push_back(id);
        std::mem::take(&mut allocation.bytes)
    }

    /// The bytes that kernels can reach.
    pub fn used_by_kernels(&self) -> u64 {
        let reached = self.allocations.iter().filter(|allocation| allocation.reach != Reach::Host);
        reached.map(|allocation| allocation.bytes.len() as u64).sum()
    }

    /// A copy in which the buffers that only the host can reach are empty.
    pub fn copy_for_kernels(&self) -> Self {
        let copy = |allocation: &Allocation| match allocation.reach {
            Reach::Host => Allocation::new(allocation.kind, Reach::Host, Vec::new()),
            _ => allocation.clone(),
        };
        let allocations = self.allocations.iter().map(copy).collect();
        Self { allocations, freed: self.freed.clone(), used: self.used, constants: FxHashMap::default() }
    }

    /// Drops what only the machine that has used it can make sense of.
    pub fn forget_history(&mut self) {
        for allocation in &mut self.allocations {
            allocation.in_use = InUse::default();
            allocation.block = 0;
            allocation.shadows = Vec::new();
        }
    }

    /// Takes over each byte of global memory that any of these copies has changed.
    pub fn merge(&mut self, copies: impl Iterator<Item = Self>) {
        let mut copies: Vec<_> = copies.collect();
        let Some(mut merged) = copies.pop() else { return };
        for (id, original) in self.allocations.iter_mut().enumerate() {
            // A copy may have used a free number for a private buffer.
            if original.kind == Kind::Freed
                || original.reach == Reach::Host
                || original.kind.scope() == Scope::Block
            {
                continue;
            }
            let mut bytes = std::mem::take(&mut merged[id].bytes);
            for copy in &copies {
                for ((byte, &new), &old) in bytes.iter_mut().zip(&copy[id].bytes).zip(&original.bytes) {
                    *byte = if new == old { *byte } else { new };
                }
            }
            original.bytes = bytes;
        }
    }

    /// The allocation that an address belongs to, even if the address lies outside its bytes.
    #[inline]
    pub fn owner(&self, address: u64) -> Option<&Allocation> {
        self.allocations.get(allocation_of(address))
    }

    /// How far an address is from the first byte of its allocation.
    #[inline]
    pub fn offset_of(&self, address: u64) -> i64 {
        let skew = self.owner(address).map_or(0, |owner| owner.skew);
        (address & OFFSET_MASK) as i64 - (BIAS + skew) as i64
    }

    /// What a span holds, unless its allocation has been freed.
    pub fn bytes(&self, span: Span) -> Option<&[u8]> {
        self.allocations[span.id].bytes.get(span.start..span.end)
    }

    /// The `size` bytes from `address`, if its allocation holds all of them.
    #[inline]
    pub fn find(&self, address: u64, size: u64) -> Option<Span> {
        let start = u64::try_from(self.offset_of(address)).ok()?;
        let end = start.checked_add(size)?;
        if end > self.owner(address)?.bytes.len() as u64 {
            return None;
        }
        Some(Span { id: allocation_of(address), start: start as usize, end: end as usize })
    }
}

impl Index<AllocationId> for Memory {
    type Output = Allocation;

    #[inline]
    fn index(&self, id: AllocationId) -> &Allocation {
        &self.allocations[id]
    }
}

impl IndexMut<AllocationId> for Memory {
    #[inline]
    fn index_mut(&mut self, id: AllocationId) -> &mut Allocation {
        &mut self.allocations[id]
    }
}
