//! Whether `wmma` can serve a module's `gpu.subgroup_mma_*`.
//!
//! PTX does not say which lane holds which element of its matrices. So they serve only a module that
//! never needs to know, and any other has all of its matrices held in layouts that are known.

use warpbound_ir::{Op, Value};
use warpbound_matrix::subgroup::{MatrixType, is_matrix_op};
use warpbound_ops::{Typed, gpu::MMAElementwiseOp, prelude::*};
use warpbound_target::{
    Target,
    matrix::{Operand, Shape},
};

/// The rows of a matrix in memory must be a multiple of this many bits apart.
const ROW_ALIGNMENT_BITS: i64 = 128;

/// The products of one type of factor.
struct Products {
    /// The first generation that has them.
    since: u32,
    factor: &'static str,
    sums: &'static [&'static str],
    shapes: &'static [Shape],
}

const OF_SIXTEEN: &[Shape] = &[Shape::new(16, 16, 16), Shape::new(32, 8, 16), Shape::new(8, 32, 16)];

/// The other two shapes of integers have a fragment of one register, which stock gives the wrong type.
const SQUARE: &[Shape] = &[Shape::new(16, 16, 16)];

const PRODUCTS: &[Products] = &[
    Products { since: 70, factor: "f16", sums: &["f16", "f32"], shapes: OF_SIXTEEN },
    Products { since: 72, factor: "si8", sums: &["i32"], shapes: SQUARE },
    Products { since: 72, factor: "ui8", sums: &["i32"], shapes: SQUARE },
    Products { since: 80, factor: "f32", sums: &["f32"], shapes: &[Shape::new(16, 16, 8)] },
    Products { since: 80, factor: "f64", sums: &["f64"], shapes: &[Shape::new(8, 8, 4)] },
];

/// Whether the chip has an instruction for each such op of a module, which stock lowers it to.
pub fn serves(device: Op<'_>, target: Target) -> bool {
    !device.any(|op| is_matrix_op(op) && !serves_op(op, target))
}

fn serves_op(op: Op<'_>, target: Target) -> bool {
    let values = op.operands().into_iter().chain(op.results());
    let matrices: Vec<_> = values.map(Value::ty).filter_map(MatrixType::of).collect();
    let has_rows_apart = |lead: i64| {
        let bits = matrices[0].element.scalar_bits().unwrap_or(1);
        i32::try_from(lead).is_ok() && lead * i64::from(bits) % ROW_ALIGNMENT_BITS == 0
    };
    let is_lowered = match op.typed() {
        Typed::GpuSubgroupMmaLoadMatrix(load) => has_rows_apart(load.lead_dimension()),
        Typed::GpuSubgroupMmaStoreMatrix(store) => has_rows_apart(store.lead_dimension()),
        Typed::GpuSubgroupMmaCompute(_) => true,
        Typed::GpuSubgroupMmaElementwise(elementwise) => elementwise.op_type() != MMAElementwiseOp::Extf,
        // Stock does not pack a value into the integers that hold the other factors.
        Typed::GpuSubgroupMmaConstantMatrix(_) => {
            matrices[0].operand == Operand::C || matrices[0].element.to_string() == "f16"
        }
        _ => false,
    };
    is_lowered
        && PRODUCTS.iter().any(|products| target.generation() >= products.since && products.have(&matrices))
}

impl Products {
    /// Whether these are all operands of one of them.
    fn have(&self, matrices: &[MatrixType<'_>]) -> bool {
        let is_operand = |matrix: &MatrixType<'_>, shape: Shape| {
            let element = matrix.element.to_string();
            let elements = if matrix.operand == Operand::C { self.sums } else { &[self.factor] };
            shape.of(matrix.operand) == matrix.size && elements.contains(&element.as_str())
        };
        self.shapes.iter().any(|&shape| matrices.iter().all(|matrix| is_operand(matrix, shape)))
    }
}
