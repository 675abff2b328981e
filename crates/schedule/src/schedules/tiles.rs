//! The tiles of a contraction.

use super::{BLOCK_THREADS, Contraction, ENOUGH_BLOCKS, count_of, parts_of, power_of_two};
use crate::{fusion::Kernel, graph::Graph};
use std::fmt;

/// Along each side of a square block.
const SIDE_THREADS: i64 = 16;
/// The most results that a thread has along one side.
const MOST_EACH: i64 = 8;
/// The most 32-bit registers that a thread's accumulators take.
const MOST_ACCUMULATOR_WORDS: u64 = 64;
/// The code of the tail is repeated for each result of a thread, up to this size.
const MOST_UNROLLED_STEPS: i64 = 1200;
/// Of both tiles together: few enough for every chip, and for several blocks on a processor.
const MOST_SHARED_BYTES: u64 = 32 << 10;
/// The depths of a tile, best first. One that divides the sum's length leaves no partial tile.
const DEPTHS: [i64; 12] = [16, 8, 12, 18, 20, 24, 14, 10, 9, 15, 21, 27];

/// A block goes along the sum `depth` terms at a time. Its threads copy a tile of each operand to shared
/// memory, and then each adds those terms, in order, to the accumulators in its registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// What is tiled.
    pub contraction: Contraction,
    /// Along `m`.
    pub left: TileSide,
    /// Along `n`.
    pub right: TileSide,
    /// Along `k`.
    pub depth: i64,
}

/// One side of a block's tile of results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileSide {
    /// The threads along it.
    pub threads: i64,
    /// The results of each.
    pub each: i64,
}

impl TileSide {
    /// Its results.
    pub fn length(self) -> i64 {
        self.threads * self.each
    }
}

impl Tiles {
    pub(super) fn of(graph: &Graph, kernel: &Kernel, contraction: &Contraction) -> Self {
        let node = &graph.nodes[kernel.members[0].node];
        let batch = count_of(node, &contraction.batch).estimate();
        let sizes =
            [&contraction.left, &contraction.right].map(|side| count_of(node, &side.loops).estimate());

        // A short side leaves its threads to the other.
        let left_threads =
            power_of_two(sizes[0]).min(BLOCK_THREADS / power_of_two(sizes[1]).min(SIDE_THREADS));
        let right_threads = power_of_two(sizes[1]).min(BLOCK_THREADS / left_threads);
        let mut sides = [left_threads, right_threads].map(|threads| TileSide { threads, each: 1 });

        let bytes = |tensor: usize| graph.tensors[tensor].element_bytes;
        let words: u64 = node.results.iter().map(|&result| bytes(result).div_ceil(4)).sum();
        let most_results =
            ((MOST_ACCUMULATOR_WORDS / words) as i64).min(MOST_UNROLLED_STEPS / kernel.steps() as i64);
        let operand_bytes =
            [&contraction.left, &contraction.right].map(|side| bytes(node.reads[side.read].tensor));
        let layer_bytes = |sides: [TileSide; 2]| {
            (0..2).map(|side| sides[side].length() as u64 * operand_bytes[side]).sum::<u64>()
        };

        // Each doubling halves the loads for a result. It stops where processors would be left idle.
        let fits = |sides: [TileSide; 2]| {
            let tiles = |side: usize| parts_of(sizes[side], sides[side].length());
            let blocks = batch.saturating_mul(tiles(0)).saturating_mul(tiles(1));
            let is_filled = |side: usize| sides[side].each == 1 || sides[side].length() <= sizes[side];
            blocks >= ENOUGH_BLOCKS
                && (0..2).all(|side| sides[side].each <= MOST_EACH && is_filled(side))
                && sides[0].each * sides[1].each <= most_results
                && layer_bytes(sides) * DEPTHS[0] as u64 <= MOST_SHARED_BYTES
        };
        loop {
            let shorter = usize::from(sides[1].each < sides[0].each);
            let doubled = [shorter, 1 - shorter].map(|side| {
                let mut larger = sides;
                larger[side].each *= 2;
                larger
            });
            match doubled.into_iter().find(|&larger| fits(larger)) {
                Some(larger) => sides = larger,
                None => break,
            }
        }

        let deepest = (MOST_SHARED_BYTES / layer_bytes(sides).max(1)).max(1) as i64;
        let divides = |depth: &i64| *depth <= deepest && kernel.columns.factor() % depth == 0;
        let depth = DEPTHS.into_iter().find(divides).unwrap_or(DEPTHS[0].min(deepest));
        Self { contraction: contraction.clone(), left: sides[0], right: sides[1], depth }
    }

    /// Of a block.
    pub fn threads(&self) -> i64 {
        self.left.threads * self.right.threads
    }
}

impl fmt::Display for Tiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { left, right, depth, .. } = self;
        write!(f, "a block has a tile of {} x {}, ", left.length(), right.length())?;
        write!(f, "{depth} terms at a time through shared memory, ")?;
        write!(f, "and a thread {} x {} in registers", left.each, right.each)
    }
}
