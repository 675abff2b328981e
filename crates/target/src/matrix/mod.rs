//! The matrix instructions of a warp: which each chip has, and which lane holds which element.
//!
//! An instruction computes D = A × B + C, where A has `m` rows and `k` columns, and B has `k` rows and
//! `n` columns. NVIDIA's `wmma` is not here, since its layouts are unspecified.

mod amd;
mod layout;
mod nvidia;
pub mod warpgroup;

pub use layout::{Axis, Digit, Layout, Place, Step, Term};
pub use nvidia::tiles_of_eight;

use crate::{Target, Vendor};
use std::fmt;

/// The type of a matrix's elements. Integers have no sign, as in MLIR: each use says how to read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is MLIR's type of that name")]
pub enum Element {
    F64,
    F32,
    /// An `f32` of whose fraction only the first ten bits count. AMD calls it `xf32`.
    Tf32,
    F16,
    Bf16,
    F8E4M3Fn,
    F8E5M2,
    F8E4M3Fnuz,
    F8E5M2Fnuz,
    F6E2M3Fn,
    F6E3M2Fn,
    F4E2M1Fn,
    I32,
    I8,
    I4,
    I1,
}

impl Element {
    /// How much of a register it takes.
    pub fn bits(self) -> u32 {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Tf32 | Self::I32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::F8E4M3Fn | Self::F8E5M2 | Self::F8E4M3Fnuz | Self::F8E5M2Fnuz | Self::I8 => 8,
            Self::F6E2M3Fn | Self::F6E3M2Fn => 6,
            Self::F4E2M1Fn | Self::I4 => 4,
            Self::I1 => 1,
        }
    }

    /// Whether it is no float.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I8 | Self::I4 | Self::I1)
    }

    /// As MLIR spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
            Self::Tf32 => "tf32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F8E4M3Fn => "f8E4M3FN",
            Self::F8E5M2 => "f8E5M2",
            Self::F8E4M3Fnuz => "f8E4M3FNUZ",
            Self::F8E5M2Fnuz => "f8E5M2FNUZ",
            Self::F6E2M3Fn => "f6E2M3FN",
            Self::F6E3M2Fn => "f6E3M2FN",
            Self::F4E2M1Fn => "f4E2M1FN",
            Self::I32 => "i32",
            Self::I8 => "i8",
            Self::I4 => "i4",
            Self::I1 => "i1",
        }
    }

    /// The inverse of [`Self::name`].
    pub fn named(name: &str) -> Option<Self> {
        use Element::*;
        let wide = [F64, F32, Tf32, F16, Bf16];
        let narrow = [F8E4M3Fn, F8E5M2, F8E4M3Fnuz, F8E5M2Fnuz, F6E2M3Fn, F6E3M2Fn, F4E2M1Fn];
        let integers = [I32, I8, I4, I1];
        wide.into_iter().chain(narrow).chain(integers).find(|element| element.name() == name)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Instructions whose layouts follow one rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// NVIDIA's `mma.sync`, with A by rows and B by columns.
    MmaSync,
    /// AMD's `mfma`, from gfx908 to gfx950.
    Mfma,
    /// AMD's `wmma` on gfx11, where every sixteen lanes hold all of A and B.
    WmmaGfx11,
    /// AMD's `wmma` from gfx12.
    WmmaGfx12,
}

/// One of an instruction's matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The left factor.
    A,
    /// The right factor.
    B,
    /// What is added, and the result.
    C,
}

/// The sizes of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The rows of A and C.
    pub m: u32,
    /// The columns of B and C.
    pub n: u32,
    /// The columns of A, and the rows of B.
    pub k: u32,
}

impl Shape {
    /// In the order of the instructions' names.
    pub const fn new(m: u32, n: u32, k: u32) -> Self {
        Self { m, n, k }
    }

    /// The rows and columns of an operand.
    pub fn of(self, operand: Operand) -> [u32; 2] {
        match operand {
            Operand::A => [self.m, self.k],
            Operand::B => [self.k, self.n],
            Operand::C => [self.m, self.n],
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.m, self.n, self.k)
    }
}

/// A product that all lanes of a warp compute together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// Decides its layouts.
    pub family: Family,
    /// Of one product.
    pub shape: Shape,
    /// How many independent products it computes at once. Most have one.
    pub blocks: u32,
    /// The elements of A.
    pub a: Element,
    /// The elements of B.
    pub b: Element,
    /// The elements of C and of the result.
    pub c: Element,
    /// The size of the warp.
    pub lanes: u32,
}

impl Instruction {
    /// The type of an operand's elements.
    pub fn element(self, operand: Operand) -> Element {
        match operand {
            Operand::A => self.a,
            Operand::B => self.b,
            Operand::C => self.c,
        }
    }

    /// Where the lanes' elements are in an operand.
    pub fn layout(self, operand: Operand) -> Layout {
        match self.family {
            Family::MmaSync => nvidia::layout(self, operand),
            Family::Mfma => amd::mfma_layout(self, operand),
            Family::WmmaGfx11 => amd::gfx11_layout(self, operand),
            Family::WmmaGfx12 => amd::gfx12_layout(self, operand),
        }
    }
}

/// Such as `mfma 16x16x16 (f16 * f16 + f32)`.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { family, shape, blocks, a, b, c, .. } = *self;
        let name = match family {
            Family::MmaSync => "mma.sync",
            Family::Mfma => "mfma",
            Family::WmmaGfx11 | Family::WmmaGfx12 => "wmma",
        };
        write!(f, "{name} {shape} ({a} * {b} + {c})")?;
        if blocks > 1 {
            write!(f, " in {blocks} blocks")?;
        }
        Ok(())
    }
}

/// The dense matrix instructions of a chip, at its warp size.
pub fn instructions(target: Target) -> Vec<Instruction> {
    match target.vendor() {
        Vendor::Nvidia => nvidia::instructions(target),
        Vendor::Amd => amd::instructions(target),
    }
}

/// Collects the instructions of one family.
struct Table {
    family: Family,
    lanes: u32,
    rows: Vec<Instruction>,
}

impl Table {
    fn new(family: Family, target: Target) -> Self {
        Self { family, lanes: target.warp_size(), rows: Vec::new() }
    }

    /// Adds each pair of `factors`, with each of `sums`.
    fn add(&mut self, shape: Shape, factors: &[Element], sums: &[Element]) {
        self.add_in_blocks(1, shape, factors, sums);
    }

    fn add_in_blocks(&mut self, blocks: u32, shape: Shape, factors: &[Element], sums: &[Element]) {
        let Self { family, lanes, .. } = *self;
        for &a in factors {
            for &b in factors {
                self.rows.extend(sums.iter().map(|&c| Instruction { family, shape, blocks, a, b, c, lanes }));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn every_layout_covers_its_matrices() {
        let wide = Target::all().filter_map(|target| target.with_warp_size(64).ok());
        let all: HashSet<_> = Target::all().chain(wide).flat_map(instructions).collect();
        for instruction in all {
            for operand in [Operand::A, Operand::B, Operand::C] {
                let layout = instruction.layout(operand);
                assert_eq!(layout.lanes(), instruction.lanes, "{instruction}");
                let mut held = HashSet::new();
                for lane in 0..layout.lanes() {
                    held.extend((0..layout.elements()).filter_map(|element| layout.place(lane, element)));
                }
                let [rows, columns] = instruction.shape.of(operand);
                let blocks = instruction.blocks;
                let is_inside = |at: &Place| at.block < blocks && at.row < rows && at.column < columns;
                assert!(held.iter().all(is_inside), "{operand:?} of {instruction}");
                assert_eq!(held.len() as u32, blocks * rows * columns, "{operand:?} of {instruction}");
            }
        }
    }
}
