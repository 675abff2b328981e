//! A node, together with all that is computed inside it.

use crate::graph::{Graph, Index, NodeId, SCALAR_BYTES, TensorId};
use rustc_hash::FxHashSet;

/// What it takes to compute one iteration of a node, down to the members of kernels and the graph's inputs.
#[derive(Clone, Debug, Default)]
pub struct Cone {
    /// The elements of those that it reads. No two are alike.
    pub leaves: Vec<Leaf>,
    /// The cost of all its nodes.
    pub cost: u32,
    /// The size of its code: how many nodes and reads it has.
    pub steps: usize,
    /// How many run-time numbers its nodes take from the host.
    pub scalars: usize,
    /// Whether it has an assertion that nothing else is sure to run.
    pub owes_assertion: bool,
}

/// An element that a cone does not compute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leaf {
    /// What it is an element of.
    pub tensor: TensorId,
    /// In terms of the counters of the cone's last node.
    pub subscripts: Vec<Index>,
}

/// A node that is computed where it is read.
pub struct Inlined {
    /// What that takes.
    pub cone: Cone,
    /// The reader that takes over the assertion which the cone owes.
    pub heir: Option<NodeId>,
}

impl Cone {
    /// `inlined` has an entry for each earlier node.
    pub(super) fn of(graph: &Graph, id: NodeId, inlined: &[Option<Inlined>]) -> Self {
        let node = &graph.nodes[id];
        let mut cone = Self {
            leaves: Vec::new(),
            cost: node.cost,
            steps: 1 + node.reads.len(),
            scalars: node.scalars,
            owes_assertion: node.has_effects,
        };
        for read in &node.reads {
            let source = graph.tensors[read.tensor].source;
            let Some(Inlined { cone: inner, heir }) = source.and_then(|source| inlined[source].as_ref())
            else {
                cone.leaves.push(Leaf { tensor: read.tensor, subscripts: read.subscripts.clone() });
                continue;
            };
            cone.cost = cone.cost.saturating_add(inner.cost);
            cone.steps += inner.steps;
            cone.scalars += inner.scalars;
            cone.owes_assertion |= *heir == Some(id);
            cone.leaves.extend(inner.leaves.iter().map(|leaf| leaf.seen_through(&read.subscripts)));
        }
        cone.leaves.sort();
        cone.leaves.dedup();
        cone
    }

    /// What it adds to the parameters of a kernel that has none of its tensors yet.
    pub(super) fn parameter_bytes(&self, graph: &Graph) -> usize {
        let tensors: FxHashSet<_> = self.leaves.iter().map(|leaf| leaf.tensor).collect();
        let of_tensors: usize =
            tensors.into_iter().map(|tensor| graph.tensors[tensor].parameter_bytes()).sum();
        of_tensors + self.scalars * SCALAR_BYTES
    }
}

impl Leaf {
    fn seen_through(&self, iteration: &[Index]) -> Self {
        let substitute = |subscript: &Index| {
            // Two unknowns are different numbers, so no arithmetic is done on them.
            if subscript.mentions(&|id| iteration[id].is_unknown()) {
                return Index::unknown();
            }
            let seen = subscript.substitute(iteration);
            if seen.is_long() { Index::unknown() } else { seen }
        };
        Self { tensor: self.tensor, subscripts: self.subscripts.iter().map(substitute).collect() }
    }

    /// Whether it depends on a counter whose id passes a test.
    pub fn mentions(&self, test: impl Fn(usize) -> bool) -> bool {
        self.subscripts.iter().any(|subscript| subscript.mentions(&test))
    }

    /// The subscript along which the tensor's elements are next to each other.
    pub fn fastest(&self, graph: &Graph) -> Option<&Index> {
        let shape = &graph.tensors[self.tensor].shape;
        shape.iter().rposition(|size| !size.is(1)).map(|dimension| &self.subscripts[dimension])
    }
}
