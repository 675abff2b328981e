//! Linear expressions over the integers.

use crate::nest::VariableId;

/// Indices are 64 bits wide, and wrap. With factors and constants this small, two sums only differ by
/// a multiple of 2^64 in a loop that would never finish.
const LARGEST_FACTOR: u64 = 1 << 28;
const LARGEST_CONSTANT: u64 = 1 << 48;

/// A constant plus multiples of variables. An operation gives `None` if a number grows too large.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    /// In the order of their variables. No factor is zero.
    pub(crate) terms: Vec<Term>,
    pub(crate) constant: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub variable: VariableId,
    pub factor: i64,
}

/// Something that is known of a sum.
#[derive(Clone, Debug)]
pub enum Constraint {
    /// It is zero.
    Zero(Sum),
    /// It is not negative.
    Natural(Sum),
}

impl Sum {
    /// A number.
    pub fn number(constant: i64) -> Option<Self> {
        (constant.unsigned_abs() <= LARGEST_CONSTANT).then_some(Self { terms: Vec::new(), constant })
    }

    /// One variable.
    pub fn of(variable: VariableId) -> Self {
        Self { terms: vec![Term { variable, factor: 1 }], constant: 0 }
    }

    /// The number that it is, if it has no variables.
    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The variable that it is, if it is nothing else.
    pub fn as_variable(&self) -> Option<VariableId> {
        match self.terms[..] {
            [Term { variable, factor: 1 }] if self.constant == 0 => Some(variable),
            _ => None,
        }
    }

    /// `self + other`.
    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, 1)
    }

    /// `self - other`.
    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, -1)
    }

    /// `self + amount`.
    pub fn shifted(&self, amount: i64) -> Option<Self> {
        self.plus(&Self::number(amount)?)
    }

    /// `self * factor`.
    pub fn times(&self, factor: i64) -> Option<Self> {
        Self::default().plus_multiple(self, factor)
    }

    /// `self + other * times`.
    pub fn plus_multiple(&self, other: &Self, times: i64) -> Option<Self> {
        let mut sum = Self::number(self.constant.checked_add(other.constant.checked_mul(times)?)?)?;
        sum.terms.clone_from(&self.terms);
        for &Term { variable, factor } in &other.terms {
            let factor = factor.checked_mul(times)?;
            match sum.terms.binary_search_by_key(&variable, |term| term.variable) {
                Ok(found) => sum.terms[found].factor = sum.terms[found].factor.checked_add(factor)?,
                Err(place) => sum.terms.insert(place, Term { variable, factor }),
            }
        }
        sum.terms.retain(|term| term.factor != 0);
        sum.terms.iter().all(|term| term.factor.unsigned_abs() <= LARGEST_FACTOR).then_some(sum)
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.terms.iter().map(|term| term.variable)
    }

    pub(crate) fn factor_of(&self, variable: VariableId) -> i64 {
        self.terms.iter().find(|term| term.variable == variable).map_or(0, |term| term.factor)
    }
}

impl Constraint {
    /// `low <= high`.
    pub fn at_most(low: &Sum, high: &Sum) -> Option<Self> {
        Some(Self::Natural(high.minus(low)?))
    }

    /// `low < high`.
    pub fn below(low: &Sum, high: &Sum) -> Option<Self> {
        Self::at_most(&low.shifted(1)?, high)
    }

    /// `left == right`.
    pub fn equal(left: &Sum, right: &Sum) -> Option<Self> {
        Some(Self::Zero(left.minus(right)?))
    }
}
