//! Ways to create ops that several rewrites share. Those for arithmetic work on vectors too.

use warpbound_ir::{AffineExpr, AffineNode, Attr, Builder, Type, Value};
use warpbound_ops::{
    OpKind, Predicate,
    arith::{self, CmpFPredicate},
    prelude::*,
    scf,
};

/// `element`, or a vector of it if `like` is a vector, in the same shape.
pub fn shaped_like<'a>(like: Type<'a>, element: Type<'a>) -> Type<'a> {
    match like.vector() {
        Some(vector) => element.vector_of(&vector.shape),
        None => element,
    }
}

/// `scalar`, or a vector full of it if `like` is a vector, in the same shape.
pub fn broadcast<'a>(at: Builder<'a>, scalar: Value<'a>, like: Type<'a>) -> Value<'a> {
    at.convert(OpKind::VectorBroadcast, scalar, shaped_like(like, scalar.ty()))
}

/// A whole number as an integer, a float, or a vector full of either.
pub fn splat<'a>(at: Builder<'a>, ty: Type<'a>, number: i64) -> Value<'a> {
    let element = ty.scalar();
    let scalar = if element.float_bits().is_some() {
        let value = at.context.parse_attr(&format!("{number}.0 : {element}"));
        arith::Constant::new(at, element, value).value()
    } else if element.int_bits() > Some(i64::BITS) {
        // `int` would fill the higher bits of a negative number with zeros.
        let value = at.context.parse_attr(&format!("{number} : {element}"));
        arith::Constant::new(at, element, value).value()
    } else {
        at.int(element, number)
    };
    broadcast(at, scalar, ty)
}

/// An op with a whole number on its right.
pub fn with_number<'a>(at: Builder<'a>, kind: OpKind, left: Value<'a>, right: i64) -> Value<'a> {
    at.binary(kind, left, splat(at, left.ty(), right))
}

/// A whole number where `condition` holds, and `otherwise` elsewhere.
pub fn select_number<'a>(
    at: Builder<'a>,
    condition: Value<'a>,
    number: i64,
    otherwise: Value<'a>,
) -> Value<'a> {
    at.select(condition, splat(at, otherwise.ty(), number), otherwise)
}

/// Truncates or zero-extends an integer, or each in a vector, to the type `element`.
pub fn resize<'a>(at: Builder<'a>, value: Value<'a>, element: Type<'a>) -> Value<'a> {
    let widens = value.ty().scalar().int_bits() < element.int_bits();
    let kind = if widens { OpKind::ArithExtui } else { OpKind::ArithTrunci };
    at.convert(kind, value, shaped_like(value.ty(), element))
}

/// The absolute value of an integer, to be read as unsigned.
pub fn absolute<'a>(at: Builder<'a>, value: Value<'a>) -> Value<'a> {
    let negated = at.binary(OpKind::ArithSubi, splat(at, value.ty(), 0), value);
    let is_negative = compare_with(at, Predicate::Slt, value, 0);
    at.select(is_negative, negated, value)
}

/// An `arith.cmpi` with a whole number on its right.
pub fn compare_with<'a>(at: Builder<'a>, predicate: Predicate, value: Value<'a>, number: i64) -> Value<'a> {
    compare_integers(at, predicate, value, splat(at, value.ty(), number))
}

/// An `arith.cmpi`.
pub fn compare_integers<'a>(
    at: Builder<'a>,
    predicate: Predicate,
    left: Value<'a>,
    right: Value<'a>,
) -> Value<'a> {
    let ty = shaped_like(left.ty(), at.context.int(1));
    arith::Cmpi::new(at, ty, left, right, predicate).value()
}

/// An `arith.cmpf`.
pub fn compare_floats<'a>(
    at: Builder<'a>,
    predicate: CmpFPredicate,
    left: Value<'a>,
    right: Value<'a>,
) -> Value<'a> {
    let ty = shaped_like(left.ty(), at.context.int(1));
    arith::Cmpf::new(at, ty, left, right, predicate).value()
}

/// The results of an affine map, from `inputs` for its dimensions and then its symbols.
pub fn evaluate_affine_map<'a>(at: Builder<'a>, map: Attr<'a>, inputs: &[Value<'a>]) -> Vec<Value<'a>> {
    let Some(map) = map.affine_map() else { return Vec::new() };
    let (dimensions, symbols) = inputs.split_at(map.dimensions);
    map.results.into_iter().map(|result| evaluate(at, result, dimensions, symbols)).collect()
}

fn evaluate<'a>(
    at: Builder<'a>,
    expr: AffineExpr<'a>,
    dimensions: &[Value<'a>],
    symbols: &[Value<'a>],
) -> Value<'a> {
    let value = |expr| evaluate(at, expr, dimensions, symbols);
    match expr.node() {
        AffineNode::Constant(number) => at.index(number),
        AffineNode::Dim(position) => dimensions[position],
        AffineNode::Symbol(position) => symbols[position],
        AffineNode::Add(left, right) => at.binary(OpKind::ArithAddi, value(left), value(right)),
        AffineNode::Mul(left, right) => at.binary(OpKind::ArithMuli, value(left), value(right)),
        AffineNode::FloorDiv(left, right) => at.binary(OpKind::ArithFloordivsi, value(left), value(right)),
        AffineNode::CeilDiv(left, right) => at.binary(OpKind::ArithCeildivsi, value(left), value(right)),
        AffineNode::Mod(left, right) => {
            let (dividend, divisor) = (value(left), value(right));
            let quotient = at.binary(OpKind::ArithFloordivsi, dividend, divisor);
            at.binary(OpKind::ArithSubi, dividend, at.binary(OpKind::ArithMuli, quotient, divisor))
        }
    }
}

/// The values that a loop's counter takes.
pub struct Bounds<'a> {
    /// The first.
    pub lower: Value<'a>,
    /// All are below this.
    pub upper: Value<'a>,
    /// From one to the next.
    pub step: Value<'a>,
}

/// An `scf.for` that carries values, and its results. `turn` gets a builder inside the loop, the
/// counter and the carried values, and gives the next ones.
pub fn fold<'a, const N: usize>(
    at: Builder<'a>,
    bounds: Bounds<'a>,
    initial: [Value<'a>; N],
    turn: impl FnOnce(Builder<'a>, Value<'a>, [Value<'a>; N]) -> [Value<'a>; N],
) -> [Value<'a>; N] {
    let Bounds { lower, upper, step } = bounds;
    let types = initial.map(Value::ty);
    let counted = scf::For::new(at, lower, upper, step, &initial).results_types(&types).build();

    let body = counted.region().add_block();
    let counter = body.add_argument(lower.ty(), at.location);
    let carried = types.map(|ty| body.add_argument(ty, at.location));
    let inside = Builder::at_end(body, at.location);
    let next = turn(inside, counter, carried);
    scf::Yield::new(inside, &next).build();
    std::array::from_fn(|position| counted.result(position))
}
