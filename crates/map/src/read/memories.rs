//! Which memory a buffer is a view of, and which thread owns an element of it.

use crate::forall::{ConstantDim, Forall};
use rustc_hash::FxHashMap;
use warpbound_analysis::{
    aliases::{Origin, without_promises},
    effects::is_allocation,
};
use warpbound_ir::{Block, DYNAMIC, Op, Value};
use warpbound_ops::{Space, Typed, memref, prelude::*};
use warpbound_plan::{Actor, Mapping, Memory, NodeId};

/// Names the memories of one site to the planner.
pub struct Memories<'a> {
    site: Op<'a>,
    /// The buffer at the end of each chain of views so far, so that no chain is walked twice.
    roots: FxHashMap<Value<'a>, Value<'a>>,
    /// By the buffer at the root of a chain of views. `None` for one that only one thread sees.
    by_root: FxHashMap<Value<'a>, Option<Memory>>,
    /// The roots of all memrefs that the site names, from when that is first needed.
    origins: Option<FxHashMap<Value<'a>, Origin<'a>>>,
    /// The shared memory that several ops may name.
    scratch: FxHashMap<Scratch<'a>, u32>,
    /// The number of each rule.
    owners: FxHashMap<Ownership<'a>, u32>,
    /// The number for the next memory.
    next_number: u32,
}

/// Shared memory that exists outside the site.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scratch<'a> {
    /// A global with a size.
    Global(&'a str),
    /// The dynamic shared memory, which every global of no size is too.
    Dynamic,
}

/// A rule by which a thread loop picks an element. Two loops with equal rules give each element to
/// the same thread, and so need no barrier between them.
#[derive(PartialEq, Eq, Hash)]
struct Ownership<'a> {
    mapping: Mapping,
    dims: Vec<ConstantDim>,
    buffer: Value<'a>,
    /// For each counter of the loop, which index it is.
    index_of_counter: Vec<usize>,
}

impl<'a> Memories<'a> {
    pub fn new(site: Op<'a>) -> Self {
        Self {
            site,
            roots: FxHashMap::default(),
            by_root: FxHashMap::default(),
            origins: None,
            scratch: FxHashMap::default(),
            owners: FxHashMap::default(),
            next_number: 0,
        }
    }

    /// Whether the buffer of an allocation has a memory yet.
    pub fn knows(&self, buffer: Value<'a>) -> bool {
        self.by_root.contains_key(&buffer)
    }

    /// Records that only one thread sees `buffer`, so that its accesses never need a barrier.
    pub fn set_for_one_thread(&mut self, buffer: Value<'a>) {
        self.by_root.insert(buffer, None);
    }

    /// Records that `buffer` is the shared one that `node` makes.
    pub fn set_made_by(&mut self, buffer: Value<'a>, node: NodeId) {
        self.by_root.insert(buffer, Some(Memory::Made(node)));
    }

    /// What `buffer` is a view of; `None` if only one thread sees it.
    pub fn memory_of(&mut self, buffer: Value<'a>) -> Option<Memory> {
        let root = self.root_of(buffer);
        if let Some(&known) = self.by_root.get(&root) {
            return known;
        }
        let memory = match root.producer() {
            Some(op) if op.is::<memref::DistinctObjects>() => self.memory_of(without_promises(root))?,
            Some(op) => self.memory_of_result(root, op),
            None => self.memory_of_argument(root),
        };
        let is_distinct = memory == Memory::Argument && self.overlaps_no_other(root);
        let memory = if is_distinct { Memory::Distinct(self.fresh_number()) } else { memory };
        self.by_root.insert(root, Some(memory));
        Some(memory)
    }

    /// Whether the site names `root`, and promises keep that apart from all other buffers that it names.
    fn overlaps_no_other(&mut self, root: Value<'a>) -> bool {
        if self.origins.is_none() {
            self.origins = Some(self.find_origins());
        }
        let Some(origins) = &self.origins else { return false };
        let Some(own) = origins.get(&root) else { return false };
        origins.iter().all(|(&other, origin)| other == root || !own.may_overlap(origin))
    }

    fn find_origins(&mut self) -> FxHashMap<Value<'a>, Origin<'a>> {
        let site = self.site;
        let mut origins = FxHashMap::default();
        for op in site.find(|op| !op.is::<memref::DistinctObjects>() && !op.is::<memref::Dim>()) {
            for buffer in op.operands().into_iter().filter(|operand| operand.ty().is_memref()) {
                let root = self.root_of(buffer);
                origins.entry(root).or_insert_with(|| Origin::throughout(root, site));
            }
        }
        origins
    }

    /// [`Value::viewed`], remembered.
    fn root_of(&mut self, buffer: Value<'a>) -> Value<'a> {
        let mut views = Vec::new();
        let mut last = buffer;
        while !self.roots.contains_key(&last)
            && let Some(source) = last.producer().filter(|_| last.position() == 0).and_then(Op::view_source)
        {
            views.push(last);
            last = source;
        }
        let root = self.roots.get(&last).copied().unwrap_or(last);
        self.roots.extend(views.into_iter().map(|view| (view, root)));
        root
    }

    fn memory_of_result(&mut self, root: Value<'a>, producer: Op<'a>) -> Memory {
        match producer.typed() {
            Typed::MemrefAlloc(_) | Typed::MemrefAlloca(_) | Typed::GpuAlloc(_) => {
                Memory::Distinct(self.fresh_number())
            }
            Typed::GpuDynamicSharedMemory(_) if is_shared(root) => self.scratch_memory(Scratch::Dynamic),
            Typed::MemrefGetGlobal(global) if is_shared(root) => {
                let has_no_size = root.ty().memref().and_then(|ty| ty.bytes()) == Some(0);
                self.scratch_memory(if has_no_size {
                    Scratch::Dynamic
                } else {
                    Scratch::Global(global.name())
                })
            }
            Typed::MemrefGetGlobal(_) => Memory::Argument,
            _ => Memory::Unknown,
        }
    }

    fn memory_of_argument(&mut self, root: Value<'a>) -> Memory {
        // An argument of any block but the entry may be whatever a branch passes.
        let entry = root.block().filter(|&block| block.region().entry() == Some(block));
        match entry.and_then(Block::parent) {
            Some(owner) if owner == self.site && is_shared(root) => Memory::Scratch(self.fresh_number()),
            Some(owner) if owner.is_function() && root.ty().is_memref() => Memory::Argument,
            _ => Memory::Unknown,
        }
    }

    fn scratch_memory(&mut self, name: Scratch<'a>) -> Memory {
        let fresh = self.fresh_number();
        Memory::Scratch(*self.scratch.entry(name).or_insert(fresh))
    }

    fn fresh_number(&mut self) -> u32 {
        self.next_number += 1;
        self.next_number
    }

    /// The owner of the element of `buffer` that `access` names in a thread loop. There is one if
    /// every counter of the loop is an index of its own, since then only one iteration names it.
    pub fn owner(&mut self, thread_loop: &Forall<'a>, access: Op<'a>, buffer: Value<'a>) -> Option<Actor> {
        let indices = match access.typed() {
            Typed::MemrefLoad(load) => load.indices(),
            Typed::MemrefStore(store) => store.indices(),
            Typed::MemrefAtomicRmw(atomic) => atomic.indices(),
            _ => return None,
        };
        let dims = thread_loop.constant_dims()?;
        if !self.indices_identify_elements(buffer) {
            return None;
        }
        let mut index_of_counter = Vec::new();
        for counter in thread_loop.op.body().arguments() {
            index_of_counter.push(indices.iter().position(|&index| index == counter)?);
        }
        let mapping = thread_loop.mapping.clone()?;
        let rule = Ownership { mapping, dims, buffer, index_of_counter };
        let next = self.owners.len() as u32;
        Some(Actor::Owner(*self.owners.entry(rule).or_insert(next)))
    }

    /// Whether each element of `buffer` has one list of indices, for as long as the site runs.
    fn indices_identify_elements(&self, buffer: Value<'a>) -> bool {
        let Some(ty) = buffer.ty().memref().filter(|ty| ty.is_row_major()) else { return false };
        if !buffer.is_defined_in(self.site) {
            return true;
        }
        match buffer.producer() {
            // Storage that is used again with other sizes gives its bytes to other indices.
            Some(op) => is_allocation(op) && !ty.shape.contains(&DYNAMIC),
            // A loop may carry another buffer on each turn.
            None => buffer.block().and_then(Block::parent) == Some(self.site),
        }
    }
}

fn is_shared(buffer: Value<'_>) -> bool {
    buffer.ty().memref().is_some_and(|ty| ty.space() == Space::Workgroup)
}
