//! Orders a function's blocks as a warp would run them: each after its predecessors, and all of a
//! loop before what follows the loop.

use super::ir::Block;
use petgraph::{Direction, algo::kosaraju_scc, graphmap::DiGraphMap};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// A part of a function or of a loop.
pub enum Item {
    Block(Block),
    Loop(Loop),
}

/// Blocks that can all reach each other.
pub struct Loop {
    /// Where each turn begins.
    pub header: Block,
    /// Each edge into the header.
    pub edges: Vec<Edge>,
    /// All of it, the header included.
    pub body: Vec<Item>,
}

/// A way into a loop's header.
pub struct Edge {
    pub from: Block,
    /// Whether it comes from inside the loop.
    pub is_back_edge: bool,
}

/// Arranges all blocks of a function.
pub fn order(blocks: &[Block]) -> Vec<Item> {
    let numbers: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        for successor in block.successors() {
            predecessors[numbers[&successor]].push(from);
        }
    }
    let all: Vec<_> = (0..blocks.len()).collect();
    Flow { blocks, predecessors }.arrange(&all, None)
}

/// Some of the blocks, by their numbers, and edges among them.
type Graph = DiGraphMap<usize, (), FxBuildHasher>;

/// A function's control flow. A block's number is its index.
struct Flow<'f> {
    blocks: &'f [Block],
    /// For each block, the source of each edge into it.
    predecessors: Vec<Vec<usize>>,
}

impl Flow<'_> {
    /// Without the edges into its header, a loop falls apart into blocks and inner loops.
    fn arrange(&self, members: &[usize], header: Option<usize>) -> Vec<Item> {
        let graph = self.graph_of(members, header);
        let mut items = Vec::new();
        // The components come last first.
        for component in kosaraju_scc(&graph).into_iter().rev() {
            items.push(match component[..] {
                [only] if !graph.contains_edge(only, only) => Item::Block(self.blocks[only]),
                _ => Item::Loop(self.arrange_loop(&component, &graph)),
            });
        }
        items
    }

    fn graph_of(&self, members: &[usize], header: Option<usize>) -> Graph {
        let mut graph = Graph::default();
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
        graph
    }

    /// The header is the first block that is entered from the rest of `graph`. An unreachable loop
    /// has none, so any block serves.
    fn arrange_loop(&self, members: &[usize], graph: &Graph) -> Loop {
        let inside: FxHashSet<_> = members.iter().copied().collect();
        let is_entered = |&block: &usize| {
            graph.neighbors_directed(block, Direction::Incoming).any(|from| !inside.contains(&from))
        };
        let header = members.iter().copied().find(is_entered).unwrap_or(members[0]);
        let edge_from = |from: &usize| Edge { from: self.blocks[*from], is_back_edge: inside.contains(from) };
        Loop {
            header: self.blocks[header],
            edges: self.predecessors[header].iter().map(edge_from).collect(),
            body: self.arrange(members, Some(header)),
        }
    }
}
