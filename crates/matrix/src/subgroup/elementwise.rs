//! What `gpu.subgroup_mma_elementwise` does to each element.

use super::MatrixType;
use warpbound_ir::{Builder, Diagnostic, Type, Value};
use warpbound_ops::{
    OpKind,
    gpu::{self, MMAElementwiseOp},
    llvm,
    prelude::*,
};

/// One kind of the op.
pub struct Arithmetic {
    /// The op of `arith`.
    kind: OpKind,
    /// How many matrices it takes.
    operand_count: usize,
    /// Whether it is for floats, or else for integers.
    takes_floats: bool,
}

impl Arithmetic {
    /// That of an op, if its types fit its kind. The op's verifier does not ask that.
    pub fn of(op: gpu::SubgroupMmaElementwise<'_>) -> Result<Self, Diagnostic<'_>> {
        let arithmetic = Self::of_kind(op.op_type());
        let refuse = |reason: String| Err(op.error(format!("{} of this kind {reason}", op.name())));
        let ty = op.res().ty();
        let result = MatrixType::of(ty).expect("a verified op gives a matrix");
        let matrices: Vec<_> =
            op.args().into_iter().filter_map(|matrix| MatrixType::of(matrix.ty())).collect();

        if arithmetic.takes_floats != result.element.float_bits().is_some() {
            return refuse(format!("does not apply to the elements of {ty}"));
        }
        if arithmetic.extends() {
            let is_narrower = |matrix: MatrixType<'_>| {
                matrix.element.float_bits().is_some_and(|bits| Some(bits) < result.element.float_bits())
            };
            if !matches!(matrices[..], [matrix] if matrix.size == result.size && is_narrower(matrix)) {
                return refuse(format!("takes one matrix of the shape of {ty}, with narrower floats"));
            }
        } else if matrices != vec![result; arithmetic.operand_count] {
            return refuse(format!("takes {} of type {ty}", arithmetic.operand_count));
        }
        Ok(arithmetic)
    }

    fn of_kind(operation: MMAElementwiseOp) -> Self {
        use {MMAElementwiseOp::*, OpKind::*};
        let on_floats = |kind| Self { kind, operand_count: 2, takes_floats: true };
        let on_integers = |kind| Self { kind, operand_count: 2, takes_floats: false };
        match operation {
            Addf => on_floats(ArithAddf),
            Subf => on_floats(ArithSubf),
            Mulf => on_floats(ArithMulf),
            Divf => on_floats(ArithDivf),
            Maxf => on_floats(ArithMaximumf),
            Minf => on_floats(ArithMinimumf),
            Negatef => Self { operand_count: 1, ..on_floats(ArithNegf) },
            Extf => Self { operand_count: 1, ..on_floats(ArithExtf) },
            Addi => on_integers(ArithAddi),
            Subi => on_integers(ArithSubi),
            Muli => on_integers(ArithMuli),
            Divs => on_integers(ArithDivsi),
            Divu => on_integers(ArithDivui),
            Negates => Self { operand_count: 1, ..on_integers(ArithSubi) },
        }
    }

    /// Whether its result has wider elements than its operand.
    pub fn extends(&self) -> bool {
        self.kind == OpKind::ArithExtf
    }

    /// Does it to vectors or scalars, with a result of type `ty`.
    pub fn build<'a>(&self, at: Builder<'a>, operands: &[Value<'a>], ty: Type<'a>) -> Value<'a> {
        match *operands {
            // `arith` negates an integer by taking it from zero.
            [value] if !self.takes_floats => at.binary(self.kind, llvm::MlirZero::new(at, ty).value(), value),
            _ => at.of_kind(self.kind, operands).value(ty),
        }
    }
}
