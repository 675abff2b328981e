//! The ops that multiply fragments.

use crate::{
    cells::Cell,
    fragment::{Fragment, zero},
    method::{Factor, Method, Step},
    spread::{COLUMN, ROW},
};
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{
    OpKind, amdgpu,
    arith::{self, FastMathFlags},
    nvgpu,
    prelude::*,
    vector,
};
use warpbound_target::matrix::{Family, Instruction, Operand, Shape};

const REGISTER_BITS: u32 = 32;
/// `nvgpu.mma.sync` has a lane's sums in rows of two.
const SUMS_IN_A_ROW: usize = 2;

impl<'a> Method<'a> {
    /// A × B + C, from fragments in any spreads. The result is in this method's.
    pub fn multiply(
        &self,
        at: Builder<'a>,
        a: &Fragment<'a>,
        b: &Fragment<'a>,
        c: &Fragment<'a>,
    ) -> Fragment<'a> {
        let [m, n] = c.spread.size;
        let shape = Shape::new(m, n, a.spread.size[COLUMN]);
        let a = zero_beyond(at, a.respread(at, &self.spread(Operand::A, shape)), COLUMN);
        let b = zero_beyond(at, b.respread(at, &self.spread(Operand::B, shape)), ROW);
        let c = c.respread(at, &self.spread(Operand::C, shape));
        let sums = self.accumulate(at, &a, &b, self.widen(at, &c));
        self.narrow(at, &sums)
    }

    /// The fragment of C, in the type that sums are kept in.
    pub fn widen(&self, at: Builder<'a>, c: &Fragment<'a>) -> Fragment<'a> {
        let kept = self.instruction().map_or(self.types.sum, |it| at.context.parse_type(it.c.name()));
        c.map(|sum| at.convert(OpKind::ArithExtf, sum, kept))
    }

    /// Undoes [`Self::widen`].
    pub fn narrow(&self, at: Builder<'a>, sums: &Fragment<'a>) -> Fragment<'a> {
        sums.map(|sum| at.convert(OpKind::ArithTruncf, sum, self.types.sum))
    }

    /// Adds A × B to widened sums. All three must be in this method's spreads.
    pub fn accumulate(
        &self,
        at: Builder<'a>,
        a: &Fragment<'a>,
        b: &Fragment<'a>,
        mut sums: Fragment<'a>,
    ) -> Fragment<'a> {
        let a = self.as_multiplied(at, a, self.types.a);
        let b = self.as_multiplied(at, b, self.types.b);
        let [down, across] = sums.spread.tiles();
        for depth in 0..a.spread.tiles()[COLUMN] {
            for row in 0..down {
                for column in 0..across {
                    let tiles = [a.tile([row, depth]), b.tile([depth, column]), sums.tile([row, column])];
                    let next = match self.step {
                        Step::Instruction(instruction) => self.instruct(at, instruction, tiles),
                        Step::MultiplyAdd { .. } => vec![multiply_add(at, tiles.map(|tile| tile[0]))],
                    };
                    let positions = sums.spread.positions_of([row, column]);
                    sums.values[positions].copy_from_slice(&next);
                }
            }
        }
        sums
    }

    /// An instruction extends its factors by itself.
    fn as_multiplied(&self, at: Builder<'a>, fragment: &Fragment<'a>, factor: Factor<'a>) -> Fragment<'a> {
        match (self.step, factor.cast) {
            (Step::MultiplyAdd { .. }, Some(cast)) => {
                fragment.map(|value| at.convert(cast, value, self.types.sum))
            }
            _ => fragment.clone(),
        }
    }

    /// One instruction, on a lane's elements of a tile of A, B and C.
    fn instruct(
        &self,
        at: Builder<'a>,
        instruction: Instruction,
        tiles: [&[Value<'a>]; 3],
    ) -> Vec<Value<'a>> {
        let Shape { m, n, k } = instruction.shape;
        let sizes @ [m, n, k] = [m, n, k].map(i64::from);
        if instruction.family == Family::MmaSync {
            return self.mma_sync(at, sizes, tiles);
        }
        let [a, b, c] =
            tiles.map(|tile| if let [only] = *tile { only } else { in_shape(at, tile, &[tile.len()]) });
        let sums = if instruction.family == Family::Mfma {
            amdgpu::Mfma::new(at, c.ty(), a, b, c, m, n, k).value()
        } else {
            let product = amdgpu::Wmma::new(at, c.ty(), a, b, c, m, n, k);
            product.unsigned_a(self.types.a.is_unsigned()).unsigned_b(self.types.b.is_unsigned()).value()
        };
        elements_of(at, sums)
    }

    fn mma_sync(&self, at: Builder<'a>, sizes: [i64; 3], [a, b, c]: [&[Value<'a>]; 3]) -> Vec<Value<'a>> {
        let [a, b] = [a, b].map(|tile| self.in_registers(at, tile));
        let product_with = |sums: &[Value<'a>]| {
            let sums = in_shape(at, sums, &[sums.len() / SUMS_IN_A_ROW, SUMS_IN_A_ROW]);
            let shape = at.context.array(&sizes.map(|size| at.context.i64(size)));
            elements_of(at, nvgpu::MmaSync::new(at, sums.ty(), a, b, sums, shape).value())
        };
        if self.types.sum.float_bits().is_some() {
            return product_with(c);
        }
        // The op saturates where a sum of integers must wrap around. One tile's product alone does neither.
        let products = product_with(&vec![zero(at, self.types.sum); c.len()]);
        c.iter().zip(products).map(|(&sum, product)| at.binary(OpKind::ArithAddi, sum, product)).collect()
    }

    /// A factor of `nvgpu.mma.sync`, which has a row for each register, and its sign in its type.
    fn in_registers(&self, at: Builder<'a>, tile: &[Value<'a>]) -> Value<'a> {
        let bits = tile[0].ty().scalar_bits().unwrap_or(REGISTER_BITS);
        let in_a_row = REGISTER_BITS.div_ceil(bits) as usize;
        let factor = in_shape(at, tile, &[tile.len() / in_a_row, in_a_row]);
        if !self.types.a.is_unsigned() {
            return factor;
        }
        at.bridge(factor, vector_type(at.context.parse_type("ui8"), &[tile.len() / in_a_row, in_a_row]))
    }
}

/// What overhangs along k must add nothing to the sums.
fn zero_beyond<'a>(at: Builder<'a>, mut factor: Fragment<'a>, k_axis: usize) -> Fragment<'a> {
    if factor.spread.overhangs(k_axis) {
        let cells = Cell::all(at, &factor.spread);
        zero_outside(at, &mut factor, &cells, k_axis);
    }
    factor
}

/// Makes those elements zero whose cells are beyond the edge along an axis.
pub fn zero_outside<'a>(at: Builder<'a>, factor: &mut Fragment<'a>, cells: &[Cell<'a>], axis: usize) {
    for (value, cell) in factor.values.iter_mut().zip(cells) {
        if let Some(is_inside) = cell.lines[axis].is_inside {
            *value = at.select(is_inside, *value, zero(at, value.ty()));
        }
    }
}

/// The two may fuse for `f32` and `f64`. In a narrower float, a rounding less would show.
fn multiply_add<'a>(at: Builder<'a>, [a, b, sum]: [Value<'a>; 3]) -> Value<'a> {
    let Some(bits) = sum.ty().float_bits() else {
        return at.binary(OpKind::ArithAddi, sum, at.binary(OpKind::ArithMuli, a, b));
    };
    let flags = (bits >= REGISTER_BITS).then_some(FastMathFlags::CONTRACT);
    let product = arith::Mulf::new(at, a, b).fastmath(flags).value();
    arith::Addf::new(at, sum, product).fastmath(flags).value()
}

fn vector_type<'a>(element: Type<'a>, shape: &[usize]) -> Type<'a> {
    element.vector_of(&shape.iter().map(|&size| size as i64).collect::<Vec<_>>())
}

fn in_shape<'a>(at: Builder<'a>, values: &[Value<'a>], shape: &[usize]) -> Value<'a> {
    vector::FromElements::new(at, vector_type(values[0].ty(), shape), values).value()
}

/// Those of a vector, by rows.
fn elements_of<'a>(at: Builder<'a>, whole: Value<'a>) -> Vec<Value<'a>> {
    let element =
        |position: &[i64]| vector::Extract::new(at, whole.ty().scalar(), whole, &[], position).value();
    match whole.ty().vector().map(|ty| ty.shape).as_deref() {
        Some(&[rows, columns]) => {
            (0..rows * columns).map(|flat| element(&[flat / columns, flat % columns])).collect()
        }
        Some(&[length]) => (0..length).map(|position| element(&[position])).collect(),
        _ => vec![whole],
    }
}
