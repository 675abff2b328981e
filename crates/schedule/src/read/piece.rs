//! What is known of one op before it has a place in a graph.

use super::regroup::Regrouping;
use crate::graph::{Index, Node, Read, Role, Size};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{fmt, rc::Rc};
use warpbound_ir::{Attr, Op, Value};

/// One op.
pub struct Piece<'a> {
    pub op: Op<'a>,
    /// One for each set of its results that have the same loops.
    pub parts: Vec<Part<'a>>,
    /// Whether bufferization would make it share its operand's memory.
    pub is_view: bool,
}

/// One node.
pub struct Part<'a> {
    /// Each read names a position in `operands`, and there are no results yet.
    pub node: Node,
    /// The tensors or memrefs that it reads.
    pub operands: Vec<Value<'a>>,
    /// One for each result of the node.
    pub outputs: Vec<Output<'a>>,
    pub recipe: Rc<Recipe<'a>>,
}

/// What a node's result is for.
pub struct Output<'a> {
    /// A tensor that it is, or a memref that it is written to.
    pub value: Value<'a>,
    /// Of that, or of the part of it that is written.
    pub shape: Vec<Size>,
    /// If only a part of a memref is written, the subscripts of its first element.
    pub corner: Option<Vec<i64>>,
    /// Unless the two are laid out alike: the element of the node's result that each of its own is.
    pub rearranged: Option<Vec<Index>>,
}

/// How one iteration is computed.
pub enum Recipe<'a> {
    /// It is this read.
    Read(usize),
    /// It is a scalar of the host.
    Scalar(Value<'a>),
    /// It is a constant.
    Constant(Attr<'a>),
    /// Any value will do.
    Undefined,
    /// It is the product of a query and a key, which the kernel of an attention has at hand.
    Given,
    /// By a region.
    Body(Box<Body<'a>>),
    /// It is a read if all of some tests hold.
    Choice { tests: Vec<Window>, read: usize, otherwise: Box<Recipe<'a>> },
}

/// The test that an index lies from zero up to a count.
pub struct Window {
    pub index: Index,
    pub count: Size,
}

/// The part of a region that a node needs.
#[derive(Default)]
pub struct Body<'a> {
    /// In order.
    pub steps: Vec<Op<'a>>,
    /// The element of each result.
    pub yields: Vec<Value<'a>>,
    /// What stands for the region's arguments and for each `linalg.index`.
    pub bindings: Vec<(Value<'a>, Binding<'a>)>,
    /// The read of each `tensor.extract` or `memref.load`.
    pub gathers: FxHashMap<Op<'a>, usize>,
    /// The products and sums that may become one fused operation.
    pub contracted: FxHashSet<Op<'a>>,
    /// If the node writes memory itself and has no results: the read whose place each yield goes to.
    pub stores: Vec<usize>,
    /// If it reduces: the argument that holds each result so far, and the read that it starts from.
    pub accumulators: Vec<Accumulator<'a>>,
    /// How threads can share its reduction.
    pub regrouping: Option<Regrouping<'a>>,
}

/// One result of a reduction.
pub struct Accumulator<'a> {
    pub argument: Value<'a>,
    pub initial: usize,
}

/// What a value of a region stands for.
#[derive(Clone)]
pub enum Binding<'a> {
    /// This read.
    Read(usize),
    /// A function of the counters.
    Index(Index),
    /// A scalar of the host.
    Scalar(Value<'a>),
}

/// Why an op cannot become a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    UnknownOp,
    UnknownType,
    OtherSpace,
    ImpureBody,
    TooManyOperands,
    OverwritesInput,
    /// On memrefs, [`Self::NoParallelLoop`] is all that is left of this.
    IrregularResult,
    NoParallelLoop,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownOp => "it has no indexing maps",
            Self::UnknownType => "an operand of it is neither a number nor a ranked array of numbers",
            Self::OtherSpace => "it uses a memory space that the host cannot pass to a kernel",
            Self::ImpureBody => "its body does more than read, compute and assert",
            Self::TooManyOperands => "it has more operands than a kernel has room for",
            Self::OverwritesInput => "it writes a buffer that it also reads at other elements",
            Self::IrregularResult | Self::NoParallelLoop => {
                "no loop of it has a dimension of every result to itself"
            }
        })
    }
}

impl<'a> Part<'a> {
    /// One that reads nothing yet, and has no outputs.
    pub fn new(shape: Vec<Size>) -> Self {
        let node = Node { shape, ..Node::default() };
        Self { node, operands: Vec::new(), outputs: Vec::new(), recipe: Rc::new(Recipe::Undefined) }
    }

    /// Adds a read, and gives its position.
    pub fn read(&mut self, operand: Value<'a>, subscripts: Vec<Index>, role: Role) -> usize {
        self.node.reads.push(Read { tensor: self.operands.len(), subscripts, role });
        self.operands.push(operand);
        self.operands.len() - 1
    }

    /// The counters of its results' dimensions.
    pub fn counters(&self) -> Vec<Index> {
        Index::counters(&self.node.shape)
    }

    /// Its body, if it has one.
    pub fn body(&self) -> Option<&Body<'a>> {
        self.recipe.body()
    }

    /// The memrefs that it writes, or the tensors that it gives.
    pub fn written(&self) -> Vec<Value<'a>> {
        let stored = self.body().into_iter().flat_map(|body| &body.stores).map(|&read| self.operands[read]);
        self.outputs.iter().map(|output| output.value).chain(stored).collect()
    }
}

impl<'a> Recipe<'a> {
    /// The body that it is.
    pub fn body(&self) -> Option<&Body<'a>> {
        match self {
            Self::Body(body) => Some(body),
            _ => None,
        }
    }
}

impl<'a> Piece<'a> {
    /// The tensors or memrefs that it reads.
    pub fn operands(&self) -> impl Iterator<Item = Value<'a>> {
        self.parts.iter().flat_map(|part| part.operands.iter().copied())
    }

    /// The memrefs that it writes, or the tensors that it gives.
    pub fn written(&self) -> impl Iterator<Item = Value<'a>> {
        self.parts.iter().flat_map(Part::written)
    }

    /// Whether it reads nothing and costs nothing, so that any kernel may compute it for itself.
    pub fn is_free(&self) -> bool {
        let is_free = |part: &Part<'_>| {
            let node = &part.node;
            node.reads.is_empty() && node.cost == 0 && !node.has_effects && !node.reduces()
        };
        self.parts.iter().all(is_free)
    }
}
