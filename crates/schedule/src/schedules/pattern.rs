//! How a node goes through memory, which decides the kind of its schedule.

use crate::{
    fusion::Cone,
    graph::{Graph, Node, Role, Size},
};

/// Along a side with fewer elements than this, a tile saves too few loads.
const LEAST_SIDE: i64 = 4;
/// With a shorter sum, a tile is not worth its barriers.
const LEAST_DEPTH: i64 = 8;
/// So few results, each of so long a sum, are better shared among threads than tiled.
const FEW_RESULTS: i64 = 4096;
const LONG_SUM: i64 = 4096;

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
    Contraction(Contraction),
}

/// A node seen as a batch of products `left[m, k] * right[k, n]`. Its body may be any.
///
/// A convolution is one: `m` counts its filters, `n` its images and places, and `k` its channels and taps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contraction {
    /// The loops that both operands have, or neither.
    pub batch: Vec<usize>,
    /// The operand with `m`.
    pub left: Side,
    /// The operand with `n`, which has the later dimensions of the result.
    pub right: Side,
}

/// One operand of a contraction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    /// Which of the node's reads it is.
    pub read: usize,
    /// The loops that only it has.
    pub loops: Vec<usize>,
    /// Whether its neighbours in memory differ in `k` alone.
    pub is_along_depth: bool,
}

impl Pattern {
    /// That of a node, with all that is inlined in it.
    pub fn of(graph: &Graph, node: &Node, cone: &Cone) -> Self {
        if !node.reduces() {
            Self::Elementwise
        } else if node.partial_bytes.is_none() {
            Self::Ordered
        } else if let Some(contraction) = Contraction::of(graph, node, cone) {
            Self::Contraction(contraction)
        } else if node.rows().is(1) || is_along_reduced(graph, node, cone, |_| true) {
            Self::AlongColumns
        } else {
            Self::AlongRows
        }
    }
}

/// Whether the largest tensor that the reduced loops go through, and some loop that passes a test too, has
/// the elements of one result next to each other.
fn is_along_reduced(graph: &Graph, node: &Node, cone: &Cone, test: impl Fn(usize) -> bool) -> bool {
    let leaves =
        cone.leaves.iter().filter(|leaf| leaf.mentions(|id| node.is_reduced(id)) && leaf.mentions(&test));
    let largest = leaves.max_by_key(|leaf| graph.tensors[leaf.tensor].count().estimate());
    let fastest = largest.and_then(|leaf| leaf.fastest(graph));
    fastest.is_none_or(|subscript| !subscript.mentions(&|id| !node.is_reduced(id)))
}

impl Contraction {
    fn of(graph: &Graph, node: &Node, cone: &Cone) -> Option<Self> {
        let loops = node.loops();
        let is_operand =
            |&read: &usize| (node.shape.len()..loops.len()).any(|id| node.reads[read].mentions(id));
        let operands: Vec<_> = (0..node.reads.len()).filter(is_operand).collect();
        let [first, second] = operands[..] else { return None };
        if node.reads.iter().any(|read| read.role == Role::Conditional) {
            return None;
        }

        let side = |read: usize, other: usize| {
            let is_own = |&id: &usize| node.reads[read].mentions(id) && !node.reads[other].mentions(id);
            let loops: Vec<_> = (0..node.shape.len()).filter(is_own).collect();
            let is_along_depth = is_along_reduced(graph, node, cone, |id| loops.contains(&id));
            Side { read, loops, is_along_depth }
        };
        let mut sides = [side(first, second), side(second, first)];
        sides.sort_by_key(|side| side.loops.last().copied());
        let is_narrow = sides.iter().any(|side| count_of(node, &side.loops).estimate() < LEAST_SIDE);
        let depth = node.columns().estimate();
        let is_long_sum = node.rows().estimate() < FEW_RESULTS && depth >= LONG_SUM;
        if is_narrow || depth < LEAST_DEPTH || is_long_sum {
            return None;
        }
        let batch =
            (0..node.shape.len()).filter(|id| sides.iter().all(|side| !side.loops.contains(id))).collect();
        let [left, right] = sides;
        Some(Self { batch, left, right })
    }
}

/// How many turns some of a node's parallel loops have together.
pub fn count_of(node: &Node, loops: &[usize]) -> Size {
    loops.iter().map(|&id| &node.shape[id]).product()
}
