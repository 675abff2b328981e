//! `linalg.softmax` as two reductions and two elementwise ops, which fusion makes one kernel of.

use super::{Operand, generic, size, tensor_type};
use crate::read::shaped;
use warpbound_ir::{Builder, DYNAMIC, Type, Value};
use warpbound_ops::{OpKind, arith, linalg, math, memref, prelude::*, tensor};

/// A narrower float is summed as `f32`, as it is in a user's kernel.
const LEAST_WORKING_BITS: u32 = 32;

/// One that does not read and write floats of one type stays as it is, and is refused later.
pub(crate) fn decompose_softmax<'a>(softmax: linalg::Softmax<'a>) {
    let (Some(from), Some(to)) = (shaped(softmax.input()), shaped(softmax.output())) else { return };
    let is_mixed = softmax.input().ty().is_tensor() != softmax.output().ty().is_tensor();
    let Some(bits) = from.element.float_bits().filter(|_| from.element == to.element && !is_mixed) else {
        return;
    };
    let at = Builder::before(*softmax);
    let working = if bits < LEAST_WORKING_BITS { at.context.parse_type("f32") } else { from.element };

    let all: Vec<_> = (0..from.shape.len()).collect();
    let rows: Vec<_> =
        all.iter().copied().filter(|&dimension| dimension as i64 != softmax.dimension()).collect();
    let input = Operand { value: softmax.input(), loops: &all };
    let [maxima, powers, sums] =
        [&rows, &all, &rows].map(|loops| Operand { value: room(at, input.value, loops, working), loops });
    let fill = |array: Operand<'_, 'a>, number: f64| {
        let array = Operand { loops: &all[..array.loops.len()], ..array };
        generic(at, &[], array, |at, _| arith::Constant::new(at, working, working.float_attr(number)).value())
    };

    let value = generic(
        at,
        &[input],
        Operand { value: fill(maxima, f64::NEG_INFINITY), ..maxima },
        |at, elements| {
            at.binary(OpKind::ArithMaxnumf, elements[1], at.convert(OpKind::ArithExtf, elements[0], working))
        },
    );
    let value = generic(at, &[input, Operand { value, ..maxima }], powers, |at, elements| {
        let lowered =
            at.binary(OpKind::ArithSubf, at.convert(OpKind::ArithExtf, elements[0], working), elements[1]);
        math::Exp::new(at, lowered).value()
    });
    let computed_powers = Operand { value, ..powers };
    let value =
        generic(at, &[computed_powers], Operand { value: fill(sums, 0.0), ..sums }, |at, elements| {
            at.binary(OpKind::ArithAddf, elements[1], elements[0])
        });
    let output = Operand { value: softmax.output(), loops: &all };
    let result = generic(at, &[computed_powers, Operand { value, ..sums }], output, |at, elements| {
        at.convert(OpKind::ArithTruncf, at.binary(OpKind::ArithDivf, elements[0], elements[1]), to.element)
    });

    if result.ty().is_tensor() {
        return softmax.replace_with(&[result]);
    }
    for temporary in [maxima, powers, sums] {
        memref::Dealloc::new(at, temporary.value).build();
    }
    softmax.erase();
}

/// A new tensor or memref with some dimensions of `like`.
fn room<'a>(at: Builder<'a>, like: Value<'a>, dimensions: &[usize], element: Type<'a>) -> Value<'a> {
    let whole = shaped(like).expect("a ranked type").shape;
    let shape: Vec<_> = dimensions.iter().map(|&dimension| whole[dimension]).collect();
    let dynamic = dimensions.iter().filter(|&&dimension| whole[dimension] == DYNAMIC);
    let sizes: Vec<_> = dynamic.map(|&dimension| size(at, like, dimension)).collect();
    if like.ty().is_memref() {
        return memref::Alloc::new(at, element.buffer(&shape, None)).dynamic_sizes(&sizes).value();
    }
    tensor::Empty::new(at, tensor_type(&shape, element), &sizes).value()
}
