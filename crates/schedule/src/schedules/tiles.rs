//! The tiles of a contraction.
//!
//! A tile starts at 64 x 64. It grows while there are blocks to spare, since each doubling saves loads. It
//! shrinks, or its sum is split, if processors would be idle for longer than a launch takes.

use super::{
    BLOCK_THREADS, Contraction, ENOUGH_BLOCKS, Side, count_of, parts_of, power_of_two,
    tiling::{Method, TileSide, Tiling},
};
use crate::{
    Options,
    fusion::{Kernel, Leaf},
    graph::{Graph, Index},
};
use std::fmt;

const USUAL_LENGTH: i64 = 64;
const MOST_LENGTH: i64 = 128;
/// Of both sides. A smaller tile adds more loads than the processors that it wakes up can make good.
const LEAST_LINES: i64 = 16 + 32;
/// One for each scheduler of a processor.
const USUAL_WARPS: i64 = 4;
/// The most 32-bit registers that a thread's results take.
const MOST_RESULT_WORDS: i64 = 64;
/// Code that is repeated for each result or each copied element of a thread, up to this size.
const MOST_UNROLLED_STEPS: i64 = 1200;
/// The most accesses with which a thread copies its share of a layer of one operand. Elements of 16 bits may take
/// twice as many, or a layer's lines would be too short to fill their sectors.
const MOST_ACCESSES: i64 = 8;
/// Of both operands: enough in flight to hide the latency of memory.
const LAYER_BYTES: i64 = 16 << 10;
const MOST_DEPTH: i64 = 128;

/// About how long a launch takes, in cycles.
const LAUNCH_CYCLES: i64 = 8192;
/// About what a processor does in a cycle: multiply-adds, those of 16-bit matrix instructions, and bytes from the cache.
const MULTIPLY_ADDS: i64 = 128;
const MATRIX_MULTIPLY_ADDS: i64 = 1024;
const LOADED_BYTES: i64 = 32;

/// A block has a tile of a contraction's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// What is tiled.
    pub contraction: Contraction,
    /// How a block does its tile.
    pub tiling: Tiling,
    /// The blocks that share the sum of each tile. If several do, a second launch joins their partial results.
    pub parts: i64,
    /// Whether fast math would allow a matrix instruction that is faster than what it uses.
    pub misses_fast_math: bool,
}

/// The lines of a tile along `m` and along `n`.
type Lengths = [i64; 2];

/// The sizes that the choice follows from. Those that are not known are guessed.
struct Problem {
    method: Method,
    batch: i64,
    lines: Lengths,
    /// The longest tile along each side. One whose size is not known may well be short.
    longest: Lengths,
    terms: i64,
    /// The most results of a thread.
    most_results: i64,
}

impl Tiles {
    pub(super) fn of(graph: &Graph, kernel: &Kernel, contraction: &Contraction, options: &Options) -> Self {
        let node = &graph.nodes[kernel.members[0].node];
        let mut contraction = contraction.clone();
        if is_stored_down(graph, kernel, &contraction.left) {
            std::mem::swap(&mut contraction.left, &mut contraction.right);
        }
        let sides = [&contraction.left, &contraction.right];
        let problem = Problem::of(graph, kernel, &contraction, options);
        let usual = problem.grown(problem.usual_lengths());
        let small = problem.shrunk(usual);

        let can_split =
            problem.method.sum().is_some() && node.loops().iter().all(|count| count.known().is_some());
        let is_idle = problem.blocks(small) < ENOUGH_BLOCKS / 2 && problem.cycles(small) > 2 * LAUNCH_CYCLES;
        let (lengths, parts) = if can_split && is_idle { (usual, problem.parts(usual)) } else { (small, 1) };

        let mut tiling =
            Tiling::new(problem.method, problem.units(lengths, options), problem.depth(lengths), options);
        let steps = kernel.members[0].cone.steps as i64;
        while tiling.depth > problem.method.least_depth() && !is_quick_to_copy(&tiling, sides, steps) {
            tiling.depth /= 2;
        }
        // No part is left without a layer.
        let layers = parts_of(problem.terms, tiling.depth);
        let parts = parts_of(layers, parts_of(layers, parts));
        let tiling = tiling.with_stages(kernel.columns.known(), options);
        let with_fast_math =
            node.product.map(|product| Method::of(product, &Options { fast_math: true, ..*options }));
        let misses_fast_math = with_fast_math.is_some_and(|method| method != problem.method);
        Self { contraction, tiling, parts, misses_fast_math }
    }
}

/// Whether a tail transposes the results, so that their neighbours in memory are lines of the left operand.
fn is_stored_down(graph: &Graph, kernel: &Kernel, left: &Side) -> bool {
    let shape = &graph.nodes[kernel.members[0].node].shape;
    let row = Index::position(&Index::counters(shape), shape);
    kernel.outputs.iter().all(|&tensor| {
        let member = kernel.member_of(graph, tensor).expect("a member computes each output");
        let stored = Leaf { tensor, subscripts: member.subscripts_at(&row, &member.ordered_shape(graph)) };
        let fastest = stored.fastest(graph);
        fastest.is_some_and(|fastest| !fastest.mentions(&|id| !left.loops.contains(&id)))
    })
}

/// Whether each thread's share of a layer takes few accesses, and little code.
fn is_quick_to_copy(tiling: &Tiling, sides: [&Side; 2], steps: i64) -> bool {
    sides.into_iter().zip([tiling.left, tiling.right]).all(|(side, tile)| {
        let elements = tile.length() * tiling.depth / tiling.threads();
        let accesses = elements / side.run.min(tiling.method.longest_run());
        let most = if tiling.method.held_bytes() <= 2 { 2 * MOST_ACCESSES } else { MOST_ACCESSES };
        accesses <= most && elements * steps <= MOST_UNROLLED_STEPS
    })
}

impl Problem {
    fn of(graph: &Graph, kernel: &Kernel, contraction: &Contraction, options: &Options) -> Self {
        let node = &graph.nodes[kernel.members[0].node];
        let sides = [&contraction.left, &contraction.right];
        let bytes = |tensor: usize| graph.tensors[tensor].element_bytes as i64;
        let [left_bytes, right_bytes] = sides.map(|side| bytes(node.reads[side.read].tensor));
        let words: i64 = node.results.iter().map(|&result| parts_of(bytes(result), 4)).sum();
        let fitting = MOST_RESULT_WORDS / words.max(1);
        let of_body = Method::Body(left_bytes.max(right_bytes).max(1));
        let method = node.product.map_or(of_body, |product| Method::of(product, options));
        let most_results = match method {
            Method::Body(_) => fitting.min(MOST_UNROLLED_STEPS / kernel.steps() as i64),
            _ => fitting,
        };
        Self {
            method,
            batch: count_of(node, &contraction.batch).estimate(),
            lines: sides.map(|side| count_of(node, &side.loops).estimate()),
            longest: sides.map(|side| {
                count_of(node, &side.loops).known().map_or(USUAL_LENGTH, |lines| lines.min(MOST_LENGTH))
            }),
            terms: kernel.columns.estimate(),
            most_results: power_of_two_in(most_results),
        }
    }

    fn blocks(&self, lengths: Lengths) -> i64 {
        let [down, across] = [0, 1].map(|side| parts_of(self.lines[side], lengths[side]));
        self.batch.saturating_mul(down).saturating_mul(across)
    }

    /// About how long one block takes, which its arithmetic or its loads decide.
    fn cycles(&self, [down, across]: Lengths) -> i64 {
        let bytes = self.method.held_bytes();
        let rate = if self.method.is_fast() { MATRIX_MULTIPLY_ADDS } else { MULTIPLY_ADDS };
        let arithmetic = self.terms.saturating_mul(down * across) / rate;
        arithmetic.max(self.terms.saturating_mul((down + across) * bytes) / LOADED_BYTES)
    }

    fn fits_registers(&self, [down, across]: Lengths) -> bool {
        down * across <= self.most_results * BLOCK_THREADS
    }

    fn usual_lengths(&self) -> Lengths {
        let mut lengths =
            self.lines.map(|lines| power_of_two(lines).clamp(self.method.least_lines(), USUAL_LENGTH));
        while !self.fits_registers(lengths) {
            lengths = halved(lengths);
        }
        lengths
    }

    fn grown(&self, lengths: Lengths) -> Lengths {
        let [down, across] = lengths;
        let fits = |larger: &Lengths| {
            let is_filled = |side: usize| larger[side] == lengths[side] || larger[side] <= self.longest[side];
            is_filled(0)
                && is_filled(1)
                && self.fits_registers(*larger)
                && self.blocks(*larger) >= 2 * ENOUGH_BLOCKS
        };
        [[down, 2 * across], [2 * down, across]]
            .into_iter()
            .find(fits)
            .map_or(lengths, |larger| self.grown(larger))
    }

    fn shrunk(&self, mut lengths: Lengths) -> Lengths {
        // With more blocks than this, some processors would get both halves.
        while self.blocks(lengths) <= ENOUGH_BLOCKS / 2
            && self.cycles(lengths) > LAUNCH_CYCLES
            && lengths[0] + lengths[1] > LEAST_LINES
        {
            lengths = halved(lengths);
        }
        lengths
    }

    /// Enough to fill the machine twice, as long as each is worth half a launch.
    fn parts(&self, lengths: Lengths) -> i64 {
        parts_of(2 * ENOUGH_BLOCKS, self.blocks(lengths))
            .min(2 * self.cycles(lengths).min(i64::MAX / 2) / LAUNCH_CYCLES)
    }

    /// Gives each unit a part of the tile that is as square as can be.
    fn units(&self, lengths: Lengths, options: &Options) -> [TileSide; 2] {
        let threads = (USUAL_WARPS * options.warp_size()).max(lengths[0] * lengths[1] / self.most_results);
        let each = self.method.least_lines();
        let [mut left, mut right] = lengths.map(|length| TileSide { units: length / each, each });
        while left.units * right.units * self.method.lanes() > threads {
            let takes_columns = left.units == 1 || (right.units > 1 && right.each <= left.each);
            let side = if takes_columns { &mut right } else { &mut left };
            *side = TileSide { units: side.units / 2, each: side.each * 2 };
        }
        [left, right]
    }

    /// The last layer may reach past the end of the sum, but only by a part of that which costs less than more layers would.
    fn depth(&self, [down, across]: Lengths) -> i64 {
        let least = self.method.least_depth();
        let fitting = power_of_two_in(LAYER_BYTES / ((down + across) * self.method.held_bytes()));
        let mut depth = fitting.clamp(least, MOST_DEPTH);
        let most_wasted = self.terms / if self.method.is_fast() { 3 } else { 8 };
        while depth > least && (depth - self.terms % depth) % depth > most_wasted {
            depth /= 2;
        }
        depth
    }
}

/// With half of the longer side.
fn halved([down, across]: Lengths) -> Lengths {
    if down >= across { [down / 2, across] } else { [down, across / 2] }
}

/// The greatest power of two that is at most `count`, or 1.
fn power_of_two_in(count: i64) -> i64 {
    1 << count.max(1).ilog2()
}

impl fmt::Display for Tiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tiling.fmt(f)?;
        if self.parts > 1 {
            write!(f, "; each sum is split among {} blocks", self.parts)?;
        }
        if self.misses_fast_math {
            f.write_str("; --fast-math would allow a 16-bit matrix instruction")?;
        }
        Ok(())
    }
}
