//! `complex.bitcast`, which none of stock's passes lowers.

use crate::building::{resize, with_number};
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{OpKind, complex, prelude::*};

/// Goes through an integer whose low half is the real part, as in memory.
pub fn expand_bitcast(cast: complex::Bitcast<'_>) {
    let at = Builder::before(*cast);
    let Some(bits) = to_bits(at, cast.untyped().operand(0)) else { return };
    let Some(result) = from_bits(at, bits, cast.result().ty()) else { return };
    cast.replace_with(&[result]);
}

fn to_bits<'a>(at: Builder<'a>, value: Value<'a>) -> Option<Value<'a>> {
    let Some(part) = value.ty().complex_part() else {
        return Some(reinterpret(at, value, at.context.int(value.ty().scalar_bits()?)));
    };
    let half_bits = part.scalar_bits()?;
    let widened = |reader| {
        let half = reinterpret(at, at.of_kind(reader, &[value]).value(part), at.context.int(half_bits));
        resize(at, half, at.context.int(2 * half_bits))
    };
    let high = with_number(at, OpKind::ArithShli, widened(OpKind::ComplexIm), half_bits.into());
    Some(at.binary(OpKind::ArithOri, widened(OpKind::ComplexRe), high))
}

fn from_bits<'a>(at: Builder<'a>, bits: Value<'a>, ty: Type<'a>) -> Option<Value<'a>> {
    let Some(part) = ty.complex_part() else { return Some(reinterpret(at, bits, ty)) };
    let half_bits = part.scalar_bits()?;
    let low_half = |bits| reinterpret(at, resize(at, bits, at.context.int(half_bits)), part);
    let real = low_half(bits);
    let imaginary = low_half(with_number(at, OpKind::ArithShrui, bits, half_bits.into()));
    Some(complex::Create::new(at, ty, real, imaginary).value())
}

/// The same bits as another scalar type. `arith` takes no integer that has a sign.
fn reinterpret<'a>(at: Builder<'a>, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
    let has_float = value.ty().float_bits().is_some() || ty.float_bits().is_some();
    if has_float { at.convert(OpKind::ArithBitcast, value, ty) } else { at.bridge(value, ty) }
}
