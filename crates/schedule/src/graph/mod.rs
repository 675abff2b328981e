//! Ops and what they read, as plain data.
//!
//! A *node* is a nest of loops. It has one for each dimension of its results, which all have one shape,
//! and then the loops that it reduces. Their counters are numbered in that order. So
//! `y[i] = start[i] + sum of x[i, k] * w[k]` reads `x` at counters `[0, 1]` and `w` at `[1]`. A reshape, a
//! slice or a pad is a node too, which only reads.

mod digits;
mod index;
mod products;
mod size;

pub use index::{Atom, Index, Term};
pub use products::{Attention, Causal, Product};
pub use size::{Size, Symbol, TYPICAL_SYMBOL};

/// A node's position in its [`Graph`].
pub type NodeId = usize;

/// A tensor's position in its [`Graph`].
pub type TensorId = usize;

/// Nodes in an order in which each comes after all that it reads.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The nodes.
    pub nodes: Vec<Node>,
    /// Their results, and what they read from outside.
    pub tensors: Vec<Tensor>,
}

/// A tensor, or what a memref holds between two writes.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// Its sizes.
    pub shape: Vec<Size>,
    /// Of one element.
    pub element_bytes: u64,
    /// The node that computes it; `None` if it comes from outside the graph.
    pub source: Option<NodeId>,
    /// Whether anything but the graph's nodes needs it.
    pub is_needed: bool,
    /// How its elements lie, if it is in memory.
    pub layout: Layout,
}

/// How the elements of a tensor lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Row-major, without gaps.
    Dense,
    /// Neighbours along the last dimension are next to each other.
    DenseRows,
    /// The last stride is only known at run time.
    UnknownStride,
    /// No access can reach two elements, because of their type or their last stride.
    Scattered,
}

/// One nest of loops.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Of each result.
    pub shape: Vec<Size>,
    /// The counts of the loops that it reduces.
    pub reduced: Vec<Size>,
    /// If those loops may be split among threads, the bytes of a partial result.
    pub partial_bytes: Option<u64>,
    /// Whether its iterations, however they are grouped, must be joined from first to last.
    pub keeps_order: bool,
    /// What one iteration reads.
    pub reads: Vec<Read>,
    /// What it computes.
    pub results: Vec<TensorId>,
    /// About how many instructions one iteration's arithmetic takes. It is 0 for a view, a copy or a fill.
    pub cost: u32,
    /// How many run-time numbers it takes from the host.
    pub scalars: usize,
    /// Whether it asserts or stores, so that every iteration must run.
    pub has_effects: bool,
    /// If it is a plain sum of products.
    pub product: Option<Product>,
    /// Whether it is the last product of an attention, which fast math can make one node.
    pub ends_attention: bool,
    /// If it is that one node.
    pub attention: Option<Attention>,
    /// Whether it leads to the score of such a node, and so can only be computed inside that.
    pub is_score: bool,
}

/// One element that an iteration reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Read {
    /// What it is an element of.
    pub tensor: TensorId,
    /// Which element.
    pub subscripts: Vec<Index>,
    /// When it is read.
    pub role: Role,
}

/// When a node reads an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// In every iteration.
    Input,
    /// In every iteration, and each element once, as by a reshape.
    Rearranged,
    /// Only in some iterations, or at subscripts that depend on data.
    Conditional,
    /// Once for each result, as the value that a reduction starts from.
    Initial,
}

impl Graph {
    /// Adds a tensor that comes from outside.
    pub fn add_input(&mut self, shape: Vec<Size>, element_bytes: u64) -> TensorId {
        self.tensors.push(Tensor {
            shape,
            element_bytes,
            source: None,
            is_needed: false,
            layout: Layout::Dense,
        });
        self.tensors.len() - 1
    }

    /// Adds a node, with a result for each of these sizes of element.
    pub fn add_node(&mut self, mut node: Node, element_bytes: &[u64]) -> NodeId {
        let id = self.nodes.len();
        for &bytes in element_bytes {
            let result = self.add_input(node.shape.clone(), bytes);
            self.tensors[result].source = Some(id);
            node.results.push(result);
        }
        self.nodes.push(node);
        id
    }
}

impl Tensor {
    /// How many elements it has.
    pub fn count(&self) -> Size {
        self.shape.iter().product()
    }

    /// What it adds to a kernel's parameters.
    pub fn parameter_bytes(&self) -> usize {
        parameter_bytes(self.shape.len())
    }
}

/// A memref is passed as two pointers, an offset, and a size and a stride for each dimension.
pub fn parameter_bytes(rank: usize) -> usize {
    SCALAR_BYTES * (3 + 2 * rank)
}

/// What a number adds to a kernel's parameters.
pub const SCALAR_BYTES: usize = 8;

impl Node {
    /// Whether it has loops to reduce.
    pub fn reduces(&self) -> bool {
        !self.reduced.is_empty()
    }

    /// The counts of all its loops.
    pub fn loops(&self) -> Vec<Size> {
        [&self.shape[..], &self.reduced].concat()
    }

    /// How many elements each result has.
    pub fn rows(&self) -> Size {
        self.shape.iter().product()
    }

    /// How many iterations go into one of them.
    pub fn columns(&self) -> Size {
        self.reduced.iter().product()
    }

    /// Whether the counter with this id is of a loop that it reduces.
    pub fn is_reduced(&self, id: usize) -> bool {
        id >= self.shape.len()
    }

    /// The counts of the loops in each of whose turns a read happens.
    pub fn loops_around(&self, read: &Read) -> Vec<Size> {
        if read.role == Role::Initial { self.shape.clone() } else { self.loops() }
    }
}

impl Read {
    /// Whether it depends on a counter.
    pub fn mentions(&self, id: usize) -> bool {
        self.subscripts.iter().any(|subscript| subscript.mentions(&|other| other == id))
    }

    /// Its subscripts in one iteration.
    pub fn subscripts_at(&self, iteration: &[Index]) -> Vec<Index> {
        self.subscripts.iter().map(|subscript| subscript.substitute(iteration)).collect()
    }
}
