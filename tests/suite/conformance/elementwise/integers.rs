//! Ops on integers and indices.

use super::kernel::Case;
use crate::conformance::numbers::Type;
use std::cmp::Ordering;
use warpbound_ops::{
    Dialect,
    OpKind::{self, *},
};

const BOOL: Type = Type::Int(1);
const TYPES: [Type; 6] =
    [Type::Int(8), Type::Int(16), Type::Int(32), Type::Int(64), Type::Int(128), Type::Index];

pub fn cases(kind: OpKind) -> Vec<Case> {
    let name = kind.name();
    let constant = |code: String, ty, value: i128| vec![Case::new(code, &[], ty, |_| Some(value as u128))];
    match kind {
        ArithConstant => constant(format!("%r = {name} -5 : OUT"), Type::Int(128), -5),
        IndexConstant => constant(format!("%r = {name} -5000000000"), Type::Index, -5_000_000_000),
        IndexBoolConstant => constant(format!("%r = {name} true"), BOOL, 1),
        IndexSizeof => constant(format!("%r = {name}"), Type::Index, 64),
        _ if kind.dialect() == Dialect::Index => cases_at(kind, Type::Index),
        _ => TYPES.into_iter().flat_map(|ty| cases_at(kind, ty)).collect(),
    }
}

fn cases_at(kind: OpKind, ty: Type) -> Vec<Case> {
    let name = kind.name();
    let suffix = if kind.dialect() == Dialect::Index { "" } else { ": FIRST" };
    let is_index = matches!(ty, Type::Index);
    let is_narrow = ty.bits() <= 64;
    let of_two = |code, result, reference: &dyn Fn(u128, u128) -> u128| {
        vec![Case::new(code, &[ty, ty], result, |x| Some(reference(x[0], x[1])))]
    };
    let high_half = format!("%unused, %r = {name} %a, %b : FIRST");
    match kind {
        ArithCmpi | IndexCmp => comparisons(kind, ty),
        ArithSelect => {
            let code = format!("%r = {name} %a, %b, %c : FIRST, OUT");
            vec![Case::new(code, &[BOOL, ty, ty], ty, |x| Some(if x[0] == 1 { x[1] } else { x[2] }))]
        }
        ArithAdduiExtended => {
            of_two(high_half + ", OUT", BOOL, &|a, b| (ty.wrap(a.wrapping_add(b)) < a).into())
        }
        ArithMuluiExtended if is_narrow => of_two(high_half, ty, &|a, b| (a * b) >> ty.bits()),
        ArithMulsiExtended if is_narrow => {
            of_two(high_half, ty, &|a, b| ((ty.signed(a) * ty.signed(b)) >> ty.bits()) as u128)
        }
        MathIpowi if is_index => Vec::new(),
        _ if unary(kind, ty, 1).is_some() => {
            vec![Case::new(format!("%r = {name} %a : FIRST"), &[ty], ty, |x| unary(kind, ty, x[0]))]
        }
        _ if binary(kind, ty, 1, 1).is_some() => {
            let code = format!("%r = {name} %a, %b {suffix}");
            vec![Case::new(code, &[ty, ty], ty, |x| binary(kind, ty, x[0], x[1]))]
        }
        _ => casts(kind, ty),
    }
}

fn unary(kind: OpKind, ty: Type, a: u128) -> Option<u128> {
    Some(match kind {
        MathAbsi => ty.signed(a).unsigned_abs(),
        MathCtlz => (a.leading_zeros() + ty.bits() - 128).into(),
        MathCttz => a.trailing_zeros().min(ty.bits()).into(),
        MathCtpop => a.count_ones().into(),
        _ => return None,
    })
}

/// The result, if the op has two operands and is defined for these.
fn binary(kind: OpKind, ty: Type, a: u128, b: u128) -> Option<u128> {
    let (left, right) = (ty.signed(a), ty.signed(b));
    let distance = Some(b).filter(|&b| b < ty.bits().into());
    let quotient = left.checked_div(right).filter(|&quotient| ty.signed(quotient as u128) == quotient);
    let is_inexact = || left % right != 0;
    let is_negative = (left < 0) != (right < 0);
    Some(match kind {
        ArithAddi | IndexAdd => a.wrapping_add(b),
        ArithSubi | IndexSub => a.wrapping_sub(b),
        ArithMuli | IndexMul => a.wrapping_mul(b),
        ArithAndi | IndexAnd => a & b,
        ArithOri | IndexOr => a | b,
        ArithXori | IndexXor => a ^ b,
        ArithMinui | IndexMinu => a.min(b),
        ArithMaxui | IndexMaxu => a.max(b),
        ArithMinsi | IndexMins => left.min(right) as u128,
        ArithMaxsi | IndexMaxs => left.max(right) as u128,
        ArithShli | IndexShl => a << distance?,
        ArithShrui | IndexShru => a >> distance?,
        ArithShrsi | IndexShrs => (left >> distance?) as u128,
        ArithDivui | IndexDivu => a.checked_div(b)?,
        ArithRemui | IndexRemu => a.checked_rem(b)?,
        ArithCeildivui | IndexCeildivu => a.checked_div(b)? + u128::from(!a.is_multiple_of(b)),
        ArithDivsi | IndexDivs => quotient? as u128,
        ArithRemsi | IndexRems => (left - quotient? * right) as u128,
        ArithCeildivsi | IndexCeildivs => (quotient? + i128::from(is_inexact() && !is_negative)) as u128,
        ArithFloordivsi | IndexFloordivs => (quotient? - i128::from(is_inexact() && is_negative)) as u128,
        MathIpowi => power(left, right)? as u128,
        _ => return None,
    })
}

fn power(base: i128, exponent: i128) -> Option<i128> {
    match (base, exponent) {
        (_, 0..=100) => Some(base.wrapping_pow(exponent as u32)),
        (1 | -1, _) => Some(if exponent % 2 == 0 { 1 } else { base }),
        (_, ..0) if base != 0 => Some(0),
        _ => None,
    }
}

fn comparisons(kind: OpKind, ty: Type) -> Vec<Case> {
    let case = |predicate: &str, holds: fn(Ordering) -> bool| {
        let code = match kind {
            IndexCmp => format!("%r = index.cmp {predicate}(%a, %b)"),
            _ => format!("%r = arith.cmpi {predicate}, %a, %b : FIRST"),
        };
        let is_signed = predicate.starts_with('s');
        let order = |a: u128, b: u128| if is_signed { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
        Case::new(code, &[ty, ty], BOOL, |x| Some(holds(order(x[0], x[1])).into()))
    };
    let mut cases = vec![case("eq", Ordering::is_eq), case("ne", Ordering::is_ne)];
    for sign in ["s", "u"] {
        cases.push(case(&format!("{sign}lt"), Ordering::is_lt));
        cases.push(case(&format!("{sign}le"), Ordering::is_le));
        cases.push(case(&format!("{sign}gt"), Ordering::is_gt));
        cases.push(case(&format!("{sign}ge"), Ordering::is_ge));
    }
    cases
}

/// Conversions between `ty` and other integers, in each direction that the op allows.
fn casts(kind: OpKind, ty: Type) -> Vec<Case> {
    let is_signed = matches!(kind, ArithExtsi | ArithIndexCast | IndexCasts);
    let case = |from: Type, to: Type| {
        let code = format!("%r = {} %a : FIRST to OUT", kind.name());
        Case::new(code, &[from], to, |x| Some(if is_signed { from.signed(x[0]) as u128 } else { x[0] }))
    };
    let others = [1, 8, 32, 64, 128].map(Type::Int).into_iter();
    let narrower = others.clone().filter(|other| other.bits() < ty.bits());
    match (kind, ty) {
        (ArithExtsi | ArithExtui, Type::Int(_)) => narrower.map(|other| case(other, ty)).collect(),
        (ArithTrunci, Type::Int(_)) => narrower.map(|other| case(ty, other)).collect(),
        (ArithIndexCast | ArithIndexCastui | IndexCasts | IndexCastu, Type::Index) => {
            others.flat_map(|other| [case(other, ty), case(ty, other)]).collect()
        }
        _ => Vec::new(),
    }
}
