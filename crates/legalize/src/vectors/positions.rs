//! Ops that pick rows of a vector, where a row is a part along any dimension but the innermost.
//!
//! In LLVM only the innermost dimension is a vector. The others are arrays, which take only constant
//! positions. So a row that is known at run time is chosen among all rows by selects.

use super::parts::{Coordinate, Written, extract, insert, shape_of};
use crate::building::broadcast;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{Predicate, prelude::*, vector};

/// In the mask of a `vector.shuffle`: the result is poison here.
const POISON: i64 = -1;

/// Stock crashes on, or does not lower, an extract from a row that is known only at run time.
pub fn choose_extracted_row(op: vector::Extract<'_>) {
    let position = Written { constants: op.static_position(), operands: op.dynamic_position() }.coordinates();
    if has_dynamic_row(op.source(), &position) {
        let part = extract_anywhere(Builder::before(*op), op.source(), &position);
        op.replace_with(&[part]);
    }
}

/// Stock crashes on, or does not lower, an insert into a row that is known only at run time.
pub fn choose_inserted_row(op: vector::Insert<'_>) {
    let position = Written { constants: op.static_position(), operands: op.dynamic_position() }.coordinates();
    if has_dynamic_row(op.dest(), &position) {
        let whole = insert_anywhere(Builder::before(*op), op.value_to_store(), op.dest(), &position);
        op.replace_with(&[whole]);
    }
}

/// Stock crashes on a shuffle that leaves a row as poison, which may as well be the first row.
pub fn define_poison_rows(shuffle: vector::Shuffle<'_>) {
    let rows = shuffle.mask();
    if !rows.contains(&POISON) {
        return;
    }
    // Flat vectors of one type become LLVM's own shuffle, which takes poison.
    let is_flat = shape_of(shuffle.vector()).len() <= 1;
    if is_flat && shuffle.v1().ty() == shuffle.v2().ty() {
        return;
    }
    let defined: Vec<_> = rows.into_iter().map(|row| if row == POISON { 0 } else { row }).collect();
    shuffle.set_mask(&defined);
}

fn has_dynamic_row(whole: Value<'_>, position: &[Coordinate<'_>]) -> bool {
    let outer_dimensions = shape_of(whole).len().saturating_sub(1);
    position.iter().take(outer_dimensions).any(|coordinate| matches!(coordinate, Coordinate::Dynamic(_)))
}

/// Like [`extract`], but goes down a dimension at a time, and only ever to a constant row.
pub fn extract_anywhere<'a>(at: Builder<'a>, whole: Value<'a>, position: &[Coordinate<'a>]) -> Value<'a> {
    let Some((&outermost, inner_position)) = position.split_first() else { return whole };
    let [row_count, _, ..] = shape_of(whole)[..] else { return extract(at, whole, position) };
    let row = |number| extract(at, whole, &[Coordinate::Constant(number)]);
    let chosen = match outermost {
        Coordinate::Constant(number) => row(number),
        Coordinate::Dynamic(wanted) => {
            let mut chosen = row(0);
            for number in 1..row_count {
                chosen = select_if_row(at, wanted, number, row(number), chosen);
            }
            chosen
        }
    };
    extract_anywhere(at, chosen, inner_position)
}

/// Like [`insert`], but goes down a dimension at a time, and only ever to a constant row.
pub fn insert_anywhere<'a>(
    at: Builder<'a>,
    part: Value<'a>,
    mut whole: Value<'a>,
    position: &[Coordinate<'a>],
) -> Value<'a> {
    let Some((&outermost, inner_position)) = position.split_first() else { return part };
    let [row_count, _, ..] = shape_of(whole)[..] else { return insert(at, part, whole, position) };
    let candidates = match outermost {
        Coordinate::Constant(number) => number..number + 1,
        Coordinate::Dynamic(_) => 0..row_count,
    };
    for number in candidates {
        let here = [Coordinate::Constant(number)];
        let old_row = extract(at, whole, &here);
        let mut row = insert_anywhere(at, part, old_row, inner_position);
        if let Coordinate::Dynamic(wanted) = outermost {
            row = select_if_row(at, wanted, number, row, old_row);
        }
        whole = insert(at, row, whole, &here);
    }
    whole
}

/// `yes` if the `wanted` row is row `number`, and else `no`.
fn select_if_row<'a>(
    at: Builder<'a>,
    wanted: Value<'a>,
    number: i64,
    yes: Value<'a>,
    no: Value<'a>,
) -> Value<'a> {
    let is_wanted = at.compare(Predicate::Eq, wanted, at.index(number));
    at.select(broadcast(at, is_wanted, yes.ty()), yes, no)
}
