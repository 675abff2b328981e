//! Refuses valid MLIR that stock's conversions or LLVM would crash on, or never finish.

use rustc_hash::FxHashSet;
use warpbound_ir::{AffineNode, Failed, Op, Type, report};

const MOST_INTEGER_BITS: u32 = 4096;
const MOST_VECTOR_ELEMENTS: i64 = 1 << 14;

/// Refuses ops outside any function of a device module, and affine division by less than one.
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
    for op in root.find(|op| op.name().starts_with("affine.")) {
        let maps = ["map", "lowerBoundMap", "upperBoundMap"]
            .into_iter()
            .filter_map(|name| op.attr(name)?.affine_map());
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

/// Refuses the first value of each type that no GPU computes with.
pub fn check_types(code: Op<'_>) -> Result<(), Failed> {
    let (mut seen, mut errors) = (FxHashSet::default(), Vec::new());
    code.walk_while(&mut |op| {
        let values = op.results().into_iter().chain(op.blocks().flat_map(|block| block.arguments()));
        let fresh = values.filter(|value| seen.insert(value.ty()));
        errors.extend(fresh.filter_map(|value| Some(value.location().error(objection(value.ty())?))));
        true
    });
    report(errors)
}

fn objection(ty: Type<'_>) -> Option<String> {
    let elements = ty.vector().map_or(1, |(shape, _)| shape.into_iter().fold(1, i64::saturating_mul));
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
