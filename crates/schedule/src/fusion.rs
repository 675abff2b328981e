//! Which nodes become kernels, and what each kernel computes.
//!
//! A node is either *stored*, by a kernel of its own, or computed where it is read. Computing it
//! there saves a launch and a trip to memory, so a node is stored only if:
//!
//! - something outside the graph needs it whole;
//! - several kernels read it, and it has arithmetic that each would repeat; or
//! - it is broadcast, and its arithmetic is too much to repeat for every element that reads it.

use crate::graph::{Graph, NodeId, Subscript};
use std::collections::BTreeSet;

/// The most arithmetic that is repeated along one chain of nodes behind a broadcast. A launch and
/// a load cost about as much as this many instructions for each element.
const MOST_REPEATED_COST: u32 = 32;

/// One launch, with an iteration for each iteration of the node that it stores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The node whose results it writes.
    pub stored: NodeId,
    /// What one iteration computes, each step after those that it reads. The last is the stored node's.
    pub steps: Vec<Step>,
}

/// One iteration of one node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Step {
    /// The node.
    pub node: NodeId,
    /// Its counters, in terms of the kernel's.
    pub iteration: Vec<Subscript>,
}

/// The kernels, each after those whose results it reads. A node that nothing needs is in none.
pub fn kernels(graph: &Graph) -> Vec<Kernel> {
    let is_stored = choose_stored(graph);
    let stored = (0..graph.nodes.len()).filter(|&node| is_stored[node]);
    stored.map(|node| Kernel { stored: node, steps: steps(graph, node, &is_stored) }).collect()
}

/// The kernels that read a node.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Readers {
    #[default]
    None,
    /// The one that stores this node.
    One(NodeId),
    Several,
}

/// What the nodes after a node ask of it.
#[derive(Clone, Copy, Default)]
struct Demand {
    readers: Readers,
    /// If a broadcast lies between it and a store, the cost of the nodes from there to here.
    repeated_cost: Option<u32>,
}

impl Demand {
    fn add(&mut self, other: Self) {
        self.readers = match self.readers {
            Readers::None => other.readers,
            same if same == other.readers => same,
            _ => Readers::Several,
        };
        self.repeated_cost = self.repeated_cost.max(other.repeated_cost);
    }
}

fn choose_stored(graph: &Graph) -> Vec<bool> {
    let mut is_stored = vec![false; graph.nodes.len()];
    let mut demands = vec![Demand::default(); graph.nodes.len()];
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        let readers = demands[id].readers;
        if readers == Readers::None && !node.is_needed_whole {
            continue;
        }
        let repeated_cost = demands[id].repeated_cost.map(|cost| cost.saturating_add(node.cost));
        let is_shared = readers == Readers::Several && node.cost > 0;
        let is_too_costly = repeated_cost.is_some_and(|cost| cost > MOST_REPEATED_COST);
        is_stored[id] = node.is_needed_whole || is_shared || is_too_costly;

        let own = match is_stored[id] {
            true => Demand { readers: Readers::One(id), repeated_cost: None },
            false => Demand { readers, repeated_cost },
        };
        for read in &node.reads {
            let Some(source) = read.source else { continue };
            let repeated_cost = own.repeated_cost.or(node.broadcasts(read).then_some(0));
            demands[source.node].add(Demand { repeated_cost, ..own });
        }
    }
    is_stored
}

/// A node that is read twice at the same element is computed once.
fn steps(graph: &Graph, stored: NodeId, is_stored: &[bool]) -> Vec<Step> {
    let iteration = (0..graph.nodes[stored].rank()).map(Subscript::Loop).collect();
    let mut work = vec![Step { node: stored, iteration }];
    // Ordered by node, which puts each after those that it reads.
    let mut found = BTreeSet::new();
    while let Some(step) = work.pop() {
        if !found.insert(step.clone()) {
            continue;
        }
        for read in &graph.nodes[step.node].reads {
            if let Some(source) = read.source.filter(|source| !is_stored[source.node]) {
                let element = read.element_at(&step.iteration);
                let iteration = graph.nodes[source.node].iteration_of(source.result, &element);
                work.push(Step { node: source.node, iteration });
            }
        }
    }
    found.into_iter().collect()
}
