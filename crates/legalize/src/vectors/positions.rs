//! Inserts and extracts at run-time positions, which LLVM has for the innermost dimension only.

use super::broadcast;
use warpbound_analysis::ranges::mixed_list;
use warpbound_ir::{Builder, DYNAMIC, Op, Type, Value};
use warpbound_ops::{Predicate, prelude::*};

type Position<'a> = Result<i64, Value<'a>>;

pub fn choose_rows(op: Op<'_>) -> Option<()> {
    let (at, operands, holder) =
        (Builder::before(op), op.operands(), usize::from(op.name() == "vector.insert"));
    let (vector, position) = (operands[holder], mixed_list(op, "static_position", &operands[holder + 1..]));
    let outer = vector.ty().old_vector()?.0.len().checked_sub(1)?;
    if position.iter().take(outer).any(Result::is_err) {
        op.replace_with(&[match holder {
            0 => extract_any(at, vector, &position),
            _ => insert_any(at, operands[0], vector, &position),
        }]);
    }
    Some(())
}

fn part_type(vector: Type<'_>, depth: usize) -> Type<'_> {
    let sizes: String = shape(vector)[depth..].iter().map(|size| format!("{size}x")).collect();
    if sizes.is_empty() {
        vector.scalar()
    } else {
        vector.context().parse_type(&format!("vector<{sizes}{}>", vector.scalar()))
    }
}

fn shape(vector: Type<'_>) -> Vec<i64> {
    vector.old_vector().map(|vector| vector.0).unwrap_or_default()
}

fn build<'a>(
    at: Builder<'a>,
    name: &str,
    values: &[Value<'a>],
    position: &[Position<'a>],
    ty: Type<'a>,
) -> Value<'a> {
    let operands: Vec<_> =
        values.iter().copied().chain(position.iter().filter_map(|entry| entry.err())).collect();
    let known: Vec<_> = position.iter().map(|entry| entry.unwrap_or(DYNAMIC)).collect();
    at.op(name, &operands).attr("static_position", at.context.i64s(&known)).value(ty)
}

pub fn extract<'a>(at: Builder<'a>, vector: Value<'a>, position: &[Position<'a>]) -> Value<'a> {
    build(at, "vector.extract", &[vector], position, part_type(vector.ty(), position.len()))
}

pub fn insert<'a>(
    at: Builder<'a>,
    part: Value<'a>,
    vector: Value<'a>,
    position: &[Position<'a>],
) -> Value<'a> {
    build(at, "vector.insert", &[part, vector], position, vector.ty())
}

fn if_row<'a>(at: Builder<'a>, wanted: Value<'a>, row: i64, yes: Value<'a>, no: Value<'a>) -> Value<'a> {
    at.select(broadcast(at, at.compare(Predicate::Eq, wanted, at.index(row)), yes.ty()), yes, no)
}

fn extract_any<'a>(at: Builder<'a>, vector: Value<'a>, position: &[Position<'a>]) -> Value<'a> {
    let row = |row| extract(at, vector, &[Ok(row)]);
    let (chosen, rest) = match (position, &shape(vector.ty())[..]) {
        ([], _) => return vector,
        (_, [_]) => return extract(at, vector, position),
        ([Ok(known), rest @ ..], _) => (row(*known), rest),
        ([Err(wanted), rest @ ..], shape) => {
            ((1..shape[0]).fold(row(0), |other, i| if_row(at, *wanted, i, row(i), other)), rest)
        }
    };
    extract_any(at, chosen, rest)
}

fn insert_any<'a>(
    at: Builder<'a>,
    part: Value<'a>,
    vector: Value<'a>,
    position: &[Position<'a>],
) -> Value<'a> {
    let (&first, rest, rows) = match (position, &shape(vector.ty())[..]) {
        ([], _) => return part,
        (_, [_]) => return insert(at, part, vector, position),
        ([first, rest @ ..], shape) => (first, rest, first.map_or(0..shape[0], |known| known..known + 1)),
    };
    rows.fold(vector, |vector, row| {
        let old = extract(at, vector, &[Ok(row)]);
        let new = insert_any(at, part, old, rest);
        insert(at, first.map_or_else(|wanted| if_row(at, wanted, row, new, old), |_| new), vector, &[Ok(row)])
    })
}
