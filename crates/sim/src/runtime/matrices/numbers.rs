//! Between the bits of a matrix's elements and their values. An `f64` holds every one of those exactly.

use crate::{
    data::halves::{nearest_brain, nearest_half},
    runtime::thread::SPARE_BYTES,
    tables::Numbers,
};
use half::{bf16, f16};
use warpbound_target::matrix::Element;

/// The bits of an `f32` that a `tf32` ignores.
const BEYOND_TF32: u32 = (1 << 13) - 1;
const SCALE_BIAS: i32 = 127;

/// The `count` bits from one on. They lie within a word of its byte, and `bytes` has all of that word.
#[inline]
pub fn read_bits(bytes: &[u8], first: usize, count: u32) -> u64 {
    (word_at(bytes, first / 8) >> (first % 8)) & mask(count)
}

/// The inverse of [`read_bits`].
#[inline]
pub fn write_bits(bytes: &mut [u8], first: usize, count: u32, bits: u64) {
    let field = mask(count) << (first % 8);
    let word = (word_at(bytes, first / 8) & !field) | ((bits << (first % 8)) & field);
    bytes[first / 8..][..SPARE_BYTES].copy_from_slice(&word.to_le_bytes());
}

#[inline]
fn word_at(bytes: &[u8], start: usize) -> u64 {
    let mut word = [0; SPARE_BYTES];
    word.copy_from_slice(&bytes[start..][..SPARE_BYTES]);
    u64::from_le_bytes(word)
}

#[inline]
fn mask(bits: u32) -> u64 {
    u64::MAX >> (u64::BITS - bits)
}

impl Numbers {
    /// The value of an element.
    #[inline]
    pub(in crate::runtime) fn decode(self, bits: u64) -> f64 {
        use {Element::*, Specials::*};
        let element = match self {
            Self::Plain(element) => element,
            Self::Unsigned(_) => return bits as f64,
            Self::Scale if bits == u8::MAX.into() => return f64::NAN,
            Self::Scale => return 2f64.powi(bits as i32 - SCALE_BIAS),
        };
        let small = |exponent_bits, bias, specials| {
            SmallFloat { bits: element.bits(), exponent_bits, bias, specials }.decode(bits)
        };
        match element {
            F64 => f64::from_bits(bits),
            F32 => f32::from_bits(bits as u32).into(),
            Tf32 => f32::from_bits(bits as u32 & !BEYOND_TF32).into(),
            F16 => f16::from_bits(bits as u16).to_f64_const(),
            Bf16 => bf16::from_bits(bits as u16).to_f32().into(),
            F8E5M2 => f16::from_bits((bits as u16) << u8::BITS).to_f64_const(),
            F8E4M3Fn => small(4, 7, LargestIsNan),
            F8E4M3Fnuz => small(4, 8, NegativeZeroIsNan),
            F8E5M2Fnuz => small(5, 16, NegativeZeroIsNan),
            F6E2M3Fn | F4E2M1Fn => small(2, 1, AllFinite),
            F6E3M2Fn => small(3, 3, AllFinite),
            I32 | I8 | I4 | I1 => {
                let unused = u64::BITS - element.bits();
                ((bits as i64) << unused >> unused) as f64
            }
        }
    }

    /// The bits of a sum: the nearest float, or the low ones of an integer.
    #[inline]
    pub(super) fn encode(self, value: f64) -> u64 {
        match self {
            Self::Plain(Element::F64) => value.to_bits(),
            Self::Plain(Element::F32) => (value as f32).to_bits().into(),
            Self::Plain(Element::F16) => nearest_half(value).to_bits().into(),
            Self::Plain(Element::Bf16) => nearest_brain(value).to_bits().into(),
            _ => value as i64 as u64,
        }
    }
}

/// A float of at most eight bits that has no infinity.
struct SmallFloat {
    bits: u32,
    exponent_bits: u32,
    bias: i32,
    specials: Specials,
}

/// Which of its codes are not numbers.
enum Specials {
    AllFinite,
    LargestIsNan,
    NegativeZeroIsNan,
}

impl SmallFloat {
    fn decode(&self, code: u64) -> f64 {
        let magnitude = code & mask(self.bits - 1);
        let is_negative = code != magnitude;
        let is_nan = match self.specials {
            Specials::AllFinite => false,
            Specials::LargestIsNan => magnitude == mask(self.bits - 1),
            Specials::NegativeZeroIsNan => is_negative && magnitude == 0,
        };
        if is_nan {
            return f64::NAN;
        }
        let fraction_bits = self.bits - 1 - self.exponent_bits;
        let exponent = (magnitude >> fraction_bits) as i32;
        let leading_one = u64::from(exponent != 0) << fraction_bits;
        let significand = leading_one | (magnitude & mask(fraction_bits));
        let value = significand as f64 * 2f64.powi(exponent.max(1) - self.bias - fraction_bits as i32);
        if is_negative { -value } else { value }
    }
}
