//! Putting numbers into vectors, and taking them out.

use warpbound_ir::{Builder, DYNAMIC, Type, Value};
use warpbound_ops::{OpKind, prelude::*, vector};

/// A vector of these numbers, or the number itself if there is just one.
pub fn packed<'a>(at: Builder<'a>, numbers: &[Value<'a>]) -> Value<'a> {
    match numbers {
        [only] => *only,
        _ => packed_as(at, numbers[0].ty().vector_of(&[numbers.len() as i64]), numbers),
    }
}

/// A vector of any rank, from its numbers in row-major order.
pub fn packed_as<'a>(at: Builder<'a>, ty: Type<'a>, numbers: &[Value<'a>]) -> Value<'a> {
    reshuffled(at, ty, numbers).unwrap_or_else(|| vector::FromElements::new(at, ty, numbers).value())
}

/// Numbers that all come out of one vector take one op, or none. That leaves the later stages far less to do.
fn reshuffled<'a>(at: Builder<'a>, ty: Type<'a>, numbers: &[Value<'a>]) -> Option<Value<'a>> {
    let source = numbers[0].produced_by::<vector::Extract>()?.source();
    let position_of = |number: &Value<'a>| {
        let extract = number.produced_by::<vector::Extract>().filter(|extract| extract.source() == source)?;
        let [position] = extract.static_position()[..] else { return None };
        (position != DYNAMIC).then_some(position)
    };
    let positions: Vec<_> = numbers.iter().map(position_of).collect::<Option<_>>()?;
    if source.ty() == ty && positions.is_sorted_by(|earlier, later| earlier < later) {
        return Some(source);
    }
    (ty.vector()?.shape.len() == 1).then(|| vector::Shuffle::new(at, ty, source, source, &positions).value())
}

/// The type that [`packed`] gives.
pub fn run_type(element: Type<'_>, length: i64) -> Type<'_> {
    if length == 1 { element } else { element.vector_of(&[length]) }
}

/// The numbers of a vector, in row-major order.
pub fn unpacked<'a>(at: Builder<'a>, whole: Value<'a>) -> Vec<Value<'a>> {
    let Some(ty) = whole.ty().vector() else { return vec![whole] };
    let mut positions = vec![Vec::new()];
    for &size in &ty.shape {
        let longer = |outer: Vec<i64>| (0..size).map(move |last| [&outer[..], &[last]].concat());
        positions = positions.into_iter().flat_map(longer).collect();
    }
    positions
        .iter()
        .map(|position| vector::Extract::new(at, ty.element, whole, &[], position).value())
        .collect()
}

/// A float or a signed integer, or each in a vector, in another width.
pub fn resized<'a>(at: Builder<'a>, value: Value<'a>, element: Type<'a>) -> Value<'a> {
    if value.ty() == element {
        return value;
    }
    let widens = value.ty().scalar().scalar_bits() < element.scalar().scalar_bits();
    let kind = match (element.scalar().float_bits().is_some(), widens) {
        (true, true) => OpKind::ArithExtf,
        (true, false) => OpKind::ArithTruncf,
        (false, true) => OpKind::ArithExtsi,
        (false, false) => OpKind::ArithTrunci,
    };
    let ty = value.ty().vector().map_or(element, |vector| element.scalar().vector_of(&vector.shape));
    at.convert(kind, value, ty)
}
