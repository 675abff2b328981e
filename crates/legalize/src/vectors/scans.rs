//! `vector.scan`, which none of stock's passes lowers, as one `arith` op for each step.
//!
//! The results are those of stock's patterns, which say more than the op's description does:
//!
//! | Scan of `[a, b, c]` from `i` | Totals | Accumulated value |
//! |---|---|---|
//! | Inclusive | `[a, a+b, a+b+c]` | `a+b+c` |
//! | Exclusive | `[i, i+a, i+a+b]` | `i+a+b` |

use super::parts::{Coordinate, extract, insert, shape_of};
use crate::building::broadcast;
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{
    OpKind,
    prelude::*,
    vector::{self, CombiningKind},
};

/// Unrolls a scan. Values are combined from first to last, so floats round as they would in a loop.
pub fn unroll(scan: vector::Scan<'_>) {
    // The verifier lets the initial value have another element type, which means nothing, and lets
    // integers have a sign, which `arith` does not take. Such a scan stays, and is refused later.
    let element = scan.source().ty().scalar();
    let types_agree = scan.initial_value().ty().scalar() == element;
    let suits_arith = element.is_signless() || element.float_bits().is_some();
    if !types_agree || !suits_arith {
        return;
    }

    let at = Builder::before(*scan);
    let scanner = Scanner { at, combiner: arith_op(scan.kind(), element), is_inclusive: scan.inclusive() };

    // The scan of a flat vector starts and ends with a vector of no dimensions. We work on its scalar.
    let mut initial = scan.initial_value();
    if shape_of(initial).is_empty() {
        initial = extract(at, initial, &[]);
    }
    let Scanned { totals, mut last } = scanner.along(scan.reduction_dim(), scan.source(), initial);
    if last.ty() == element {
        last = broadcast(at, last, scan.accumulated_value().ty());
    }
    scan.replace_with(&[totals, last]);
}

/// What all steps of one scan share.
struct Scanner<'a> {
    at: Builder<'a>,
    /// The op that makes one value of two.
    combiner: OpKind,
    /// Whether the total at a position counts the source's value there.
    is_inclusive: bool,
}

/// The results of scanning a vector.
struct Scanned<'a> {
    /// The running totals, in the vector's shape.
    totals: Value<'a>,
    /// The last of them, in that shape without the scanned dimension.
    last: Value<'a>,
}

impl<'a> Scanner<'a> {
    /// Scans along any dimension. `initial` has the shape of `source` without that dimension.
    fn along(&self, dimension: i64, source: Value<'a>, initial: Value<'a>) -> Scanned<'a> {
        if dimension == 0 {
            return self.along_outermost(source, initial);
        }

        // Along an inner dimension, each row is a scan of its own. Its results overwrite its inputs.
        let mut whole = Scanned { totals: source, last: initial };
        for number in 0..shape_of(source)[0] {
            let here = [Coordinate::Constant(number)];
            let source_row = extract(self.at, source, &here);
            let initial_row = extract(self.at, initial, &here);
            let row = self.along(dimension - 1, source_row, initial_row);
            whole.totals = insert(self.at, row.totals, whole.totals, &here);
            whole.last = insert(self.at, row.last, whole.last, &here);
        }
        whole
    }

    /// Combines whole rows, which are scalars if `source` is flat.
    fn along_outermost(&self, source: Value<'a>, initial: Value<'a>) -> Scanned<'a> {
        let row = |number| extract(self.at, source, &[Coordinate::Constant(number)]);

        // An inclusive scan starts from its first row, and ignores the initial value.
        let mut total = if self.is_inclusive { row(0) } else { initial };
        let mut totals = insert(self.at, total, source, &[Coordinate::Constant(0)]);
        for number in 1..shape_of(source)[0] {
            // An exclusive scan is one row behind, so it never reads the last.
            let next = if self.is_inclusive { row(number) } else { row(number - 1) };
            total = self.at.binary(self.combiner, total, next);
            totals = insert(self.at, total, totals, &[Coordinate::Constant(number)]);
        }
        Scanned { totals, last: total }
    }
}

/// The op that combines two values whose elements have this type.
pub fn arith_op(kind: CombiningKind, element: Type<'_>) -> OpKind {
    let is_float = element.float_bits().is_some();
    match kind {
        CombiningKind::Add if is_float => OpKind::ArithAddf,
        CombiningKind::Add => OpKind::ArithAddi,
        CombiningKind::Mul if is_float => OpKind::ArithMulf,
        CombiningKind::Mul => OpKind::ArithMuli,
        CombiningKind::And => OpKind::ArithAndi,
        CombiningKind::Or => OpKind::ArithOri,
        CombiningKind::Xor => OpKind::ArithXori,
        CombiningKind::Minui => OpKind::ArithMinui,
        CombiningKind::Minsi => OpKind::ArithMinsi,
        CombiningKind::Minnumf => OpKind::ArithMinnumf,
        CombiningKind::Minimumf => OpKind::ArithMinimumf,
        CombiningKind::Maxui => OpKind::ArithMaxui,
        CombiningKind::Maxsi => OpKind::ArithMaxsi,
        CombiningKind::Maxnumf => OpKind::ArithMaxnumf,
        CombiningKind::Maximumf => OpKind::ArithMaximumf,
    }
}
