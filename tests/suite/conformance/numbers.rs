//! The types under test. A value of any of them is held as its bits, in a `u128`.

use std::fmt;

/// A scalar type.
#[derive(Clone, Copy)]
pub enum Type {
    Int(u32),
    Index,
    Float(Float),
    /// Its real part is in the low half of its bits.
    Complex(Float),
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Index => 64,
            Self::Float(float) => float.bits,
            Self::Complex(part) => 2 * part.bits,
        }
    }

    /// The bits of `number` that the type has room for.
    pub fn wrap(self, number: u128) -> u128 {
        number & (u128::MAX >> (128 - self.bits()))
    }

    /// What an integer is, if its highest bit is a sign.
    pub fn signed(self, bits: u128) -> i128 {
        let spare = 128 - self.bits();
        (bits << spare) as i128 >> spare
    }

    /// A few values, among them the extremes.
    pub fn samples(self) -> Vec<u128> {
        let mut samples: Vec<_> = match self {
            Self::Float(float) => {
                let numbers = [0.0, -0.0, 0.3, 0.5, -0.75, 1.0, 1.5, -2.5, 3.0, 10.7, f64::NAN];
                let infinities = [f64::INFINITY, f64::NEG_INFINITY];
                numbers.into_iter().chain(infinities).map(|number| float.nearest(number)).collect()
            }
            Self::Complex(part) => {
                let numbers = [
                    [0.0, 0.0],
                    [1.0, 0.0],
                    [0.0, -1.0],
                    [0.5, 0.3],
                    [-0.75, 1.5],
                    [-2.5, -0.25],
                    [1.25, -2.0],
                ];
                numbers.map(|parts| part.join(parts)).into()
            }
            _ => {
                let least = 1 << (self.bits() - 1);
                let pattern = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
                let small = [0, 1, 2, 5, 7, -1, -2, -7].map(|number: i128| number as u128);
                let large = [least, least - 1, pattern, pattern >> 37];
                small.into_iter().chain(large).map(|number| self.wrap(number)).collect()
            }
        };
        samples.sort_unstable();
        samples.dedup();
        samples
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Index => f.write_str("index"),
            Self::Float(float) => f.write_str(float.name),
            Self::Complex(part) => write!(f, "complex<{}>", part.name),
        }
    }
}

/// A float type, by the numbers that its description gives.
#[derive(Clone, Copy)]
pub struct Float {
    pub name: &'static str,
    pub bits: u32,
    fraction_bits: u32,
    /// The exponent of its least normal number.
    least_exponent: i32,
    /// The code of its largest finite number.
    pub largest: u128,
    beyond: Beyond,
}

/// What the codes after the largest number are.
#[derive(Clone, Copy, PartialEq)]
enum Beyond {
    InfinityThenNans,
    Nan,
    /// The next is that of -0.0, and is a NaN.
    NanForMinusZero,
    Nothing,
}

const fn float(
    name: &'static str,
    bits: u32,
    fraction_bits: u32,
    least_exponent: i32,
    largest: u128,
    beyond: Beyond,
) -> Float {
    Float { name, bits, fraction_bits, least_exponent, largest, beyond }
}

pub const F16: Float = float("f16", 16, 10, -14, 0x7bff, Beyond::InfinityThenNans);
pub const BF16: Float = float("bf16", 16, 7, -126, 0x7f7f, Beyond::InfinityThenNans);
pub const F32: Float = float("f32", 32, 23, -126, 0x7f7f_ffff, Beyond::InfinityThenNans);
pub const F64: Float = float("f64", 64, 52, -1022, 0x7fef_ffff_ffff_ffff, Beyond::InfinityThenNans);
pub const E5M2: Float = float("f8E5M2", 8, 2, -14, 0x7b, Beyond::InfinityThenNans);
pub const E4M3FN: Float = float("f8E4M3FN", 8, 3, -6, 0x7e, Beyond::Nan);
pub const E4M3FNUZ: Float = float("f8E4M3FNUZ", 8, 3, -7, 0x7f, Beyond::NanForMinusZero);
pub const E8M0: Float = float("f8E8M0FNU", 8, 0, -127, 0xfe, Beyond::Nan);
pub const E2M1: Float = float("f4E2M1FN", 4, 1, 0, 0x7, Beyond::Nothing);

/// The floats that LLVM has types for.
pub const WIDE: [Float; 4] = [F16, BF16, F32, F64];

/// All of at most 8 bits.
pub const SMALL: [Float; 11] = [
    E5M2,
    E4M3FN,
    E4M3FNUZ,
    E8M0,
    E2M1,
    float("f8E4M3", 8, 3, -6, 0x77, Beyond::InfinityThenNans),
    float("f8E3M4", 8, 4, -2, 0x6f, Beyond::InfinityThenNans),
    float("f8E5M2FNUZ", 8, 2, -15, 0x7f, Beyond::NanForMinusZero),
    float("f8E4M3B11FNUZ", 8, 3, -10, 0x7f, Beyond::NanForMinusZero),
    float("f6E2M3FN", 6, 3, 0, 0x1f, Beyond::Nothing),
    float("f6E3M2FN", 6, 2, -2, 0x1f, Beyond::Nothing),
];

/// A rounding mode of `arith.truncf`.
#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Upward,
    Downward,
}

impl Float {
    /// Whether it has no sign, no zero and no fraction.
    fn is_scale(self) -> bool {
        self.fraction_bits == 0
    }

    /// The bit of the sign, if it has one.
    pub fn sign(self) -> u128 {
        if self.is_scale() { 0 } else { 1 << (self.bits - 1) }
    }

    /// The code of its least normal number.
    pub fn least_normal(self) -> u128 {
        1 << self.fraction_bits
    }

    /// The gap between 1.0 and the next number.
    pub fn epsilon(self) -> f64 {
        0.5f64.powi(self.fraction_bits as i32)
    }

    /// What a code with no sign would be, if all were finite.
    pub fn magnitude(self, code: u128) -> f64 {
        let exponent = (code >> self.fraction_bits) as i32;
        let fraction = (code % (1 << self.fraction_bits)) as f64 * self.epsilon();
        match exponent {
            _ if self.is_scale() => 2f64.powi(self.least_exponent + exponent),
            0 => fraction * 2f64.powi(self.least_exponent),
            _ => (1.0 + fraction) * 2f64.powi(self.least_exponent + exponent - 1),
        }
    }

    /// The number that a code stands for.
    pub fn value(self, code: u128) -> f64 {
        let unsigned = code & !self.sign();
        let magnitude = match self.beyond {
            Beyond::NanForMinusZero if code == self.sign() => f64::NAN,
            _ if unsigned <= self.largest => self.magnitude(unsigned),
            Beyond::InfinityThenNans if unsigned == self.largest + 1 => f64::INFINITY,
            _ => f64::NAN,
        };
        if code == unsigned { magnitude } else { -magnitude }
    }

    /// The code of the nearest complex number with parts of this type.
    pub fn join(self, [real, imaginary]: [f64; 2]) -> u128 {
        self.nearest(real) | self.nearest(imaginary) << self.bits
    }

    /// The real and imaginary parts that such a code stands for.
    pub fn split(self, code: u128) -> [f64; 2] {
        [Type::Float(self).wrap(code), code >> self.bits].map(|half| self.value(half))
    }

    /// The code of the nearest number, with ties to even.
    pub fn nearest(self, number: f64) -> u128 {
        self.round(number, Rounding::NearestEven)
    }

    /// The code that `number` rounds to, found by searching among all.
    pub fn round(self, number: f64, rounding: Rounding) -> u128 {
        if self.bits == 64 {
            return number.to_bits().into();
        }
        let overflow = if self.beyond == Beyond::Nothing { self.largest } else { self.largest + 1 };
        if number.is_nan() || (self.is_scale() && number < 0.0) {
            return if self.beyond == Beyond::InfinityThenNans { self.sign() - 1 } else { overflow };
        }
        let unsigned = if number.is_infinite() {
            overflow
        } else {
            self.round_magnitude(number, rounding).min(overflow)
        };
        let has_no_sign = unsigned == 0 && self.beyond == Beyond::NanForMinusZero;
        if number.is_sign_negative() && !has_no_sign { unsigned | self.sign() } else { unsigned }
    }

    fn round_magnitude(self, number: f64, rounding: Rounding) -> u128 {
        let mut below = 0;
        for step in (0..self.bits).rev().map(|bit| 1 << bit) {
            if below + step <= self.largest && self.magnitude(below + step) <= number.abs() {
                below += step;
            }
        }
        let is_inexact = self.magnitude(below) < number.abs();
        let middle = (self.magnitude(below) + self.magnitude(below + 1)) / 2.0;
        let is_odd = below % 2 == 1 || self.is_scale();
        let goes_outward = match rounding {
            Rounding::NearestEven => number.abs() > middle || (number.abs() == middle && is_odd),
            Rounding::NearestAway => number.abs() >= middle,
            Rounding::TowardZero => false,
            Rounding::Upward => is_inexact && number > 0.0,
            Rounding::Downward => is_inexact && number < 0.0,
        };
        below + u128::from(goes_outward)
    }
}
