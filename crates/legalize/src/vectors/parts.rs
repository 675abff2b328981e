//! Creating `vector.extract` and `vector.insert`.

use warpbound_ir::{Builder, DYNAMIC, Value};
use warpbound_ops::vector;

/// A position along one dimension of a vector.
#[derive(Clone, Copy)]
pub enum Coordinate<'a> {
    /// Written in the op.
    Constant(i64),
    /// Known at run time.
    Dynamic(Value<'a>),
}

/// A position as an op holds it.
pub struct Written<'a> {
    /// Each coordinate, or [`DYNAMIC`].
    pub constants: Vec<i64>,
    /// One for each that is [`DYNAMIC`].
    pub operands: Vec<Value<'a>>,
}

impl<'a> Written<'a> {
    fn of(position: &[Coordinate<'a>]) -> Self {
        let mut written = Self { constants: Vec::new(), operands: Vec::new() };
        for &coordinate in position {
            match coordinate {
                Coordinate::Constant(number) => written.constants.push(number),
                Coordinate::Dynamic(value) => {
                    written.constants.push(DYNAMIC);
                    written.operands.push(value);
                }
            }
        }
        written
    }

    /// The coordinates, outermost first.
    pub fn coordinates(self) -> Vec<Coordinate<'a>> {
        let mut operands = self.operands.into_iter();
        let coordinate = |number| match number {
            DYNAMIC => operands.next().map_or(Coordinate::Constant(number), Coordinate::Dynamic),
            _ => Coordinate::Constant(number),
        };
        self.constants.into_iter().map(coordinate).collect()
    }
}

/// The sizes of a vector. A scalar has none.
pub fn shape_of(value: Value<'_>) -> Vec<i64> {
    value.ty().vector().map(|vector| vector.shape).unwrap_or_default()
}

/// Every position in a vector of this shape, in row-major order.
pub fn all_positions(shape: &[i64]) -> Vec<Vec<i64>> {
    let mut positions = vec![Vec::new()];
    for &size in shape {
        let mut longer = Vec::new();
        for outer in &positions {
            longer.extend((0..size).map(|last| [&outer[..], &[last]].concat()));
        }
        positions = longer;
    }
    positions
}

/// A position whose coordinates are all written in the op.
pub fn constant_position<'a>(position: &[i64]) -> Vec<Coordinate<'a>> {
    position.iter().copied().map(Coordinate::Constant).collect()
}

/// The element of `whole` at `position`, or the smaller vector there.
pub fn extract<'a>(at: Builder<'a>, whole: Value<'a>, position: &[Coordinate<'a>]) -> Value<'a> {
    let element = whole.ty().scalar();
    let part_type = match &shape_of(whole)[position.len()..] {
        [] => element,
        inner_shape => element.vector_of(inner_shape),
    };
    let Written { constants, operands } = Written::of(position);
    vector::Extract::new(at, part_type, whole, &operands, &constants).value()
}

/// `whole`, with `part` at `position`.
pub fn insert<'a>(
    at: Builder<'a>,
    part: Value<'a>,
    whole: Value<'a>,
    position: &[Coordinate<'a>],
) -> Value<'a> {
    let Written { constants, operands } = Written::of(position);
    vector::Insert::new(at, whole.ty(), part, whole, &operands, &constants).value()
}
