//! The types of numbers that programs take and give.

use super::halves;
use half::{bf16, f16};
use std::fmt;

/// The type of an array's elements. `index` is [`Element::I64`], and an `i1` takes a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Element {
    /// A boolean.
    I1,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer, or `index`.
    I64,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    BF16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// `complex<f32>`: the real part, and then the imaginary one.
    ComplexF32,
    /// `complex<f64>`, likewise.
    ComplexF64,
}

use Element::*;

impl Element {
    pub(super) const ALL: [Self; 11] = [I1, I8, I16, I32, I64, F16, BF16, F32, F64, ComplexF32, ComplexF64];

    /// The element that MLIR spells so, with any signedness.
    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        if name == "index" {
            return Some(I64);
        }
        let signless = name.trim_start_matches(['s', 'u']);
        Self::ALL.into_iter().find(|element| element.name() == signless)
    }

    fn name(self) -> &'static str {
        match self {
            I1 => "i1",
            I8 => "i8",
            I16 => "i16",
            I32 => "i32",
            I64 => "i64",
            F16 => "f16",
            BF16 => "bf16",
            F32 => "f32",
            F64 => "f64",
            ComplexF32 => "complex<f32>",
            ComplexF64 => "complex<f64>",
        }
    }

    /// The bytes that one takes.
    pub fn size(self) -> usize {
        match self {
            I1 | I8 => 1,
            I16 | F16 | BF16 => 2,
            I32 | F32 => 4,
            I64 | F64 | ComplexF32 => 8,
            ComplexF64 => 16,
        }
    }

    /// The type of a complex number's two parts. Any other number is its own only part.
    ///
    /// The methods that take or give bits are for parts.
    #[doc(hidden)]
    pub fn part(self) -> Self {
        match self {
            ComplexF32 => F32,
            ComplexF64 => F64,
            _ => self,
        }
    }

    /// How many parts one has.
    pub(crate) fn parts(self) -> usize {
        self.size() / self.part().size()
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, F16 | BF16 | F32 | F64)
    }

    /// The value of an integer's bits. A boolean is 0 or 1, and any other is signed.
    fn integer(self, bits: u64) -> i64 {
        if self == I1 {
            return bits as i64 & 1;
        }
        let spare_bits = 64 - 8 * self.size();
        ((bits as i64) << spare_bits) >> spare_bits
    }

    /// The value of these bits. Integers count as signed.
    #[doc(hidden)]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            F16 => f16::from_bits(bits as u16).to_f64(),
            BF16 => bf16::from_bits(bits as u16).to_f64(),
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }

    /// The bits of the nearest value.
    #[doc(hidden)]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            F16 => halves::nearest_half(value).to_bits().into(),
            BF16 => halves::nearest_brain(value).to_bits().into(),
            F32 => (value as f32).to_bits().into(),
            F64 => value.to_bits(),
            _ => value as i64 as u64,
        }
    }

    /// The bits of each part of a literal, unless it is malformed or out of range.
    pub(crate) fn parse(self, text: &str) -> Option<Vec<u64>> {
        if self.part() != self {
            let [real, imaginary] = split_complex(text);
            return Some(vec![self.part().parse_float(real)?, self.part().parse_float(imaginary)?]);
        }
        let bits = if self.is_float() { self.parse_float(text) } else { self.parse_integer(text) };
        Some(vec![bits?])
    }

    fn parse_float(self, text: &str) -> Option<u64> {
        let bits = self.encode(text.parse().ok()?);
        // Only a literal that says so is infinite.
        let overflows = self.decode(bits).is_infinite() && !text.to_lowercase().contains("inf");
        (!overflows).then_some(bits)
    }

    fn parse_integer(self, text: &str) -> Option<u64> {
        let value = match text {
            "false" if self == I1 => 0,
            "true" if self == I1 => 1,
            _ => match text.strip_prefix("0x") {
                Some(digits) => i128::from_str_radix(digits, 16).ok()?,
                None => text.parse().ok()?,
            },
        };
        let width = if self == I1 { 1 } else { 8 * self.size() };
        let count = 1i128 << width;
        // It may be written signed or unsigned.
        let fits = (-count / 2..count).contains(&value);
        fits.then_some((value & (count - 1)) as u64)
    }

    /// The value of these bits, as text.
    pub(crate) fn format(self, bits: u64) -> String {
        match self {
            F64 => format!("{:?}", self.decode(bits)),
            F16 | BF16 | F32 => format!("{:?}", self.decode(bits) as f32),
            _ => self.integer(bits).to_string(),
        }
    }

    /// The number that has these parts, as text.
    pub(crate) fn format_parts(self, parts: &[u64]) -> String {
        let parts: Vec<_> = parts.iter().map(|&bits| self.part().format(bits)).collect();
        let [real, imaginary] = &parts[..] else { return parts.concat() };
        let sign = if imaginary.starts_with('-') { "" } else { "+" };
        format!("{real}{sign}{imaginary}j")
    }

    /// Whether two values are equal, floats within `tolerance` of the larger or of 1.
    pub(crate) fn agree(self, left: u64, right: u64, tolerance: Option<f64>) -> bool {
        let distance = self.distance(left, right);
        distance.is_finite() && distance <= tolerance.unwrap_or(self.usual_tolerance())
    }

    /// How far apart two values may be if nothing else is asked for.
    pub(crate) fn usual_tolerance(self) -> f64 {
        match self {
            F16 => 2e-3,
            BF16 => 2e-2,
            F32 => 1e-5,
            F64 => 1e-12,
            _ => 0.0,
        }
    }

    /// How far two floats are apart, relative to the larger or to 1. It is infinite for integers that
    /// differ, and between a number and what is none.
    pub(crate) fn distance(self, left: u64, right: u64) -> f64 {
        if !self.is_float() {
            return if self.integer(left) == self.integer(right) { 0.0 } else { f64::INFINITY };
        }
        let [left, right] = [left, right].map(|bits| self.decode(bits));
        if left == right || (left.is_nan() && right.is_nan()) {
            return 0.0;
        }
        let distance = (left - right).abs() / left.abs().max(right.abs()).max(1.0);
        if distance.is_nan() { f64::INFINITY } else { distance }
    }
}

/// The real and the imaginary part of text such as `1.5-2j`, `3j` or `4`.
fn split_complex(text: &str) -> [&str; 2] {
    let Some(sum) = text.strip_suffix('j') else { return [text, "0"] };
    // A sign at the start, or in an exponent, does not separate the parts.
    let separates = |&at: &usize| at > 0 && !sum[..at].ends_with(['e', 'E']);
    match sum.rmatch_indices(['+', '-']).map(|(at, _)| at).find(separates) {
        Some(at) => [&sum[..at], &sum[at..]],
        None => ["0", sum],
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

pub(crate) mod sealed {
    /// How a [`super::Native`] value becomes bits. No other crate can name this, or implement that.
    pub trait Bits: Copy {
        const ELEMENT: super::Element;
        fn into_word(self) -> u64;
        fn from_word(bits: u64) -> Self;
    }
}

/// A Rust type that is an [`Element`]: `bool`, the integers of 8 to 64 bits, `f32` and `f64`.
pub trait Native: sealed::Bits {}

/// Each row is a type, its element, and its conversions to and from a word.
macro_rules! native {
    ($($ty:ty: $element:ident, $into:expr, $from:expr;)*) => {$(
        impl Native for $ty {}
        impl sealed::Bits for $ty {
            const ELEMENT: Element = $element;
            fn into_word(self) -> u64 {
                let convert: fn(Self) -> u64 = $into;
                convert(self)
            }
            fn from_word(bits: u64) -> Self {
                let convert: fn(u64) -> Self = $from;
                convert(bits)
            }
        }
    )*};
}

native! {
    bool: I1, u64::from, |bits| bits & 1 != 0;
    i8: I8, |value| value as u64, |bits| bits as i8;
    u8: I8, u64::from, |bits| bits as u8;
    i16: I16, |value| value as u64, |bits| bits as i16;
    u16: I16, u64::from, |bits| bits as u16;
    i32: I32, |value| value as u64, |bits| bits as i32;
    u32: I32, u64::from, |bits| bits as u32;
    i64: I64, |value| value as u64, |bits| bits as i64;
    u64: I64, |value| value, |bits| bits;
    f32: F32, |value| value.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: F64, f64::to_bits, f64::from_bits;
}
