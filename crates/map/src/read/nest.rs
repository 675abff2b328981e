//! The IR that the nodes of the planner's tree stand for.

use crate::{buffers::Buffer, forall::Forall, once::Once, reductions::SharedReduction};
use warpbound_ir::Op;
use warpbound_matrix::Products;
use warpbound_plan::{BlockPlan, NodeId, Unit};

/// A site's code, as read.
#[derive(Default)]
pub struct Nest<'a> {
    items: Vec<Item<'a>>,
    /// The block loops that the grid will run.
    pub block_loops: Vec<NodeId>,
    /// The buffers that go to private memory, which have no node.
    pub private_buffers: Vec<Buffer<'a>>,
    /// The mapped loops that never have an iteration, which have none either.
    pub empty_loops: Vec<Op<'a>>,
    /// For each warp loop.
    pub products: Vec<WarpProducts<'a>>,
}

/// The matrix products of a warp loop.
pub struct WarpProducts<'a> {
    pub products: Products<'a>,
    /// A node of the loop's body.
    pub node: NodeId,
}

impl WarpProducts<'_> {
    /// Whether an iteration gets a whole warp. In a smaller block, it gets all threads of that.
    pub fn have_warp(&self, plan: &BlockPlan) -> bool {
        plan.placements.get(&self.node).is_some_and(|placement| placement.team.unit == Unit::Warp)
    }
}

/// One node.
pub struct Item<'a> {
    /// Its name in the tree.
    pub id: NodeId,
    /// Its first op. A barrier before the node goes before this.
    pub op: Op<'a>,
    /// What it stands for.
    pub subject: Subject<'a>,
}

/// What a node stands for.
pub enum Subject<'a> {
    /// Code that stays as it is.
    Code,
    /// Cooperative code of an iteration that touches memory. It also stays as it is.
    Cooperative,
    /// A measured, mapped loop.
    Loop(Forall<'a>),
    /// Code for the unit's first thread.
    Once(Once<'a>),
    /// A reduction that the unit's threads share.
    Reduction(SharedReduction<'a>),
    /// A buffer that goes to shared memory.
    Buffer(Buffer<'a>),
}

impl<'a> Nest<'a> {
    /// Names a node.
    pub fn add(&mut self, op: Op<'a>, subject: Subject<'a>) -> NodeId {
        let id = NodeId::new(self.items.len());
        self.items.push(Item { id, op, subject });
        id
    }

    /// All nodes. Each comes after those inside it.
    pub fn items(&self) -> &[Item<'a>] {
        &self.items
    }

    /// The first op of a node.
    pub fn op(&self, id: NodeId) -> Op<'a> {
        self.items[id.index()].op
    }

    /// The loop of a node in [`Self::block_loops`].
    pub fn block_loop(&self, id: NodeId) -> &Forall<'a> {
        match &self.items[id.index()].subject {
            Subject::Loop(forall) => forall,
            _ => unreachable!("the node of a block loop stands for a loop"),
        }
    }
}
