//! PTX's types.

use std::fmt;

/// What the bits of a number mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Or plain bits.
    Unsigned,
    Signed,
    Float,
    BrainFloat,
}

/// A type such as `u32` or `f16x2`. It prints as LLVM's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    pub class: Class,
    pub element_bits: u32,
    pub elements: u32,
}

impl Kind {
    pub const PREDICATE: Self = Self::bits(1);
    pub const WORD: Self = Self::bits(32);
    pub const ADDRESS: Self = Self::bits(64);
    pub const F32: Self = Self { class: Class::Float, ..Self::bits(32) };
    pub const F64: Self = Self { class: Class::Float, ..Self::bits(64) };

    pub const fn bits(element_bits: u32) -> Self {
        Self { class: Class::Unsigned, element_bits, elements: 1 }
    }

    /// The types of 8 bits are left out, since their registers are wider.
    pub fn named(name: &str) -> Option<Self> {
        let scalar = name.strip_suffix("x2").filter(|scalar| scalar.ends_with("f16"));
        let elements = if scalar.is_some() { 2 } else { 1 };
        let name = scalar.unwrap_or(name);
        let (class, element_bits) = match name.split_at_checked(1)? {
            ("p", "red") => return Some(Self::PREDICATE),
            ("b", "f16") => (Class::BrainFloat, 16),
            ("b" | "u", bits) => (Class::Unsigned, bits.parse().ok()?),
            ("s", bits) => (Class::Signed, bits.parse().ok()?),
            ("f", bits) => (Class::Float, bits.parse().ok()?),
            _ => return None,
        };
        [16, 32, 64].contains(&element_bits).then_some(Self { class, element_bits, elements })
    }

    pub fn width(self) -> u32 {
        self.element_bits * self.elements
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat)
    }

    pub fn element(self) -> Self {
        Self { elements: 1, ..self }
    }

    /// The one of two spellings that suits an integer of this type.
    pub fn by_sign<'s>(self, signed: &'s str, unsigned: &'s str) -> &'s str {
        if self.class == Class::Signed { signed } else { unsigned }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.class, self.element_bits) {
            _ if self.elements > 1 => write!(out, "<{} x {}>", self.elements, self.element()),
            (Class::BrainFloat, _) => write!(out, "bfloat"),
            (Class::Float, 16) => write!(out, "half"),
            (Class::Float, 32) => write!(out, "float"),
            (Class::Float, _) => write!(out, "double"),
            (_, bits) => write!(out, "i{bits}"),
        }
    }
}
