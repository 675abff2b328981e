//! How a node goes through memory, which decides the kind of its schedule.

use super::{Attended, Contraction};
use crate::{
    fusion::Cone,
    graph::{Graph, Node},
};

/// How a node reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// It reduces nothing.
    Elementwise,
    /// The elements that go into one result are neighbours in memory, as in a softmax.
    AlongColumns,
    /// Neighbours in memory go into different results, as in the mean of each column of a matrix.
    AlongRows,
    /// It reduces in an order that must be kept.
    Ordered,
    /// Many results use each element of two operands.
    Contraction(Box<Contraction>),
    /// Two contractions, with a softmax between them.
    Attention(Box<Attended>),
}

impl Pattern {
    /// That of a node, with all that is inlined in it.
    pub fn of(graph: &Graph, node: &Node, cone: &Cone) -> Self {
        if !node.reduces() {
            Self::Elementwise
        } else if let Some(attention) = &node.attention {
            Self::Attention(Box::new(Attended::of(graph, node, cone, attention)))
        } else if node.partial_bytes.is_none() {
            Self::Ordered
        } else if let Some(contraction) = Contraction::of(graph, node, cone) {
            Self::Contraction(Box::new(contraction))
        } else if node.rows().is(1) || is_along_reduced(graph, node, cone) {
            Self::AlongColumns
        } else {
            Self::AlongRows
        }
    }
}

/// Whether the largest tensor that the reduced loops go through has the elements of one result next to each other.
fn is_along_reduced(graph: &Graph, node: &Node, cone: &Cone) -> bool {
    let leaves = cone.leaves.iter().filter(|leaf| leaf.mentions(|id| node.is_reduced(id)));
    let largest = leaves.max_by_key(|leaf| graph.tensors[leaf.tensor].count().estimate());
    let fastest = largest.and_then(|leaf| leaf.fastest(graph));
    fastest.is_none_or(|subscript| !subscript.mentions(&|id| !node.is_reduced(id)))
}
