//! Reads the code of one kernel into the planner's tree.

mod accesses;

use crate::{
    Buffer, Forall,
    forall::{self, Dim, PARALLEL},
    once::Once,
    summary::{Callees, is_allocation},
    uniformity::Uniformity,
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::ranges::Facts;
use warpbound_ir::{Block, Diagnostic, Op, Value};
use warpbound_ops::{Space, prelude::*};
use warpbound_plan::{Actor, Loop, Mapping, Memory, Node, NodeId, NodeKind, Unit};

type Read<'a, T> = Result<T, Diagnostic<'a>>;

/// What a node stands for.
pub enum Item<'a> {
    Code,
    /// Cooperative code of an iteration that touches memory.
    Cooperative,
    Loop(Forall<'a>),
    Once(Once<'a>),
    Buffer(Buffer<'a>),
}

/// A kernel's code, as read.
#[derive(Default)]
pub struct Nest<'a> {
    /// For each [`NodeId`], its first op and what it is.
    pub items: Vec<(Op<'a>, Item<'a>)>,
    /// The block loops that the grid will run.
    pub block_loops: Vec<NodeId>,
    pub private: Vec<Buffer<'a>>,
    pub empty_loops: Vec<Op<'a>>,
}

/// Where code stands.
#[derive(Clone, Copy)]
pub struct Level {
    /// Whose iteration it is part of.
    pub unit: Unit,
    /// Whether no block loop encloses it, so that one may be spread here.
    pub is_grid: bool,
    /// Whether it runs on every thread already, outside the foralls of a large launch.
    pub is_outside: bool,
    /// Whether it is in a cooperative region, all of which every thread runs.
    pub is_cooperative: bool,
}

/// How a thread loop's counters pick the element: equal keys give each element one thread.
type Ownership<'a> = (Mapping, Vec<Dim<'a>>, Value<'a>, Vec<usize>);

/// The values, other than results of id ops, that not all of a launch agrees on.
pub struct Seeds<'a> {
    /// Ids among the launch's arguments, and results of effects that each thread has, such as its
    /// ticket from an atomic.
    pub threads: Vec<Value<'a>>,
    /// The same among blocks.
    pub blocks: Vec<Value<'a>>,
    /// Buffers from outside the loops of which each thread has its own.
    pub own_buffers: Vec<Value<'a>>,
}

pub struct Reader<'a, 'r> {
    pub nest: Nest<'a>,
    facts: &'r mut Facts<'a>,
    callees: &'r mut Callees<'a>,
    site: Op<'a>,
    every_thread: bool,
    /// Among the threads of a block or warpgroup, and of a warp.
    uniformity: [Uniformity<'a>; 2],
    among_blocks: Uniformity<'a>,
    own_buffers: FxHashSet<Value<'a>>,
    /// `None` for a buffer that only one thread sees.
    memories: FxHashMap<Value<'a>, Option<Memory>>,
    named_memories: FxHashMap<&'a str, u32>,
    owners: FxHashMap<Ownership<'a>, u32>,
}

/// How an op at the level of a unit is run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Pure,
    Reads,
    Writes,
    /// A loop, buffer, cooperative op, or control flow around one of those.
    Special,
}

impl<'a, 'r> Reader<'a, 'r> {
    pub fn new(
        site: Op<'a>,
        seeds: Seeds<'a>,
        every_thread: bool,
        facts: &'r mut Facts<'a>,
        callees: &'r mut Callees<'a>,
    ) -> Self {
        let uniformity = [Unit::Block, Unit::Warp].map(|unit| {
            Uniformity::among(unit, site, [&seeds.threads[..], &seeds.own_buffers].concat(), callees)
        });
        let (nest, memories, named_memories, owners) = Default::default();
        Self {
            among_blocks: Uniformity::from(seeds.blocks),
            own_buffers: accesses::with_aliases(seeds.own_buffers),
            nest,
            facts,
            callees,
            site,
            every_thread,
            uniformity,
            memories,
            named_memories,
            owners,
        }
    }

    fn node(&mut self, op: Op<'a>, item: Item<'a>, kind: NodeKind) -> Node {
        self.nest.items.push((op, item));
        Node { id: NodeId(self.nest.items.len() as u32 - 1), kind }
    }

    fn uniformity(&self, level: Level) -> &Uniformity<'a> {
        &self.uniformity[usize::from(level.unit == Unit::Warp)]
    }

    fn spreads_here(op: Op<'a>, level: Level) -> bool {
        forall::unit_of(op).is_some_and(|unit| unit < level.unit || (level.is_grid && unit == Unit::Block))
    }

    fn classify(&mut self, op: Op<'a>, level: Level) -> Class {
        let traits = self.callees.within(op);
        let is_cooperative = traits.is_cooperative(level.unit) || self.uniformity(level).reaches(op);
        let has_effects = traits.reads || traits.writes || traits.collective.is_some() || traits.ends_thread;
        let has_buffers = op.any(|op| is_allocation(op) || op.name() == "llvm.alloca");
        let runs_everywhere = level.is_outside || level.is_cooperative || self.every_thread;
        // A buffer that leaves a branch is for the whole unit.
        let gives_buffer = has_buffers && op.results().iter().any(|result| result.ty().is_memref());
        let is_planned =
            gives_buffer || op.name() == "llvm.alloca" || op.any(|op| Self::spreads_here(op, level));
        if is_planned || is_cooperative || (runs_everywhere && (has_effects || has_buffers)) {
            Class::Special
        } else if traits.writes || has_buffers {
            Class::Writes
        } else if traits.reads {
            Class::Reads
        } else {
            Class::Pure
        }
    }

    pub fn block(&mut self, block: Block<'a>, level: Level) -> Read<'a, Vec<Node>> {
        let mut ops = block.ops();
        ops.retain(|op| op.name() != "memref.dealloc" && Some(*op) != block.terminator());
        self.sequence(&ops, level)
    }

    pub fn sequence(&mut self, ops: &[Op<'a>], level: Level) -> Read<'a, Vec<Node>> {
        let classes: Vec<_> = ops.iter().map(|&op| (op, self.classify(op, level))).collect();
        let mut nodes = Vec::new();
        for run in classes.chunk_by(|a, b| a.1 != Class::Special && b.1 != Class::Special) {
            if run[0].1 == Class::Special {
                self.special(run[0].0, level, &mut nodes)?;
                continue;
            }
            let once = once_span(run);
            for (i, &(op, class)) in run.iter().enumerate() {
                if i == once.start {
                    let ops: Vec<_> = run[once.clone()].iter().map(|entry| entry.0).collect();
                    let accesses = self.leaf(&ops, Actor::Leader, None, &mut nodes)?;
                    let once = Once::new(ops)?;
                    let kind = NodeKind::Once { accesses, shared_bytes: once.shared_bytes };
                    nodes.push(self.node(op, Item::Once(once), kind));
                } else if !once.contains(&i) {
                    let accesses = self.leaf(&[op], Actor::Any, None, &mut nodes)?;
                    nodes.extend(
                        (class == Class::Reads)
                            .then(|| self.node(op, Item::Code, NodeKind::Repeated(accesses))),
                    );
                }
            }
        }
        Ok(nodes)
    }

    fn special(&mut self, op: Op<'a>, level: Level, nodes: &mut Vec<Node>) -> Read<'a, ()> {
        if is_allocation(op) {
            let buffer = Buffer::read(op, self.facts)?;
            let is_private = (level.is_outside && buffer.space() != Space::Workgroup)
                || (self.every_thread && buffer.space() == Space::Private);
            return self.buffer(buffer, is_private, nodes);
        } else if op.name() == "llvm.alloca" && !level.is_outside {
            return Err(op.error(format!("llvm.alloca gives each thread its own memory, but this code is for a whole {}: use memref.alloca", level.unit)));
        } else if op.name() == "gpu.barrier" {
            nodes.push(self.node(op, Item::Code, NodeKind::Barrier));
            return Ok(());
        }
        // The regions of a reduction are not read, so a parallel loop must have none.
        let is_loop = matches!(op.name(), "scf.for" | "scf.while" | "scf.forall" | "affine.for")
            || (matches!(op.name(), "scf.parallel" | "affine.parallel") && op.result_count() == 0);
        let is_choice = matches!(
            op.name(),
            "scf.if" | "scf.index_switch" | "scf.execute_region" | "affine.if" | "memref.alloca_scope"
        );
        let is_structured = (is_loop || is_choice) && op.regions().all(|region| region.blocks().len() <= 1);
        let is_block_loop = |op: Op<'a>| forall::unit_of(op) == Some(Unit::Block);
        if let Some(inner) = (level.is_grid && self.among_blocks.diverges(op))
            .then(|| op.find_outermost(is_block_loop).first().copied())
            .flatten()
        {
            let message = format!(
                "this loop needs all blocks of the grid, but depends on an {} whose bounds or condition differ among blocks",
                op.name()
            );
            return Err(inner.error(message).note(op.location(), "that is here"));
        }
        if !is_structured || self.uniformity(level).diverges(op) {
            if let Some(&inner) = op.find_outermost(|op| Self::spreads_here(op, level)).first() {
                let cause = if is_structured {
                    "whose bounds or condition differ among threads"
                } else {
                    "whose control flow is not known"
                };
                let message = format!(
                    "this loop needs all threads of its {}, but depends on an {} {cause}",
                    level.unit,
                    op.name()
                );
                return Err(inner.error(message).note(op.location(), "that is here"));
            }
            return self.cooperative(op, level, nodes);
        }

        let mut inner = Level {
            is_cooperative: level.is_cooperative || self.uniformity(level).is_cooperative_region(op),
            ..level
        };
        if forall::is_forall(op) {
            let found = Forall::read(op)?.measure(self.facts)?;
            match found.mapping.clone() {
                Some(mapping) if mapping.total().max == 0 => {
                    self.nest.empty_loops.push(op);
                    return Ok(());
                }
                Some(mapping) if Self::spreads_here(op, level) => {
                    return self.spread(found, mapping).map(|node| nodes.push(node));
                }
                _ => found.check_sequential()?,
            }
            inner.is_outside &= !forall::is_mapped(op);
        }
        let mut arms = Vec::new();
        for region in op.regions() {
            arms.push(region.entry().map_or(Ok(Vec::new()), |block| self.block(block, inner))?);
        }
        let mut is_parallel = forall::is_forall(op) && !inner.is_outside || op.has(PARALLEL);
        if op.name() == "scf.while" {
            // The loop ends after its first region, so the second one may not run.
            let after =
                NodeKind::Control { arms: vec![arms.remove(1), Vec::new()], repeats: false, is_parallel };
            arms[0].push(self.node(op.body().terminator().unwrap_or(op), Item::Code, after));
            is_parallel = false;
        }
        nodes.push(self.node(op, Item::Code, NodeKind::Control { arms, repeats: is_loop, is_parallel }));
        Ok(())
    }

    /// Reads a mapped loop that has units to spread over.
    fn spread(&mut self, found: Forall<'a>, mapping: Mapping) -> Read<'a, Node> {
        let (op, unit) = (found.op, mapping.unit);
        let mut body = Vec::new();
        if unit == Unit::Thread {
            let ops = op.body().ops();
            let accesses = self.leaf(&ops, Actor::Any, Some(&found), &mut body)?;
            body.push(self.node(op, Item::Code, NodeKind::Repeated(accesses)));
            for inner in op.find(|_| true) {
                let traits = self.callees.of(inner);
                let collective = traits.collective;
                if traits.makes_shared_buffer && collective.is_some() {
                    return Err(inner.error("this function shares a workgroup buffer among the block, but here each thread's call must have its own: pass the buffer in"));
                }
                body.extend(collective.map(|_| {
                    self.node(inner, Item::Code, NodeKind::Cooperative { accesses: Vec::new(), collective })
                }));
            }
        } else {
            body = self
                .block(op.body(), Level { unit, is_grid: false, is_outside: false, is_cooperative: false })?;
        }
        if unit != Unit::Block {
            return Ok(self.node(op, Item::Loop(found), NodeKind::Loop(Loop { mapping, body })));
        }
        // A block may have no iteration, and so miss the barriers inside.
        let arms = vec![body, Vec::new()];
        let node =
            self.node(op, Item::Loop(found), NodeKind::Control { arms, repeats: false, is_parallel: true });
        self.nest.block_loops.push(node.id);
        Ok(node)
    }

    fn cooperative(&mut self, op: Op<'a>, level: Level, nodes: &mut Vec<Node>) -> Read<'a, ()> {
        // Where the user distributes the work, a workgroup buffer is shared as its type says.
        for inner in op.find(is_allocation) {
            let buffer = Buffer::read(inner, self.facts)?;
            if buffer.space() == Space::Workgroup {
                self.buffer(buffer, false, nodes)?;
            }
        }
        let (accesses, collective) =
            (self.leaf(&[op], Actor::User, None, nodes)?, self.callees.within(op).collective);
        if !accesses.is_empty() || collective.is_some() {
            let item = if level.is_outside || accesses.is_empty() { Item::Code } else { Item::Cooperative };
            nodes.push(self.node(op, item, NodeKind::Cooperative { accesses, collective }));
        }
        Ok(())
    }

    fn buffer(&mut self, buffer: Buffer<'a>, is_private: bool, nodes: &mut Vec<Node>) -> Read<'a, ()> {
        let (op, buffer) =
            (buffer.op, buffer.check(if is_private { Space::Private } else { Space::Workgroup })?);
        if is_private {
            self.memories.insert(op.result(0), None);
            self.nest.private.push(buffer);
        } else {
            let kind = NodeKind::Buffer { bytes: buffer.bytes };
            let node = self.node(op, Item::Buffer(buffer), kind);
            self.memories.insert(op.result(0), Some(Memory::Made(node.id)));
            nodes.push(node);
        }
        Ok(())
    }
}

/// The part of a run that one thread takes: from the first write to the last, and the reads
/// before them that nothing else needs.
fn once_span(run: &[(Op<'_>, Class)]) -> std::ops::Range<usize> {
    let writes = |entry: &(Op<'_>, Class)| entry.1 == Class::Writes;
    let (Some(mut start), Some(last)) = (run.iter().position(writes), run.iter().rposition(writes)) else {
        return run.len()..run.len();
    };
    let mut leader: FxHashSet<_> =
        run[start..=last].iter().flat_map(|entry| entry.0.find(|_| true)).collect();
    for (i, &(op, class)) in run[..start].iter().enumerate().rev() {
        if op.results().iter().all(|result| result.old_uses().iter().all(|(user, _)| leader.contains(user)))
            && op.name() != "llvm.intr.assume"
        {
            leader.extend(op.find(|_| true));
            start = if class == Class::Reads { i } else { start };
        } else if class == Class::Reads || !op.is_pure() {
            break;
        }
    }
    start..last + 1
}
