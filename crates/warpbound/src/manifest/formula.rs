//! Integers that host code computes.

use serde::{Deserialize, Serialize};
use std::fmt;

/// How deeply a formula may nest. JSON's readers have limits too.
const MOST_DEPTH: usize = 80;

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
    /// The bits that both have.
    And,
    /// The bits that either has.
    Or,
    /// The bits that only one has.
    Xor,
    /// 1 if they are equal, or else 0.
    Equal,
    /// 1 if the first is less, or else 0.
    Less,
    /// The same, with both read as unsigned.
    LessUnsigned,
}

impl Operator {
    /// `None` for a divisor that is not positive.
    fn evaluate(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            Self::Add => left.wrapping_add(right),
            Self::Mul => left.wrapping_mul(right),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::Equal => (left == right).into(),
            Self::Less => (left < right).into(),
            Self::LessUnsigned => ((left as u64) < right as u64).into(),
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
    /// An argument. An integer is read as signed.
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
    /// A stride of a memref argument.
    Stride {
        /// The argument's position.
        argument: usize,
        /// The dimension.
        dimension: usize,
    },
    /// The offset of a memref argument.
    Offset {
        /// The argument's position.
        argument: usize,
    },
    /// The pointer of a buffer, by which code tests its alignment, or whether it overlaps another.
    Address {
        /// A position in [`Function::buffers`](super::Function::buffers).
        buffer: usize,
    },
    /// The counter of a [`Step::For`](super::Step::For) around the step.
    Counter {
        /// How many such loops are around that one.
        depth: usize,
    },
    /// What a [`Step::Load`](super::Step::Load) last read. An integer is read as signed.
    Loaded {
        /// That step's `slot`.
        slot: usize,
    },
    /// One of two values. The other need have none.
    Select {
        /// 0 or 1.
        condition: Box<Formula>,
        /// For 1.
        then: Box<Formula>,
        /// For 0.
        otherwise: Box<Formula>,
    },
    /// Something that only running the host code can tell, such as the result of a call.
    Unknown,
    /// A constant. In JSON it is a plain number.
    #[serde(untagged)]
    Constant(i64),
}

impl Formula {
    /// Its value, given that of each input in it, such as an `Argument` or a `Size`. `None` if one is
    /// missing, a part is `Unknown`, or a divisor is not positive.
    pub fn evaluate(&self, input: &dyn Fn(&Self) -> Option<i64>) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Unknown => None,
            Self::Select { condition, then, otherwise } => match condition.evaluate(input)? {
                0 => otherwise.evaluate(input),
                _ => then.evaluate(input),
            },
            Self::Apply { operator, left, right } => {
                operator.evaluate(left.evaluate(input)?, right.evaluate(input)?)
            }
            _ => input(self),
        }
    }

    /// Whether it holds only what a [`Launch`](super::Launch) may: the kinds and operators that
    /// every reader of a manifest knows.
    pub(super) fn is_basic(&self) -> bool {
        use Operator::*;
        match self {
            Self::Constant(_) | Self::Unknown | Self::Argument { .. } | Self::Size { .. } => true,
            Self::Apply { operator: Add | Mul | FloorDiv | CeilDiv | Mod | Min | Max, left, right } => {
                left.is_basic() && right.is_basic()
            }
            _ => false,
        }
    }

    /// Itself, or `Unknown` if it nests too deeply to be read back.
    pub(super) fn if_readable(self) -> Self {
        if self.depth() > MOST_DEPTH { Self::Unknown } else { self }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Apply { left, right, .. } => 1 + left.depth().max(right.depth()),
            Self::Select { condition, then, otherwise } => {
                1 + condition.depth().max(then.depth()).max(otherwise.depth())
            }
            _ => 1,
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
            Self::Stride { argument, dimension } => write!(f, "stride(arg{argument}, {dimension})"),
            Self::Offset { argument } => write!(f, "offset(arg{argument})"),
            Self::Address { buffer } => write!(f, "address(buffer{buffer})"),
            Self::Counter { depth } => write!(f, "counter{depth}"),
            Self::Loaded { slot } => write!(f, "loaded{slot}"),
            Self::Select { condition, then, otherwise } => {
                write!(f, "select({condition}, {then}, {otherwise})")
            }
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
