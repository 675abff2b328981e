//! Chooses how a warp computes a product: by one of the chip's instructions, or by plain multiply-adds.

use crate::spread::{Pair, Spread};
use std::{cmp::Reverse, fmt};
use warpbound_ir::Type;
use warpbound_ops::OpKind;
use warpbound_target::{
    Target,
    matrix::{Digit, Element, Family, Instruction, Layout, Operand, Shape, instructions},
};

/// The lanes that lie side by side in a row of sums, where no instruction decides that.
const LANES_IN_A_ROW: u32 = 8;
/// A larger instruction is no faster, and takes more registers.
const USUAL_ROWS: u32 = 16;

/// What products are computed for.
#[derive(Clone, Copy)]
pub struct Chip {
    /// With none, no instruction is used.
    pub target: Option<Target>,
    /// The lanes of a warp.
    pub lanes: u32,
    /// Whether sums of 16-bit floats may be kept in `f32`, and so be rounded less often than is written.
    pub may_widen_sums: bool,
}

/// The types of a product.
#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub a: Factor<'a>,
    pub b: Factor<'a>,
    /// That in which the factors are multiplied and added.
    pub sum: Type<'a>,
}

/// The elements of one factor.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    pub ty: Type<'a>,
    /// The op that converts them to the type of the sums, if they have another.
    pub cast: Option<OpKind>,
}

impl Factor<'_> {
    pub fn is_unsigned(self) -> bool {
        self.cast == Some(OpKind::ArithExtui)
    }

    /// As an instruction would take it: unchanged, or extended.
    fn element(self) -> Option<Element> {
        use {Element::*, OpKind::*};
        let is_exact = self.cast.is_none_or(|cast| matches!(cast, ArithExtf | ArithExtsi | ArithExtui));
        let element = Element::named(&self.ty.to_string())?;
        (is_exact && matches!(element, F64 | F32 | F16 | Bf16 | I8)).then_some(element)
    }
}

impl fmt::Display for Factor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_unsigned() { "unsigned " } else { "" }, self.ty)
    }
}

impl fmt::Display for Types<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} * {} + {}", self.a, self.b, self.sum)
    }
}

/// The m, n and k of a product. `None` is known only at run time.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub m: Option<u32>,
    pub n: Option<u32>,
    pub k: Option<u32>,
}

impl Sizes {
    pub fn of(Shape { m, n, k }: Shape) -> Self {
        Self { m: Some(m), n: Some(n), k: Some(k) }
    }

    /// The multiply-adds of whole tiles that cover it, without the sizes that are not known.
    fn covered_by(self, tile: Shape) -> u128 {
        let cover = |size: Option<u32>, step| size.map_or(1, |size| u128::from(size).next_multiple_of(step));
        cover(self.m, tile.m.into()) * cover(self.n, tile.n.into()) * cover(self.k, tile.k.into())
    }

    fn are_multiples_of(self, tile: Shape) -> bool {
        self.covered_by(tile) == self.covered_by(Shape::new(1, 1, 1))
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [m, n, k] = [self.m, self.n, self.k].map(|size| size.map_or("?".into(), |size| size.to_string()));
        write!(f, "{m}x{n}x{k}")
    }
}

/// Which instructions a product may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Those of whose sizes its own are multiples, as far as they are known.
    Whole,
    /// Any of its types.
    Overhanging,
}

/// Why a product takes no instruction.
#[derive(Clone, Copy)]
pub enum Lack {
    NoChip,
    /// The chip has none for these types.
    Types(Target),
    /// It has one, but that would round the sums less often.
    Rounding(Instruction),
    /// It has some, of which this is the smallest.
    Shape(Instruction),
}

/// How one tile of a product is computed.
#[derive(Clone, Copy)]
pub enum Step {
    Instruction(Instruction),
    /// Each lane does one multiply-add. The lanes form these rows and columns.
    MultiplyAdd {
        lanes: Pair<u32>,
        lack: Lack,
    },
}

/// How a warp computes a product.
#[derive(Clone, Copy)]
pub struct Method<'a> {
    pub types: Types<'a>,
    pub step: Step,
}

impl<'a> Method<'a> {
    pub fn choose(chip: Chip, types: Types<'a>, sizes: Sizes, fit: Fit) -> Self {
        let step = match best_instruction(chip, types, sizes, fit) {
            Ok(instruction) => Step::Instruction(instruction),
            Err(lack) => Step::MultiplyAdd { lanes: arrange_lanes(chip.lanes, sizes), lack },
        };
        Self { types, step }
    }

    /// The sizes of one step.
    pub fn tile(&self) -> Shape {
        match self.step {
            Step::Instruction(instruction) => instruction.shape,
            Step::MultiplyAdd { lanes: [rows, columns], .. } => Shape::new(rows, columns, 1),
        }
    }

    /// How the warp must hold an operand of a product of this shape.
    pub fn spread(&self, operand: Operand, shape: Shape) -> Spread {
        let layout = match self.step {
            Step::Instruction(instruction) => instruction.layout(operand),
            // A lane needs the row of A and the column of B that its sum is in.
            Step::MultiplyAdd { lanes: [rows, columns], .. } => {
                let digits = match operand {
                    Operand::A => [Digit::copies(columns), Digit::rows(rows, 1)],
                    Operand::B => [Digit::columns(columns, 1), Digit::copies(rows)],
                    Operand::C => [Digit::columns(columns, 1), Digit::rows(rows, 1)],
                };
                Layout::new(&digits, &[])
            }
        };
        Spread::new(layout, self.tile().of(operand), shape.of(operand))
    }

    /// The instruction, if it takes one.
    pub fn instruction(&self) -> Option<Instruction> {
        match self.step {
            Step::Instruction(instruction) => Some(instruction),
            Step::MultiplyAdd { .. } => None,
        }
    }

    /// What it is and why, for people.
    pub fn describe(&self, sizes: Sizes) -> String {
        let lack = match self.step {
            Step::MultiplyAdd { lack, .. } => lack,
            Step::Instruction(instruction) if [sizes.m, sizes.n, sizes.k].contains(&None) => {
                return format!(
                    "{instruction}, since the types allow it; tiles are cut at the run-time sizes"
                );
            }
            Step::Instruction(instruction) => {
                return format!("{instruction}, since the types and sizes allow it");
            }
        };
        let reason = match lack {
            Lack::NoChip => "no chip is named".into(),
            Lack::Types(target) => format!("Warpbound has no instruction for {} on {target}", self.types),
            Lack::Rounding(instruction) => format!(
                "{instruction} would not round each sum to {}: add in f32, or allow that with --fast-math",
                self.types.sum
            ),
            Lack::Shape(instruction) => format!("the sizes are no multiples of those of {instruction}"),
        };
        format!("plain multiply-adds, since {reason}")
    }
}

fn best_instruction(chip: Chip, types: Types<'_>, sizes: Sizes, fit: Fit) -> Result<Instruction, Lack> {
    let target = chip.target.ok_or(Lack::NoChip)?;
    // A sum of 16 bits goes through an instruction with sums of `f32`, which every chip has.
    let has_narrow_sums = types.sum.float_bits() == Some(Element::F16.bits());
    let sum = if has_narrow_sums { Some(Element::F32) } else { Element::named(&types.sum.to_string()) };
    let wanted = [types.a.element(), types.b.element(), sum];
    let mut candidates = instructions(target);
    candidates.retain(|it| {
        it.blocks == 1 && [it.a, it.b, it.c].map(Some) == wanted && takes_signs(it.family, types)
    });

    let work = |it: &Instruction| it.shape.m * it.shape.n * it.shape.k;
    let smallest = candidates.iter().copied().min_by_key(work).ok_or(Lack::Types(target))?;
    candidates.retain(|it| fit == Fit::Overhanging || sizes.are_multiples_of(it.shape));
    let cost = |it: &Instruction| (sizes.covered_by(it.shape), it.shape.m > USUAL_ROWS, Reverse(work(it)));
    let best = candidates.into_iter().min_by_key(cost).ok_or(Lack::Shape(smallest))?;
    if has_narrow_sums && !chip.may_widen_sums { Err(Lack::Rounding(best)) } else { Ok(best) }
}

/// Whether MLIR's op for a family can read each factor with its sign, or without.
fn takes_signs(family: Family, types: Types<'_>) -> bool {
    match family {
        Family::Mfma => !types.a.is_unsigned() && !types.b.is_unsigned(),
        Family::MmaSync => types.a.is_unsigned() == types.b.is_unsigned(),
        Family::WmmaGfx11 | Family::WmmaGfx12 => true,
    }
}

/// Rows and columns of lanes, so that few are beyond the edges of a narrow or flat matrix.
fn arrange_lanes(lanes: u32, sizes: Sizes) -> Pair<u32> {
    let most = |size: Option<u32>| size.map_or(lanes, |size| size.min(lanes).next_power_of_two());
    let usual_columns = LANES_IN_A_ROW.min(most(sizes.n));
    let rows = (lanes / usual_columns.min(lanes)).min(most(sizes.m));
    [rows, lanes / rows]
}
