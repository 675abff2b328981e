//! The paths between the blocks of one region.

use petgraph::{
    algo::dominators,
    graph::{DiGraph, NodeIndex},
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Block, Op, Region, Use, Value};

/// The blocks that `block` may branch to.
pub fn successors(block: Block<'_>) -> Vec<Block<'_>> {
    block.terminator().map(Op::successors).unwrap_or_default()
}

/// The argument that an operand of a branch becomes; `None` for one that chooses the successor.
pub fn argument_of(operand: Use<'_>) -> Option<Value<'_>> {
    // A branch's last operands are those for its successors, in their order.
    let arguments: Vec<_> = operand.user.successors().into_iter().flat_map(Block::arguments).collect();
    let choosing = operand.user.operand_count().checked_sub(arguments.len())?;
    arguments.get(operand.position.checked_sub(choosing)?).copied()
}

/// The block of `region` that holds `op`, at any depth.
pub fn block_holding<'a>(region: Region<'a>, op: Op<'a>) -> Option<Block<'a>> {
    let outwards = std::iter::once(op).chain(op.ancestors());
    outwards.filter_map(Op::block).find(|block| block.region() == region)
}

/// The blocks on the paths that begin at one of `starts` and do not enter `avoided`.
pub fn reachable<'a>(starts: Vec<Block<'a>>, avoided: Option<Block<'a>>) -> FxHashSet<Block<'a>> {
    let mut found = FxHashSet::default();
    let mut work = starts;
    while let Some(block) = work.pop() {
        if Some(block) != avoided && found.insert(block) {
            work.extend(successors(block));
        }
    }
    found
}

/// The blocks that only a path through `block` leads to, and `block` itself.
pub fn dominated_by(block: Block<'_>) -> Vec<Block<'_>> {
    let region = block.region();
    let bypassing = reachable(region.entry().into_iter().collect(), Some(block));
    let mut dominated = region.blocks();
    dominated.retain(|other| !bypassing.contains(other));
    dominated
}

/// The blocks that run or not by which way the branch at the end of `block` goes: those that it
/// leads to before all its paths meet again.
pub fn controlled_by(block: Block<'_>) -> FxHashSet<Block<'_>> {
    reachable(successors(block), meeting_after(block))
}

/// The first block that every path from `block` to the end of its region goes through.
fn meeting_after(block: Block<'_>) -> Option<Block<'_>> {
    let blocks = block.region().blocks();
    let mut backwards = DiGraph::<(), ()>::new();
    let nodes: FxHashMap<_, NodeIndex> = blocks.iter().map(|&each| (each, backwards.add_node(()))).collect();
    let end = backwards.add_node(());
    for from in &blocks {
        let targets = successors(*from);
        if targets.is_empty() {
            backwards.add_edge(end, nodes[from], ());
        }
        for target in &targets {
            backwards.add_edge(nodes[target], nodes[from], ());
        }
    }
    let meeting = dominators::simple_fast(&backwards, end).immediate_dominator(nodes[&block])?;
    blocks.get(meeting.index()).copied()
}
