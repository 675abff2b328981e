//! Choosing the shape of a block: the smallest that gives each loop all the threads it can use.

use super::plan::BlockRequest;
use crate::{
    fold::folded_shape,
    mapping::{Count, Mapping, Unit},
};

/// The threads to give a loop whose count has no useful bound.
const USUAL_THREADS: u64 = 256;
/// The size along y when neither y nor z has a useful bound.
const USUAL_ROWS: u64 = 4;

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;

/// The block for `loops`. It has at most `most_threads`, unless one unit of a loop is wider.
pub fn infer_shape(loops: &[&Mapping], request: &BlockRequest, most_threads: u64) -> [u64; 3] {
    let demand = Demand::of(loops, request);
    let most_threads = most_threads.max(demand.widest_unit);
    let mut shape = demand.serve_3d_loops(request, most_threads);

    // Linear loops take any shape, so they only matter if they can use more threads.
    let flat_threads = demand.flat_threads.min(most_threads);
    let rows = shape[Y] * shape[Z];
    if flat_threads <= shape[X] * rows {
        return shape;
    }
    // Warps are found from the flat id, which a folded block would have to rebuild.
    let may_fold = request.may_fold && demand.widest_unit == 1 && shape == [1; 3];
    if may_fold && let Some(folded) = fold_largest_loop(loops, flat_threads, request) {
        return folded;
    }
    let wanted = flat_threads.div_ceil(rows).next_multiple_of(demand.x_step);
    shape[X] = wanted.min(round_down(most_threads / rows, demand.x_step));
    shape
}

/// What some loops can use.
struct Demand {
    /// The threads that the 3-D loops can use along x, y and z, as far as their counts say.
    threads: [u64; 3],
    /// The axes along which some 3-D loop's count has no useful bound.
    is_open: [bool; 3],
    /// The widest unit of a 3-D loop, which must divide the size along x.
    x_step: u64,
    /// The threads that the linear loops can use.
    flat_threads: u64,
    /// The threads in the widest unit of any loop.
    widest_unit: u64,
}

impl Demand {
    fn of(loops: &[&Mapping], request: &BlockRequest) -> Self {
        let mut demand =
            Self { threads: [1; 3], is_open: [false; 3], x_step: 1, flat_threads: 1, widest_unit: 1 };
        for mapping in loops {
            demand.widest_unit = demand.widest_unit.max(mapping.unit.width(request.warp_size));
            if mapping.is_linear {
                demand.add_linear_loop(mapping, request);
            } else {
                demand.add_3d_loop(mapping, request);
            }
        }
        demand
    }

    fn add_linear_loop(&mut self, mapping: &Mapping, request: &BlockRequest) {
        let width = mapping.unit.width(request.warp_size);
        let threads = match mapping.units_under_mask() {
            Some(units) => units * width,
            None => usable_threads(mapping.total(), width, request).unwrap_or(USUAL_THREADS.max(width)),
        };
        self.flat_threads = self.flat_threads.max(threads);
    }

    fn add_3d_loop(&mut self, mapping: &Mapping, request: &BlockRequest) {
        self.x_step = self.x_step.max(mapping.unit.width(request.warp_size));
        for axis in [X, Y, Z] {
            let width = mapping.unit.width_along(axis, request.warp_size);
            let usable = usable_threads(mapping.along(axis), width, request);
            self.is_open[axis] |= usable.is_none();
            self.threads[axis] = self.threads[axis].max(usable.unwrap_or(width));
        }
    }

    /// The shape for the 3-D loops alone. x is served first, since neighbours along it share
    /// memory transactions.
    fn serve_3d_loops(&self, request: &BlockRequest, most_threads: u64) -> [u64; 3] {
        let mut shape = self.threads;
        let mut room = most_threads;
        for axis in [X, Y, Z] {
            let mut wanted = shape[axis];
            if self.is_open[axis] {
                wanted = wanted.max(self.usual_share(axis, shape, request.warp_size, most_threads));
            }
            let step = if axis == X { self.x_step } else { 1 };
            // The cap keeps the rounding from overflowing.
            let wanted = wanted.min(u32::MAX.into()).next_multiple_of(step);
            let limit = round_down(request.limits.block[axis].min(room), step);
            shape[axis] = if wanted <= limit {
                wanted
            } else if axis == X {
                limit
            } else {
                // Equal turns leave the fewest threads idle.
                let turns = wanted.div_ceil(limit);
                wanted.div_ceil(turns)
            };
            room /= shape[axis];
        }
        shape
    }

    /// The size for an open axis. The last one brings the block up to [`USUAL_THREADS`], and those
    /// before it stay small. x has at least a warp.
    fn usual_share(&self, axis: usize, shape: [u64; 3], warp_size: u64, most_threads: u64) -> u64 {
        let is_last_open = !self.is_open[axis + 1..].contains(&true);
        let other_axes = [X, Y, Z].into_iter().filter(|&other| other != axis);
        let other_threads: u64 = other_axes.map(|other| shape[other].min(most_threads)).product();
        let remainder = USUAL_THREADS / other_threads;
        match axis {
            X if is_last_open => remainder.max(warp_size),
            X => warp_size,
            _ if is_last_open => remainder,
            _ => USUAL_ROWS,
        }
    }
}

/// The threads that `count` units of this width can use. `None` if the count is only known at run
/// time, and its bound is beyond any block.
fn usable_threads(count: Count, width: u64, request: &BlockRequest) -> Option<u64> {
    let threads = count.max.saturating_mul(width);
    let is_useful = count.constant().is_some() || threads <= request.limits.block_total;
    is_useful.then_some(threads)
}

/// The folded shape of a thread loop that has exactly `threads` iterations.
fn fold_largest_loop(loops: &[&Mapping], threads: u64, request: &BlockRequest) -> Option<[u64; 3]> {
    loops
        .iter()
        .filter(|mapping| mapping.unit == Unit::Thread && mapping.total() == Count::exactly(threads))
        .find_map(|mapping| folded_shape(mapping, request.limits.block))
}

fn round_down(number: u64, step: u64) -> u64 {
    number / step * step
}
