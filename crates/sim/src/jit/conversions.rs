//! Functions on 16-bit floats that compiled code may call and older C libraries lack.

use crate::data::halves;
use half::{bf16, f16};
use std::ffi::CStr;

/// A function for compiled code to link against.
pub struct Conversion {
    pub symbol: &'static CStr,
    pub address: *const (),
}

/// The symbol of [`halves::multiply_add_to_odd`].
pub const MULTIPLY_ADD_TO_ODD: &CStr = c"wb.multiply_add_to_odd";

pub const ALL: [Conversion; 6] = [
    Conversion { symbol: MULTIPLY_ADD_TO_ODD, address: multiply_add_to_odd as _ },
    Conversion { symbol: c"__truncsfbf2", address: single_to_brain as _ },
    Conversion { symbol: c"__truncdfbf2", address: double_to_brain as _ },
    Conversion { symbol: c"__truncsfhf2", address: single_to_half as _ },
    Conversion { symbol: c"__truncdfhf2", address: double_to_half as _ },
    Conversion { symbol: c"__extendhfsf2", address: half_to_single as _ },
];

/// A 16-bit float travels in the low bits of a float register.
fn in_register(bits: u16) -> f32 {
    f32::from_bits(bits.into())
}

extern "C" fn single_to_brain(value: f32) -> f32 {
    in_register(bf16::from_f32(value).to_bits())
}

extern "C" fn double_to_brain(value: f64) -> f32 {
    in_register(halves::nearest_brain(value).to_bits())
}

extern "C" fn single_to_half(value: f32) -> f32 {
    in_register(f16::from_f32(value).to_bits())
}

extern "C" fn double_to_half(value: f64) -> f32 {
    in_register(halves::nearest_half(value).to_bits())
}

extern "C" fn half_to_single(register: f32) -> f32 {
    f16::from_bits(register.to_bits() as u16).to_f32()
}

extern "C" fn multiply_add_to_odd(a: f64, b: f64, c: f64) -> f64 {
    halves::multiply_add_to_odd(a, b, c)
}
