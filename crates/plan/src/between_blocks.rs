//! Finding code that would have to wait for other blocks. The blocks of a grid cannot meet.

use crate::{
    hazards::Accesses,
    nest::{Memory, Node, NodeId, NodeKind},
};

/// What the code around a launch's block loops means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surroundings {
    /// The launch has one block, so the code runs once, in order with the loops.
    Sequential,
    /// Every block runs it already, and it orders its own accesses.
    OnEveryBlock,
}

/// The first node that would have to wait for the other blocks, if `block_loops` were spread.
pub fn order_between_blocks(
    body: &[Node],
    block_loops: &[NodeId],
    surroundings: Surroundings,
) -> Option<NodeId> {
    let mut search = Search {
        block_loops,
        surroundings,
        by_every_block: Accesses::default(),
        by_one_block: Accesses::default(),
        outer_buffers: Vec::new(),
    };
    search.first_to_wait(body, Runs::Once)
}

/// How often some code runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Runs {
    Once,
    /// On each turn of a loop whose turns are ordered.
    InTurns,
}

/// A walk in program order.
struct Search<'s> {
    block_loops: &'s [NodeId],
    surroundings: Surroundings,
    /// The accesses so far of code that every block runs.
    by_every_block: Accesses,
    /// Those of code that is meant to run once: each iteration of a block loop, and sequential code.
    by_one_block: Accesses,
    /// The buffers so far that are made outside the block loops.
    outer_buffers: Vec<NodeId>,
}

impl Search<'_> {
    fn first_to_wait(&mut self, nodes: &[Node], runs: Runs) -> Option<NodeId> {
        nodes.iter().find_map(|node| self.first_to_wait_in(node, runs))
    }

    fn first_to_wait_in(&mut self, node: &Node, runs: Runs) -> Option<NodeId> {
        match &node.kind {
            NodeKind::Buffer { .. } => {
                self.outer_buffers.push(node.id);
                None
            }
            NodeKind::Control(control) if !self.block_loops.contains(&node.id) => {
                let runs = if control.repeats && !control.is_parallel { Runs::InTurns } else { runs };
                control.arms.iter().find_map(|arm| self.first_to_wait(arm, runs))
            }
            _ => self.must_wait(node, runs).then_some(node.id),
        }
    }

    /// Whether `node` depends on what another block did earlier. Records its accesses.
    fn must_wait(&mut self, node: &Node, runs: Runs) -> bool {
        let mut own = all_accesses(node);
        own.retain(|memory| self.is_common_to_blocks(memory));
        let depends_on = |earlier: &Accesses| earlier.conflict(&own).is_some();

        if self.surroundings == Surroundings::OnEveryBlock && !self.block_loops.contains(&node.id) {
            // Order within the code that every block runs is that code's own business.
            let waits = depends_on(&self.by_one_block);
            self.by_every_block.extend(&own);
            return waits;
        }
        let waits_for_last_turn = runs == Runs::InTurns && depends_on(&own);
        let waits = waits_for_last_turn || depends_on(&self.by_every_block) || depends_on(&self.by_one_block);
        self.by_one_block.extend(&own);
        waits
    }

    /// Each block has its own shared memory, but sequential code means one copy for all iterations.
    fn is_common_to_blocks(&self, memory: Memory) -> bool {
        let is_sequential = self.surroundings == Surroundings::Sequential;
        match memory {
            Memory::Made(id) => is_sequential && self.outer_buffers.contains(&id),
            Memory::Scratch(_) => is_sequential,
            Memory::Distinct(_) | Memory::Argument | Memory::Unknown => true,
        }
    }
}

/// The accesses of `node` and all inside it, as another block sees them.
fn all_accesses(node: &Node) -> Accesses {
    let mut all = Accesses::default();
    match &node.kind {
        NodeKind::Repeated(accesses)
        | NodeKind::Cooperative { accesses, .. }
        | NodeKind::Once { accesses, .. } => all = Accesses::of(node.id, accesses),
        NodeKind::Reduction(reduction) => all = Accesses::of(node.id, &reduction.accesses),
        NodeKind::Loop(mapped) => {
            for inner in &mapped.body {
                all.extend(&all_accesses(inner));
            }
        }
        NodeKind::Control(control) => {
            for inner in control.arms.iter().flatten() {
                all.extend(&all_accesses(inner));
            }
        }
        NodeKind::Barrier | NodeKind::Buffer { .. } => {}
    }
    all.forget_actors();
    all
}
