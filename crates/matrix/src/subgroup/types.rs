//! Reading `!gpu.mma_matrix`.

use crate::method::Factor;
use warpbound_ir::Type;
use warpbound_ops::{Dialect, OpKind};
use warpbound_target::matrix::Operand;

/// The parts of a type such as `!gpu.mma_matrix<16x8xf32, "COp">`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MatrixType<'a> {
    /// Its rows and columns. A size beyond `u32` counts as the largest.
    pub size: [u32; 2],
    /// As it is written: an integer of a factor has a sign, as in `si8`.
    pub element: Type<'a>,
    /// Its part in a product.
    pub operand: Operand,
}

impl<'a> MatrixType<'a> {
    /// The C API cannot take such a type apart, so its text is read.
    pub fn of(ty: Type<'a>) -> Option<Self> {
        if ty.dialect_name() != Dialect::Gpu.name() {
            return None;
        }
        let text = ty.to_string();
        let (shape, role) = text.strip_prefix("!gpu.mma_matrix<")?.split_once(',')?;
        let [rows, columns, element] = shape.split('x').collect::<Vec<_>>()[..] else { return None };
        let operand = match role.trim_matches([' ', '"', '>']) {
            "AOp" => Operand::A,
            "BOp" => Operand::B,
            _ => Operand::C,
        };
        let size = [rows, columns].map(|size| size.parse().unwrap_or(u32::MAX));
        Some(Self { size, element: ty.context().parse_type(element), operand })
    }

    /// Its element as `arith` computes with it, which is without a sign.
    pub(crate) fn signless(self) -> Type<'a> {
        self.element.int_bits().map_or(self.element, |bits| self.element.context().int(bits))
    }

    /// It as a factor of sums of this type, if it can be one.
    pub(crate) fn factor_of(self, sum: Type<'a>) -> Option<Factor<'a>> {
        let ty = self.signless();
        let is_unsigned = self.element == ty.context().parse_type("ui8");
        let cast = match (ty.float_bits(), sum.float_bits()) {
            _ if ty == sum => None,
            (Some(bits), Some(sum_bits)) if bits < sum_bits => Some(OpKind::ArithExtf),
            (None, None) => Some(if is_unsigned { OpKind::ArithExtui } else { OpKind::ArithExtsi }),
            _ => return None,
        };
        Some(Factor { ty, cast })
    }
}
