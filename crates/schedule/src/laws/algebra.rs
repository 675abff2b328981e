//! The proof for a combiner that only adds, subtracts, multiplies and divides, as a merge of means does.
//!
//! Both groupings of three tuples of variables are multiplied out, and must be the same quotients of polynomials.
//! What holds of whole numbers holds of integers that wrap too.

use super::{Action, Combiner, Exceptions, Laws, Number, Step};
use std::collections::BTreeMap;
use warpbound_ops::OpKind;

/// The most pairs of terms in one product, which bounds the time of a proof.
const MOST_PAIRS: usize = 50_000;
/// A float constant must be a whole number of these parts of one.
const PARTS: f64 = 1024.0;

/// The coefficient of each product of variables, none of which is zero. A product lists its variables in order.
#[derive(Clone, Default, PartialEq, Eq)]
struct Polynomial {
    terms: BTreeMap<Vec<u8>, i128>,
}

#[derive(Clone)]
struct Quotient {
    above: Polynomial,
    /// Never zero.
    below: Polynomial,
}

pub fn prove(combiner: &Combiner) -> Option<Laws> {
    let fields = u8::try_from(3 * combiner.fields.len()).ok()? / 3;
    let tuple =
        |number: u8| (0..fields).map(|field| Quotient::variable(number * fields + field)).collect::<Vec<_>>();
    let [a, b, c] = [0, 1, 2].map(tuple);
    let apply = |earlier: &[Quotient], later: &[Quotient]| combiner.apply(earlier, later, evaluate);
    let agree = |first: &[Quotient], second: &[Quotient]| {
        first.iter().zip(second).all(|(x, y)| x.equals(y) == Some(true))
    };
    let ab = apply(&a, &b)?;
    let is_associative = agree(&apply(&ab, &c)?, &apply(&a, &apply(&b, &c)?)?);
    let is_commutative = agree(&ab, &apply(&b, &a)?);
    is_associative.then_some(Laws { is_commutative, exceptions: Exceptions::NansAndInfinities })
}

/// `None` for any other op, and where the numbers grow too large.
fn evaluate(step: &Step, operands: &[&Quotient]) -> Option<Quotient> {
    use OpKind::*;
    let negated = |x: &Quotient| x.times(&Quotient::whole(-1));
    match (step.action, operands) {
        (Action::Constant(Number::Integer(value)), _) => Some(Quotient::whole(value.into())),
        (Action::Constant(Number::Float(value)), _) => {
            let parts = Some(value * PARTS)
                .filter(|parts| parts.fract() == 0.0 && parts.abs() < f64::from(i32::MAX))?;
            Quotient::whole(parts as i128).over(&Quotient::whole(PARTS as i128))
        }
        (Action::Other(ArithAddf | ArithAddi), [x, y]) => x.plus(y),
        (Action::Other(ArithSubf | ArithSubi), [x, y]) => x.plus(&negated(y)?),
        (Action::Other(ArithMulf | ArithMuli), [x, y]) => x.times(y),
        (Action::Other(ArithDivf), [x, y]) => x.over(y),
        (Action::Other(ArithNegf), [x]) => negated(x),
        (Action::Other(MathFma), [x, y, z]) => x.times(y)?.plus(z),
        _ => None,
    }
}

impl Quotient {
    fn variable(number: u8) -> Self {
        Self { above: Polynomial { terms: [(vec![number], 1)].into() }, below: Polynomial::whole(1) }
    }

    fn whole(value: i128) -> Self {
        Self { above: Polynomial::whole(value), below: Polynomial::whole(1) }
    }

    fn plus(&self, other: &Self) -> Option<Self> {
        if self.below == other.below {
            return Some(Self { above: self.above.plus(&other.above)?, below: self.below.clone() });
        }
        let above = self.above.times(&other.below)?.plus(&other.above.times(&self.below)?)?;
        Some(Self { above, below: self.below.times(&other.below)? })
    }

    fn times(&self, other: &Self) -> Option<Self> {
        Some(Self { above: self.above.times(&other.above)?, below: self.below.times(&other.below)? })
    }

    fn over(&self, other: &Self) -> Option<Self> {
        let inverse = Self { above: other.below.clone(), below: other.above.clone() };
        if inverse.below.terms.is_empty() { None } else { self.times(&inverse) }
    }

    fn equals(&self, other: &Self) -> Option<bool> {
        Some(self.above.times(&other.below)? == other.above.times(&self.below)?)
    }
}

impl Polynomial {
    fn whole(value: i128) -> Self {
        Self { terms: [(Vec::new(), value)].into_iter().filter(|_| value != 0).collect() }
    }

    fn add(&mut self, product: Vec<u8>, coefficient: i128) -> Option<()> {
        match self.terms.remove(&product).unwrap_or(0).checked_add(coefficient)? {
            0 => {}
            sum => _ = self.terms.insert(product, sum),
        }
        Some(())
    }

    fn plus(&self, other: &Self) -> Option<Self> {
        let mut sum = self.clone();
        for (product, &coefficient) in &other.terms {
            sum.add(product.clone(), coefficient)?;
        }
        Some(sum)
    }

    fn times(&self, other: &Self) -> Option<Self> {
        const MOST_FACTORS: usize = 64;
        if self.terms.len() * other.terms.len() > MOST_PAIRS {
            return None;
        }
        let mut result = Self::default();
        for (own, own_coefficient) in &self.terms {
            for (others, coefficient) in &other.terms {
                let mut product =
                    Some([&own[..], others].concat()).filter(|product| product.len() <= MOST_FACTORS)?;
                product.sort_unstable();
                result.add(product, own_coefficient.checked_mul(*coefficient)?)?;
            }
        }
        Some(result)
    }
}
