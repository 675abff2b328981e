//! The spread of each type of matrix in a module. Any choice is right, since an op that needs another
//! has the lanes exchange their elements. These are the choices for which that is rare.

use super::{MatrixType, ops::Product};
use crate::{fragment::Fragment, method::Chip, spread::Spread};
use warpbound_ir::{Op, Type};
use warpbound_ops::{Typed, gpu, prelude::*};

/// The types that have been seen, with their spreads.
pub struct Spreads<'a> {
    lanes: u32,
    /// Earlier ones count first.
    chosen: Vec<Choice<'a>>,
}

struct Choice<'a> {
    ty: MatrixType<'a>,
    spread: Spread,
}

impl<'a> Spreads<'a> {
    /// For the checked matrix ops of a module.
    pub fn choose(ops: &[Op<'a>], chip: Chip) -> Self {
        let mut spreads = Self { lanes: chip.lanes, chosen: Vec::new() };
        // A type is held as its first product wants it.
        for op in ops.iter().filter_map(|op| op.cast::<gpu::SubgroupMmaCompute>()) {
            let Some(product) = Product::of(op) else { continue };
            let method = product.method(chip);
            let choice = |ty: MatrixType<'a>| Choice { ty, spread: method.spread(ty.operand, product.shape) };
            spreads.chosen.extend(product.operands.map(choice));
        }
        // But where lanes name their own elements, they must have each element once.
        for &op in ops {
            let matrix = match op.typed() {
                Typed::GpuSubgroupMmaExtractThreadLocal(extract) => extract.matrix(),
                Typed::GpuSubgroupMmaInsertThreadLocal(insert) => insert.matrix(),
                _ => continue,
            };
            if let Some(ty) = MatrixType::of(matrix.ty())
                && !spreads.of(ty).is_exact()
            {
                spreads.chosen.insert(0, Choice { ty, spread: Spread::even(ty.size, chip.lanes) });
            }
        }
        spreads
    }

    /// A type that is in no product is held like one that differs only in its elements.
    pub fn of(&mut self, ty: MatrixType<'a>) -> Spread {
        if let Some(choice) = self.chosen.iter().find(|choice| choice.ty == ty) {
            return choice.spread.clone();
        }
        let is_alike = |choice: &&Choice<'a>| choice.ty.size == ty.size && choice.ty.operand == ty.operand;
        let alike = self.chosen.iter().find(is_alike).map(|choice| choice.spread.clone());
        let spread = alike.unwrap_or_else(|| Spread::even(ty.size, self.lanes));
        self.chosen.push(Choice { ty, spread: spread.clone() });
        spread
    }

    /// For a matrix, the type of its fragment. Any other type stays.
    pub fn converted(&mut self, ty: Type<'a>) -> Type<'a> {
        MatrixType::of(ty).map_or(ty, |matrix| Fragment::packed_type(&self.of(matrix), matrix.signless()))
    }
}
