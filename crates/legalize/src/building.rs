//! Ways to create ops that several rewrites share. Those for arithmetic work on vectors too.

use warpbound_ir::{Builder, Type, Value};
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
    } else {
        at.int(element, number)
    };
    broadcast(at, scalar, ty)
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
