//! Whether a way of combining two partial results is associative, and whether it is commutative.
//!
//! The combiner is evaluated on samples, and one counterexample refutes a law. That is only convincing
//! if no behaviour can hide between the samples, so a combiner is not judged at all if it has an op that
//! is not modelled here, or a constant that could be a far threshold or a slight factor. Floats are
//! taken as real numbers with signed zeros. NaNs are left out: a reduction that meets one is run again
//! in order.

use warpbound_ops::{OpKind, Predicate, arith::CmpFPredicate};

const SAMPLES: usize = 1500;
/// With fewer samples that give numbers, nothing is concluded.
const LEAST_CONCLUSIVE: usize = SAMPLES / 10;
/// Far above the rounding of a few `f64` operations, and far below what a usual constant changes.
const ROUNDING: f64 = 1e-9;
/// The magnitudes of the float constants that a combiner may have.
const USUAL_FLOATS: [f64; 5] = [0.0, 0.5, 1.0, 2.0, f64::INFINITY];

/// A function of two tuples of numbers that gives a third.
#[derive(Clone, Debug)]
pub struct Combiner {
    /// What each field of a tuple is.
    pub fields: Vec<Kind>,
    /// Each gives one number. The fields of the earlier tuple are numbered first, then those of the
    /// later one, and then these.
    pub steps: Vec<Step>,
    /// The number that each field of the result is.
    pub results: Vec<usize>,
}

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A float of any width.
    Float,
    /// An integer of up to 64 bits.
    Integer(u32),
}

/// A value. An integer is sign-extended, so `true` is -1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Number {
    Float(f64),
    Integer(i64),
}

/// One op.
#[derive(Clone, Debug)]
pub struct Step {
    /// What it does.
    pub action: Action,
    /// The numbers of its operands.
    pub operands: Vec<usize>,
    /// Of its result.
    pub kind: Kind,
}

/// What an op does.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Action {
    Constant(Number),
    CompareFloats(CmpFPredicate),
    CompareIntegers(Predicate),
    Other(OpKind),
}

/// What an associative combiner obeys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Laws {
    /// Whether its operands may change places.
    pub is_commutative: bool,
}

impl Combiner {
    /// `None` unless it is found to be associative.
    pub fn laws(&self) -> Option<Laws> {
        if !self.steps.iter().all(Step::is_usual) {
            return None;
        }
        let mut samples = Samples::default();
        let mut laws = Laws { is_commutative: true };
        let mut conclusive = 0;
        for sample in 0..SAMPLES {
            let spread = [Spread::Ties, Spread::Ties, Spread::Positive, Spread::Wide][sample % 4];
            let [a, b, c] = [(); 3].map(|()| samples.tuple(&self.fields, spread));
            let (ab, bc) = (self.apply(&a, &b)?, self.apply(&b, &c)?);
            let (from_left, from_right) = (self.apply(&ab, &c)?, self.apply(&a, &bc)?);
            if [&ab, &bc, &from_left, &from_right].into_iter().flatten().any(Number::is_unbounded) {
                continue;
            }
            if !self.agree(&from_left, &from_right) {
                return None;
            }
            laws.is_commutative &= self.agree(&ab, &self.apply(&b, &a)?);
            conclusive += 1;
        }
        (conclusive >= LEAST_CONCLUSIVE).then_some(laws)
    }

    /// `None` if it has an op that is not modelled.
    fn apply(&self, earlier: &[Number], later: &[Number]) -> Option<Vec<Number>> {
        let mut numbers = [earlier, later].concat();
        for step in &self.steps {
            numbers.push(step.evaluate(&numbers)?);
        }
        Some(self.results.iter().map(|&result| numbers[result]).collect())
    }

    /// A combiner that only chooses among floats must choose the very same ones.
    fn agree(&self, first: &[Number], second: &[Number]) -> bool {
        let rounds = self.steps.iter().any(Step::rounds);
        first.iter().zip(second).all(|pair| match pair {
            (Number::Float(x), Number::Float(y)) if rounds => (x - y).abs() <= ROUNDING * x.abs().max(1.0),
            (Number::Float(x), Number::Float(y)) => x.to_bits() == y.to_bits(),
            (x, y) => x == y,
        })
    }
}

impl Number {
    fn is_unbounded(&self) -> bool {
        matches!(self, Self::Float(value) if !value.is_finite())
    }
}

impl Step {
    fn is_usual(&self) -> bool {
        match self.action {
            Action::Constant(Number::Float(value)) => USUAL_FLOATS.contains(&value.abs()),
            Action::Constant(Number::Integer(value)) => (-1..=1).contains(&value),
            _ => true,
        }
    }

    fn rounds(&self) -> bool {
        use OpKind::*;
        let Action::Other(kind) = self.action else { return false };
        let only_chooses = matches!(kind, ArithSelect | MathAbsf | ArithNegf)
            || matches!(kind, ArithMaximumf | ArithMinimumf | ArithMaxnumf | ArithMinnumf);
        self.kind == Kind::Float && !only_chooses
    }

    fn evaluate(&self, numbers: &[Number]) -> Option<Number> {
        use Number::{Float, Integer};
        let operand = |position: usize| self.operands.get(position).map(|&number| numbers[number]);
        let truth = |holds: bool| Integer(-i64::from(holds));
        Some(match (self.action, [0, 1, 2].map(operand)) {
            (Action::Constant(number), _) => number,
            (Action::CompareFloats(test), [Some(Float(x)), Some(Float(y)), _]) => {
                truth(float_test(test, x, y))
            }
            (Action::CompareIntegers(test), [Some(Integer(x)), Some(Integer(y)), _]) => {
                truth(integer_test(test, x, y))
            }
            (Action::Other(OpKind::ArithSelect), [Some(Integer(0)), _, no]) => no?,
            (Action::Other(OpKind::ArithSelect), [_, yes, _]) => yes?,
            (Action::Other(OpKind::MathIsnan), [Some(Float(x)), ..]) => truth(x.is_nan()),
            (Action::Other(OpKind::MathFma), [Some(Float(x)), Some(Float(y)), Some(Float(z))]) => {
                Float(x * y + z)
            }
            (Action::Other(kind), [Some(Float(x)), None, _]) => Float(of_one_float(kind, x)?),
            (Action::Other(kind), [Some(Float(x)), Some(Float(y)), None]) => {
                Float(of_two_floats(kind, x, y)?)
            }
            (Action::Other(kind), [Some(Integer(x)), Some(Integer(y)), None]) => {
                wrapped(of_two_integers(kind, x, y)?, self.kind)
            }
            _ => return None,
        })
    }
}

fn of_one_float(kind: OpKind, x: f64) -> Option<f64> {
    Some(match kind {
        OpKind::ArithNegf => -x,
        OpKind::MathAbsf => x.abs(),
        OpKind::MathSqrt => x.sqrt(),
        OpKind::MathExp => x.exp(),
        OpKind::MathExp2 => x.exp2(),
        OpKind::MathLog => x.ln(),
        OpKind::MathLog2 => x.log2(),
        OpKind::MathLog1p => x.ln_1p(),
        _ => return None,
    })
}

fn of_two_floats(kind: OpKind, x: f64, y: f64) -> Option<f64> {
    Some(match kind {
        OpKind::ArithAddf => x + y,
        OpKind::ArithSubf => x - y,
        OpKind::ArithMulf => x * y,
        OpKind::ArithDivf => x / y,
        OpKind::ArithMaximumf | OpKind::ArithMinimumf if x.is_nan() || y.is_nan() => f64::NAN,
        OpKind::ArithMaxnumf | OpKind::ArithMinnumf if x.is_nan() || y.is_nan() => x.max(y),
        OpKind::ArithMaximumf | OpKind::ArithMaxnumf => std::cmp::max_by(x, y, f64::total_cmp),
        OpKind::ArithMinimumf | OpKind::ArithMinnumf => std::cmp::min_by(x, y, f64::total_cmp),
        _ => return None,
    })
}

/// Sign extension keeps the order of unsigned numbers too.
fn of_two_integers(kind: OpKind, x: i64, y: i64) -> Option<i64> {
    Some(match kind {
        OpKind::ArithAddi => x.wrapping_add(y),
        OpKind::ArithSubi => x.wrapping_sub(y),
        OpKind::ArithMuli => x.wrapping_mul(y),
        OpKind::ArithAndi => x & y,
        OpKind::ArithOri => x | y,
        OpKind::ArithXori => x ^ y,
        OpKind::ArithMaxsi => x.max(y),
        OpKind::ArithMinsi => x.min(y),
        OpKind::ArithMaxui => (x as u64).max(y as u64) as i64,
        OpKind::ArithMinui => (x as u64).min(y as u64) as i64,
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

fn wrapped(value: i64, kind: Kind) -> Number {
    let spare = match kind {
        Kind::Integer(bits) => i64::BITS - bits,
        Kind::Float => 0,
    };
    Number::Integer(value << spare >> spare)
}

/// What the numbers of one sample are like.
#[derive(Clone, Copy)]
enum Spread {
    /// From so few that many are equal.
    Ties,
    /// As counts and weights are.
    Positive,
    /// Of any sign; integers of any size.
    Wide,
}

/// The same sequence on every run, from a linear congruential generator.
#[derive(Default)]
struct Samples {
    state: u64,
}

impl Samples {
    fn tuple(&mut self, fields: &[Kind], spread: Spread) -> Vec<Number> {
        fields.iter().map(|&kind| self.number(kind, spread)).collect()
    }

    fn number(&mut self, kind: Kind, spread: Spread) -> Number {
        const FEW_FLOATS: [f64; 6] = [-2.0, -1.0, -0.0, 0.0, 1.0, 2.0];
        let bits = self.next();
        let fraction = bits as f64 / u64::MAX as f64;
        match (kind, spread) {
            (Kind::Float, Spread::Ties) => Number::Float(FEW_FLOATS[bits as usize % FEW_FLOATS.len()]),
            (Kind::Float, Spread::Positive) => Number::Float(0.1 + 4.0 * fraction),
            (Kind::Float, Spread::Wide) => Number::Float(8.0 * fraction - 4.0),
            (Kind::Integer(_), Spread::Ties) => wrapped((bits % 5) as i64 - 2, kind),
            (Kind::Integer(_), Spread::Positive) => wrapped((bits % 100) as i64, kind),
            (Kind::Integer(_), Spread::Wide) => wrapped(bits as i64, kind),
        }
    }

    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        // The low bits alone repeat too soon.
        self.state ^ (self.state >> 32)
    }
}
