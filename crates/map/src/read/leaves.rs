//! Reading a leaf of the tree: code that each thread which reaches it runs whole.

use super::{level::Level, nest::Subject, reader::Reader};
use crate::{
    buffers::{Buffer, Storage},
    forall::Forall,
    groups::unit_of_group,
    mapping::is_mapped,
    once::Once,
};
use rustc_hash::FxHashSet;
use warpbound_analysis::effects::{self, is_allocation};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{Space, prelude::*, scf};
use warpbound_plan::{Access, AccessKind, Actor, Memory, Node, NodeKind};

/// Who runs a leaf.
#[derive(Clone, Copy)]
pub enum Runner<'a, 'f> {
    /// Every thread of the unit, each doing the same.
    EveryThread,
    /// The unit's first thread.
    Leader,
    /// Every thread of the unit, each doing what the user's cooperative code tells it.
    User,
    /// The thread that has an iteration of this thread loop.
    Iteration(&'f Forall<'a>),
}

impl<'a> Reader<'a, '_> {
    /// Reads ops that the unit's first thread runs.
    pub fn read_once(&mut self, ops: Vec<Op<'a>>, nodes: &mut Vec<Node>) -> Result<(), Diagnostic<'a>> {
        let accesses = self.read_leaf(&ops, Runner::Leader, nodes)?;
        let once = Once::new(ops)?;
        let kind = NodeKind::Once { accesses, shared_bytes: once.shared_bytes() };
        nodes.push(self.node(once.first_op(), Subject::Once(once), kind));
        Ok(())
    }

    /// Reads an op that stays on every thread.
    pub fn read_cooperative(
        &mut self,
        op: Op<'a>,
        level: Level,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Diagnostic<'a>> {
        // Where the user distributes the work, a workgroup buffer is shared as its type says.
        for allocation in op.find(is_allocation) {
            let buffer = Buffer::read(allocation, self.facts, self.summaries)?;
            if buffer.space() == Space::Workgroup {
                self.place_buffer(buffer, Storage::Shared, nodes)?;
            }
        }
        let accesses = self.read_leaf(&[op], Runner::User, nodes)?;
        let collective = self.summaries.within(op).collective.map(unit_of_group);
        if accesses.is_empty() && collective.is_none() {
            return Ok(());
        }
        let subject =
            if level.is_outside || accesses.is_empty() { Subject::Code } else { Subject::Cooperative };
        nodes.push(self.node(op, subject, NodeKind::Cooperative { accesses, collective }));
        Ok(())
    }

    /// Reads the body of a thread loop: one node for all its accesses, and one for each collective,
    /// so that the planner can check that the right threads reach it.
    pub fn read_thread_iteration(&mut self, forall: &Forall<'a>) -> Result<Vec<Node>, Diagnostic<'a>> {
        let mut nodes = Vec::new();
        let accesses = self.read_leaf(&forall.op.body().ops(), Runner::Iteration(forall), &mut nodes)?;
        nodes.push(self.node(forall.op, Subject::Code, NodeKind::Repeated(accesses)));
        for op in forall.op.all() {
            let summary = self.summaries.of(op);
            let Some(group) = summary.collective else { continue };
            if summary.makes_shared_buffer {
                return Err(op.error(
                    "this function shares a workgroup buffer among the block, \
                    but here each thread's call must have its own: pass the buffer in",
                ));
            }
            let kind = NodeKind::Cooperative { accesses: Vec::new(), collective: Some(unit_of_group(group)) };
            nodes.push(self.node(op, Subject::Code, kind));
        }
        Ok(nodes)
    }

    /// The accesses of `ops` and all inside them. Their loops run in sequence, and each thread has
    /// its own copy of their buffers. Any such copies in shared memory join `nodes`.
    pub fn read_leaf(
        &mut self,
        ops: &[Op<'a>],
        runner: Runner<'a, '_>,
        nodes: &mut Vec<Node>,
    ) -> Result<Vec<Access>, Diagnostic<'a>> {
        let mut accesses = FxHashSet::default();
        for op in ops.iter().flat_map(|op| op.all()) {
            if op.is::<scf::Forall>() {
                Forall::read(op)?.check_sequential()?;
            } else if is_allocation(op) && !self.memories.knows(op.result(0)) {
                self.read_own_buffer(op, runner, nodes)?;
            }
            let touched = self.touched_by(op);
            self.check_own_buffers(op, &touched, runner)?;
            for touch in touched {
                if let Some(access) = self.describe(op, touch, runner) {
                    accesses.insert(access);
                }
            }
        }
        Ok(accesses.into_iter().collect())
    }

    fn read_own_buffer(
        &mut self,
        allocation: Op<'a>,
        runner: Runner<'a, '_>,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Diagnostic<'a>> {
        let buffer = Buffer::read(allocation, self.facts, self.summaries)?;
        let value = buffer.value();
        // A type that insists on shared memory gets a copy there for each thread.
        let is_private = buffer.can_live_in(Storage::Private) || matches!(runner, Runner::User);
        self.place_buffer(buffer, if is_private { Storage::Private } else { Storage::Shared }, nodes)?;
        self.memories.set_for_one_thread(value);
        Ok(())
    }

    /// What `op` itself reads and writes. A call that touches memory may touch any.
    fn touched_by(&mut self, op: Op<'a>) -> Vec<effects::Access<'a>> {
        if op.callee().is_none() {
            return effects::accesses(op);
        }
        let summary = self.summaries.of(op);
        let kind = if summary.writes {
            effects::AccessKind::Write
        } else if summary.reads {
            effects::AccessKind::Read
        } else {
            return Vec::new();
        };
        vec![effects::Access { buffer: None, kind }]
    }

    /// An access of `op` in the planner's terms; `None` if no other thread can see it.
    fn describe(&mut self, op: Op<'a>, touch: effects::Access<'a>, runner: Runner<'a, '_>) -> Option<Access> {
        let memory = match touch.buffer {
            Some(buffer) => self.memories.memory_of(buffer)?,
            None => Memory::Unknown,
        };
        let kind = match touch.kind {
            effects::AccessKind::Read => AccessKind::Read,
            effects::AccessKind::Write => AccessKind::Write,
        };
        let actor = match runner {
            Runner::EveryThread => Actor::Any,
            Runner::Leader => Actor::Leader,
            Runner::User => Actor::User,
            Runner::Iteration(forall) => {
                let owner = touch.buffer.and_then(|buffer| self.memories.owner(forall, op, buffer));
                owner.unwrap_or(Actor::Any)
            }
        };
        Some(Access { memory, kind, actor })
    }

    /// Inside the mapped loops, a buffer of which each thread has its own may only be read, and only
    /// by a thread loop. Iterations move between threads, so they cannot leave anything in it, and
    /// code for a whole unit cannot say whose it reads.
    fn check_own_buffers(
        &self,
        op: Op<'a>,
        touched: &[effects::Access<'a>],
        runner: Runner<'a, '_>,
    ) -> Result<(), Diagnostic<'a>> {
        let own_buffers = &self.variation.own_buffers;
        if own_buffers.is_empty() {
            return Ok(());
        }
        let Some(buffer) = op.operands().into_iter().find(|operand| own_buffers.contains(operand)) else {
            return Ok(());
        };
        let only_reads = touched.iter().all(|touch| touch.kind == effects::AccessKind::Read);
        let is_read_by_one_thread = only_reads && matches!(runner, Runner::Iteration(_));
        if is_read_by_one_thread || op.only_computes() || !op.ancestors().any(is_mapped) {
            return Ok(());
        }
        let message = "each thread has its own copy of this buffer, which a mapped loop cannot use as one: \
            make it inside the loop, or in workgroup memory";
        Err(op.error(message).note(buffer.location(), "it is made here, outside the loops"))
    }
}
