//! Indices as weighted sums of counters.

use rustc_hash::FxHashMap;
use warpbound_ir::{AffineExpr, AffineNode, Attr, Value};
use warpbound_ops::{Typed, prelude::*};

/// Keeps an index that uses its parts twice from taking exponential time.
const DEEPEST_INDEX: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Term<'a> {
    /// The number 1.
    One,
    /// A value that is taken as it is. It is of use only if it turns out to be a counter.
    Counter(Value<'a>),
    /// An unsigned quotient. It is of use only if that of a remainder cancels it.
    Quotient { dividend: Value<'a>, divisor: i64 },
}

/// A weighted sum of terms.
#[derive(Clone, Default, PartialEq)]
pub struct Sum<'a> {
    /// None is zero.
    pub weights: FxHashMap<Term<'a>, i64>,
}

impl<'a> Sum<'a> {
    pub fn number(number: i64) -> Self {
        Self::single(Term::One, number)
    }

    pub fn of(index: Value<'a>) -> Option<Self> {
        Self::within(index, DEEPEST_INDEX)
    }

    /// The sums that a value is the least of. An unsigned minimum is no less than the signed one.
    pub fn of_minimum(minimum: Value<'a>) -> Option<Vec<Self>> {
        match minimum.producer()?.typed() {
            Typed::ArithMinsi(least) => Some(vec![Self::of(least.lhs())?, Self::of(least.rhs())?]),
            Typed::ArithMinui(least) => Some(vec![Self::of(least.lhs())?, Self::of(least.rhs())?]),
            Typed::AffineMin(least) => Self::of_map(least.map(), &least.operands(), DEEPEST_INDEX),
            _ => None,
        }
    }

    /// Its value, if it is a number.
    pub fn constant(&self) -> Option<i64> {
        self.weights.keys().all(|&term| term == Term::One).then(|| self.weights.values().sum())
    }

    fn single(term: Term<'a>, weight: i64) -> Self {
        Self { weights: (weight != 0).then_some((term, weight)).into_iter().collect() }
    }

    /// Adds `factor` times another.
    pub fn plus(mut self, other: &Self, factor: i64) -> Option<Self> {
        for (&term, &weight) in &other.weights {
            let total = self.weights.entry(term).or_default();
            *total = total.checked_add(weight.checked_mul(factor)?)?;
        }
        self.weights.retain(|_, weight| *weight != 0);
        Some(self)
    }

    /// One of the two must be a number.
    fn times(&self, other: &Self) -> Option<Self> {
        match other.constant() {
            Some(factor) => Self::default().plus(self, factor),
            None => Self::default().plus(other, self.constant()?),
        }
    }

    fn within(index: Value<'a>, depth: u32) -> Option<Self> {
        if let Some(number) = index.constant() {
            return Some(Self::number(number));
        }
        let Some(producer) = index.producer() else { return Some(Self::single(Term::Counter(index), 1)) };
        let depth = depth.checked_sub(1)?;
        let quotient = |dividend, divisor| Self::single(Term::Quotient { dividend, divisor }, 1);
        match producer.typed() {
            Typed::ArithAddi(sum) => {
                Self::within(sum.lhs(), depth)?.plus(&Self::within(sum.rhs(), depth)?, 1)
            }
            Typed::ArithMuli(product) => {
                Self::within(product.lhs(), depth)?.times(&Self::within(product.rhs(), depth)?)
            }
            Typed::ArithDivui(division) => Some(quotient(division.lhs(), division.rhs().constant()?)),
            Typed::ArithRemui(division) => {
                let divisor = division.rhs().constant()?;
                Self::within(division.lhs(), depth)?
                    .plus(&quotient(division.lhs(), divisor), divisor.checked_neg()?)
            }
            Typed::ArithSubi(difference) => {
                Self::within(difference.lhs(), depth)?.plus(&Self::within(difference.rhs(), depth)?, -1)
            }
            Typed::AffineApply(apply) => Self::of_map(apply.map(), &apply.map_operands(), depth)?.pop(),
            _ => None,
        }
    }

    /// One for each of its results.
    fn of_map(map: Attr<'a>, operands: &[Value<'a>], depth: u32) -> Option<Vec<Self>> {
        let map = map.affine_map()?;
        let inputs: Vec<_> =
            operands.iter().map(|&input| Self::within(input, depth)).collect::<Option<_>>()?;
        let (dimensions, symbols) = inputs.split_at(map.dimensions);
        map.results.iter().map(|&result| Self::of_affine(result, dimensions, symbols)).collect()
    }

    fn of_affine(expression: AffineExpr<'a>, dimensions: &[Self], symbols: &[Self]) -> Option<Self> {
        let part = |part| Self::of_affine(part, dimensions, symbols);
        match expression.node() {
            AffineNode::Constant(number) => Some(Self::number(number)),
            AffineNode::Dim(position) => Some(dimensions[position].clone()),
            AffineNode::Symbol(position) => Some(symbols[position].clone()),
            AffineNode::Add(left, right) => part(left)?.plus(&part(right)?, 1),
            AffineNode::Mul(left, right) => part(left)?.times(&part(right)?),
            _ => None,
        }
    }
}
