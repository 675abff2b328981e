//! Integers that host code computes.

use serde::{Deserialize, Serialize};
use std::fmt;

/// An operation on 64-bit signed integers. Sums and products wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operator {
    /// The sum.
    Add,
    /// The product.
    Mul,
    /// The quotient, rounded down.
    FloorDiv,
    /// The quotient, rounded up.
    CeilDiv,
    /// What `FloorDiv` leaves.
    Mod,
    /// The lesser.
    Min,
    /// The greater.
    Max,
}

impl Operator {
    /// `None` for a divisor that is not positive.
    fn evaluate(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            Self::Add => left.wrapping_add(right),
            Self::Mul => left.wrapping_mul(right),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::FloorDiv | Self::CeilDiv | Self::Mod if right < 1 => return None,
            Self::FloorDiv => left.div_euclid(right),
            Self::CeilDiv => left.div_euclid(right) + i64::from(left % right != 0),
            Self::Mod => left.rem_euclid(right),
        })
    }
}

/// A value of a host function, in terms of that function's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Formula {
    /// An argument.
    Argument {
        /// Its position.
        index: usize,
    },
    /// A size of a memref argument.
    Size {
        /// The argument's position.
        argument: usize,
        /// The dimension.
        dimension: usize,
    },
    /// An operation.
    Apply {
        /// Which.
        operator: Operator,
        /// Its first operand.
        left: Box<Formula>,
        /// Its second.
        right: Box<Formula>,
    },
    /// Something that only running the host code can tell, such as a loaded value.
    Unknown,
    /// A constant. In JSON it is a plain number.
    #[serde(untagged)]
    Constant(i64),
}

impl Formula {
    /// Its value, given that of each `Argument` and `Size` in it. `None` if one is missing, a part
    /// is `Unknown`, or a divisor is not positive.
    pub fn evaluate(&self, input: &dyn Fn(&Self) -> Option<i64>) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Unknown => None,
            Self::Argument { .. } | Self::Size { .. } => input(self),
            Self::Apply { operator, left, right } => {
                operator.evaluate(left.evaluate(input)?, right.evaluate(input)?)
            }
        }
    }

    /// What a term subtracts, if its sign is minus.
    fn negated(&self) -> Option<Self> {
        match self {
            Self::Constant(value @ ..0) => value.checked_neg().map(Self::Constant),
            Self::Apply { operator: Operator::Mul, left, right } => {
                Some(left.as_ref().clone().apply(Operator::Mul, right.negated()?))
            }
            _ => None,
        }
    }

    /// As text, in brackets if it is a sum.
    pub(crate) fn as_factor(&self) -> String {
        match self {
            Self::Apply { operator: Operator::Add, .. } => format!("({self})"),
            _ => self.to_string(),
        }
    }

    pub(super) fn with_constant(self, operator: Operator, right: i64) -> Self {
        self.apply(operator, Self::Constant(right))
    }

    /// An operation, unless it would change nothing or has no known value.
    pub(super) fn apply(self, operator: Operator, right: Self) -> Self {
        match (operator, self, right) {
            (_, Self::Unknown, _) | (_, _, Self::Unknown) => Self::Unknown,
            (Operator::Add, Self::Constant(0), other)
            | (Operator::Add, other, Self::Constant(0))
            | (Operator::Mul, other, Self::Constant(1)) => other,
            (_, left, right) => Self::Apply { operator, left: left.into(), right: right.into() },
        }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(value) => write!(f, "{value}"),
            Self::Argument { index } => write!(f, "arg{index}"),
            Self::Size { argument, dimension } => write!(f, "dim(arg{argument}, {dimension})"),
            Self::Unknown => f.write_str("?"),
            Self::Apply { operator: Operator::Add, left, right } => match (left.negated(), right.negated()) {
                (_, Some(taken)) => write!(f, "{left} - {}", taken.as_factor()),
                (Some(taken), None) => write!(f, "{right} - {}", taken.as_factor()),
                (None, None) => write!(f, "{left} + {right}"),
            },
            Self::Apply { operator: Operator::Mul, left, right } => {
                write!(f, "{} * {}", left.as_factor(), right.as_factor())
            }
            Self::Apply { operator, left, right } => {
                let function = format!("{operator:?}").to_lowercase();
                write!(f, "{function}({left}, {right})")
            }
        }
    }
}
