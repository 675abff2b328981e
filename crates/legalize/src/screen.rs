//! Refuses valid MLIR that stock's conversions or LLVM would crash on, never finish or get wrong.

use rustc_hash::FxHashSet;
use warpbound_ir::{AffineNode, DYNAMIC, Failed, Op, Type, Value, report};
use warpbound_ops::prelude::*;

const MOST_INTEGER_BITS: u32 = 4096;
const MOST_VECTOR_ELEMENTS: i64 = 1 << 14;

/// Refuses ops outside any function of a device module, reserved names, and affine division by less than one.
pub fn check_lowerable(root: Op<'_>) -> Result<(), Failed> {
    let is_stray = |op: Op<'_>| {
        let is_declaration = matches!(
            op.name(),
            "llvm.module_flags" | "llvm.linker_options" | "llvm.mlir.global_ctors" | "llvm.mlir.global_dtors"
        );
        op.symbol_name().is_none() && !is_declaration
    };
    let strays =
        root.device_modules().into_iter().flat_map(|device| device.body().ops()).filter(|&op| is_stray(op));
    let mut errors: Vec<_> =
        strays.map(|op| op.error(format!("{} is in a gpu.module but in no function", op.name()))).collect();
    let functions =
        root.find_outermost(|op| op.is_function()).into_iter().filter(|op| op.region(0).entry().is_some());
    errors.extend(
        functions
            .filter(|op| op.symbol_name().is_some_and(|name| name.starts_with("llvm.")))
            .map(|op| op.error("a function's name cannot start with 'llvm.', which is for intrinsics")),
    );
    for op in root.find(|op| op.name().starts_with("affine.")) {
        let maps = ["map", "lowerBoundMap", "upperBoundMap"]
            .into_iter()
            .filter_map(|name| op.attr(name)?.old_affine_map());
        let mut work: Vec<_> = maps.flat_map(|map| map.1).collect();
        while let Some(expr) = work.pop() {
            match expr.node() {
                AffineNode::Mod(a, b) | AffineNode::FloorDiv(a, b) | AffineNode::CeilDiv(a, b) => match b
                    .node()
                {
                    AffineNode::Constant(divisor @ ..=0) => errors
                        .push(op.error(format!("an affine divisor is {divisor}, below the minimum of 1"))),
                    _ => work.extend([a, b]),
                },
                AffineNode::Add(a, b) | AffineNode::Mul(a, b) => work.extend([a, b]),
                _ => {}
            }
        }
    }
    report(errors)
}

/// Refuses the first value of each type that no GPU computes with, and vectors whose elements do
/// not lie side by side in their memref.
pub fn check_types(code: Op<'_>) -> Result<(), Failed> {
    let (mut seen, mut errors) = (FxHashSet::default(), Vec::new());
    code.walk_while(&mut |op| {
        let values = op.results().into_iter().chain(op.blocks().flat_map(|block| block.arguments()));
        let fresh = values.filter(|value| seen.insert(value.ty()));
        errors.extend(fresh.filter_map(|value| Some(value.location().error(objection(value.ty())?))));
        errors.extend(loose_bits(op).map(|element| {
            op.error(format!(
                "a vector of {element} is packed, but a memref of it is not: use a whole number of bytes"
            ))
        }));
        errors.extend(inner_stride(op).filter(|&stride| stride != 1).map(|stride| {
            let stride = if stride == DYNAMIC { "not known".into() } else { stride.to_string() };
            op.error(format!(
                "the innermost stride is {stride}, but {} needs 1: use a vector transfer",
                op.name()
            ))
        }));
        errors.extend(padded_row(op).map(|length| {
            op.error(format!(
                "a vector pads its rows of {length} elements, but this memref does not: use a vector transfer"
            ))
        }));
        true
    });
    report(errors)
}

/// The stride that an op ignores, since it moves a vector as one piece.
fn inner_stride(op: Op<'_>) -> Option<i64> {
    let moves_whole = matches!(
        op.name(),
        "vector.maskedload"
            | "vector.maskedstore"
            | "vector.expandload"
            | "vector.compressstore"
            | "affine.vector_load"
            | "affine.vector_store"
    );
    let values = moves_whole.then(|| [op.operands(), op.results()].concat())?;
    let memref = values.iter().find_map(|value| value.ty().memref())?;
    let has_several =
        |value: &Value<'_>| value.ty().old_vector().is_some_and(|(shape, _)| shape.last() > Some(&1));
    values.iter().any(has_several).then(|| memref.old_strides()?.0.pop())?
}

/// The length of the rows that a `vector.type_cast` would read with gaps between them.
fn padded_row(op: Op<'_>) -> Option<i64> {
    let source = (op.name() == "vector.type_cast").then(|| op.operand(0).ty().memref())??;
    let (&length, outer) = source.shape.split_last().filter(|_| source.element.old_vector().is_none())?;
    (length.count_ones() > 1 && outer.iter().any(|&size| size > 1)).then_some(length)
}

/// The element of a memref that `op` moves as a vector, if that does not fill its bytes.
fn loose_bits(op: Op<'_>) -> Option<Type<'_>> {
    let operands = (op.old_dialect() == "vector").then(|| op.operands())?;
    let element = operands.iter().find_map(|operand| operand.ty().memref())?.element;
    let is_several = |value: &Value<'_>| {
        value.ty().old_vector().is_some_and(|(shape, held)| held == element && shape.last() > Some(&1))
    };
    let is_contiguous = !matches!(op.name(), "vector.gather" | "vector.scatter");
    let is_loose = element.scalar_bits().is_some_and(|bits| bits < 8 || !bits.is_power_of_two());
    (is_contiguous && is_loose && operands.iter().chain(&op.results()).any(is_several)).then_some(element)
}

/// Refuses a use of the size of dynamic shared memory, which stock's conversion makes zero.
pub fn check_dynamic_shared(device: Op<'_>) -> Result<(), Failed> {
    let asks = |op: Op<'_>| {
        op.name() == "memref.dim"
            && op.operand(0).old_produced_by("gpu.dynamic_shared_memory").is_some()
            && op.is_used()
    };
    let message = "the size of dynamic shared memory cannot be read: give it one with memref.view";
    report(device.find(asks).into_iter().map(|op| op.error(message)))
}

fn objection(ty: Type<'_>) -> Option<String> {
    let elements = ty.old_vector().map_or(1, |(shape, _)| shape.into_iter().fold(1, i64::saturating_mul));
    match (ty.scalar().int_bits(), ty.scalar().float_bits()) {
        _ if ty.is_scalable() => Some(format!("{ty} is scalable, but a GPU's vectors have a fixed size")),
        _ if elements > MOST_VECTOR_ELEMENTS => {
            Some(format!("{ty} has {elements} elements, above the limit of {MOST_VECTOR_ELEMENTS}"))
        }
        (Some(bits), _) if bits > MOST_INTEGER_BITS => {
            Some(format!("an integer has {bits} bits, above the limit of {MOST_INTEGER_BITS}"))
        }
        (_, Some(bits @ 65..)) => Some(format!("a float has {bits} bits, above the limit of 64")),
        _ => None,
    }
}
