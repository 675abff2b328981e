//! Each op, in terms of a lane's own elements.

use super::{
    Arithmetic, MatrixType,
    spreads::Spreads,
    tiles::{Place, Tile},
};
use crate::{
    cells::{Cell, when_all},
    fragment::{Fragment, sync_lanes},
    method::{Chip, Fit, Method, Sizes, Types},
    spread::{COLUMN, ROW},
};
use warpbound_analysis::ranges::WARP_SIZE;
use warpbound_ir::{Builder, DYNAMIC, Diagnostic, Op, Value};
use warpbound_ops::{Typed, gpu, prelude::*, vector};
use warpbound_target::matrix::Shape;

/// The most rows or columns of a matrix, which must fit in a warp's registers.
const LARGEST_SIDE: u32 = 64;
/// The warp that most code with these ops is written for.
const USUAL_LANES: u32 = 32;

/// What a `gpu.subgroup_mma_compute` multiplies.
pub struct Product<'a> {
    /// A, B and C.
    pub operands: [MatrixType<'a>; 3],
    pub shape: Shape,
    types: Types<'a>,
}

impl<'a> Product<'a> {
    /// `None` if a factor cannot be extended to the type of the sums.
    pub fn of(op: gpu::SubgroupMmaCompute<'a>) -> Option<Self> {
        let operands @ [a, b, c] = [op.op_a(), op.op_b(), op.op_c()].map(type_of);
        let sum = c.element;
        let types = Types { a: a.factor_of(sum)?, b: b.factor_of(sum)?, sum };
        Some(Self { operands, shape: Shape::new(c.size[ROW], c.size[COLUMN], a.size[COLUMN]), types })
    }

    pub fn method(&self, chip: Chip) -> Method<'a> {
        Method::choose(chip, self.types, Sizes::of(self.shape), Fit::Overhanging)
    }
}

fn type_of(matrix: Value<'_>) -> MatrixType<'_> {
    MatrixType::of(matrix.ty()).expect("a verified op has a matrix there")
}

/// Refuses what the op's verifier lets through, and that has no meaning.
pub fn check(op: Op<'_>, lanes: u32) -> Result<(), Diagnostic<'_>> {
    for value in op.operands().into_iter().chain(op.results()) {
        let sides = MatrixType::of(value.ty()).into_iter().flat_map(|matrix| matrix.size);
        if sides.into_iter().any(|side| !(1..=LARGEST_SIDE).contains(&side)) {
            return Err(
                op.error(format!("{} must have from 1 to {LARGEST_SIDE} rows and columns", value.ty()))
            );
        }
    }
    match op.typed() {
        Typed::GpuSubgroupMmaElementwise(op) => Arithmetic::of(op).map(drop),
        Typed::GpuSubgroupMmaCompute(compute) if Product::of(compute).is_none() => Err(op.error(format!(
            "{} cannot extend its factors to the elements of {}",
            op.name(),
            compute.res().ty()
        ))),
        Typed::GpuSubgroupMmaLoadMatrix(load) => check_indices(op, load.src_memref(), &load.indices()),
        Typed::GpuSubgroupMmaStoreMatrix(store) => check_indices(op, store.dst_memref(), &store.indices()),
        Typed::GpuSubgroupMmaExtractThreadLocal(local) => {
            check_position(op, local.matrix(), &local.indices(), lanes)
        }
        Typed::GpuSubgroupMmaInsertThreadLocal(local) if local.res().ty() != local.matrix().ty() => {
            Err(op.error(format!("{} must give the type of matrix that it takes", op.name())))
        }
        Typed::GpuSubgroupMmaInsertThreadLocal(local) => {
            check_position(op, local.matrix(), &local.indices(), lanes)
        }
        _ => Ok(()),
    }
}

fn check_indices<'a>(op: Op<'a>, memref: Value<'a>, indices: &[Value<'a>]) -> Result<(), Diagnostic<'a>> {
    match memref.ty().memref() {
        Some(ty) if ty.shape.len() == indices.len() && ty.strided_layout().is_some() => Ok(()),
        _ => Err(op
            .error(format!("{} needs a strided memref, and an index for each of its dimensions", op.name()))),
    }
}

/// A lane's elements are numbered along one axis, and each lane has an equal share.
fn check_position<'a>(
    op: Op<'a>,
    matrix: Value<'a>,
    indices: &[Value<'a>],
    lanes: u32,
) -> Result<(), Diagnostic<'a>> {
    let Some((position, outer)) = indices.split_last() else {
        return Err(op.error(format!("{} needs an index", op.name())));
    };
    if outer.iter().any(|index| index.constant() != Some(0)) {
        return Err(
            op.error(format!("{} numbers a lane's elements by its last index: others must be 0", op.name()))
        );
    }
    let elements: u32 = type_of(matrix).size.into_iter().product();
    if !elements.is_multiple_of(lanes) {
        return Err(op.error(format!("{lanes} lanes cannot have equal shares of {}", matrix.ty())));
    }
    let share = i64::from(elements / lanes);
    match position.constant() {
        Some(position) if !(0..share).contains(&position) => Err(op.error(format!(
            "each of {lanes} lanes has {share} elements of {}, and so no element {position}",
            matrix.ty()
        ))),
        _ => Ok(()),
    }
}

/// Rewrites checked ops. Until the module is retyped, casts stand between matrices and their fragments.
pub struct Rewriter<'a, 's> {
    pub chip: Chip,
    pub spreads: &'s mut Spreads<'a>,
}

impl<'a> Rewriter<'a, '_> {
    pub fn rewrite(&mut self, op: Op<'a>) {
        let at = Builder::before(op);
        let result = match op.typed() {
            Typed::GpuSubgroupMmaStoreMatrix(store) => {
                self.store(at, store);
                return op.erase();
            }
            Typed::GpuSubgroupMmaLoadMatrix(load) => self.load(at, load),
            Typed::GpuSubgroupMmaCompute(compute) => self.compute(at, compute),
            Typed::GpuSubgroupMmaElementwise(elementwise) => self.elementwise(at, elementwise),
            Typed::GpuSubgroupMmaConstantMatrix(constant) => {
                let ty = type_of(constant.res());
                Fragment::splat(&self.spreads.of(ty), at.bridge(constant.value(), ty.signless())).pack(at)
            }
            Typed::GpuSubgroupMmaExtractThreadLocal(extract) => {
                let packed = self.packed(at, extract.matrix());
                vector::Extract::new(at, packed.ty().scalar(), packed, &last(extract.indices()), &[DYNAMIC])
                    .value()
            }
            Typed::GpuSubgroupMmaInsertThreadLocal(insert) => {
                let packed = self.packed(at, insert.matrix());
                let value = at.bridge(insert.value(), packed.ty().scalar());
                vector::Insert::new(at, packed.ty(), value, packed, &last(insert.indices()), &[DYNAMIC])
                    .value()
            }
            _ => return,
        };
        op.replace_with(&[at.bridge(result, op.result(0).ty())]);
    }

    fn load(&mut self, at: Builder<'a>, op: gpu::SubgroupMmaLoadMatrix<'a>) -> Value<'a> {
        let ty = type_of(op.res());
        let place = Place {
            memref: op.src_memref(),
            indices: op.indices(),
            lead: op.lead_dimension(),
            is_transposed: op.transpose(),
        };
        let tile = self.tile(at, &place, ty);
        let spread = self.spreads.of(ty);
        let values = Cell::all(at, &spread).into_iter().map(|cell| tile.load(at, cell.indices())).collect();
        Fragment { spread, values }.pack(at)
    }

    /// The op is the whole warp's, so it is in order with the warp's other loads and stores of matrices.
    fn store(&mut self, at: Builder<'a>, op: gpu::SubgroupMmaStoreMatrix<'a>) {
        let place = Place {
            memref: op.dst_memref(),
            indices: op.indices(),
            lead: op.lead_dimension(),
            is_transposed: op.transpose(),
        };
        let tile = self.tile(at, &place, type_of(op.src()));
        let fragment = self.fragment(at, op.src());
        sync_lanes(at, self.chip.lanes);
        for (cell, value) in Cell::all(at, &fragment.spread).into_iter().zip(fragment.values) {
            tile.store(when_all(at, cell.conditions()), value, cell.indices());
        }
        sync_lanes(at, self.chip.lanes);
    }

    /// Code that takes each 32 threads for a warp would mix two matrices in a wider one. Only a kernel that
    /// has been mapped for this chip's warps is sure not to.
    fn tile(&self, at: Builder<'a>, place: &Place<'a>, ty: MatrixType<'a>) -> Tile<'a> {
        let tile = Tile::new(at, place, ty);
        let is_mapped = at.parent().is_some_and(|op| {
            op.ancestors().chain([op]).any(|outer| outer.is_function() && outer.has(WARP_SIZE))
        });
        if self.chip.lanes > USUAL_LANES && !is_mapped {
            tile.assert_same(at, self.chip.lanes);
        }
        tile
    }

    /// A fragment is of the matrix itself however that was loaded, so the op's transposes say nothing new.
    fn compute(&mut self, at: Builder<'a>, op: gpu::SubgroupMmaCompute<'a>) -> Value<'a> {
        let method = Product::of(op).expect("a checked op").method(self.chip);
        let [a, b, c] = [op.op_a(), op.op_b(), op.op_c()].map(|matrix| self.fragment(at, matrix));
        method.multiply(at, &a, &b, &c).respread(at, &c.spread).pack(at)
    }

    fn elementwise(&mut self, at: Builder<'a>, op: gpu::SubgroupMmaElementwise<'a>) -> Value<'a> {
        let arithmetic = Arithmetic::of(op).ok().expect("a checked op");
        let mut operands: Vec<_> = op.args().into_iter().map(|matrix| self.packed(at, matrix)).collect();
        if arithmetic.extends() {
            let spread = self.spreads.of(type_of(op.res()));
            operands = vec![self.fragment(at, op.args()[0]).respread(at, &spread).pack(at)];
        }
        arithmetic.build(at, &operands, self.spreads.converted(op.res().ty()))
    }

    fn packed(&mut self, at: Builder<'a>, matrix: Value<'a>) -> Value<'a> {
        at.bridge(matrix, self.spreads.converted(matrix.ty()))
    }

    fn fragment(&mut self, at: Builder<'a>, matrix: Value<'a>) -> Fragment<'a> {
        Fragment::unpack(at, &self.spreads.of(type_of(matrix)), self.packed(at, matrix))
    }
}

/// Only the last of a checked op's indices counts.
fn last(mut indices: Vec<Value<'_>>) -> Vec<Value<'_>> {
    indices.split_off(indices.len() - 1)
}
