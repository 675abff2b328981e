//! The tiles of an attention.

use super::{
    Attended, count_of, power_of_two,
    tiling::{FRAGMENT_LINES, Loads, Method, TileSide, Tiling, bytes_of, shared_budget},
};
use crate::{
    Options,
    graph::{Node, Product},
};
use std::fmt;
use warpbound_target::matrix::{Element, Family};

const MOST_QUERIES: i64 = 64;
const MOST_KEYS: i64 = 64;
const USUAL_KEYS: i64 = 32;
const LEAST_KEYS: i64 = 16;
/// Of the part of a value that a block has, as it is summed. Further blocks compute the scores again for the rest.
const MOST_VALUE_BYTES: i64 = 512;
/// A query of up to so many bytes stays in shared memory. A longer one is copied in layers, for each tile of keys.
const MOST_KEPT_BYTES: i64 = 512;
const LAYER_LINE_BYTES: i64 = 128;
/// What every chip has, which is more than lets two blocks share a processor of some.
const SURE_SHARED_BYTES: i64 = 48 << 10;
/// Without a matrix instruction: the threads down a tile, and those that share each query.
const THREADS_DOWN: i64 = 16;
const THREADS_ACROSS: i64 = 8;
/// With one: the fewest warps, which still have whole tiles of keys and values to copy.
const LEAST_WARPS: i64 = 2;

/// A block has a tile of queries, and goes along the keys a tile at a time. It computes their scores, rescales
/// its sums to the greatest score so far, and adds the weighted values. One warp has all of a query's scores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttentionTiles {
    /// What is tiled.
    pub operands: Attended,
    /// Of queries times keys.
    pub scores: Tiling,
    /// Of weights times values. Its layer is a tile of keys.
    pub sums: Tiling,
    /// Whether one layer of `scores` has all of a query.
    pub keeps_queries: bool,
    /// If a block skips the keys that lie at least so far after its last query, since the mask hides them.
    pub skipped_from: Option<i64>,
}

impl AttentionTiles {
    pub(super) fn of(node: &Node, operands: &Attended, options: &Options) -> Self {
        let attention = node.attention.as_ref().expect("the node of an attention");
        let causal = attention.causal.filter(|causal| operands.queries.loops == [causal.query_loop]);
        let products = [attention.inner_product, node.product.expect("an attention ends in a product")];
        let working = if products.iter().any(|product| product.sum == Element::F64) {
            Element::F64
        } else {
            Element::F32
        };
        let [first, second] = methods(products.map(|product| Product { sum: working, ..product }), options);
        let lines = |loops: &[usize]| power_of_two(count_of(node, loops).estimate());

        let queries = lines(&operands.queries.loops).min(MOST_QUERIES);
        let (left, across) = match first {
            Method::Matrix(_) => {
                (TileSide { units: (queries / FRAGMENT_LINES).max(LEAST_WARPS), each: FRAGMENT_LINES }, 1)
            }
            _ => (TileSide { units: THREADS_DOWN, each: (queries / THREADS_DOWN).max(1) }, THREADS_ACROSS),
        };
        let right = |lines: i64| TileSide { units: across, each: (lines / across).max(first.least_lines()) };
        let values = right(lines(&operands.values.loops).min(MOST_VALUE_BYTES / bytes_of(working)));
        let tiles = |keys: i64, depth: i64, keeps_queries: bool| Self {
            operands: operands.clone(),
            scores: Tiling::new(first, [left, right(keys)], depth.max(first.least_depth()), options),
            sums: Tiling::new(second, [left, values], keys, options),
            keeps_queries,
            skipped_from: causal.map(|causal| causal.distance),
        };

        // Multiply-adds need more registers than a matrix instruction, and so do gfx11's copies of each fragment.
        let is_frugal =
            matches!(first, Method::Matrix(instruction) if instruction.family != Family::WmmaGfx11);
        let most_keys = lines(&operands.keys.loops).min(if is_frugal { MOST_KEYS } else { USUAL_KEYS });
        let with_keys = |keys: i64| keys.min(most_keys).max(second.least_depth()).max(LEAST_KEYS);
        let depth = count_of(node, &operands.keys.terms).known().map(power_of_two);
        if let Some(depth) = depth.filter(|depth| depth * first.held_bytes() <= MOST_KEPT_BYTES) {
            // Fewer keys are worth a second block on each processor, but the fewest only if nothing else fits.
            let (half, whole) = (shared_budget(options), shared_budget(options).max(SURE_SHARED_BYTES));
            for (keys, budget) in [(MOST_KEYS, half), (USUAL_KEYS, whole), (LEAST_KEYS, whole)] {
                let keeping = tiles(with_keys(keys), depth, true);
                if keeping.shared_bytes() <= budget {
                    return keeping;
                }
            }
        }
        let mut layered = tiles(with_keys(USUAL_KEYS), LAYER_LINE_BYTES / first.held_bytes(), false);
        // There is only room for one stage, so a layer that is on its way must wait in registers.
        if layered.scores.loads == Loads::Asynchronous {
            layered.scores.loads = Loads::Aligned;
        }
        layered
    }

    /// About what a block takes.
    pub fn shared_bytes(&self) -> i64 {
        self.scores.layer_bytes() + self.sums.layer_bytes()
    }
}

/// Both products must give each thread the same queries, so both have a matrix instruction or neither has.
fn methods(products: [Product; 2], options: &Options) -> [Method; 2] {
    match products.map(|product| Method::of(product, options)) {
        both @ [Method::Matrix(_), Method::Matrix(_)] => both,
        _ => products.map(|product| Method::MultiplyAdd(product.sum)),
    }
}

impl fmt::Display for AttentionTiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scores, sums, .. } = self;
        write!(f, "a block has {} queries, and takes {} keys at a time", scores.left.length(), sums.depth)?;
        if let Method::Matrix(instruction) = scores.method {
            write!(f, " by {instruction}")?;
        }
        if self.skipped_from.is_some() {
            f.write_str(", up to where the causal mask hides them")?;
        }
        f.write_str("; no score goes to memory")
    }
}
