//! Folding a linear loop over x, y and z, so that its id needs little splitting.
//!
//! A flat id over the counts 14, 2, 3 and 3 takes three divisions to split. In a block of
//! 14 x 6 x 3 the hardware gives the first and the last position, and only y is left to split.

use crate::mapping::{Mapping, saturating_product};

/// What it costs to split off a count that is a power of two: a mask and a shift.
const SHIFT_COST: u32 = 2;
/// What it costs to split off any other: a multiply as well.
const DIVISION_COST: u32 = 3;

/// The cheapest shape within `limits` that has exactly one unit for each iteration of `mapping`.
/// There is none if a count is only known at run time, or if a mask picks the units.
pub(crate) fn folded_shape(mapping: &Mapping, limits: [u64; 3]) -> Option<[u64; 3]> {
    if mapping.mask.is_some() {
        return None;
    }
    let mut counts = Vec::new();
    for dim in mapping.order() {
        let count = mapping.count(dim).constant()?;
        if count > 1 {
            counts.push(count);
        }
    }

    // Each of x, y and z takes a run of the counts. Of equal costs the first wins, which fills x.
    let mut best = None;
    let mut best_cost = u32::MAX;
    for z_start in (0..=counts.len()).rev() {
        for y_start in (0..=z_start).rev() {
            let runs = [&counts[..y_start], &counts[y_start..z_start], &counts[z_start..]];
            let shape = runs.map(|run| saturating_product(run.iter().copied()));
            let fits = (0..3).all(|axis| shape[axis] <= limits[axis]);
            let cost = runs.into_iter().map(splitting_cost).sum();
            if fits && cost < best_cost {
                best = Some(shape);
                best_cost = cost;
            }
        }
    }
    best
}

/// An id is divided by all but the slowest count of its run.
fn splitting_cost(run: &[u64]) -> u32 {
    let Some((_slowest, divisors)) = run.split_last() else { return 0 };
    divisors.iter().map(|count| if count.is_power_of_two() { SHIFT_COST } else { DIVISION_COST }).sum()
}
