//! Computing with a loop's bounds, steps and counts, which may be known at compile time.

use warpbound_analysis::views::Mixed;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, prelude::*};

/// Arithmetic on a [`Mixed`] index.
pub trait MixedExt<'a>: Sized {
    const ZERO: Self;
    const ONE: Self;

    /// The same, as a constant if a constant op produces it.
    fn folded(self) -> Self;

    /// The number, if it is known.
    fn known(self) -> Option<i64>;

    /// It as a value. A constant is created at `at`.
    fn materialize(self, at: Builder<'a>) -> Value<'a>;

    /// The product, which takes an op only if it cannot be folded.
    fn times(self, other: Self, at: Builder<'a>) -> Self;
}

impl<'a> MixedExt<'a> for Mixed<'a> {
    const ZERO: Self = Self::Constant(0);
    const ONE: Self = Self::Constant(1);

    fn folded(self) -> Self {
        match self {
            Self::Constant(_) => self,
            Self::Dynamic(value) => value.constant().map_or(self, Self::Constant),
        }
    }

    fn known(self) -> Option<i64> {
        match self {
            Self::Constant(number) => Some(number),
            Self::Dynamic(_) => None,
        }
    }

    fn materialize(self, at: Builder<'a>) -> Value<'a> {
        match self {
            Self::Constant(number) => at.index(number),
            Self::Dynamic(value) => value,
        }
    }

    fn times(self, other: Self, at: Builder<'a>) -> Self {
        match (self, other) {
            (Self::Constant(left), Self::Constant(right)) => Self::Constant(left.wrapping_mul(right)),
            (Self::Constant(1), factor) | (factor, Self::Constant(1)) => factor,
            _ => Self::Dynamic(at.binary(OpKind::ArithMuli, self.materialize(at), other.materialize(at))),
        }
    }
}
