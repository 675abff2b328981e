//! Proves that a way of combining two partial results is associative, and perhaps commutative.
//!
//! There are two proofs: `choices` for a combiner that only compares and selects, and `algebra` for one that only
//! adds, multiplies and divides. Any other is not judged. Both leave out NaNs, and the second takes floats as
//! real numbers, so a reduction that meets what its proof leaves out is run again in order.

mod algebra;
mod choices;

use warpbound_ops::{OpKind, Predicate, arith::CmpFPredicate};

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
    /// The floats for which neither law is proved.
    pub exceptions: Exceptions,
}

/// Some floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Exceptions {
    #[default]
    None,
    Nans,
    NansAndInfinities,
}

impl Combiner {
    /// `None` unless it is proved associative.
    pub fn laws(&self) -> Option<Laws> {
        let mut laws = choices::prove(self).or_else(|| algebra::prove(self))?;
        if !self.fields.contains(&Kind::Float) {
            laws.exceptions = Exceptions::None;
        }
        Some(laws)
    }

    /// Runs it on values of any kind. `evaluate` gets a step and its operands.
    fn apply<T: Clone>(
        &self,
        earlier: &[T],
        later: &[T],
        evaluate: impl Fn(&Step, &[&T]) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut values = [earlier, later].concat();
        for step in &self.steps {
            let operands: Vec<_> = step.operands.iter().map(|&number| &values[number]).collect();
            values.push(evaluate(step, &operands)?);
        }
        Some(self.results.iter().map(|&result| values[result].clone()).collect())
    }
}
