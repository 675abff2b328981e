//! Conversions from and to floats, tried at every code of the small ones and on both sides of each tie.

use super::kernel::Case;
use crate::conformance::numbers::{
    BF16, E2M1, E4M3FN, E5M2, E8M0, F32, F64, Float, Rounding, SMALL, Type, WIDE,
};
use warpbound_ops::OpKind::{self, *};

const MODES: [(&str, Rounding); 4] = [
    ("to_nearest_away", Rounding::NearestAway),
    ("toward_zero", Rounding::TowardZero),
    ("upward", Rounding::Upward),
    ("downward", Rounding::Downward),
];

/// Conversions of one float to another.
pub fn among_floats(kind: OpKind) -> Vec<Case> {
    let mut cases = Vec::new();
    for narrow in SMALL.into_iter().chain(WIDE) {
        for wide in WIDE.into_iter().chain([E5M2]).filter(|wide| wide.bits > narrow.bits) {
            match kind {
                ArithExtf => cases.push(extension(narrow, wide)),
                ArithTruncf => cases.push(truncation(wide, narrow, "", Rounding::NearestEven)),
                _ => {}
            }
        }
    }
    match kind {
        ArithTruncf => {
            for narrow in [E5M2, E4M3FN, E8M0, BF16] {
                cases.extend(MODES.map(|(spelling, rounding)| truncation(F32, narrow, spelling, rounding)));
            }
        }
        ArithScalingExtf => {
            cases.extend(
                [E8M0, F32].map(|scale| scaling(kind, [E2M1, scale, F32], |value, scale| value * scale)),
            );
        }
        ArithScalingTruncf => {
            let types = [[F32, E8M0, E4M3FN], [F32, BF16, E5M2], [F32, E8M0, BF16]];
            cases.extend(types.map(|types| scaling(kind, types, |value, scale| value / scale)));
        }
        _ => {}
    }
    cases
}

/// All codes of a small float. Of a wider one, the lowest and highest and some between.
fn unsigned_codes(float: Float) -> Vec<u128> {
    let step = if float.bits <= 8 { 1 } else { (float.largest / 100) | 1 };
    (0..=float.largest).step_by(step as usize).chain([1, float.largest]).collect()
}

fn extension(from: Float, to: Float) -> Case {
    let codes = if from.bits <= 8 {
        (0..1 << from.bits).collect()
    } else {
        [unsigned_codes(from), Type::Float(from).samples()].concat()
    };
    let code = "%r = arith.extf %a : FIRST to OUT".into();
    Case::with_samples(code, &[Type::Float(from)], Type::Float(to), &[codes], |x| {
        Some(to.nearest(from.value(x[0])))
    })
}

fn truncation(from: Float, to: Float, spelling: &str, rounding: Rounding) -> Case {
    // The simulator's own conversion of `f64` to 16 bits reads only the high half of its operand.
    let step = if from.bits == 64 && to.bits == 16 { 1 << 32 } else { 1 };
    let mut codes = vec![1, from.largest];
    for below in unsigned_codes(to) {
        let tie = from.nearest((to.magnitude(below) + to.magnitude(below + 1)) / 2.0);
        codes.extend([from.nearest(to.magnitude(below)), tie.saturating_sub(step), tie, tie + step]);
    }
    let negated: Vec<_> = codes.iter().map(|code| code | from.sign()).collect();
    let samples = [[codes, negated, Type::Float(from).samples()].concat()];

    // A type with no NaN has no right answer for one.
    let has_nan = to.value(to.nearest(f64::NAN)).is_nan();
    let code = format!("%r = arith.truncf %a {spelling} : FIRST to OUT");
    Case::with_samples(code, &[Type::Float(from)], Type::Float(to), &samples, |x| {
        let number = from.value(x[0]);
        (has_nan || !number.is_nan()).then(|| to.round(number, rounding))
    })
}

/// A scale is first rounded to a power of two.
fn scaling(kind: OpKind, [from, scale, to]: [Float; 3], reference: fn(f64, f64) -> f64) -> Case {
    let code = format!("%r = {} %a, %b : FIRST, LAST to OUT", kind.name());
    Case::new(code, &[Type::Float(from), Type::Float(scale)], Type::Float(to), |x| {
        Some(to.nearest(reference(from.value(x[0]), E8M0.value(E8M0.nearest(scale.value(x[1]))))))
    })
}

/// Conversions between floats and integers.
pub fn with_integers(kind: OpKind) -> Vec<Case> {
    let mut cases = Vec::new();
    for float in WIDE.into_iter().chain([E4M3FN]) {
        for integer in [8, 32, 64, 80, 128].map(Type::Int) {
            match kind {
                ArithSitofp | ArithUitofp => cases.push(to_float(kind, integer, float)),
                ArithFptosi | ArithFptoui => cases.push(to_integer(kind, float, integer)),
                ArithBitcast if integer.bits() == float.bits => {
                    let code = "%r = arith.bitcast %a : FIRST to OUT".into();
                    cases.push(Case::new(code, &[Type::Float(float)], integer, |x| Some(x[0])));
                }
                _ => {}
            }
        }
    }
    cases
}

fn to_float(kind: OpKind, from: Type, to: Float) -> Case {
    let mut samples = from.samples();
    for exponent in (0..from.bits()).rev().step_by(3) {
        // The ties after an even number and after an odd one, and their neighbours.
        let half_step = (2f64.powi(exponent as i32) * to.epsilon() / 2.0) as u128;
        for tie in [1, 3].map(|halves| (1u128 << exponent) + halves * half_step) {
            let near = [tie - 1, tie, tie + 1];
            samples
                .extend(near.into_iter().chain(near.map(u128::wrapping_neg)).map(|number| from.wrap(number)));
        }
    }
    let code = format!("%r = {} %a : FIRST to OUT", kind.name());
    Case::with_samples(code, &[from], Type::Float(to), &[samples], |x| {
        let is_negative = kind == ArithSitofp && from.signed(x[0]) < 0;
        let magnitude = if is_negative { from.signed(x[0]).unsigned_abs() } else { x[0] };
        let number = if to.bits == F64.bits { magnitude as f64 } else { rounding_alike(magnitude) };
        Some(to.nearest(if is_negative { -number } else { number }))
    })
}

/// An `f64` that rounds to any narrower float as `integer` does: of the two beside it, the odd one.
fn rounding_alike(integer: u128) -> f64 {
    let nearest = integer as f64;
    match (nearest as u128).cmp(&integer) {
        _ if nearest.to_bits() % 2 == 1 => nearest,
        std::cmp::Ordering::Less => nearest.next_up(),
        std::cmp::Ordering::Equal => nearest,
        std::cmp::Ordering::Greater => nearest.next_down(),
    }
}

fn to_integer(kind: OpKind, from: Float, to: Type) -> Case {
    let mut samples = Type::Float(from).samples();
    for exponent in -2..=to.bits() as i32 {
        let power = from.nearest(2f64.powi(exponent));
        samples.extend([power - 1, power, power | from.sign(), (power - 1) | from.sign()]);
    }
    let count = 2f64.powi(to.bits() as i32);
    let range = if kind == ArithFptosi { -count / 2.0..count / 2.0 } else { 0.0..count };
    let code = format!("%r = {} %a : FIRST to OUT", kind.name());
    Case::with_samples(code, &[Type::Float(from)], to, &[samples], |x| {
        let whole = Some(from.value(x[0]).trunc()).filter(|whole| range.contains(whole))?;
        Some(if whole < 0.0 { whole as i128 as u128 } else { whole as u128 })
    })
}
