//! Ops on complex numbers. The reference computes in `f64`, by the textbook's formulas.

use super::kernel::Case;
use crate::conformance::numbers::{BF16, F16, F32, F64, Float, Type};
use warpbound_ops::OpKind::{self, *};

/// How many steps of its type a result may be off, relative to its modulus. Each op rounds several times.
const STEPS: f64 = 16.0;

/// The real part, and the imaginary one.
type Complex = [f64; 2];

const ONE: Complex = [1.0, 0.0];
const I: Complex = [0.0, 1.0];

/// The ops that need no library.
pub fn arithmetic_cases(kind: OpKind) -> Vec<Case> {
    [F16, BF16, F32, F64].into_iter().flat_map(|part| arithmetic_at(kind, part)).collect()
}

fn arithmetic_at(kind: OpKind, part: Float) -> Vec<Case> {
    let name = kind.name();
    let ty = Type::Complex(part);
    let real = Type::Float(part);
    let test = |holds: bool| {
        let code = format!("%r = {name} %a, %b : FIRST");
        Case::new(code, &[ty, ty], Type::Int(1), |x| Some(((x[0] == x[1]) == holds).into()))
    };
    vec![match kind {
        ComplexConstant => {
            let code = format!("%r = {name} [1.5 : {real}, -2.0 : {real}] : OUT");
            Case::new(code, &[], ty, |_| Some(part.join([1.5, -2.0])))
        }
        ComplexCreate => {
            let code = format!("%r = {name} %a, %b : OUT");
            let samples = [0.5, -3.0].map(|number| vec![part.nearest(number), part.nearest(1.0 - number)]);
            Case::with_samples(code, &[real, real], ty, &samples, |x| Some(x[0] | x[1] << part.bits))
        }
        // Every case reads and writes its complex numbers by casts from and to integers.
        ComplexBitcast if part.bits == 32 => {
            Case::new(format!("%r = {name} %a : FIRST to OUT"), &[ty], Type::Float(F64), |x| Some(x[0]))
        }
        ComplexRe => to_real(kind, part, |[real, _]| real),
        ComplexIm => to_real(kind, part, |[_, imaginary]| imaginary),
        ComplexAbs => to_real(kind, part, modulus).within(STEPS * part.epsilon()),
        ComplexEq => test(true),
        ComplexNeq => test(false),
        ComplexNeg => case(kind, part, |[z]| scale(z, -1.0)),
        ComplexConj => case(kind, part, |[z]| [z[0], -z[1]]),
        ComplexSign => case(kind, part, |[z]| if modulus(z) == 0.0 { z } else { z.map(|x| x / modulus(z)) }),
        ComplexAdd => case(kind, part, |[y, z]| add(y, z)),
        ComplexSub => case(kind, part, |[y, z]| subtract(y, z)),
        ComplexMul => case(kind, part, |[y, z]| multiply(y, z)),
        ComplexDiv => case(kind, part, |[y, z]| divide(y, z)),
        _ => return Vec::new(),
    }]
}

/// The elementary functions.
pub fn function_cases(kind: OpKind) -> Vec<Case> {
    [F16, F32, F64].into_iter().filter_map(|part| function_at(kind, part)).collect()
}

fn function_at(kind: OpKind, part: Float) -> Option<Case> {
    Some(match kind {
        ComplexAngle => to_real(kind, part, |z| z[1].atan2(z[0])).within(STEPS * part.epsilon()),
        ComplexExp => case(kind, part, |[z]| exp(z)),
        ComplexExpm1 => case(kind, part, |[z]| subtract(exp(z), ONE)),
        ComplexLog => case(kind, part, |[z]| log(z)),
        ComplexLog1p => case(kind, part, |[z]| log(add(z, ONE))),
        ComplexSqrt => case(kind, part, |[z]| sqrt(z)),
        ComplexRsqrt => case(kind, part, |[z]| divide(ONE, sqrt(z))),
        ComplexSin => case(kind, part, |[z]| sin(z)),
        ComplexCos => case(kind, part, |[z]| cos(z)),
        ComplexTan => case(kind, part, |[z]| divide(sin(z), cos(z))),
        ComplexTanh => case(kind, part, |[z]| divide(divide(sin(multiply(I, z)), cos(multiply(I, z))), I)),
        ComplexPow => case(kind, part, |[base, exponent]| exp(multiply(exponent, log(base)))),
        ComplexAtan2 => case(kind, part, |[y, x]| atan2(y, x)),
        ComplexPowi => integer_power(part),
        _ => return None,
    })
}

/// A case whose operands and result have one type. It is tried wherever the reference is finite.
fn case<const N: usize>(kind: OpKind, part: Float, reference: impl Fn([Complex; N]) -> Complex) -> Case {
    let ty = Type::Complex(part);
    let code = format!("%r = {} {} : OUT", kind.name(), ["%a", "%b"][..N].join(", "));
    let mut samples = ty.samples();
    // The squares of these do not fit, but their roots, quotients and logarithms do.
    if matches!(kind, ComplexDiv | ComplexSign | ComplexSqrt | ComplexRsqrt | ComplexLog) && part.bits == 32 {
        samples.extend([[3e25, -4e25], [-4e-12, 3e-12]].map(|parts| part.join(parts)));
    }
    let finite = |x: &[u128]| round(part, reference(std::array::from_fn(|i| part.split(x[i]))));
    Case::with_samples(code, &[ty; N], ty, &vec![samples; N], finite).within(STEPS * part.epsilon())
}

fn round(part: Float, number: Complex) -> Option<u128> {
    Some(part.join(number)).filter(|&code| modulus(part.split(code)).is_finite())
}

fn to_real(kind: OpKind, part: Float, reference: fn(Complex) -> f64) -> Case {
    let code = format!("%r = {} %a : FIRST", kind.name());
    Case::new(code, &[Type::Complex(part)], Type::Float(part), |x| {
        Some(part.nearest(reference(part.split(x[0]))))
    })
}

fn integer_power(part: Float) -> Case {
    let ty = Type::Complex(part);
    let whole = Type::Int(32);
    let reference = |x: &[u128]| {
        let exponent = Some(whole.signed(x[1])).filter(|exponent| exponent.abs() <= 2)?;
        let power = (0..exponent.abs()).fold(ONE, |product, _| multiply(product, part.split(x[0])));
        round(part, if exponent < 0 { divide(ONE, power) } else { power })
    };
    Case::new("%r = complex.powi %a, %b : FIRST, LAST".into(), &[ty, whole], ty, reference)
        .within(STEPS * part.epsilon())
}

fn modulus(z: Complex) -> f64 {
    z[0].hypot(z[1])
}

fn scale(z: Complex, factor: f64) -> Complex {
    z.map(|part| part * factor)
}

fn add(y: Complex, z: Complex) -> Complex {
    [y[0] + z[0], y[1] + z[1]]
}

fn subtract(y: Complex, z: Complex) -> Complex {
    add(y, scale(z, -1.0))
}

fn multiply(y: Complex, z: Complex) -> Complex {
    [y[0] * z[0] - y[1] * z[1], y[0] * z[1] + y[1] * z[0]]
}

fn divide(y: Complex, z: Complex) -> Complex {
    multiply(y, [z[0], -z[1]]).map(|part| part / (z[0] * z[0] + z[1] * z[1]))
}

fn exp(z: Complex) -> Complex {
    scale([z[1].cos(), z[1].sin()], z[0].exp())
}

fn log(z: Complex) -> Complex {
    [modulus(z).ln(), z[1].atan2(z[0])]
}

fn sqrt(z: Complex) -> Complex {
    let half_angle = z[1].atan2(z[0]) / 2.0;
    scale([half_angle.cos(), half_angle.sin()], modulus(z).sqrt())
}

fn sin(z: Complex) -> Complex {
    [z[0].sin() * z[1].cosh(), z[0].cos() * z[1].sinh()]
}

fn cos(z: Complex) -> Complex {
    [z[0].cos() * z[1].cosh(), -z[0].sin() * z[1].sinh()]
}

/// As the op's description defines it. On a branch cut, rounding chooses the side, so there is no answer.
fn atan2(y: Complex, x: Complex) -> Complex {
    let squares = add(multiply(x, x), multiply(y, y));
    let ratio = divide(add(x, multiply(I, y)), sqrt(squares));
    let is_on_cut = |z: Complex| z[0] < 0.0 && z[1].abs() < 0.01;
    let angle = divide(log(ratio), I);
    if is_on_cut(squares) || is_on_cut(ratio) || modulus(angle) < 0.5 { [f64::NAN; 2] } else { angle }
}
