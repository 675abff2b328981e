//! Flat buffers of whole numbers, and the matrices in them.

use fastrand::Rng;
use warpbound::run::{Array, Element};

/// The type of a buffer's elements, and how they are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    F16,
    Bf16,
    F32,
    F64,
    Signed8,
    Unsigned8,
    I32,
}

impl Number {
    /// In a memref.
    pub fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Signed8 | Self::Unsigned8 => "i8",
            Self::I32 => "i32",
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Signed8 | Self::Unsigned8 | Self::I32)
    }

    /// The last letter of `arith`'s ops for it.
    pub fn suffix(self) -> char {
        if self.is_float() { 'f' } else { 'i' }
    }

    pub fn literal(self, value: i64) -> String {
        format!("{value}{} : {}", if self.is_float() { ".0" } else { "" }, self.name())
    }

    /// Floats are so small that a sum of `bf16` stays exact. Sums of `i32` wrap around.
    fn random(self, random: &mut Rng) -> i64 {
        match self {
            Self::Signed8 => random.i8(..).into(),
            Self::Unsigned8 => random.u8(..).into(),
            Self::I32 => random.i32(-100..100).wrapping_add(if random.bool() { i32::MAX } else { 0 }).into(),
            _ => random.i64(-1..=1),
        }
    }

    fn bytes(self, value: i64) -> Vec<u8> {
        let single = (value as f32).to_bits();
        match self {
            Self::F16 if value == 0 => vec![0; 2],
            // The sign, the exponent with a bias of 15 for 127, and the upper ten bits of the fraction.
            Self::F16 => {
                ((single >> 31 << 15 | ((single >> 13 & 0x3ffff) - (112 << 10))) as u16).to_le_bytes().into()
            }
            Self::Bf16 => ((single >> 16) as u16).to_le_bytes().into(),
            Self::F32 => single.to_le_bytes().into(),
            Self::F64 => (value as f64).to_le_bytes().into(),
            Self::Signed8 | Self::Unsigned8 => vec![value as u8],
            Self::I32 => (value as i32).to_le_bytes().into(),
        }
    }

    fn element(self) -> Element {
        match self {
            Self::F16 => Element::F16,
            Self::Bf16 => Element::BF16,
            Self::F32 => Element::F32,
            Self::F64 => Element::F64,
            Self::Signed8 | Self::Unsigned8 => Element::I8,
            Self::I32 => Element::I32,
        }
    }
}

#[derive(Clone)]
pub struct Buffer {
    pub number: Number,
    pub values: Vec<i64>,
}

impl Buffer {
    pub fn random(random: &mut Rng, number: Number, length: usize) -> Self {
        Self { number, values: (0..length).map(|_| number.random(random)).collect() }
    }

    pub fn ty(&self) -> String {
        format!("memref<{}x{}>", self.values.len(), self.number.name())
    }

    pub fn to_array(&self) -> Array {
        let bytes = self.values.iter().flat_map(|&value| self.number.bytes(value)).collect();
        Array::from_bytes(self.number.element(), &[self.values.len()], bytes)
            .expect("as many bytes as elements")
    }
}

/// Where a matrix is in a buffer.
#[derive(Clone, Copy)]
pub struct Placement {
    pub offset: usize,
    /// From one row to the next, and from one column to the next.
    pub strides: [usize; 2],
}

impl Placement {
    pub fn index(self, row: usize, column: usize) -> usize {
        self.offset + row * self.strides[0] + column * self.strides[1]
    }
}

/// The sum of `depth` products of a row of A and a column of B.
pub fn dot(a: impl Fn(usize) -> i64, b: impl Fn(usize) -> i64, depth: usize) -> i64 {
    (0..depth).map(|k| a(k).wrapping_mul(b(k))).fold(0, i64::wrapping_add)
}
