//! `linalg.softmax` on memrefs, which stock can neither turn into loops nor decompose.

use crate::building::{Bounds, fold, splat};
use warpbound_ir::{Builder, Diagnostic, Op, Type, Value};
use warpbound_ops::{OpKind, linalg, math, memref, prelude::*};

/// A narrower float is summed as `f32`, since it would soon be too coarse to take another term.
const LEAST_WORKING_BITS: u32 = 32;

/// Turns each softmax under `root` into loops, and gives an error for each that means nothing.
pub fn expand_all(root: Op<'_>) -> Vec<Diagnostic<'_>> {
    root.find_all::<linalg::Softmax>().into_iter().filter_map(|softmax| expand(softmax).err()).collect()
}

fn expand(softmax: linalg::Softmax<'_>) -> Result<(), Diagnostic<'_>> {
    let (input, output) = (softmax.input(), softmax.output());
    let (Some(input_type), Some(output_type)) = (input.ty().memref(), output.ty().memref()) else {
        return Ok(());
    };
    let Some(bits) = input_type.element.float_bits().filter(|_| input_type.element == output_type.element)
    else {
        return Err(softmax.error("a softmax must read and write floats of one type"));
    };

    // Each line along the dimension is a softmax of its own.
    let mut at = Builder::before(*softmax);
    let dimension = softmax.dimension() as usize;
    let length = at.size_of(input, dimension);
    let mut others = Vec::new();
    for other in (0..input_type.shape.len()).filter(|&other| other != dimension) {
        let each = at.repeat(at.index(0), at.size_of(input, other), at.index(1));
        others.push(each.counter);
        at = each.inside;
    }
    let element = input_type.element;
    let working_type = if bits < LEAST_WORKING_BITS { at.context.parse_type("f32") } else { element };
    Line { input, output, dimension, length, others, element, working_type }.normalize(at);
    softmax.erase();
    Ok(())
}

/// The elements whose results sum to one.
struct Line<'a> {
    input: Value<'a>,
    /// It may be `input` itself.
    output: Value<'a>,
    /// The dimension that the line runs along.
    dimension: usize,
    /// The size of that dimension.
    length: Value<'a>,
    /// The indices in all other dimensions.
    others: Vec<Value<'a>>,
    /// What both memrefs hold.
    element: Type<'a>,
    /// The float type to compute in.
    working_type: Type<'a>,
}

impl<'a> Line<'a> {
    /// Writes `exp(x - max) / sum` for each `x`. With the maximum taken off, no power overflows.
    fn normalize(&self, at: Builder<'a>) {
        let along = || Bounds { lower: at.index(0), upper: self.length, step: at.index(1) };
        let zero = splat(at, self.working_type, 0);
        let minus_infinity = at.binary(OpKind::ArithDivf, splat(at, self.working_type, -1), zero);
        let [maximum] = fold(at, along(), [minus_infinity], |at, position, [maximum]| {
            [at.binary(OpKind::ArithMaxnumf, maximum, self.read(at, position))]
        });

        let power = |at: Builder<'a>, position| {
            let lowered = at.binary(OpKind::ArithSubf, self.read(at, position), maximum);
            math::Exp::new(at, lowered).value()
        };
        let [sum] = fold(at, along(), [zero], |at, position, [sum]| {
            [at.binary(OpKind::ArithAddf, sum, power(at, position))]
        });

        fold(at, along(), [], |at, position, []| {
            let share = at.binary(OpKind::ArithDivf, power(at, position), sum);
            let share = at.convert(OpKind::ArithTruncf, share, self.element);
            memref::Store::new(at, share, self.output, &self.indices(position)).build();
            []
        });
    }

    fn read(&self, at: Builder<'a>, position: Value<'a>) -> Value<'a> {
        let value = memref::Load::new(at, self.element, self.input, &self.indices(position)).value();
        at.convert(OpKind::ArithExtf, value, self.working_type)
    }

    fn indices(&self, position: Value<'a>) -> Vec<Value<'a>> {
        let mut indices = self.others.clone();
        indices.insert(self.dimension, position);
        indices
    }
}
