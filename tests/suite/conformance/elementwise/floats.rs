//! Ops on floats. The reference computes in `f64`, and rounds that.

use super::kernel::Case;
use crate::conformance::numbers::{E4M3FN, E4M3FNUZ, E5M2, Float, Type, WIDE};
use std::cmp::Ordering::{self, Equal, Greater, Less};
use warpbound_ops::OpKind::{self, *};

const BOOL: Type = Type::Int(1);

/// How many steps of its type an elementary function may be off.
const FUNCTION_STEPS: f64 = 4.0;

/// The ops that have one right result.
pub fn exact_cases(kind: OpKind) -> Vec<Case> {
    WIDE.into_iter().chain([E5M2, E4M3FN, E4M3FNUZ]).flat_map(|float| exact_cases_at(kind, float)).collect()
}

fn exact_cases_at(kind: OpKind, float: Float) -> Vec<Case> {
    let name = kind.name();
    let ty = Type::Float(float);
    let of_one = |f: fn(f64) -> f64| vec![case(format!("%r = {name} %a : OUT"), float, |[a]| Some(f(a)))];
    let of_some_two = |f: &dyn Fn(f64, f64) -> Option<f64>| {
        vec![case(format!("%r = {name} %a, %b : OUT"), float, |[a, b]| f(a, b))]
    };
    let of_two = |f: fn(f64, f64) -> f64| of_some_two(&|a, b| Some(f(a, b)));
    let test = |f: &dyn Fn(f64) -> bool| {
        vec![Case::new(format!("%r = {name} %a : FIRST"), &[ty], BOOL, |x| Some(f(float.value(x[0])).into()))]
    };
    match kind {
        ArithAddf => of_two(|a, b| a + b),
        ArithSubf => of_two(|a, b| a - b),
        ArithMulf => of_two(|a, b| a * b),
        ArithDivf => of_two(|a, b| a / b),
        ArithRemf => of_two(|a, b| a % b),
        ArithMinimumf => of_two(minimum),
        ArithMaximumf => of_two(maximum),
        // Of two zeros, these may give either.
        ArithMinnumf => of_some_two(&|a, b| (a != 0.0 || b != 0.0).then(|| a.min(b))),
        ArithMaxnumf => of_some_two(&|a, b| (a != 0.0 || b != 0.0).then(|| a.max(b))),
        MathCopysign => of_some_two(&|a, b| (!b.is_nan()).then(|| a.copysign(b))),
        ArithNegf => of_one(|a| -a),
        MathAbsf => of_one(f64::abs),
        MathCeil => of_one(f64::ceil),
        MathFloor => of_one(f64::floor),
        MathRound => of_one(f64::round),
        MathRoundeven => of_one(f64::round_ties_even),
        MathTrunc => of_one(f64::trunc),
        MathSqrt => of_one(f64::sqrt),
        MathIsfinite => test(&f64::is_finite),
        MathIsinf => test(&f64::is_infinite),
        MathIsnan => test(&f64::is_nan),
        MathIsnormal => {
            let least_normal = float.least_normal();
            let samples = [[ty.samples(), vec![1, least_normal - 1, least_normal]].concat()];
            let is_normal = |a: f64| a.is_finite() && a.abs() >= float.value(least_normal);
            let code = format!("%r = {name} %a : FIRST");
            vec![Case::with_samples(code, &[ty], BOOL, &samples, |x| {
                Some(is_normal(float.value(x[0])).into())
            })]
        }
        MathFma => {
            vec![case(format!("%r = {name} %a, %b, %c : OUT"), float, |[a, b, c]| Some(a.mul_add(b, c)))]
        }
        MathClampf => {
            let clamp = |[a, low, high]: [f64; 3]| (low < high).then(|| maximum(minimum(a, high), low));
            vec![case(format!("%r = {name} %a to [%b, %c] : OUT"), float, clamp)]
        }
        ArithCmpf => comparisons(float),
        _ => Vec::new(),
    }
}

/// The elementary functions, which come from a library.
pub fn function_cases(kind: OpKind) -> Vec<Case> {
    let at = |float: Float| {
        function_cases_at(kind, float)
            .into_iter()
            .map(move |case| case.within(FUNCTION_STEPS * float.epsilon()))
    };
    WIDE.into_iter().flat_map(at).collect()
}

fn function_cases_at(kind: OpKind, float: Float) -> Vec<Case> {
    let name = kind.name();
    let of_one = |f: fn(f64) -> f64| vec![case(format!("%r = {name} %a : OUT"), float, |[a]| Some(f(a)))];
    let of_two = |f: fn(f64, f64) -> f64| {
        vec![case(format!("%r = {name} %a, %b : OUT"), float, |[a, b]| Some(f(a, b)))]
    };
    match kind {
        MathAcos => of_one(f64::acos),
        MathAcosh => of_one(f64::acosh),
        MathAsin => of_one(f64::asin),
        MathAsinh => of_one(f64::asinh),
        MathAtan => of_one(f64::atan),
        MathAtanh => of_one(f64::atanh),
        MathCbrt => of_one(f64::cbrt),
        MathCos => of_one(f64::cos),
        MathCosh => of_one(f64::cosh),
        MathExp => of_one(f64::exp),
        MathExp2 => of_one(f64::exp2),
        MathExpm1 => of_one(f64::exp_m1),
        MathLog => of_one(f64::ln),
        MathLog10 => of_one(f64::log10),
        MathLog1p => of_one(f64::ln_1p),
        MathLog2 => of_one(f64::log2),
        MathRsqrt => of_one(|a| 1.0 / a.sqrt()),
        MathSin => of_one(f64::sin),
        MathSinh => of_one(f64::sinh),
        MathTan => of_one(f64::tan),
        MathTanh => of_one(f64::tanh),
        MathAtan2 => of_two(f64::atan2),
        MathPowf => of_two(f64::powf),
        MathErf => vec![case(format!("%r = {name} %a : OUT"), float, |[a]| erf(a))],
        MathErfc => vec![case(format!("%r = {name} %a : OUT"), float, |[a]| Some(1.0 - erf(a)?))],
        MathSincos => vec![
            case(format!("%r, %unused = {name} %a : OUT"), float, |[a]| Some(a.sin())),
            case(format!("%unused, %r = {name} %a : OUT"), float, |[a]| Some(a.cos())),
        ],
        MathFpowi => [32, 64].map(|bits| integer_power(float, Type::Int(bits))).into(),
        _ => Vec::new(),
    }
}

/// A case whose operands and result have one type.
fn case<const N: usize>(code: String, float: Float, reference: impl Fn([f64; N]) -> Option<f64>) -> Case {
    let ty = Type::Float(float);
    Case::new(code, &[ty; N], ty, |x| {
        Some(float.nearest(reference(std::array::from_fn(|i| float.value(x[i])))?))
    })
}

pub fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) }
}

pub fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

/// By its series, where that loses no digits.
fn erf(a: f64) -> Option<f64> {
    let terms = (1..30).scan(a, |term, n| {
        *term *= -a * a / f64::from(n);
        Some(*term / f64::from(2 * n + 1))
    });
    (a != 0.0 && a.abs() <= 0.75).then(|| (a + terms.sum::<f64>()) * std::f64::consts::FRAC_2_SQRT_PI)
}

fn integer_power(float: Float, exponent: Type) -> Case {
    let ty = Type::Float(float);
    Case::new("%r = math.fpowi %a, %b : FIRST, LAST".into(), &[ty, exponent], ty, |x| {
        let exponent = Some(exponent.signed(x[1])).filter(|exponent| exponent.abs() <= 5)?;
        Some(float.nearest(float.value(x[0]).powf(exponent as f64)))
    })
}

fn comparisons(float: Float) -> Vec<Case> {
    let ty = Type::Float(float);
    let case = |predicate: &str, orders: &[Ordering], if_unordered: bool| {
        Case::new(format!("%r = arith.cmpf {predicate}, %a, %b : FIRST"), &[ty, ty], BOOL, |x| {
            let order = float.value(x[0]).partial_cmp(&float.value(x[1]));
            Some(order.map_or(if_unordered, |order| orders.contains(&order)).into())
        })
    };
    let all = [Less, Equal, Greater];
    let mut cases = vec![
        case("false", &[], false),
        case("uno", &[], true),
        case("ord", &all, false),
        case("true", &all, true),
    ];
    let relations: [(&str, &[Ordering]); 6] = [
        ("eq", &[Equal]),
        ("ne", &[Less, Greater]),
        ("lt", &[Less]),
        ("le", &[Less, Equal]),
        ("gt", &[Greater]),
        ("ge", &[Greater, Equal]),
    ];
    for (relation, orders) in relations {
        cases.push(case(&format!("o{relation}"), orders, false));
        cases.push(case(&format!("u{relation}"), orders, true));
    }
    cases
}
