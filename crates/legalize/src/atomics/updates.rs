//! Brings atomic updates into the one form of `memref.generic_atomic_rmw` that stock converts.

use crate::numbers::compute;
use warpbound_ir::{Block, Builder, Type, Value};
use warpbound_ops::{Dialect, OpKind, Predicate, arith::AtomicRMWKind, memref, prelude::*, scf};

/// Whether an update multiplies, which stock does not lower.
pub fn is_product(update: memref::AtomicRmw<'_>) -> bool {
    matches!(update.kind(), AtomicRMWKind::Mulf | AtomicRMWKind::Muli)
}

/// Makes a general update of a product, or of arithmetic on floats.
pub fn generalize(update: memref::AtomicRmw<'_>) {
    let kind = match update.kind() {
        AtomicRMWKind::Addf => OpKind::ArithAddf,
        AtomicRMWKind::Maximumf => OpKind::ArithMaximumf,
        AtomicRMWKind::Maxnumf => OpKind::ArithMaxnumf,
        AtomicRMWKind::Minimumf => OpKind::ArithMinimumf,
        AtomicRMWKind::Minnumf => OpKind::ArithMinnumf,
        AtomicRMWKind::Mulf => OpKind::ArithMulf,
        AtomicRMWKind::Muli => OpKind::ArithMuli,
        _ => return,
    };
    let element = Element { memref: update.memref(), indices: update.indices(), ty: update.result().ty() };
    let old = element.update(Builder::before(*update), |at, old| compute(at, kind, old, update.value()));
    update.replace_with(&[old]);
    if let Some(general) = old.produced_by::<memref::GenericAtomicRmw>() {
        move_body_out(general);
    }
}

/// Stock converts a general update only if its body is [simple](is_simple). Any other body runs
/// outside the update, again and again until the element has not changed in the meantime:
///
/// ```text
/// found = atomically { element }
/// do {
///     expected = found
///     wanted = body(expected)
///     found = atomically { element = if element == expected { wanted } else { element } }
/// } while found != expected
/// ```
pub fn move_body_out(update: memref::GenericAtomicRmw<'_>) {
    let Some(body) = update.atomic_body().entry() else { return };
    if is_simple(body) {
        return;
    }
    let at = Builder::before(*update);
    let ty = update.result().ty();
    let element = Element { memref: update.memref(), indices: update.indices(), ty };
    let first_guess = element.update(at, |_, old| old);
    let attempts = scf::While::new(at, &[first_guess]).results_types(&[ty]).build();

    let attempt = attempts.before().add_block();
    let expected = attempt.add_argument(ty, at.location);
    let inside = Builder::at_end(attempt, at.location);
    let wanted = inside.inline(body, &[expected]);
    let found = element.compare_and_swap(inside, expected, wanted);
    let has_changed = compare_bits(inside, Predicate::Ne, found, expected);
    scf::Condition::new(inside, has_changed, &[found]).build();

    let again = attempts.after().add_block();
    let next_guess = again.add_argument(ty, at.location);
    scf::Yield::new(Builder::at_end(again, at.location), &[next_guess]).build();

    update.replace_with(&[attempts.result(0)]);
}

/// Whether an update's body has only `arith` ops, and computes its result from the old value.
fn is_simple(body: Block<'_>) -> bool {
    let mut steps = body.ops();
    let Some(end) = steps.pop().and_then(|last| last.cast::<memref::AtomicYield>()) else { return false };
    let mut from_old_value = body.arguments();
    for step in steps {
        if step.dialect() != Dialect::Arith {
            return false;
        }
        if step.operands().iter().any(|operand| from_old_value.contains(operand)) {
            from_old_value.extend(step.results());
        }
    }
    from_old_value.contains(&end.result())
}

/// One element of a memref.
struct Element<'a> {
    /// What holds it.
    memref: Value<'a>,
    /// Where it is in `memref`.
    indices: Vec<Value<'a>>,
    /// Its own type.
    ty: Type<'a>,
}

impl<'a> Element<'a> {
    /// Atomically replaces it by what `compute` makes of it, and gives its old value.
    fn update(
        &self,
        at: Builder<'a>,
        compute: impl FnOnce(Builder<'a>, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let update = memref::GenericAtomicRmw::new(at, self.ty, self.memref, &self.indices).build();
        let body = update.atomic_body().add_block();
        let old = body.add_argument(self.ty, at.location);
        let inside = Builder::at_end(body, at.location);
        let new = compute(inside, old);
        memref::AtomicYield::new(inside, new).build();
        update.result()
    }

    /// Atomically replaces it by `wanted` if it is `expected`, and gives its old value.
    fn compare_and_swap(&self, at: Builder<'a>, expected: Value<'a>, wanted: Value<'a>) -> Value<'a> {
        self.update(at, |at, old| {
            let is_unchanged = compare_bits(at, Predicate::Eq, old, expected);
            at.select(is_unchanged, wanted, old)
        })
    }
}

/// Compares floats as integers, so that a NaN equals itself and the two zeros differ.
fn compare_bits<'a>(at: Builder<'a>, predicate: Predicate, left: Value<'a>, right: Value<'a>) -> Value<'a> {
    let integer = at.context.int(left.ty().scalar_bits().unwrap_or(i64::BITS));
    let left = at.convert(OpKind::ArithBitcast, left, integer);
    let right = at.convert(OpKind::ArithBitcast, right, integer);
    at.compare(predicate, left, right)
}
