//! Choosing the shape of a block or grid.

use crate::{Count, Mapping, Unit};
use warpbound_target::Limits;

/// The threads to give a loop whose count has no useful bound.
const USUAL_THREADS: u64 = 256;

/// A shape for a flat id that is split into these counts, fastest first. Each of x, y and z takes
/// a run of the counts, so only the splits inside a run cost arithmetic.
pub(crate) fn fold_counts(counts: &[u64], limits: [u64; 3]) -> Option<[u64; 3]> {
    let counts: Vec<_> = counts.iter().copied().filter(|&count| count > 1).collect();
    // All but the slowest count of a run is divided by: a shift, or a multiply and shift.
    let cost = |run: &[u64]| {
        run.iter().rev().skip(1).map(|count| if count.is_power_of_two() { 2 } else { 3 }).sum::<u32>()
    };
    let cuts =
        (0..=counts.len()).rev().flat_map(|second| (0..=second).rev().map(move |first| (first, second)));
    let shapes = cuts.filter_map(|(first, second)| {
        let runs = [&counts[..first], &counts[first..second], &counts[second..]];
        let shape = runs.map(|run| run.iter().fold(1u64, |all, &count| all.saturating_mul(count)));
        (0..3).all(|d| shape[d] <= limits[d]).then(|| (runs.map(cost).iter().sum::<u32>(), shape))
    });
    shapes.min_by_key(|shape| shape.0).map(|shape| shape.1)
}

/// The counts of a loop, fastest first, if all are known and no mask is in the way.
pub(crate) fn static_counts(mapping: &Mapping) -> Option<Vec<u64>> {
    mapping
        .mask
        .is_none()
        .then(|| mapping.order().into_iter().map(|d| mapping.dims[d].1.constant()).collect())?
}

/// The smallest block of at most `most` threads that gives each of `loops` all it can use.
pub(crate) fn infer_block(
    loops: &[&Mapping],
    warp_size: u64,
    limits: &Limits,
    most: u64,
    may_fold: bool,
) -> [u64; 3] {
    let is_open = |count: Count, width: u64| {
        count.constant().is_none() && count.max.saturating_mul(width) > limits.block_total
    };
    let (mut shape, mut open, mut step, mut flat, mut widest) = ([1u64; 3], [false; 3], 1, 1, 1);
    for mapping in loops {
        let width = mapping.unit.width(warp_size);
        widest = widest.max(width);
        if mapping.is_linear {
            let wanted = match mapping.units_under_mask() {
                Some(units) => units * width,
                None if is_open(mapping.total(), width) => USUAL_THREADS.max(width),
                None => mapping.total().max.saturating_mul(width),
            };
            flat = flat.max(wanted);
            continue;
        }
        step = step.max(width);
        for axis in 0..3 {
            let (count, width) = (mapping.along(axis), if axis == 0 { width } else { 1 });
            open[axis] |= is_open(count, width);
            shape[axis] =
                shape[axis].max(if is_open(count, width) { width } else { count.max.saturating_mul(width) });
        }
    }
    let most = most.max(widest);

    // x is served first, since neighbours along it share memory transactions.
    let mut room = most;
    for axis in 0..3 {
        let step = if axis == 0 { step } else { 1 };
        if open[axis] {
            let others: u64 =
                (0..3).filter(|&other| other != axis).map(|other| shape[other].min(most)).product();
            let share =
                if open[axis + 1..].contains(&true) { [warp_size, 4][axis] } else { USUAL_THREADS / others };
            shape[axis] = shape[axis].max(if axis == 0 { share.max(warp_size) } else { share });
        }
        let limit = limits.block[axis].min(room) / step * step;
        shape[axis] = match shape[axis].min(u64::from(u32::MAX)).next_multiple_of(step) {
            wanted if wanted <= limit => wanted,
            _ if axis == 0 => limit,
            // Equal turns leave the fewest threads idle.
            wanted => wanted.div_ceil(wanted.div_ceil(limit)),
        };
        room /= shape[axis];
    }

    let (rows, flat) = (shape[1] * shape[2], flat.min(most));
    if flat > shape[0] * rows {
        let is_only_loop = |mapping: &&&Mapping| {
            shape == [1; 3] && mapping.unit == Unit::Thread && mapping.total() == Count::exactly(flat)
        };
        let folded = loops
            .iter()
            .filter(is_only_loop)
            .find_map(|mapping| fold_counts(&static_counts(mapping)?, limits.block));
        match folded {
            // Warps are found from the flat id, which a folded block would have to rebuild.
            Some(folded) if may_fold && widest == 1 => return folded,
            _ => shape[0] = flat.div_ceil(rows).next_multiple_of(step).min(most / rows / step * step),
        }
    }
    shape
}
