//! NVIDIA's `mma.sync`, `ldmatrix` and `stmatrix`.
//!
//! Sources: the instructions are those of LLVM's `IntrinsicsNVVM.td`. The layouts are those of CUTLASS,
//! in `cute/atom/mma_traits_sm70.hpp` and `mma_traits_sm80.hpp`, and the other shapes continue their rule.

use super::{Digit, Element::*, Family, Instruction, Layout, Operand, Shape, Table};
use crate::Target;

const VOLTA: u32 = 70;
const TURING: u32 = 75;
const AMPERE: u32 = 80;
const ADA: u32 = 89;
const HOPPER: u32 = 90;

const REGISTER_BITS: u32 = 32;

pub fn instructions(target: Target) -> Vec<Instruction> {
    let generation = target.generation();
    let mut table = Table::new(Family::MmaSync, target);
    if generation >= VOLTA {
        table.add_in_blocks(4, Shape::new(8, 8, 4), &[F16], &[F16, F32]);
    }
    if generation >= TURING {
        table.add(Shape::new(16, 8, 8), &[F16], &[F16, F32]);
        table.add(Shape::new(8, 8, 16), &[I8], &[I32]);
        table.add(Shape::new(8, 8, 32), &[I4], &[I32]);
        table.add(Shape::new(8, 8, 128), &[I1], &[I32]);
    }
    if generation >= AMPERE {
        table.add(Shape::new(16, 8, 16), &[F16], &[F16, F32]);
        table.add(Shape::new(8, 8, 4), &[F64], &[F64]);
        for (factor, sum, k) in [(Bf16, F32, 8), (Tf32, F32, 4), (I8, I32, 16), (I4, I32, 32), (I1, I32, 128)]
        {
            table.add(Shape::new(16, 8, k), &[factor], &[sum]);
            table.add(Shape::new(16, 8, 2 * k), &[factor], &[sum]);
        }
    }
    if generation >= ADA {
        for k in [16, 32] {
            table.add(Shape::new(16, 8, k), &[F8E4M3Fn, F8E5M2], &[F16, F32]);
        }
    }
    if generation >= HOPPER {
        for k in [4, 8, 16] {
            table.add(Shape::new(16, 8, k), &[F64], &[F64]);
        }
    }
    table.rows
}

/// Four neighbouring lanes share a row of A and of C, and a column of B. Each has one register of
/// neighbours along k, or two neighbours of C. Further registers repeat that, eight rows down first.
pub fn layout(instruction: Instruction, operand: Operand) -> Layout {
    if instruction.blocks > 1 {
        return volta_layout(instruction, operand);
    }
    let Shape { m, n, k } = instruction.shape;
    let by_rows = |rows: u32, columns: u32, neighbours: u32| {
        let width = 4 * neighbours;
        Layout::new(
            &[Digit::columns(4, neighbours), Digit::rows(8, 1)],
            &[
                Digit::columns(neighbours, 1),
                Digit::rows(rows / 8, 8),
                Digit::columns(columns / width, width),
            ],
        )
    };
    let in_register = (REGISTER_BITS / instruction.element(operand).bits()).max(1);
    match operand {
        Operand::A => by_rows(m, k, in_register),
        Operand::B => by_rows(n, k, in_register).transposed(),
        Operand::C => by_rows(m, n, 2),
    }
}

/// Lanes 4b to 4b + 3 have the upper four rows of block b, and the lanes sixteen further the rest.
fn volta_layout(instruction: Instruction, operand: Operand) -> Layout {
    let a_row_each = [Digit::rows(4, 1), Digit::blocks(4), Digit::rows(2, 4)];
    match operand {
        Operand::A => Layout::new(&a_row_each, &[Digit::columns(4, 1)]),
        Operand::B => Layout::new(&a_row_each, &[Digit::columns(4, 1)]).transposed(),
        Operand::C if instruction.c == F16 => Layout::new(&a_row_each, &[Digit::columns(8, 1)]),
        Operand::C => Layout::new(
            &[Digit::rows(2, 1), Digit::columns(2, 2), Digit::blocks(4), Digit::rows(2, 4)],
            &[Digit::columns(2, 1), Digit::rows(2, 2), Digit::columns(2, 4)],
        ),
    }
}

/// What `ldmatrix` gives and `stmatrix` takes: `count` blocks of 8 × 8 elements of 16 bits. Row r of
/// block b lies at the address that lane 8b + r names. With `.trans`, the layout is the transposed one.
pub fn tiles_of_eight(count: u32) -> Layout {
    Layout::new(&[Digit::columns(4, 2), Digit::rows(8, 1)], &[Digit::columns(2, 1), Digit::blocks(count)])
}
