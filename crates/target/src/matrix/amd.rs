//! AMD's `mfma` and `wmma`.
//!
//! The instructions are those of LLVM's `IntrinsicsAMDGPU.td`. Each layout names its sources, of:
//!
//! - the calculator: `matrix_calculator.py` in ROCm/amd_matrix_instruction_calculator;
//! - the emulator: rocjitsu's `mma_exec.h` in ROCm/rocm-systems;
//! - IREE: `getSingleSubgroupLayout` in iree-org/iree.
//!
//! Where A and B always have elements of one size, any numbering of k that they share gives the same
//! product. There we count so that each lane's elements are neighbours, as IREE does.

use super::{Digit, Element, Element::*, Family, Instruction, Layout, Operand, Shape, Table};
use crate::Target;

const GFX942: u32 = 94;
const GFX950: u32 = 95;
const GFX10: u32 = 100;
const GFX11: u32 = 110;
const GFX12: u32 = 120;
const GFX1250: u32 = 125;

const OCP_FP8: &[Element] = &[F8E4M3Fn, F8E5M2];
const WMMA_16: Shape = Shape::new(16, 16, 16);

pub fn instructions(target: Target) -> Vec<Instruction> {
    match target.generation() {
        ..GFX942 if matches!(target.chip(), "gfx908" | "gfx90a") => mfma(target),
        GFX942..GFX10 => mfma(target),
        GFX11..GFX12 => wmma_of_sixteen(Family::WmmaGfx11, target).rows,
        GFX12..GFX1250 => gfx12(target),
        GFX1250.. => gfx1250(target),
        _ => Vec::new(),
    }
}

fn mfma(target: Target) -> Vec<Instruction> {
    let generation = target.generation();
    let mut table = Table::new(Family::Mfma, target);
    table.add_mfma_with_blocks(1, &[F32], F32);
    table.add_mfma(1, &[F32], F32);
    table.add_mfma_with_blocks(4, &[F16], F32);
    table.add_mfma(4, &[F16], F32);
    table.add_mfma_with_blocks(4, &[I8], I32);
    if generation < GFX942 {
        table.add_mfma(4, &[I8], I32);
        table.add_mfma_with_blocks(2, &[Bf16], F32);
        table.add_mfma(2, &[Bf16], F32);
    } else {
        table.add_mfma(8, &[I8], I32);
    }
    if target.chip() != "gfx908" {
        table.add_mfma_with_blocks(4, &[Bf16], F32);
        table.add_mfma(4, &[Bf16], F32);
        table.add(Shape::new(16, 16, 4), &[F64], &[F64]);
        table.add_in_blocks(4, Shape::new(4, 4, 4), &[F64], &[F64]);
    }
    // The generic target of its generation has only what gfx950 has too.
    if target.chip() == "gfx942" {
        table.add_mfma(2, &[Tf32], F32);
        table.add_mfma(8, &[F8E4M3Fnuz, F8E5M2Fnuz], F32);
    }
    if generation >= GFX950 {
        table.add_mfma(8, &[F16], F32);
        table.add_mfma(8, &[Bf16], F32);
        table.add_mfma(16, &[I8], I32);
        table.add_mfma(8, OCP_FP8, F32);
        table.add_mfma(32, &[F8E4M3Fn, F8E5M2, F6E2M3Fn, F6E3M2Fn, F4E2M1Fn], F32);
    }
    table.rows
}

impl Table {
    /// The two shapes of one block in which each lane has `depth` elements of A.
    fn add_mfma(&mut self, depth: u32, factors: &[Element], sum: Element) {
        for side in [16, 32] {
            self.add(Shape::new(side, side, depth * self.lanes / side), factors, &[sum]);
        }
    }

    /// The three shapes in which each lane has a whole row of A, of `depth` elements.
    fn add_mfma_with_blocks(&mut self, depth: u32, factors: &[Element], sum: Element) {
        for side in [4, 16, 32] {
            self.add_in_blocks(self.lanes / side, Shape::new(side, side, depth), factors, &[sum]);
        }
    }
}

/// What gfx11 and gfx12 both have.
fn wmma_of_sixteen(family: Family, target: Target) -> Table {
    let mut table = Table::new(family, target);
    table.add(WMMA_16, &[F16], &[F32, F16]);
    table.add(WMMA_16, &[Bf16], &[F32, Bf16]);
    table.add(WMMA_16, &[I8], &[I32]);
    table.add(WMMA_16, &[I4], &[I32]);
    table
}

fn gfx12(target: Target) -> Vec<Instruction> {
    let mut table = wmma_of_sixteen(Family::WmmaGfx12, target);
    table.add(WMMA_16, OCP_FP8, &[F32]);
    table.add(Shape::new(16, 16, 32), &[I4], &[I32]);
    table.rows
}

fn gfx1250(target: Target) -> Vec<Instruction> {
    let mut table = Table::new(Family::WmmaGfx12, target);
    table.add(Shape::new(16, 16, 4), &[F32], &[F32]);
    table.add(Shape::new(16, 16, 32), &[F16], &[F32, F16]);
    table.add(Shape::new(16, 16, 32), &[Bf16], &[F32, Bf16]);
    table.add(Shape::new(16, 16, 64), &[I8], &[I32]);
    table.add(Shape::new(16, 16, 64), OCP_FP8, &[F32, F16]);
    table.add(Shape::new(16, 16, 128), OCP_FP8, &[F32, F16]);
    table.rows
}

/// All of these instructions are square, and hold B as they hold A's transpose.
fn factor(operand: Operand, as_a: Layout) -> Layout {
    if operand == Operand::B { as_a.transposed() } else { as_a }
}

/// Sources: the calculator and the emulator; IREE too for one block.
pub fn mfma_layout(instruction: Instruction, operand: Operand) -> Layout {
    let Instruction { shape: Shape { m: side, k, .. }, blocks, lanes, .. } = instruction;
    if operand == Operand::C {
        return mfma_sum_layout(instruction);
    }
    // Lanes go down the rows, then through the blocks, and then share k. Only the emulator has that a
    // lane's elements come in two runs if they take more than 16 bytes and each is a whole byte.
    let groups = lanes / (side * blocks);
    let depth = k / groups;
    let run = if instruction.element(operand).bits() == u8::BITS { depth.min(16) } else { depth };
    let as_a = Layout::new(
        &[Digit::rows(side, 1), Digit::blocks(blocks), Digit::columns(groups, run)],
        &[Digit::columns(run, 1), Digit::columns(depth / run, groups * run)],
    );
    factor(operand, as_a)
}

/// A lane holds strips of a column that are four rows high, or one for `f64`. The lanes go along the
/// columns, then through the blocks if one is too small for all of them, and then down the strips.
fn mfma_sum_layout(instruction: Instruction) -> Layout {
    let Instruction { shape: Shape { m: side, .. }, blocks, lanes, .. } = instruction;
    let height = if instruction.c == F64 { 1 } else { 4 };
    let blocks_across_lanes = (lanes * height).div_ceil(side * side);
    let strips = lanes / (side * blocks_across_lanes);
    let band = strips * height;
    Layout::new(
        &[Digit::columns(side, 1), Digit::blocks(blocks_across_lanes), Digit::rows(strips, height)],
        &[
            Digit::rows(height, 1),
            Digit::rows(side / band, band),
            Digit::blocks(blocks / blocks_across_lanes),
        ],
    )
}

/// Sources: the calculator and the emulator; IREE too for waves of 32.
pub fn gfx11_layout(instruction: Instruction, operand: Operand) -> Layout {
    let groups = instruction.lanes / 16;
    if operand != Operand::C {
        let as_a = Layout::new(&[Digit::rows(16, 1), Digit::copies(groups)], &[Digit::columns(16, 1)]);
        return factor(operand, as_a);
    }
    // Each sum takes a register. One of 16 bits is in its low half, unless the op asks for the other.
    let in_register = u32::BITS / instruction.c.bits();
    Layout::new(
        &[Digit::columns(16, 1), Digit::rows(groups, 1)],
        &[Digit::padding(in_register), Digit::rows(16 / groups, groups)],
    )
}

/// Sources: the emulator; IREE too for waves of 32.
pub fn gfx12_layout(instruction: Instruction, operand: Operand) -> Layout {
    let groups = instruction.lanes / 16;
    if operand == Operand::C {
        // The upper half of a wave of 64 has what would be the upper half of each lane's vector.
        let height = 16 / groups;
        return Layout::new(
            &[Digit::columns(16, 1), Digit::rows(2, 8), Digit::rows(groups / 2, height)],
            &[Digit::rows(height, 1)],
        );
    }
    // A lane has at least a register of elements, even if that leaves none for the upper lanes.
    let k = instruction.shape.k;
    let depth = (k / groups).max(u32::BITS / instruction.element(operand).bits());
    let used = k / depth;
    let as_a = Layout::new(
        &[Digit::rows(16, 1), Digit::columns(used, depth), Digit::padding(groups / used)],
        &[Digit::columns(depth, 1)],
    );
    factor(operand, as_a)
}
