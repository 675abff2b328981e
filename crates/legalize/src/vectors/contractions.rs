//! Contractions that combine their products otherwise than by adding, which stock does not lower.

use super::{
    masks::{mask_around, with_its_mask},
    parts::{Coordinate, all_positions, constant_position, extract, insert, shape_of},
    scans::arith_op,
};
use warpbound_ir::{AffineNode, Attr, Builder, Diagnostic, Value};
use warpbound_ops::{
    prelude::*,
    vector::{self, CombiningKind},
};

/// Each product takes several ops, and LLVM would never finish with many more.
const MOST_PRODUCTS: i64 = 1 << 14;

/// Unrolls such a contraction. Each total starts from the accumulator, and takes its products in order.
pub fn unroll(contraction: vector::Contract<'_>) -> Result<(), Diagnostic<'_>> {
    let Some(kind) = contraction.kind().filter(|&kind| kind != CombiningKind::Add) else { return Ok(()) };
    let [lhs_map, rhs_map, acc_map] = contraction.indexing_maps().items()[..] else { return Ok(()) };
    let lhs = Operand::new(contraction.lhs(), lhs_map);
    let rhs = Operand::new(contraction.rhs(), rhs_map);
    let mut totals = Operand::new(contraction.acc(), acc_map);

    // A contraction of other types stays, and is refused later.
    let element = totals.value.ty().scalar();
    let types_agree = lhs.value.ty().scalar() == element && rhs.value.ty().scalar() == element;
    if !types_agree || !(element.is_signless() || element.float_bits().is_some()) {
        return Ok(());
    }

    let mut sizes = vec![1; contraction.iterator_types().items().len()];
    for factor in [&lhs, &rhs] {
        for (&iterator, size) in factor.iterators.iter().zip(shape_of(factor.value)) {
            sizes[iterator] = size;
        }
    }
    let products = sizes.iter().copied().fold(1, i64::saturating_mul);
    if products > MOST_PRODUCTS {
        return Err(contraction.error(format!(
            "a contraction that does not add has {products} products, above the limit of {MOST_PRODUCTS}"
        )));
    }

    let whole = with_its_mask(*contraction);
    let at = Builder::before(whole);
    for point in all_positions(&sizes) {
        let product =
            at.binary(arith_op(CombiningKind::Mul, element), lhs.read(at, &point), rhs.read(at, &point));
        let old_total = totals.read(at, &point);
        let mut total = at.binary(arith_op(kind, element), old_total, product);
        // A mask has a bit for each product.
        if let Some(masked) = mask_around(*contraction) {
            let is_enabled = extract(at, masked.mask(), &constant_position(&point));
            total = at.select(is_enabled, total, old_total);
        }
        totals.write(at, &point, total);
    }
    whole.replace_with(&[totals.value]);
    Ok(())
}

/// A factor, or the totals.
struct Operand<'a> {
    /// A vector. A single total may be a scalar.
    value: Value<'a>,
    /// For each of its dimensions, the iterator that runs along it.
    iterators: Vec<usize>,
}

impl<'a> Operand<'a> {
    fn new(value: Value<'a>, indexing_map: Attr<'a>) -> Self {
        let results = indexing_map.affine_map().map(|map| map.results).unwrap_or_default();
        let iterators = results.into_iter().filter_map(|result| match result.node() {
            AffineNode::Dim(iterator) => Some(iterator),
            _ => None,
        });
        Self { value, iterators: iterators.collect() }
    }

    /// Its element, where the iterators have the values in `point`.
    fn read(&self, at: Builder<'a>, point: &[i64]) -> Value<'a> {
        if self.is_scalar() { self.value } else { extract(at, self.value, &self.position(point)) }
    }

    /// Replaces that element.
    fn write(&mut self, at: Builder<'a>, point: &[i64], element: Value<'a>) {
        self.value =
            if self.is_scalar() { element } else { insert(at, element, self.value, &self.position(point)) };
    }

    fn is_scalar(&self) -> bool {
        self.value.ty().vector().is_none()
    }

    fn position(&self, point: &[i64]) -> Vec<Coordinate<'a>> {
        self.iterators.iter().map(|&iterator| Coordinate::Constant(point[iterator])).collect()
    }
}
