//! General atomic updates of 8-bit floats, whose bodies stock converts with the wrong types.

use crate::numbers::is_small_float;
use warpbound_ir::{Builder, MemRef, Op, Type, Value};
use warpbound_ops::{OpKind, memref, prelude::*};

/// Makes each such update one of an integer. It goes through a cast that hides the buffer from all
/// analyses, so this must come just before stock's conversion.
pub fn update_small_floats_as_integers(code: Op<'_>) {
    for update in code.find_all::<memref::GenericAtomicRmw>() {
        if is_small_float(update.result()) {
            retype(update);
        }
    }
}

fn retype(update: memref::GenericAtomicRmw<'_>) {
    let Some(buffer) = update.memref().ty().memref() else { return };
    let Some(bits) = buffer.element.float_bits() else { return };
    let body = update.untyped().body();
    let steps = body.ops();
    let (Some(&first), Some(&end)) = (steps.first(), steps.last()) else { return };

    let at = Builder::before(*update);
    let integer = at.context.int(bits);
    let space = buffer.memory_space;
    let integers = MemRef { element: integer, ..buffer }.in_space(space);
    update.memref_use().set(at.bridge(update.memref(), integers));
    change_type(body.arguments()[0], integer, Builder::before(first));
    end.set_operand(0, Builder::before(end).convert(OpKind::ArithBitcast, end.operand(0), integer));
    change_type(update.result(), integer, Builder::after(*update));
}

/// Gives a value another type, and its users a cast back to the old one.
fn change_type<'a>(value: Value<'a>, ty: Type<'a>, at: Builder<'a>) {
    let old_type = value.ty();
    let uses = value.uses();
    value.set_type(ty);
    let restored = at.convert(OpKind::ArithBitcast, value, old_type);
    uses.into_iter().for_each(|each| each.set(restored));
}
