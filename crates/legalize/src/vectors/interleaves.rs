//! `vector.deinterleave`, which stock turns into invalid IR for elements that LLVM has no type for.

use super::parts::{all_positions, constant_position, extract, insert, shape_of};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, prelude::*, vector};

/// Picks the even and the odd elements of each row by shuffles.
pub fn split_by_shuffles(split: vector::Deinterleave<'_>) {
    let source = split.source();
    let shape = shape_of(source);
    let Some((&length, outer)) = shape.split_last() else { return };
    let at = Builder::before(*split);
    let half_type = split.res1().ty();
    let row_type = half_type.scalar().vector_of(&[length / 2]);
    let half_from = |first: i64| {
        let chosen: Vec<_> = (first..length).step_by(2).collect();
        let mut half: Option<Value<'_>> = None;
        for position in all_positions(outer) {
            let position = constant_position(&position);
            let row = if position.is_empty() { source } else { extract(at, source, &position) };
            let picked = vector::Shuffle::new(at, row_type, row, row, &chosen).value();
            // With nothing to insert it into, the first row fills the vector.
            half = Some(match half {
                Some(so_far) => insert(at, picked, so_far, &position),
                None => at.convert(OpKind::VectorBroadcast, picked, half_type),
            });
        }
        half
    };
    let (Some(even), Some(odd)) = (half_from(0), half_from(1)) else { return };
    split.replace_with(&[even, odd]);
}
