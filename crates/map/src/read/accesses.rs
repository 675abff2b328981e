//! What memory a piece of code touches, and which thread does.

use super::{Read, Reader};
use crate::{
    Buffer, Forall, forall,
    summary::{self, is_allocation, is_call},
};
use rustc_hash::FxHashSet;
use warpbound_ir::{Block, DYNAMIC, Op, Value};
use warpbound_ops::{Space, prelude::*};
use warpbound_plan::{Access, Actor, Memory, Node};

impl<'a> Reader<'a, '_> {
    /// The accesses of code that each thread which reaches it runs whole, with buffers of its own.
    pub(super) fn leaf(
        &mut self,
        ops: &[Op<'a>],
        actor: Actor,
        thread_loop: Option<&Forall<'a>>,
        nodes: &mut Vec<Node>,
    ) -> Read<'a, Vec<Access>> {
        let mut accesses = FxHashSet::default();
        for op in ops.iter().flat_map(|op| op.find(|_| true)) {
            if forall::is_forall(op) {
                Forall::read(op)?.check_sequential()?;
            } else if is_allocation(op) && !self.memories.contains_key(&op.result(0)) {
                let buffer = Buffer::read(op, self.facts)?;
                // A type that insists on shared memory gets a copy there for each thread.
                let is_private = buffer.can_live_in(Space::Private) || actor == Actor::User;
                self.buffer(buffer, is_private, nodes)?;
                self.memories.insert(op.result(0), None);
            }
            let mut touched = Vec::new();
            if is_call(op) {
                let traits = self.callees.of(op);
                touched.extend((traits.reads || traits.writes).then_some((None, traits.writes)));
            } else {
                summary::touches(op, |buffer, writes| touched.push((buffer, writes)));
            }
            if !self.own_buffers.is_empty() {
                self.check_own_buffers(op, touched.iter().any(|entry| entry.1), thread_loop.is_some())?;
            }
            for (buffer, writes) in touched {
                let Some(memory) = buffer.map_or(Some(Memory::Unknown), |buffer| self.memory(buffer)) else {
                    continue;
                };
                let owner = thread_loop.zip(buffer).and_then(|(found, buffer)| self.owner(found, op, buffer));
                accesses.insert(Access { memory, writes, actor: owner.unwrap_or(actor) });
            }
        }
        Ok(accesses.into_iter().collect())
    }

    /// Iterations move between threads, so they cannot leave anything in a thread's own buffer, and
    /// code for a whole unit cannot say whose it reads.
    fn check_own_buffers(&self, op: Op<'a>, writes: bool, is_for_one_thread: bool) -> Read<'a, ()> {
        let own = op.operands().into_iter().find(|buffer| self.own_buffers.contains(buffer));
        match own.filter(|_| (writes || !is_for_one_thread) && !op.is_pure() && op.ancestors().any(forall::is_mapped)) {
            Some(buffer) => Err(op
                .error("each thread has its own copy of this buffer, which a mapped loop cannot use as one: make it inside the loop, or in workgroup memory")
                .note(buffer.location(), "it is made here, outside the loops")),
            None => Ok(()),
        }
    }

    /// What `buffer` is a view of; `None` if only one thread sees it.
    fn memory(&mut self, buffer: Value<'a>) -> Option<Memory> {
        let buffer = buffer.viewed();
        if let Some(&known) = self.memories.get(&buffer) {
            return known;
        }
        let is_shared = buffer.ty().memref().is_some_and(|ty| ty.space() == Space::Workgroup);
        let next = (self.memories.len() + self.named_memories.len()) as u32;
        let owner =
            buffer.block().filter(|block| block.region().entry() == Some(*block)).and_then(Block::parent);
        let memory = match buffer.producer() {
            Some(op) if is_allocation(op) || op.name() == "gpu.alloc" => Memory::Distinct(next),
            Some(op)
                if is_shared && matches!(op.name(), "memref.get_global" | "gpu.dynamic_shared_memory") =>
            {
                // Every array of no size is the dynamic shared memory.
                let name =
                    op.attr("name").filter(|_| buffer.ty().memref().and_then(|ty| ty.bytes()) != Some(0));
                let name = name.and_then(|name| name.symbol()).unwrap_or_default();
                Memory::Scratch(*self.named_memories.entry(name).or_insert(next))
            }
            Some(op) if op.name() == "memref.get_global" => Memory::Argument,
            None if owner == Some(self.site) && is_shared => Memory::Scratch(next),
            None if owner.is_some_and(Op::is_function) && buffer.ty().is_memref() => Memory::Argument,
            _ => Memory::Unknown,
        };
        self.memories.insert(buffer, Some(memory));
        Some(memory)
    }

    /// If every counter of the loop is an index of its own, only one iteration names each element.
    fn owner(&mut self, found: &Forall<'a>, access: Op<'a>, buffer: Value<'a>) -> Option<Actor> {
        let first_index = match access.name() {
            "memref.load" => 1,
            "memref.store" | "memref.atomic_rmw" => 2,
            _ => return None,
        };
        // Storage that is used again with other sizes gives its bytes to other indices.
        let is_static = !buffer.ty().memref()?.shape.contains(&DYNAMIC);
        let is_fixed = !buffer.is_defined_in(self.site)
            || buffer.producer().is_none_or(|op| is_allocation(op) && is_static);
        let is_constant =
            found.dims.iter().all(|dim| dim.lower.is_ok() && dim.upper.is_ok() && dim.step.is_ok());
        let is_carried = buffer.producer().is_none()
            && buffer.is_defined_in(self.site)
            && buffer.block()?.parent() != Some(self.site);
        if !is_fixed || is_carried || !is_constant || !buffer.ty().memref()?.is_row_major() {
            return None;
        }
        let indices = &access.operands()[first_index..];
        let places = found
            .op
            .body()
            .arguments()
            .iter()
            .map(|counter| indices.iter().position(|index| index == counter))
            .collect::<Option<_>>()?;
        let next = self.owners.len() as u32;
        Some(Actor::Owner(
            *self.owners.entry((found.mapping.clone()?, found.dims.clone(), buffer, places)).or_insert(next),
        ))
    }
}

/// These buffers, and every memref that may be one of them or a view of one.
pub(super) fn with_aliases(mut work: Vec<Value<'_>>) -> FxHashSet<Value<'_>> {
    let mut found = FxHashSet::default();
    while let Some(buffer) = work.pop() {
        if !found.insert(buffer) {
            continue;
        }
        for (user, _) in buffer.old_uses() {
            let is_exit = user.block().and_then(Block::terminator) == Some(user);
            let owner = user.parent().filter(|_| is_exit).unwrap_or(user);
            let derived = owner.results().into_iter().chain(owner.blocks().flat_map(Block::arguments));
            work.extend(derived.filter(|value| value.ty().is_memref()));
        }
    }
    found
}
