//! Whether `wmma` can serve a module's `gpu.subgroup_mma_*`, and what it then needs of them.
//!
//! PTX does not say which lane holds which element of its matrices. So they serve only a module that
//! never needs to know, and any other has all of its matrices held in layouts that are known.

use warpbound_ir::{Op, Value};
use warpbound_matrix::subgroup::{MatrixType, is_matrix_op};
use warpbound_ops::{
    Typed,
    gpu::{self, MMAElementwiseOp},
    prelude::*,
};
use warpbound_target::{
    Target,
    matrix::{Operand, Shape},
};

/// The rows of a matrix in memory must be a multiple of this many bits apart.
const ROW_ALIGNMENT_BITS: i64 = 128;
/// A factor of `f16` must start at a multiple of this many elements.
const HALVES_IN_ALIGNMENT: u32 = 16;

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
    let loads = device.find_all::<gpu::SubgroupMmaLoadMatrix>();
    !device.any(|op| is_matrix_op(op) && !serves_op(op, &loads, target))
}

/// `wmma.mma` must name the order in which each factor was loaded. The op's own transposes are only hints
/// of that, which stock's `--convert-vector-to-gpu` leaves out.
pub fn name_orders(device: Op<'_>) {
    let loads = device.find_all::<gpu::SubgroupMmaLoadMatrix>();
    for product in device.find_all::<gpu::SubgroupMmaCompute>() {
        if let Some([a, b]) = transposes(product, &loads) {
            product.set_a_transpose(a);
            product.set_b_transpose(b);
        }
    }
}

/// Whether A and B were loaded transposed. A factor that has been handed on may come from any of the module's
/// `loads` of its type, so it is `None` if those differ. If there are none, the product's hint stands.
fn transposes<'a>(
    product: gpu::SubgroupMmaCompute<'a>,
    loads: &[gpu::SubgroupMmaLoadMatrix<'a>],
) -> Option<[bool; 2]> {
    let is_transposed = |factor: Value<'a>, hint: bool| {
        if let Some(load) = factor.produced_by::<gpu::SubgroupMmaLoadMatrix>() {
            return Some(load.transpose());
        }
        let mut orders =
            loads.iter().filter(|load| load.res().ty() == factor.ty()).map(|load| load.transpose());
        let first = orders.next().unwrap_or(hint);
        orders.all(|other| other == first).then_some(first)
    };
    Some([
        is_transposed(product.op_a(), product.a_transpose())?,
        is_transposed(product.op_b(), product.b_transpose())?,
    ])
}

/// Whether it takes a narrow factor out of a wider matrix. Of such tiles side by side, every other one is misaligned.
fn is_narrow_part(load: gpu::SubgroupMmaLoadMatrix<'_>, matrix: MatrixType<'_>) -> bool {
    let [rows, columns] = matrix.size;
    let width = if load.transpose() { rows } else { columns };
    let is_factor_of_halves = matrix.operand != Operand::C && matrix.element.to_string() == "f16";
    is_factor_of_halves && width < HALVES_IN_ALIGNMENT && load.lead_dimension() > width.into()
}

fn serves_op<'a>(op: Op<'a>, loads: &[gpu::SubgroupMmaLoadMatrix<'a>], target: Target) -> bool {
    let values = op.operands().into_iter().chain(op.results());
    let matrices: Vec<_> = values.map(Value::ty).filter_map(MatrixType::of).collect();
    let has_rows_apart = |lead: i64| {
        let bits = matrices[0].element.scalar_bits().unwrap_or(1);
        i32::try_from(lead).is_ok() && lead * i64::from(bits) % ROW_ALIGNMENT_BITS == 0
    };
    let is_lowered = match op.typed() {
        Typed::GpuSubgroupMmaLoadMatrix(load) => {
            has_rows_apart(load.lead_dimension()) && !is_narrow_part(load, matrices[0])
        }
        Typed::GpuSubgroupMmaStoreMatrix(store) => has_rows_apart(store.lead_dimension()),
        Typed::GpuSubgroupMmaCompute(product) => transposes(product, loads).is_some(),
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
