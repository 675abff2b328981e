//! The operands of contractions and of attention: which loops each has, and how it lies in memory.

use super::WIDEST_ACCESS;
use crate::{
    fusion::{Cone, Leaf},
    graph::{Attention, Graph, Index, Node, Role, Size},
};

/// Along a side with fewer elements than this, a tile saves too few loads.
const LEAST_SIDE: i64 = 4;
/// With a shorter sum, a tile is not worth its barriers.
const LEAST_DEPTH: i64 = 8;
/// So few results, each of so long a sum, are better shared among threads than tiled. Plain products keep their
/// tiles for fewer results than other bodies, since blocks can share their sums.
const FEW_RESULTS: i64 = 4096;
const FEW_PRODUCTS: i64 = 256;
const LONG_SUM: i64 = 4096;

/// A node seen as a batch of products `left[m, k] * right[k, n]`. Its body may be any.
///
/// A convolution is one: `m` counts its filters, `n` its images and places, and `k` its channels and taps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contraction {
    /// The loops that both operands have, or neither.
    pub batch: Vec<usize>,
    /// The operand with `m`.
    pub left: Side,
    /// The operand with `n`. Neighbouring threads have neighbouring lines of it.
    pub right: Side,
}

/// The operands of a node with an [`Attention`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attended {
    /// The parallel loops that are neither the queries' nor the values'.
    pub batch: Vec<usize>,
    /// A line for each query.
    pub queries: Side,
    /// A line for each key.
    pub keys: Side,
    /// A line for each element of a value, and a term for each key.
    pub values: Side,
}

/// One operand of a product, as a matrix of *lines* and *terms*. A line of the left operand is a row of the result,
/// and one of the right is a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    /// Which of the node's reads it is.
    pub read: usize,
    /// The loops that count its lines.
    pub loops: Vec<usize>,
    /// The loops that count its terms.
    pub terms: Vec<usize>,
    /// Whether its neighbours in memory are the terms of one line. Otherwise they are one term of several lines.
    pub is_along_depth: bool,
    /// In that direction it falls into runs of this many neighbours. Each starts a whole number of runs into its tensor.
    pub run: i64,
    /// That holds only if these run-time sizes are multiples of the run.
    pub multiples: Vec<Size>,
}

impl Contraction {
    pub(super) fn of(graph: &Graph, node: &Node, cone: &Cone) -> Option<Self> {
        let terms: Vec<_> = (node.shape.len()..node.loops().len()).collect();
        let is_operand = |&read: &usize| terms.iter().any(|&id| node.reads[read].mentions(id));
        let operands: Vec<_> = (0..node.reads.len()).filter(is_operand).collect();
        let [first, second] = operands[..] else { return None };
        if node.reads.iter().any(|read| read.role == Role::Conditional) {
            return None;
        }

        let side = |read: usize, other: usize| {
            Side::of(graph, node, cone, read, own_loops(node, read, &[other]), terms.clone())
        };
        let mut sides = [side(first, second), side(second, first)];
        sides.sort_by_key(|side| side.loops.last().copied());
        let is_narrow = sides.iter().any(|side| count_of(node, &side.loops).estimate() < LEAST_SIDE);
        let depth = node.columns().estimate();
        let few_results = if node.product.is_some() { FEW_PRODUCTS } else { FEW_RESULTS };
        let is_long_sum = node.rows().estimate() < few_results && depth >= LONG_SUM;
        if is_narrow || depth < LEAST_DEPTH || is_long_sum {
            return None;
        }
        let [left, right] = sides;
        Some(Self { batch: other_loops(node, &left, &right), left, right })
    }
}

impl Attended {
    pub(super) fn of(graph: &Graph, node: &Node, cone: &Cone, attention: &Attention) -> Self {
        let &Attention { query, key, value, score, .. } = attention;
        let depth = node.loops().len() - 1;
        let key_loops: Vec<_> = (node.shape.len()..depth).collect();
        let side = |read, loops, terms| Side::of(graph, node, cone, read, loops, terms);
        let queries = side(query, own_loops(node, score, &[key, value]), vec![depth]);
        let keys = side(key, key_loops.clone(), vec![depth]);
        let values = side(value, own_loops(node, value, &[score]), key_loops);
        Self { batch: other_loops(node, &queries, &values), queries, keys, values }
    }
}

/// The parallel loops that one read has, and none of some others.
fn own_loops(node: &Node, read: usize, others: &[usize]) -> Vec<usize> {
    let is_own = |&id: &usize| {
        node.reads[read].mentions(id) && !others.iter().any(|&other| node.reads[other].mentions(id))
    };
    (0..node.shape.len()).filter(is_own).collect()
}

/// The parallel loops that count the lines of neither side.
fn other_loops(node: &Node, left: &Side, right: &Side) -> Vec<usize> {
    (0..node.shape.len()).filter(|id| !left.loops.contains(id) && !right.loops.contains(id)).collect()
}

/// How many turns some of a node's loops have together.
pub fn count_of(node: &Node, loops: &[usize]) -> Size {
    let counts = node.loops();
    loops.iter().map(|&id| &counts[id]).product()
}

impl Side {
    /// It follows the largest tensor that has both its lines and its terms.
    fn of(
        graph: &Graph,
        node: &Node,
        cone: &Cone,
        read: usize,
        loops: Vec<usize>,
        terms: Vec<usize>,
    ) -> Self {
        let mut side = Self { read, loops, terms, is_along_depth: true, run: 1, multiples: Vec::new() };
        let has_both =
            |leaf: &&Leaf| [&side.loops, &side.terms].iter().all(|ids| leaf.mentions(|id| ids.contains(&id)));
        let largest = cone
            .leaves
            .iter()
            .filter(has_both)
            .max_by_key(|leaf| graph.tensors[leaf.tensor].count().estimate());
        let Some(leaf) = largest else { return side };
        let is_along_lines = |fastest: &Index| fastest.mentions(&|id| side.loops.contains(&id));
        side.is_along_depth = !leaf.fastest(graph).is_some_and(is_along_lines);

        let mut run = WIDEST_ACCESS / (graph.tensors[leaf.tensor].element_bytes as i64).max(1);
        while run > 1 && run.count_ones() == 1 {
            if let Some(multiples) = side.condition_for(run, graph, node, leaf) {
                return Self { run, multiples, ..side };
            }
            run /= 2;
        }
        side
    }

    /// The sizes that must be multiples of `run` for a leaf to fall into runs of that length, if it can.
    fn condition_for(&self, run: i64, graph: &Graph, node: &Node, leaf: &Leaf) -> Option<Vec<Size>> {
        if leaf.subscripts.iter().any(Index::is_unknown) {
            return None;
        }
        // Two more counters stand for the loops along the runs: one for the run, and one for the element in it.
        let counts = node.loops();
        let along = if self.is_along_depth { &self.terms } else { &self.loops };
        let (count, run) = (count_of(node, along), Size::constant(run));
        let which = Index::counter(counts.len(), &count.divided_by(&run).unwrap_or(count.clone()));
        let within = Index::counter(counts.len() + 1, &run);
        let mut iteration = Index::counters(&counts);
        set_loops(&mut iteration, &counts, along, &which.times(&run).plus(&within));

        let subscripts: Vec<_> = leaf.subscripts.iter().map(|index| index.substitute(&iteration)).collect();
        let start = Index::position(&subscripts, &graph.tensors[leaf.tensor].shape).minus(&within);
        let mut multiples: Vec<_> =
            start.terms().iter().map(|term| term.times.clone()).chain([count]).collect();
        multiples.retain(|size| size.divided_by(&run).is_none());
        multiples.sort();
        multiples.dedup();
        let is_possible = multiples.iter().all(|size| size.known().is_none());
        (is_possible && !start.mentions(&|id| id == counts.len() + 1)).then_some(multiples)
    }
}

/// Puts some loops of an iteration at a row-major position among their turns.
pub fn set_loops(iteration: &mut [Index], counts: &[Size], loops: &[usize], position: &Index) {
    let own_counts: Vec<_> = loops.iter().map(|&id| counts[id].clone()).collect();
    for (&id, counter) in loops.iter().zip(position.subscripts(&own_counts)) {
        iteration[id] = counter;
    }
}
