//! What the readers of each node ask of it.

use crate::graph::{Atom, Attention, Graph, Index, Node, NodeId, Read, Role, Size};

/// What is asked of one node. A view passes on what is asked of it, so it hides nothing.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// Whether anything would show it if the node never ran.
    pub is_live: bool,
    /// How many reads lead to it.
    pub reads: u32,
    /// Whether one of them gets the same element several times.
    pub is_repeated: bool,
    /// The most reads that one of its readers has.
    pub widest_reader: usize,
    /// A node that reads every element of it.
    pub covered_by: Option<NodeId>,
}

/// The demand on each node.
pub fn demands(graph: &Graph) -> Vec<Demand> {
    let mut demands = vec![Demand::default(); graph.nodes.len()];
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        let is_needed = node.results.iter().any(|&result| graph.tensors[result].is_needed);
        demands[id].is_live |= is_needed || node.has_effects;
        let own = demands[id];
        if !own.is_live {
            continue;
        }
        let is_view = node.cost == 0 && !node.reduces();
        // An attention cannot leave its scores to another kernel, so all that they read counts as its own.
        let is_in_attention = node.is_score || node.attention.is_some();
        let width = if is_in_attention { Attention::MOST_READS } else { node.reads.len() };
        for read in &node.reads {
            let Some(source) = graph.tensors[read.tensor].source else { continue };
            let demand = &mut demands[source];
            let reads = if is_view { own.reads.saturating_add(is_needed.into()) } else { 1 };
            demand.is_live = true;
            demand.reads = demand.reads.saturating_add(reads);
            demand.is_repeated |= repeats(graph, node, read) || (is_view && own.is_repeated);
            demand.widest_reader = demand.widest_reader.max(width);
            if !is_in_attention && covers(graph, node, read) {
                demand.covered_by = Some(id);
            }
        }
    }
    demands
}

/// Whether a read gets some element several times: by a broadcast, a gather or a sliding window.
fn repeats(graph: &Graph, node: &Node, read: &Read) -> bool {
    let loops = node.loops_around(read);
    if (0..loops.len()).any(|id| !loops[id].is(1) && !read.mentions(id)) {
        return true;
    }
    let iterations = loops.iter().fold(1, |all: i64, count| all.saturating_mul(count.estimate()));
    node.reduces() && iterations > graph.tensors[read.tensor].count().estimate()
}

/// Whether a read is sure to get every element: each dimension has a loop of its own, and no other
/// loop may be empty.
fn covers(graph: &Graph, node: &Node, read: &Read) -> bool {
    match read.role {
        Role::Rearranged | Role::Initial => return true,
        Role::Conditional => return false,
        Role::Input => {}
    }
    let mut used = Vec::new();
    for (subscript, size) in read.subscripts.iter().zip(&graph.tensors[read.tensor].shape) {
        match subscript.atom() {
            Some(Atom::Counter { id, count }) if count == size && !used.contains(id) => used.push(*id),
            _ if size.is(1) && *subscript == Index::default() => {}
            _ => return false,
        }
    }
    let has_turns = |(id, count): (usize, &Size)| used.contains(&id) || count.known() > Some(0);
    node.loops().iter().enumerate().all(has_turns)
}
