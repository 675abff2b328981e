//! Numbers as C++ streams print them.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

/// A type that the utilities print.
#[derive(Clone, Copy)]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    Index,
    F16,
    BF16,
    F32,
    F64,
    Complex32,
    Complex64,
}

impl Element {
    pub const ALL: [Self; 11] = [
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::Index,
        Self::F16,
        Self::BF16,
        Self::F32,
        Self::F64,
        Self::Complex32,
        Self::Complex64,
    ];

    /// How the name of a function for it ends.
    pub fn name(self) -> &'static str {
        match self {
            Self::I8 => "I8",
            Self::I16 => "I16",
            Self::I32 => "I32",
            Self::I64 => "I64",
            Self::Index => "Ind",
            Self::F16 => "F16",
            Self::BF16 => "BF16",
            Self::F32 => "F32",
            Self::F64 => "F64",
            Self::Complex32 => "C32",
            Self::Complex64 => "C64",
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::Index | Self::F64 | Self::Complex32 => 8,
            Self::Complex64 => 16,
        }
    }

    /// Whether an element is as expected. Only `f32` and `f64` may differ a little, and must be finite.
    pub fn agree(self, actual: &[u8], expected: &[u8]) -> bool {
        let singles =
            |start: usize| [actual, expected].map(|bytes| f32::from_bits(first_word(&bytes[start..]) as u32));
        let doubles =
            |start: usize| [actual, expected].map(|bytes| f64::from_bits(first_word(&bytes[start..])));
        let is_near = |[actual, expected]: [f64; 2], tolerance: f64| {
            expected.is_finite() && (actual - expected).abs() <= tolerance * expected.abs()
        };
        let is_equal = |[actual, expected]: [f64; 2]| actual == expected;
        match self {
            Self::F32 => is_near(singles(0).map(f64::from), 1e-6),
            Self::F64 => is_near(doubles(0), 1e-12),
            Self::Complex32 => {
                [0, Self::F32.bytes()].into_iter().all(|start| is_equal(singles(start).map(f64::from)))
            }
            Self::Complex64 => [0, Self::F64.bytes()].into_iter().all(|start| is_equal(doubles(start))),
            _ => actual == expected,
        }
    }

    /// The number that these bytes start with.
    pub fn format(self, bytes: &[u8]) -> String {
        let bits = first_word(bytes);
        let pair = |part: Self| format!("({},{})", part.format(bytes), part.format(&bytes[part.bytes()..]));
        match self {
            // To C++, a byte is a character.
            Self::I8 => char::from(bits as u8).to_string(),
            Self::I16 => (bits as i16).to_string(),
            Self::I32 => (bits as i32).to_string(),
            Self::I64 => (bits as i64).to_string(),
            Self::Index => bits.to_string(),
            Self::F16 => general(widen_half(bits as u16)),
            Self::BF16 => general(f32::from_bits((bits as u32) << 16).into()),
            Self::F32 => general(f32::from_bits(bits as u32).into()),
            Self::F64 => general(f64::from_bits(bits)),
            Self::Complex32 => pair(Self::F32),
            Self::Complex64 => pair(Self::F64),
        }
    }
}

fn first_word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
}

/// C's `%g`.
fn general(value: f64) -> String {
    let mut text = [0u8; 32];
    // SAFETY: the format takes one double, and the size is the buffer's.
    let length = unsafe { snprintf(text.as_mut_ptr().cast(), text.len(), c"%g".as_ptr(), value) };
    String::from_utf8_lossy(text.get(..length as usize).unwrap_or_default()).into_owned()
}

/// An `f16` has a sign, 5 bits of exponent with a bias of 15, and 10 of fraction.
fn widen_half(bits: u16) -> f64 {
    let exponent = i32::from(bits >> 10 & 0x1f);
    let fraction = f64::from(bits & 0x3ff) / 1024.0;
    let magnitude = match exponent {
        0 => fraction * 2f64.powi(-14),
        0x1f if fraction == 0.0 => f64::INFINITY,
        0x1f => f64::NAN,
        _ => (1.0 + fraction) * 2f64.powi(exponent - 15),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}
