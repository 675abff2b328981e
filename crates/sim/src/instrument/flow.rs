//! Orders a function's blocks as a warp would run them: each after its predecessors, and all of a
//! loop before what follows the loop.

use super::ir::Block;
use petgraph::{Direction, algo::kosaraju_scc, graphmap::DiGraphMap};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub enum Item {
    Block(Block),
    Loop(Loop),
}

pub struct Loop {
    pub header: Block,
    /// The source of each edge into the header, and whether it lies in the loop.
    pub edges: Vec<(Block, bool)>,
    pub body: Vec<Item>,
}

struct Flow<'f> {
    blocks: &'f [Block],
    /// For each block, the source of each edge into it.
    predecessors: Vec<Vec<usize>>,
}

pub fn order(blocks: &[Block]) -> Vec<Item> {
    let numbers: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        block.successors().iter().for_each(|to| predecessors[numbers[to]].push(from));
    }
    Flow { blocks, predecessors }.arrange(&(0..blocks.len()).collect::<Vec<_>>(), None)
}

impl Flow<'_> {
    /// Without the edges into its header, a loop falls apart into blocks and inner loops.
    fn arrange(&self, members: &[usize], header: Option<usize>) -> Vec<Item> {
        let mut graph = DiGraphMap::<usize, (), FxBuildHasher>::default();
        for &member in members {
            graph.add_node(member);
        }
        for &to in members.iter().filter(|&&member| Some(member) != header) {
            for &from in &self.predecessors[to] {
                if graph.contains_node(from) {
                    graph.add_edge(from, to, ());
                }
            }
        }
        let arrange_component = |component: Vec<usize>| {
            if component.len() == 1 && !graph.contains_edge(component[0], component[0]) {
                return Item::Block(self.blocks[component[0]]);
            }
            let inside: FxHashSet<_> = component.iter().copied().collect();
            let is_entered = |&block: &usize| {
                graph.neighbors_directed(block, Direction::Incoming).any(|from| !inside.contains(&from))
            };
            let header = component.iter().copied().find(is_entered).unwrap_or(component[0]);
            let edges =
                self.predecessors[header].iter().map(|from| (self.blocks[*from], inside.contains(from)));
            let body = self.arrange(&component, Some(header));
            Item::Loop(Loop { header: self.blocks[header], edges: edges.collect(), body })
        };
        kosaraju_scc(&graph).into_iter().rev().map(arrange_component).collect()
    }
}
