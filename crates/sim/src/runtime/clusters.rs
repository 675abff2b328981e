//! The blocks of a cluster, which run at the same time if the program has operations for that.
//!
//! Compiled code has one address for a shared buffer. It stands for the *copy* in the block of the thread that
//! uses it. Each copy is an allocation of its own, whose address `mapa` gives to the other blocks.

use super::{
    machine::{Culprit, Machine, Step},
    races::{Event, Gate, Passage},
    thread::{State, Thread},
};
use crate::{
    error::{Error, FaultKind, triple},
    memory::{self, AllocationId, Reach},
    tables::{Meeting, Scope, SiteId},
};
use rustc_hash::FxHashMap;

/// The 32 bits of a copy's address have one more than its block's rank from this bit up.
pub const RANK_SHIFT: u32 = 24;

const AT_BARRIER: State = State::Waiting(Meeting::Cluster);

/// A shared buffer in one block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BlockCopy {
    original: AllocationId,
    rank: usize,
}

/// A thread's latest access to the shared memory of another block.
#[derive(Clone, Copy)]
struct Visit {
    event: Event,
    site: SiteId,
}

/// How often a thread has done each half of the barrier.
#[derive(Clone, Copy, Default)]
struct Halves {
    arrivals: u64,
    waits: u64,
}

/// The state of the running cluster.
#[derive(Default)]
pub struct Cluster {
    allocations: FxHashMap<BlockCopy, AllocationId>,
    /// The inverse of that.
    copies: FxHashMap<AllocationId, BlockCopy>,
    /// By the rank of the block that is visited, and then by the thread.
    visits: FxHashMap<usize, FxHashMap<usize, Visit>>,
    /// A bit for each block whose threads have all ended.
    ended_blocks: u64,
    /// For each thread; empty until one arrives.
    halves: Vec<Halves>,
    /// How often the barrier has opened.
    openings: u64,
    gate: Gate,
    passage: Passage,
}

impl Cluster {
    /// The buffer that an allocation is a copy of, or else itself.
    pub fn original(&self, id: AllocationId) -> AllocationId {
        self.copies.get(&id).map_or(id, |copy| copy.original)
    }
}

impl Machine {
    /// The address that the running thread means by this one.
    #[inline]
    pub(super) fn localize(&mut self, address: u64, site: SiteId) -> Step<u64> {
        if self.grid.joined_blocks <= 1 { Ok(address) } else { self.localize_in_cluster(address, site) }
    }

    fn localize_in_cluster(&mut self, address: u64, site: SiteId) -> Step<u64> {
        let Some(thread) = self.current.filter(|_| self.is_shared(address)) else { return Ok(address) };
        let rank = self.rank_holding(address);
        if rank != self.grid.rank_of(thread) {
            self.visit(rank, thread, site)?;
        }
        self.address_in_block(address, rank, site)
    }

    /// Whether an address is in any block's shared memory.
    pub(super) fn is_shared(&self, address: u64) -> bool {
        self.memory.owner(address).is_some_and(|owner| owner.kind.scope() == Scope::Block)
    }

    /// The rank of the block whose shared memory the running thread means by an address.
    pub(super) fn rank_holding(&self, address: u64) -> usize {
        let copy = self.cluster.copies.get(&memory::allocation_of(address));
        copy.map_or(self.grid.rank_of(self.current.unwrap_or(0)), |copy| copy.rank)
    }

    /// Whether an address is in the shared memory of another block than the running thread's.
    #[inline]
    pub(super) fn is_remote(&self, address: u64) -> bool {
        self.grid.joined_blocks > 1
            && self.rank_holding(address) != self.grid.rank_of(self.current.unwrap_or(0))
    }

    /// The same place in the shared memory of the block with this rank.
    pub(super) fn address_in_block(&mut self, address: u64, rank: usize, site: SiteId) -> Step<u64> {
        let blocks = self.grid.joined_blocks;
        if rank >= blocks {
            let message = format!("the cluster has no block of rank {rank}: its size is {blocks}");
            return Err(self.fault(FaultKind::Memory, site, message));
        }
        if blocks == 1 {
            return Ok(address);
        }
        let copy = BlockCopy { original: self.cluster.original(memory::allocation_of(address)), rank };
        let id = match self.cluster.allocations.get(&copy) {
            Some(&id) => id,
            None => self.allocate_copy(copy, site)?,
        };
        Ok((memory::address_of(id) + self.memory[id].skew)
            .wrapping_add_signed(self.memory.offset_of(address)))
    }

    fn allocate_copy(&mut self, copy: BlockCopy, site: SiteId) -> Step<AllocationId> {
        if self.memory[copy.original].block != self.block_serial {
            self.claim_shared(copy.original, site)?;
        }
        let &memory::Allocation { kind, skew, ref bytes, .. } = &self.memory[copy.original];
        let id = self.allocate(kind, Reach::Device, bytes.len() as u64, site)?;
        self.memory[id].skew = skew + ((copy.rank as u64 + 1) << RANK_SHIFT);
        self.memory[id].block = self.block_serial;
        self.cluster.allocations.insert(copy, id);
        self.cluster.copies.insert(id, copy);
        Ok(id)
    }

    /// A block has shared memory only while it runs, and nothing but the barrier says that it has begun.
    fn visit(&mut self, rank: usize, thread: usize, site: SiteId) -> Step<()> {
        if !self.settings.finds_races {
            return Ok(());
        }
        if self.cluster.halves.get(thread).is_none_or(|halves| halves.waits == 0) {
            let block = triple(self.grid.block_beside(self.grid.block_id, rank));
            let message = format!(
                "block {block} may not have begun, but its shared memory is used: put a cluster barrier first"
            );
            return Err(self.fault(FaultKind::Race, site, message));
        }
        let visit = Visit { event: self.races.event(thread), site };
        if self.cluster.ended_blocks & (1 << rank) != 0 {
            return Err(self.visit_after_end(rank, visit));
        }
        self.cluster.visits.entry(rank).or_default().insert(thread, visit);
        Ok(())
    }

    /// It is a fault if a block has ended without knowing that the others are done with its memory.
    pub(super) fn note_ended_blocks(&mut self) -> Step<()> {
        if self.grid.joined_blocks == 1 {
            return Ok(());
        }
        for rank in 0..self.grid.joined_blocks {
            let threads = self.grid.threads_of(rank);
            if self.threads[threads.clone()].iter().any(Thread::is_live) {
                continue;
            }
            self.cluster.ended_blocks |= 1 << rank;
            let visits = self.cluster.visits.remove(&rank).unwrap_or_default().into_values();
            let late =
                visits.filter(|visit| !threads.clone().any(|thread| self.races.knows(thread, visit.event)));
            if let Some(visit) = late.min_by_key(|visit| visit.event.thread()) {
                return Err(self.visit_after_end(rank, visit));
            }
        }
        Ok(())
    }

    fn visit_after_end(&self, rank: usize, Visit { event, site }: Visit) -> Error {
        let block = triple(self.grid.block_beside(self.grid.block_id, rank));
        let message = format!(
            "block {block} may have ended, but its shared memory is used: put a cluster barrier before its end"
        );
        self.blame(Culprit { thread: Some(event.thread()), site, other_site: None }, FaultKind::Race, message)
    }

    /// The first half of the cluster's barrier.
    pub(super) fn arrive_in_cluster(&mut self, thread: usize, releases: bool, site: SiteId) -> Step<()> {
        self.cluster.halves.resize(self.threads.len(), Halves::default());
        let halves = &mut self.cluster.halves[thread];
        if halves.arrivals > halves.waits {
            let message = "the thread arrives at the cluster's barrier again, but has not waited there";
            return Err(self.fault(FaultKind::DivergentBarrier, site, message));
        }
        halves.arrivals += 1;
        if self.settings.finds_races {
            self.races.arrive(&mut self.cluster.gate, thread, releases);
        }
        Ok(())
    }

    /// The second half, after which [`Self::release_cluster`] lets the thread go on.
    pub(super) fn wait_in_cluster(&mut self, thread: usize, site: SiteId) -> Step<()> {
        if self.cluster.halves.get(thread).is_none_or(|halves| halves.arrivals == halves.waits) {
            let message = "deadlock: the thread waits at the cluster's barrier, but has not arrived there";
            return Err(self.fault(FaultKind::Deadlock, site, message));
        }
        self.start_waiting(Meeting::Cluster, site)
    }

    /// Opens the barrier once every thread that has not ended has arrived.
    pub(super) fn release_cluster(&mut self) {
        if self.cluster.halves.is_empty() {
            return;
        }
        if self.have_all_arrived() {
            self.cluster.openings += 1;
            self.cluster.passage = self.cluster.gate.open();
        }
        let Cluster { halves, openings, passage, .. } = &mut self.cluster;
        for (index, (thread, halves)) in self.threads.iter_mut().zip(halves).enumerate() {
            if thread.state == AT_BARRIER && halves.waits < *openings {
                halves.waits += 1;
                self.races.pass(passage, index);
                thread.wake(0);
            }
        }
    }

    fn have_all_arrived(&self) -> bool {
        let mut threads = self.threads.iter().zip(&self.cluster.halves);
        threads.all(|(thread, halves)| !thread.is_live() || halves.arrivals > self.cluster.openings)
    }

    /// Frees the copies.
    pub(super) fn end_cluster(&mut self) {
        for id in std::mem::take(&mut self.cluster).copies.into_keys() {
            self.release(id);
        }
    }
}
