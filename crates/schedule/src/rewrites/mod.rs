//! Writes the ops that have no indexing maps, or no bufferization, as ops that have.

mod relayouts;
mod softmax;

pub(crate) use relayouts::rewrite_relayouts;
pub(crate) use softmax::decompose_softmax;

use crate::read::shaped;
use warpbound_ir::{Builder, DYNAMIC, Op, Type, Value};
use warpbound_ops::{linalg, memref, prelude::*, tensor};

/// One operand of a `linalg.generic`.
#[derive(Clone, Copy)]
struct Operand<'l, 'a> {
    value: Value<'a>,
    /// The loop along each of its dimensions.
    loops: &'l [usize],
}

/// A `linalg.generic` that reduces the loops that its output lacks. `body` gets an element of each input and of
/// the output, and gives the new one. Gives the result, or the output if that is a memref.
fn generic<'a>(
    at: Builder<'a>,
    inputs: &[Operand<'_, 'a>],
    output: Operand<'_, 'a>,
    body: impl FnOnce(Builder<'a>, &[Value<'a>]) -> Value<'a>,
) -> Value<'a> {
    let operands = [inputs, &[output]].concat();
    let loops: Vec<_> = (0..operands.iter().map(|operand| operand.loops.len()).max().unwrap_or(0)).collect();
    let names =
        |loops: &[usize]| loops.iter().map(|counter| format!("d{counter}")).collect::<Vec<_>>().join(", ");
    let map =
        |operand: &Operand<'_, 'a>| format!("affine_map<({}) -> ({})>", names(&loops), names(operand.loops));
    let maps: Vec<_> = operands.iter().map(|operand| at.context.parse_attr(&map(operand))).collect();
    let iterator = |counter: &usize| match output.loops.contains(counter) {
        true => at.context.parse_attr("#linalg.iterator_type<parallel>"),
        false => at.context.parse_attr("#linalg.iterator_type<reduction>"),
    };
    let iterators: Vec<_> = loops.iter().map(iterator).collect();

    let result_type = Some(output.value.ty()).filter(|ty| ty.is_tensor());
    let op = linalg::Generic::new(at, at.context.array(&maps), at.context.array(&iterators))
        .inputs(&inputs.iter().map(|input| input.value).collect::<Vec<_>>())
        .outputs(&[output.value])
        .result_tensors_types(result_type.as_slice())
        .build();
    let block = op.region().add_block();
    let element = |operand: &Operand<'_, 'a>| shaped(operand.value).expect("a ranked operand").element;
    let arguments: Vec<_> =
        operands.iter().map(|operand| block.add_argument(element(operand), at.location)).collect();
    let inside = Builder::at_end(block, at.location);
    linalg::Yield::new(inside, &[body(inside, &arguments)]).build();
    op.result_tensors().first().copied().unwrap_or(output.value)
}

/// Such as `4x?xf32`.
pub(crate) fn shape_text(shape: &[i64], element: Type<'_>) -> String {
    let size = |&size: &i64| if size == DYNAMIC { "?x".to_owned() } else { format!("{size}x") };
    format!("{}{element}", shape.iter().map(size).collect::<String>())
}

pub(crate) fn tensor_type<'a>(shape: &[i64], element: Type<'a>) -> Type<'a> {
    element.context().parse_type(&format!("tensor<{}>", shape_text(shape, element)))
}

/// One size of a ranked tensor or memref.
fn size<'a>(at: Builder<'a>, array: Value<'a>, dimension: usize) -> Value<'a> {
    match shaped(array).expect("a ranked type").shape[dimension] {
        DYNAMIC if array.ty().is_tensor() => tensor::Dim::new(at, array, at.index(dimension as i64)).value(),
        DYNAMIC => at.size_of(array, dimension),
        known => at.index(known),
    }
}

/// Makes a copy with strides a linalg op, so that it becomes a kernel. A contiguous one is a transfer's job.
pub(crate) fn rewrite_strided_copy(op: Op<'_>) {
    let Some(copy) = op.cast::<memref::Copy>() else { return };
    let (Some(from), Some(to)) = (copy.source().ty().memref(), copy.target().ty().memref()) else { return };
    if copy.source() == copy.target() || (from.is_row_major() && to.is_row_major()) {
        return;
    }
    let loops: Vec<_> = (0..from.shape.len()).collect();
    let [source, target] = [copy.source(), copy.target()].map(|value| Operand { value, loops: &loops });
    generic(Builder::before(op), &[source], target, |_, elements| elements[0]);
    op.erase();
}
