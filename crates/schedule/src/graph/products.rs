//! What is known of the nodes that multiply matrices.

use super::NodeId;
use warpbound_target::matrix::Element;

/// A body that only adds the product of its two reads to its result, after widening them to the result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    /// A type that holds both reads exactly. It is narrower than theirs if both were widened from it.
    pub factor: Element,
    /// Of the result.
    pub sum: Element,
    /// Whether every result starts at zero.
    pub starts_at_zero: bool,
}

/// The node of a product `softmax(scores) * values` that computes its scores and their softmax itself.
///
/// It reduces the loops over the keys, and then one along a query and a key. Its three operands are reads
/// of its own. So is the score, which the nodes with [`Node::is_score`](super::Node::is_score) make of the
/// product of a query and a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attention {
    /// Which read is an element of a query.
    pub query: usize,
    /// Which is one of a key.
    pub key: usize,
    /// Which is one of a value.
    pub value: usize,
    /// Which is the score.
    pub score: usize,
    /// Of a query and a key.
    pub inner_product: Product,
    /// Whether a row whose scores are all minus infinity has weights of zero. A plain softmax gives it NaNs.
    pub has_safe_softmax: bool,
    /// If its mask is known to hide the keys after each query.
    pub causal: Option<Causal>,
    /// The nodes whose work it does.
    pub absorbed: Vec<NodeId>,
}

/// A key has a score of minus infinity if its position is at least that of its query plus `distance`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Causal {
    /// The loop whose counter is that position.
    pub query_loop: usize,
    /// It is 1 if a query sees its own key, and none after that.
    pub distance: i64,
}

impl Attention {
    /// The most elements that a score may read besides the product, such as those of a mask.
    pub const MOST_READS_OF_SCORE: usize = 8;
    /// With those of a query, a key and a value, and the one that the result starts from.
    pub const MOST_READS: usize = Self::MOST_READS_OF_SCORE + 4;
}
