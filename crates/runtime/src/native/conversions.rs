//! Conversions of 16-bit floats, which LLVM's code calls and older C libraries lack.
//!
//! Such a float travels in the low bits of a float register.

use std::ffi::CStr;

/// Each function, by the name that LLVM knows.
pub const ALL: [(&CStr, *const ()); 5] = [
    (c"__truncsfbf2", single_to_brain as _),
    (c"__truncdfbf2", double_to_brain as _),
    (c"__truncsfhf2", single_to_half as _),
    (c"__truncdfhf2", double_to_half as _),
    (c"__extendhfsf2", half_to_single as _),
];

const SIGN: u32 = 1 << 15;
const DOUBLE_FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const DOUBLE_BIAS: i32 = f64::MAX_EXP - 1;

struct Format {
    fraction_bits: u32,
    bias: i32,
}

const HALF: Format = Format { fraction_bits: 10, bias: 15 };
const BRAIN: Format = Format { fraction_bits: 7, bias: 127 };

impl Format {
    fn infinity(&self) -> u32 {
        (SIGN - 1) >> self.fraction_bits << self.fraction_bits
    }

    /// The nearest value, or of two the even one.
    fn round(&self, value: f64) -> f32 {
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        let exponent = (value.abs().to_bits() >> DOUBLE_FRACTION_BITS) as i32 - DOUBLE_BIAS;
        // Subnormal numbers are as far apart as the least normal ones.
        let exponent = exponent.max(1 - self.bias);
        let magnitude = if value.is_nan() {
            self.infinity() | 1 << (self.fraction_bits - 1)
        } else if exponent > self.bias {
            self.infinity()
        } else {
            // The steps include the leading one, which carries into the exponent.
            let steps = (value.abs() * power_of_two(self.fraction_bits as i32 - exponent)).round_ties_even();
            (((exponent + self.bias - 1) as u32) << self.fraction_bits) + steps as u32
        };
        f32::from_bits(sign | magnitude)
    }

    fn widen(&self, register: f32) -> f64 {
        let magnitude = register.to_bits() & (SIGN - 1);
        let field = (magnitude >> self.fraction_bits).max(1);
        let steps = magnitude - ((field - 1) << self.fraction_bits);
        let value = match magnitude.cmp(&self.infinity()) {
            std::cmp::Ordering::Less => {
                f64::from(steps) * power_of_two(field as i32 - self.bias - self.fraction_bits as i32)
            }
            std::cmp::Ordering::Equal => f64::INFINITY,
            std::cmp::Ordering::Greater => f64::NAN,
        };
        if register.to_bits() & SIGN == 0 { value } else { -value }
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + DOUBLE_BIAS) as u64) << DOUBLE_FRACTION_BITS)
}

#[cfg_attr(standalone, unsafe(export_name = "__truncsfbf2"))]
extern "C" fn single_to_brain(value: f32) -> f32 {
    BRAIN.round(value.into())
}

#[cfg_attr(standalone, unsafe(export_name = "__truncdfbf2"))]
extern "C" fn double_to_brain(value: f64) -> f32 {
    BRAIN.round(value)
}

#[cfg_attr(standalone, unsafe(export_name = "__truncsfhf2"))]
extern "C" fn single_to_half(value: f32) -> f32 {
    HALF.round(value.into())
}

#[cfg_attr(standalone, unsafe(export_name = "__truncdfhf2"))]
extern "C" fn double_to_half(value: f64) -> f32 {
    HALF.round(value)
}

#[cfg_attr(standalone, unsafe(export_name = "__extendhfsf2"))]
extern "C" fn half_to_single(register: f32) -> f32 {
    HALF.widen(register) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use half::{bf16, f16};

    /// Each half, the ties between halves, and their neighbours.
    #[test]
    fn conversions_agree_with_the_half_crate() {
        for bits in 0..=u16::MAX {
            let half = f16::from_bits(bits);
            let widened = half_to_single(f32::from_bits(bits.into()));
            assert!(widened.to_bits() == half.to_f32().to_bits() || (widened.is_nan() && half.is_nan()));
            for start in [widened.to_bits(), u32::from(bits) << 16] {
                for low in [0, 1, 0xfff, 0x1000, 0x1001, 0x7fff, 0x8000, 0x8001] {
                    let value = f32::from_bits(start | low);
                    if value.is_nan() {
                        assert!(f16::from_bits(single_to_half(value).to_bits() as u16).is_nan());
                        continue;
                    }
                    assert_eq!(single_to_half(value).to_bits(), f16::from_f32(value).to_bits().into());
                    assert_eq!(single_to_brain(value).to_bits(), bf16::from_f32(value).to_bits().into());
                }
            }
        }
    }

    #[test]
    fn a_double_is_rounded_once() {
        assert_eq!(double_to_half(1.0 + power_of_two(-11) + power_of_two(-40)).to_bits(), 0x3c01);
        assert_eq!(double_to_brain(1.0 + power_of_two(-8) + power_of_two(-40)).to_bits(), 0x3f81);
    }
}
