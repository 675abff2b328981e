//! Rounds to the floats of 16 bits once, where `half` and LLVM round twice.
//!
//! A value that is rounded *to odd* is cut off, and has its last bit set if anything was lost. That
//! never makes a tie, so rounding it again to a much narrower type gives what one rounding would.

use half::{bf16, f16};

/// The nearest `f16`.
pub fn nearest_half(value: f64) -> f16 {
    f16::from_f32(single_to_odd(value))
}

/// The nearest `bf16`.
pub fn nearest_brain(value: f64) -> bf16 {
    bf16::from_f32(single_to_odd(value))
}

/// `a * b + c`, rounded to odd. The factors are of 16 bits, so their product is exact.
pub fn multiply_add_to_odd(a: f64, b: f64, c: f64) -> f64 {
    let product = a * b;
    let sum = product + c;
    let [large, small] = if product.abs() >= c.abs() { [product, c] } else { [c, product] };
    let lost = small - (sum - large);
    match lost {
        _ if !sum.is_finite() || lost == 0.0 || sum.to_bits() % 2 == 1 => sum,
        0.0.. => sum.next_up(),
        _ => sum.next_down(),
    }
}

fn single_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let lost = value - f64::from(nearest);
    match lost {
        _ if !nearest.is_finite() || lost == 0.0 || nearest.to_bits() % 2 == 1 => nearest,
        0.0.. => nearest.next_up(),
        _ => nearest.next_down(),
    }
}
