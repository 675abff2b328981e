//! The element types of generated graphs, and conversions among them.
//!
//! Every float holds a whole number small enough that all sums of it are exact. So any order of a sum
//! gives the same result, and a wrong element cannot hide behind a tolerance.

use super::writer::Writer;
use std::fmt;

/// The greatest magnitude of a fresh element.
pub const SMALL: i64 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Integer(u32),
    Index,
    /// With its name, and the magnitude up to which it has every whole number.
    Float(&'static str, i64),
    Complex,
}

pub const I32: Element = Element::Integer(32);
pub const F32: Element = Element::Float("f32", 1 << 24);

pub const ELEMENTS: [Element; 14] = [
    Element::Integer(1),
    Element::Integer(8),
    Element::Integer(16),
    I32,
    I32,
    Element::Integer(64),
    Element::Index,
    Element::Float("f16", 1 << 11),
    Element::Float("bf16", 1 << 8),
    F32,
    F32,
    F32,
    // Larger ones would not fit the `i32` that bodies compute in.
    Element::Float("f64", 1 << 30),
    Element::Complex,
];

impl Element {
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(..))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer(_) | Self::Index)
    }

    /// Whether sums up to this magnitude are the same in any order. Integers wrap, so theirs always are.
    pub fn is_exact_to(self, magnitude: i64) -> bool {
        match self {
            Self::Integer(_) | Self::Index => true,
            Self::Float(_, limit) => magnitude <= limit,
            Self::Complex => F32.is_exact_to(magnitude),
        }
    }

    /// The op that adds two.
    pub fn add(self) -> &'static str {
        match self {
            Self::Integer(_) | Self::Index => "arith.addi",
            Self::Float(..) => "arith.addf",
            Self::Complex => "complex.add",
        }
    }

    /// A small number as an element of a `dense<...>`.
    pub fn literal(self, number: i64) -> String {
        match self {
            Self::Integer(1) => (number & 1 == 1).to_string(),
            Self::Integer(_) | Self::Index => number.to_string(),
            Self::Float(..) => format!("{number}.0"),
            Self::Complex => format!("({number}.0, 1.0)"),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bits) => write!(f, "i{bits}"),
            Self::Index => f.write_str("index"),
            Self::Float(name, _) => f.write_str(name),
            Self::Complex => f.write_str("complex<f32>"),
        }
    }
}

impl Writer {
    pub fn widen(&mut self, value: &str, from: Element) -> String {
        let op = match from {
            I32 => return value.into(),
            Element::Integer(..32) => "extsi",
            Element::Integer(_) => "trunci",
            Element::Index => "index_cast",
            Element::Float(..) => "fptosi",
            Element::Complex => {
                let [real, imaginary] =
                    ["re", "im"].map(|part| self.value(format!("complex.{part} {value} : {from}")));
                let gap = self.value(format!("arith.subf {real}, {imaginary} : f32"));
                return self.widen(&gap, F32);
            }
        };
        self.value(format!("arith.{op} {value} : {from} to i32"))
    }

    /// An element of at most [`SMALL`] that depends on an `i32`.
    pub fn narrow(&mut self, value: &str, to: Element) -> String {
        let positive = self.value(format!("arith.remui {value}, %seven : i32"));
        let small = self.value(format!("arith.subi {positive}, %three : i32"));
        let op = match to {
            I32 => return small,
            Element::Integer(..32) => "trunci",
            Element::Integer(_) => "extsi",
            Element::Index => "index_cast",
            Element::Float(..) => "sitofp",
            Element::Complex => {
                let [real, imaginary] = [value, &small].map(|part| self.narrow(part, F32));
                return self.value(format!("complex.create {real}, {imaginary} : {to}"));
            }
        };
        self.value(format!("arith.{op} {small} : i32 to {to}"))
    }

    /// An `i32` that depends on each of these, and on their order.
    pub fn mix(&mut self, values: &[String]) -> String {
        let mut mixed = String::from("%seven");
        for value in values {
            let tripled = self.value(format!("arith.muli {mixed}, %three : i32"));
            mixed = self.value(format!("arith.addi {tripled}, {value} : i32"));
        }
        mixed
    }

    /// A small number, which may be known only at run time.
    pub fn scalar(&mut self, element: Element) -> String {
        let number = self.random.i32(0..7);
        let seed = if self.random.bool() {
            "%number".into()
        } else {
            self.value(format!("arith.constant {number} : i32"))
        };
        self.narrow(&seed, element)
    }
}
