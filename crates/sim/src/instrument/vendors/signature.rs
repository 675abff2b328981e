//! Where a call's arguments are in a thread's registers, and the reading of a matrix instruction's.

use crate::tables::{Factor, Fragment, Numbers};
use std::slice;
use warpbound_target::matrix::{Instruction, Layout, Operand};

/// The arguments and the result of a call.
#[derive(PartialEq, Eq, Hash)]
pub struct Signature {
    pub arguments: Vec<Argument>,
    pub result_bytes: usize,
}

/// One argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Argument {
    pub offset: usize,
    pub bytes: usize,
    /// Its value, if it is a constant integer.
    pub constant: Option<i64>,
    /// Only a pointer has one.
    pub address_space: Option<u32>,
}

impl Signature {
    /// The result follows the arguments.
    pub fn result_offset(&self) -> usize {
        self.arguments.last().map_or(0, |last| last.offset + last.bytes)
    }

    /// The result as a matrix, unless it has another size.
    pub fn result(&self, layout: &Layout, sizes: [u32; 2], numbers: Numbers) -> Option<Fragment> {
        let fits = self.result_bytes == numbers.bytes_in(layout);
        fits.then(|| Fragment::new(layout, sizes, numbers, self.result_offset()))
    }

    /// The result as the D of an instruction.
    pub fn result_of(&self, instruction: Instruction) -> Option<Fragment> {
        let sizes = instruction.shape.of(Operand::C);
        self.result(&instruction.layout(Operand::C), sizes, Numbers::Plain(instruction.c))
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { rest: self.arguments.iter() }
    }
}

/// Takes a call's arguments in order. Each method gives `None` if the next ones are not what it takes.
pub struct Reader<'s> {
    rest: slice::Iter<'s, Argument>,
}

impl Reader<'_> {
    pub fn argument(&mut self) -> Option<Argument> {
        self.rest.next().copied()
    }

    pub fn constant(&mut self) -> Option<i64> {
        self.argument()?.constant
    }

    /// A constant `i1`.
    pub fn flag(&mut self) -> Option<bool> {
        Some(self.constant()? != 0)
    }

    /// As many arguments as hold a matrix.
    pub fn fragment(&mut self, layout: &Layout, sizes: [u32; 2], numbers: Numbers) -> Option<Fragment> {
        let first = self.argument()?;
        let mut bytes = first.bytes;
        while bytes < numbers.bytes_in(layout) {
            bytes += self.argument()?.bytes;
        }
        (bytes == numbers.bytes_in(layout)).then(|| Fragment::new(layout, sizes, numbers, first.offset))
    }

    /// The A or B of an instruction.
    pub fn factor(&mut self, instruction: Instruction, operand: Operand, numbers: Numbers) -> Option<Factor> {
        let AlongK { layout, sizes } = AlongK::of(instruction, operand);
        Some(Factor { values: self.fragment(&layout, sizes, numbers)?, scales: None })
    }

    /// The C of an instruction.
    pub fn addend(&mut self, instruction: Instruction) -> Option<Fragment> {
        let sizes = instruction.shape.of(Operand::C);
        self.fragment(&instruction.layout(Operand::C), sizes, Numbers::Plain(instruction.c))
    }
}

/// A, or the transpose of B: a matrix whose rows run along k.
pub struct AlongK {
    pub layout: Layout,
    /// Its rows and columns.
    pub sizes: [u32; 2],
}

impl AlongK {
    pub fn of(instruction: Instruction, operand: Operand) -> Self {
        let layout = instruction.layout(operand);
        let shape = instruction.shape;
        match operand {
            Operand::B => Self { layout: layout.transposed(), sizes: [shape.n, shape.k] },
            _ => Self { layout, sizes: [shape.m, shape.k] },
        }
    }
}
