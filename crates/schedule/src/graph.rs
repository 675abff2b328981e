//! Elementwise ops and what they read, as plain data.
//!
//! A node is a nest of parallel loops that computes one element of each result in each iteration.
//! `y[i, j] = x[i, j] + bias[j]` has two loops. It reads `x` at `[Loop(0), Loop(1)]` and `bias` at
//! `[Loop(1)]`, and its result has the loops `[0, 1]`.

/// A node's position in its [`Graph`].
pub type NodeId = usize;

/// Nodes in an order in which each comes after all that it reads.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The nodes.
    pub nodes: Vec<Node>,
}

/// One elementwise op.
#[derive(Clone, Debug)]
pub struct Node {
    /// What one iteration reads.
    pub reads: Vec<Read>,
    /// For each result, the loop along each of its dimensions. Every loop is there once.
    pub results: Vec<Vec<usize>>,
    /// About how many instructions one iteration's arithmetic takes. It is 0 for a broadcast, a
    /// transposition, a copy or a fill.
    pub cost: u32,
    /// Whether anything but the graph's nodes needs a result.
    pub is_needed_whole: bool,
}

/// One element that an iteration reads.
#[derive(Clone, Debug)]
pub struct Read {
    /// What it is an element of.
    pub origin: Origin,
    /// Which element.
    pub subscripts: Vec<Subscript>,
}

/// Where a tensor comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// From a node.
    Node {
        /// The node.
        node: NodeId,
        /// Which of its results.
        result: usize,
    },
    /// From outside the graph. Each such tensor, or scalar, has a number of its own.
    Outside(usize),
}

/// A position along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subscript {
    /// The counter of this loop.
    Loop(usize),
    /// Always the same.
    Constant(i64),
}

impl Node {
    /// How many loops it has.
    pub fn rank(&self) -> usize {
        self.results[0].len()
    }

    /// Whether several of its iterations get the same element from `read`.
    pub fn broadcasts(&self, read: &Read) -> bool {
        (0..self.rank()).any(|counter| !read.subscripts.contains(&Subscript::Loop(counter)))
    }

    /// The iteration that computes one element of a result.
    pub fn iteration_of(&self, result: usize, element: &[Subscript]) -> Vec<Subscript> {
        let mut iteration = element.to_vec();
        for (&counter, &subscript) in self.results[result].iter().zip(element) {
            iteration[counter] = subscript;
        }
        iteration
    }
}

impl Read {
    /// The element that one iteration reads.
    pub fn element_at(&self, iteration: &[Subscript]) -> Vec<Subscript> {
        let substitute = |&subscript: &Subscript| match subscript {
            Subscript::Loop(counter) => iteration[counter],
            Subscript::Constant(_) => subscript,
        };
        self.subscripts.iter().map(substitute).collect()
    }
}
