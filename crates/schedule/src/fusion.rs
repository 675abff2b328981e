//! Which nodes become kernels, and what each kernel computes.
//!
//! A node is either *stored*, by a kernel of its own, or computed where it is read. Computing it
//! there saves a launch and a trip to memory, so a node is stored only if:
//!
//! - something outside the graph needs it whole;
//! - several kernels read it, and it has arithmetic that each would repeat; or
//! - it is broadcast, and its arithmetic is too much to repeat for every element that reads it.
//!
//! A kernel that would grow too large also leaves nodes to kernels of their own: one that it would
//! compute at many different elements, and any for whose inputs it has no parameters left.

use crate::graph::{Graph, NodeId, Origin, Read, Subscript};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

/// The most arithmetic that is repeated along one chain of nodes behind a broadcast. A launch and
/// a load cost about as much as this many instructions for each element.
const MOST_REPEATED_COST: u32 = 32;

/// The most elements of one node that an iteration computes, as `x + transpose(x)` does two.
const MOST_ELEMENTS_OF_A_NODE: usize = 4;

/// Every chip takes 4 KiB of parameters. The rest of that is for results, sizes and scalars.
const MOST_INPUT_BYTES: usize = 3000;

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
    let mut is_stored = choose_stored(graph);
    let mut kernels = Vec::new();
    // Filling a kernel may make earlier nodes stored.
    for stored in (0..graph.nodes.len()).rev() {
        if is_stored[stored] {
            kernels.push(Kernel { stored, steps: steps(graph, stored, &mut is_stored) });
        }
    }
    kernels.reverse();
    kernels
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
            let Origin::Node { node: source, .. } = read.origin else { continue };
            let repeated_cost = own.repeated_cost.or(node.broadcasts(read).then_some(0));
            demands[source].add(Demand { repeated_cost, ..own });
        }
    }
    is_stored
}

/// A node that is read twice at the same element is computed once.
fn steps(graph: &Graph, stored: NodeId, is_stored: &mut [bool]) -> Vec<Step> {
    let own_iteration: Vec<_> = (0..graph.nodes[stored].rank()).map(Subscript::Loop).collect();
    let mut wanted = BTreeMap::from([(stored, BTreeSet::from([own_iteration]))]);
    let mut inputs = Inputs::default();
    let mut steps = Vec::new();
    // The latest node comes first, so all who read it have been seen.
    while let Some((id, iterations)) = wanted.pop_last() {
        let node = &graph.nodes[id];
        if id != stored {
            let is_repeated = node.cost > 0 && iterations.len() > MOST_ELEMENTS_OF_A_NODE;
            is_stored[id] |= is_repeated || inputs.bytes > MOST_INPUT_BYTES;
            if is_stored[id] {
                continue;
            }
            inputs.remove_results(graph, id);
        }
        for read in &node.reads {
            inputs.add(read);
            let Origin::Node { node: source, result } = read.origin else { continue };
            for iteration in &iterations {
                let of_source = graph.nodes[source].iteration_of(result, &read.element_at(iteration));
                wanted.entry(source).or_default().insert(of_source);
            }
        }
        steps.extend(iterations.into_iter().rev().map(|iteration| Step { node: id, iteration }));
    }
    steps.reverse();
    steps
}

/// The tensors that a kernel would read from memory if it took in no more nodes.
#[derive(Default)]
struct Inputs {
    origins: FxHashSet<Origin>,
    /// Of their parameters.
    bytes: usize,
}

impl Inputs {
    fn add(&mut self, read: &Read) {
        if self.origins.insert(read.origin) {
            self.bytes += parameter_bytes(read.subscripts.len());
        }
    }

    fn remove_results(&mut self, graph: &Graph, node: NodeId) {
        for (result, loops) in graph.nodes[node].results.iter().enumerate() {
            if self.origins.remove(&Origin::Node { node, result }) {
                self.bytes -= parameter_bytes(loops.len());
            }
        }
    }
}

/// A memref is passed as two pointers, an offset, and a size and a stride for each dimension.
fn parameter_bytes(rank: usize) -> usize {
    8 * (3 + 2 * rank)
}
