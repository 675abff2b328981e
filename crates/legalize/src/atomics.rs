//! Atomic updates that no instruction makes, and that stock's conversion lacks or gets wrong.

use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{Predicate, prelude::*};

pub fn handles(op: Op<'_>) -> bool {
    op.name() == "memref.generic_atomic_rmw" || op.old_atomic_product().is_some()
}

pub fn expand(op: Op<'_>) {
    let at = Builder::before(op);
    let old = match op.old_atomic_product() {
        Some(multiply) => {
            update(at, op, &op.operands()[1..], |at, old| at.old_binary(multiply, old, op.operand(0)))
        }
        None if is_straight(op) => return,
        None => retry(at, op),
    };
    op.replace_with(&[old]);
}

/// A general update of the element at `place`, which becomes a compare-and-swap loop.
fn update<'a>(
    at: Builder<'a>,
    like: Op<'a>,
    place: &[Value<'a>],
    new: impl FnOnce(Builder<'a>, Value<'a>) -> Value<'a>,
) -> Value<'a> {
    let ty = like.result(0).ty();
    let update = at.op("memref.generic_atomic_rmw", place).results([ty]).regions(1).build();
    let body = update.region(0).add_block();
    let inside = Builder::at_end(body, at.location);
    inside.op("memref.atomic_yield", &[new(inside, body.add_argument(ty, at.location))]).build();
    update.result(0)
}

/// Stock takes only a body with no control flow, whose result it computes from the old value.
fn is_straight(op: Op<'_>) -> bool {
    let (mut steps, mut derived) = (op.body().ops(), op.body().arguments());
    let end = steps.pop();
    for step in &steps {
        if step.operands().iter().any(|operand| derived.contains(operand)) {
            derived.extend(step.results());
        }
    }
    steps.iter().all(|step| step.old_dialect() == "arith")
        && end.is_some_and(|end| derived.contains(&end.operand(0)))
}

/// Runs the body outside the update, until the element has not changed in the meantime.
fn retry<'a>(at: Builder<'a>, op: Op<'a>) -> Value<'a> {
    let (ty, place) = (op.result(0).ty(), op.operands());
    let integer = at.context.int(ty.scalar_bits().unwrap_or(64));
    let compare = |at: Builder<'a>, predicate, values: [Value<'a>; 2]| {
        let [a, b] = values.map(|value| at.old_cast("arith.bitcast", value, integer));
        at.compare(predicate, a, b)
    };
    let turns = at.op("scf.while", &[update(at, op, &place, |_, old| old)]).results([ty]).regions(2).build();
    let [attempt, again] = [0, 1].map(|i| turns.region(i).add_block());
    let (expected, at) = (attempt.add_argument(ty, at.location), Builder::at_end(attempt, at.location));
    let wanted = at.inline(op.body(), &[expected]);
    let found =
        update(at, op, &place, |at, old| at.select(compare(at, Predicate::Eq, [old, expected]), wanted, old));
    at.op("scf.condition", &[compare(at, Predicate::Ne, [found, expected]), found]).build();
    Builder::at_end(again, at.location).op("scf.yield", &[again.add_argument(ty, at.location)]).build();
    turns.result(0)
}

/// Stock's loop starts with a load that races with the other threads' swaps. It also swaps floats
/// as they are, but LLVM swaps only integers.
pub fn repair_swap_loops(device: Op<'_>) {
    const MONOTONIC: i64 = 2;
    for op in device.find(|op| op.name() == "llvm.cmpxchg") {
        let (at, ty) = (Builder::before(op), op.operand(1).ty());
        let is_first_guess = |load: &Op<'_>| {
            load.name() == "llvm.load"
                && load.int("ordering").unwrap_or(0) == 0
                && load.next().is_some_and(|next| next.successors() == op.block().as_slice())
        };
        let guess = op.operand(0).old_uses().into_iter().map(|entry| entry.0).find(is_first_guess);
        if let Some((guess, (_, alignment))) = guess.zip(ty.old_layout()) {
            guess.set_attr("ordering", at.context.i64(MONOTONIC));
            guess.set_attr("alignment", at.context.i64(alignment as i64));
        }
        let Some(bits) = ty.float_bits() else { continue };
        let integer = at.context.int(bits);
        [1, 2]
            .into_iter()
            .for_each(|i| op.set_operand(i, at.old_cast("llvm.bitcast", op.operand(i), integer)));
        op.result(0).set_type(at.context.parse_type(&format!("!llvm.struct<({integer}, i1)>")));
        for (reader, _) in op.result(0).old_uses().into_iter().filter(|entry| entry.0.result(0).ty() == ty) {
            let (old, users) = (reader.result(0), reader.result(0).old_uses());
            old.set_type(integer);
            let as_float = Builder::after(reader).old_cast("llvm.bitcast", old, ty);
            users.into_iter().for_each(|(user, position)| user.set_operand(position, as_float));
        }
    }
}
