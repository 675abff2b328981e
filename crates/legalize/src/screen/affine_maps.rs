//! Affine division by less than one, which MLIR parses but gives no meaning.

use warpbound_ir::{AffineExpr, AffineNode, Diagnostic, Op};
use warpbound_ops::{Dialect, affine, prelude::*};

/// Every op with a single map, such as `affine.min` or `affine.load`, names it as `affine.apply` does.
const MAP_ATTRS: [&str; 3] = [affine::Apply::MAP, affine::For::LOWER_BOUND_MAP, affine::For::UPPER_BOUND_MAP];

/// Refuses each `mod`, `floordiv` and `ceildiv` by a constant that is not positive.
pub fn refuse_bad_divisors<'a>(root: Op<'a>, errors: &mut Vec<Diagnostic<'a>>) {
    for op in root.find(|op| op.dialect() == Dialect::Affine) {
        for divisor in bad_divisors(map_results(op)) {
            errors.push(op.error(format!("an affine divisor is {divisor}, below the minimum of 1")));
        }
    }
}

fn map_results(op: Op<'_>) -> Vec<AffineExpr<'_>> {
    let maps = MAP_ATTRS.into_iter().filter_map(|name| op.attr(name)?.affine_map());
    maps.flat_map(|map| map.results).collect()
}

fn bad_divisors(mut unvisited: Vec<AffineExpr<'_>>) -> Vec<i64> {
    use AffineNode::*;
    let mut found = Vec::new();
    while let Some(expr) = unvisited.pop() {
        match expr.node() {
            Mod(dividend, divisor) | FloorDiv(dividend, divisor) | CeilDiv(dividend, divisor) => {
                match divisor.node() {
                    Constant(number) if number < 1 => found.push(number),
                    _ => unvisited.extend([dividend, divisor]),
                }
            }
            Add(left, right) | Mul(left, right) => unvisited.extend([left, right]),
            Constant(_) | Dim(_) | Symbol(_) => {}
        }
    }
    found
}
