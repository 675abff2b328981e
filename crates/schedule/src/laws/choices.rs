//! The proof for a combiner that only chooses, as an argmax does.
//!
//! It may compare the values of a field with each other, and select among them. It has no constant but truth values.
//! So all that it can tell of three tuples is how the three values of each field are ordered, and trying every such
//! order is a proof.

use super::{Action, Combiner, Exceptions, Kind, Laws, Number, Step};
use warpbound_ops::{OpKind, Predicate, arith::CmpFPredicate};

/// Any three floats are ordered like three of these, and have zeros of the same signs.
const FLOATS: [f64; 6] = [-2.0, -1.0, -0.0, 0.0, 1.0, 2.0];
/// Likewise of integers, also if they are compared both with and without sign.
const INTEGERS: [i64; 6] = [0, 1, 2, -1, -2, -3];
/// Of either list, as many as it takes to tell three values apart.
const DISTINCT: usize = 3;
const MOST_TRIPLES: usize = 300_000;

const TRUTH: Kind = Kind::Integer(1);

/// What a number is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Truth,
    /// One of the values of this field.
    Field(usize),
}

pub fn prove(combiner: &Combiner) -> Option<Laws> {
    let tuples = tuples(combiner, &classes(combiner)?)?;
    let apply = |earlier: &[Number], later: &[Number]| combiner.apply(earlier, later, evaluate);
    // Each result is one of the tuples again, so a table of their numbers has all the work.
    let mut table = Vec::new();
    for earlier in &tuples {
        let number = |later: &Vec<Number>| {
            let result = apply(earlier, later)?;
            tuples
                .iter()
                .position(|tuple| tuple.iter().zip(&result).all(|(&own, &other)| are_same(own, other)))
        };
        table.push(tuples.iter().map(number).collect::<Option<Vec<_>>>()?);
    }
    let all = || 0..tuples.len();
    let is_associative =
        all().all(|a| all().all(|b| all().all(|c| table[table[a][b]][c] == table[a][table[b][c]])));
    let is_commutative = all().all(|a| all().all(|b| table[a][b] == table[b][a]));
    is_associative.then_some(Laws { is_commutative, exceptions: Exceptions::Nans })
}

/// That of each number. `None` if the combiner does more than choose, or mixes its fields.
fn classes(combiner: &Combiner) -> Option<Vec<Class>> {
    use OpKind::*;
    let class =
        |(field, &kind): (usize, &Kind)| if kind == TRUTH { Class::Truth } else { Class::Field(field) };
    let fields: Vec<_> = combiner.fields.iter().enumerate().map(class).collect();
    let mut classes = fields.repeat(2);
    for step in &combiner.steps {
        let operands: Vec<_> = step.operands.iter().map(|&number| classes[number]).collect();
        classes.push(match (step.action, &operands[..]) {
            (Action::Constant(_), _) if step.kind == TRUTH => Class::Truth,
            (Action::CompareFloats(_) | Action::CompareIntegers(_), [left, right]) if left == right => {
                Class::Truth
            }
            (Action::Other(MathIsnan), _) => Class::Truth,
            (Action::Other(ArithAndi | ArithOri | ArithXori), [Class::Truth, Class::Truth]) => Class::Truth,
            (Action::Other(ArithSelect), [_, yes, no]) if yes == no => *yes,
            (Action::Other(kind), [left, right]) if left == right && is_extreme(kind) => *left,
            _ => return None,
        });
    }
    combiner.results.iter().map(|&result| classes[result]).eq(fields).then_some(classes)
}

fn is_extreme(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(kind, ArithMaximumf | ArithMinimumf | ArithMaxnumf | ArithMinnumf)
        || matches!(kind, ArithMaxsi | ArithMinsi | ArithMaxui | ArithMinui)
}

/// Enough tuples that any three are like three of them.
fn tuples(combiner: &Combiner, classes: &[Class]) -> Option<Vec<Vec<Number>>> {
    let mut tuples = vec![Vec::new()];
    for (field, &kind) in combiner.fields.iter().enumerate() {
        // A field that is only selected has no order that matters.
        let looks =
            |step: &Step| step.operands.first().is_some_and(|&first| classes[first] == Class::Field(field));
        let count = if combiner.steps.iter().any(looks) { FLOATS.len() } else { DISTINCT };
        let values: Vec<_> = match kind {
            Kind::Float => FLOATS[..count].iter().map(|&value| Number::Float(value)).collect(),
            TRUTH => vec![truth(false), truth(true)],
            Kind::Integer(_) => INTEGERS[..count].iter().map(|&value| Number::Integer(value)).collect(),
        };
        let extend = |tuple: &Vec<Number>| {
            values.iter().map(|&value| [&tuple[..], &[value]].concat()).collect::<Vec<_>>()
        };
        tuples = tuples.iter().flat_map(extend).collect();
        if tuples.len().pow(3) > MOST_TRIPLES {
            return None;
        }
    }
    Some(tuples)
}

fn are_same(first: Number, second: Number) -> bool {
    match (first, second) {
        (Number::Float(x), Number::Float(y)) => x.to_bits() == y.to_bits(),
        _ => first == second,
    }
}

fn truth(holds: bool) -> Number {
    Number::Integer(-i64::from(holds))
}

/// Sign extension keeps the order of unsigned numbers too.
fn evaluate(step: &Step, operands: &[&Number]) -> Option<Number> {
    use {
        Number::{Float, Integer},
        OpKind::*,
    };
    Some(match (step.action, operands) {
        (Action::Constant(number), _) => number,
        (Action::CompareFloats(test), [Float(x), Float(y)]) => truth(float_test(test, *x, *y)),
        (Action::CompareIntegers(test), [Integer(x), Integer(y)]) => truth(integer_test(test, *x, *y)),
        (Action::Other(ArithSelect), [Integer(0), _, no]) => **no,
        (Action::Other(ArithSelect), [_, yes, _]) => **yes,
        (Action::Other(MathIsnan), _) => truth(false),
        (Action::Other(ArithMaximumf | ArithMaxnumf), [Float(x), Float(y)]) => {
            Float(std::cmp::max_by(*x, *y, f64::total_cmp))
        }
        (Action::Other(ArithMinimumf | ArithMinnumf), [Float(x), Float(y)]) => {
            Float(std::cmp::min_by(*x, *y, f64::total_cmp))
        }
        (Action::Other(kind), [Integer(x), Integer(y)]) => Integer(match kind {
            ArithAndi => x & y,
            ArithOri => x | y,
            ArithXori => x ^ y,
            ArithMaxsi => *x.max(y),
            ArithMinsi => *x.min(y),
            ArithMaxui => (*x as u64).max(*y as u64) as i64,
            ArithMinui => (*x as u64).min(*y as u64) as i64,
            _ => return None,
        }),
        _ => return None,
    })
}

fn float_test(test: CmpFPredicate, x: f64, y: f64) -> bool {
    use {CmpFPredicate::*, std::cmp::Ordering};
    match x.partial_cmp(&y) {
        _ if test == AlwaysTrue => true,
        Some(Ordering::Less) => matches!(test, Olt | Ole | One | Ord | Ult | Ule | Une),
        Some(Ordering::Equal) => matches!(test, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule),
        Some(Ordering::Greater) => matches!(test, Ogt | Oge | One | Ord | Ugt | Uge | Une),
        None => matches!(test, Ueq | Ugt | Uge | Ult | Ule | Une | Uno),
    }
}

fn integer_test(test: Predicate, x: i64, y: i64) -> bool {
    let (unsigned_x, unsigned_y) = (x as u64, y as u64);
    match test {
        Predicate::Eq => x == y,
        Predicate::Ne => x != y,
        Predicate::Slt => x < y,
        Predicate::Sle => x <= y,
        Predicate::Sgt => x > y,
        Predicate::Sge => x >= y,
        Predicate::Ult => unsigned_x < unsigned_y,
        Predicate::Ule => unsigned_x <= unsigned_y,
        Predicate::Ugt => unsigned_x > unsigned_y,
        Predicate::Uge => unsigned_x >= unsigned_y,
    }
}
