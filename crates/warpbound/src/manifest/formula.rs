//! Integers that host code computes.

use serde::{Deserialize, Serialize};
use std::fmt;
use warpbound_analysis::ranges::{Atom, Expr, Facts, IntOp};
use warpbound_ir::{Op, Value};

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
        let (operator, a, b) = match self {
            Self::Constant(value) => return Some(*value),
            Self::Unknown => return None,
            Self::Argument { .. } | Self::Size { .. } => return input(self),
            Self::Apply { operator, left, right } => {
                (operator, left.evaluate(input)?, right.evaluate(input)?)
            }
        };
        Some(match operator {
            Operator::Add => a.wrapping_add(b),
            Operator::Mul => a.wrapping_mul(b),
            Operator::Min => a.min(b),
            Operator::Max => a.max(b),
            _ if b < 1 => return None,
            Operator::FloorDiv => a.div_euclid(b),
            Operator::CeilDiv => a.div_euclid(b) + i64::from(a % b != 0),
            Operator::Mod => a.rem_euclid(b),
        })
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

    fn apply(self, operator: Operator, right: Self) -> Self {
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
                write!(f, "{}({left}, {right})", format!("{operator:?}").to_lowercase())
            }
        }
    }
}

/// Derives the formulas of one host function.
pub(super) struct Deriver<'a> {
    pub function: Op<'a>,
    facts: Facts<'a>,
    /// A formula repeats what the IR shares, so its size must be capped.
    steps_left: u32,
}

impl<'a> Deriver<'a> {
    pub fn new(function: Op<'a>) -> Self {
        Self { function, facts: Facts::of(function), steps_left: 0 }
    }

    pub fn formula(&mut self, value: Value<'a>) -> Formula {
        self.steps_left = 100;
        if Facts::covers(value) {
            self.integer(value)
        } else {
            self.argument(value).map_or(Formula::Unknown, |index| Formula::Argument { index })
        }
    }

    fn argument(&self, value: Value<'a>) -> Option<usize> {
        (value.producer().is_none() && value.block() == self.function.region(0).entry())
            .then(|| value.position())
    }

    fn integer(&mut self, value: Value<'a>) -> Formula {
        let expr = self.facts.expr(value);
        self.expr(expr)
    }

    fn expr(&mut self, expr: Expr) -> Formula {
        let Some(left) = self.steps_left.checked_sub(1) else { return Formula::Unknown };
        self.steps_left = left;
        let sum = self.facts.algebra.sum(expr).clone();
        let terms = sum.terms.iter().map(|&(atom, factor)| {
            self.atom(self.facts.algebra.atom(atom)).apply(Operator::Mul, Formula::Constant(factor as i64))
        });
        terms
            .chain([Formula::Constant(sum.constant as i64)])
            .fold(Formula::Constant(0), |all, term| all.apply(Operator::Add, term))
    }

    fn atom(&mut self, atom: Atom<'a>) -> Formula {
        match atom {
            Atom::Value(value) => self
                .argument(value)
                .map(|index| Formula::Argument { index })
                .or_else(|| self.computed(value))
                .unwrap_or(Formula::Unknown),
            Atom::Size(memref, dimension) => self
                .argument(memref)
                .map_or(Formula::Unknown, |argument| Formula::Size { argument, dimension }),
            Atom::Quotient(a, divisor) => {
                self.expr(a).apply(Operator::FloorDiv, Formula::Constant(divisor as i64))
            }
            Atom::Remainder(a, divisor) => {
                self.expr(a).apply(Operator::Mod, Formula::Constant(divisor as i64))
            }
            Atom::Product(a, b) => self.expr(a).apply(Operator::Mul, self.expr(b)),
            Atom::Min(a, b) => self.expr(a).apply(Operator::Min, self.expr(b)),
            Atom::Max(a, b) => self.expr(a).apply(Operator::Max, self.expr(b)),
            Atom::Wrapped(a) => self.expr(a),
            Atom::Stride(..) | Atom::Offset(_) => Formula::Unknown,
        }
    }

    /// Whether a value is not negative, given that no loop has 2^63 iterations.
    fn is_natural(&mut self, value: Value<'a>, depth: u32) -> bool {
        self.facts.range(value).lo >= 0
            || value.producer().filter(|_| depth > 0).is_some_and(|op| match op.name() {
                "arith.subi" => op
                    .operand(0)
                    .old_produced_by("arith.maxsi")
                    .is_some_and(|end| end.operand(1) == op.operand(1)),
                "arith.ceildivui" => self.is_natural(op.operand(0), depth - 1),
                "arith.muli" => op.operands().into_iter().all(|factor| self.is_natural(factor, depth - 1)),
                _ => false,
            })
    }

    /// The ops that the range analysis leaves whole.
    fn computed(&mut self, value: Value<'a>) -> Option<Formula> {
        if let Some(definition) = self.facts.definition(value) {
            return Some(self.expr(definition));
        }
        let op = value.producer().filter(|_| value.ty().int_bits() == Some(64))?;
        let binary = IntOp::named(op.name())?;
        // Formulas are signed. A negative divisor gives no value, so only other operands matter.
        let read_as_is =
            if matches!(binary, IntOp::MinU | IntOp::MaxU) { 2 } else { usize::from(binary.is_unsigned()) };
        op.operands()[..read_as_is].iter().all(|&operand| self.is_natural(operand, 16)).then_some(())?;
        let (a, b) = (self.integer(op.operand(0)), self.integer(op.operand(1)));
        let negated = |formula: Formula| formula.apply(Operator::Mul, Formula::Constant(-1));
        Some(match binary {
            IntOp::Add => a.apply(Operator::Add, b),
            IntOp::Sub => a.apply(Operator::Add, negated(b)),
            IntOp::Mul => a.apply(Operator::Mul, b),
            IntOp::MinS | IntOp::MinU => a.apply(Operator::Min, b),
            IntOp::MaxS | IntOp::MaxU => a.apply(Operator::Max, b),
            IntOp::CeilDivS | IntOp::CeilDivU => a.apply(Operator::CeilDiv, b),
            IntOp::FloorDivS | IntOp::DivU => a.apply(Operator::FloorDiv, b),
            IntOp::RemU => a.apply(Operator::Mod, b),
            // Toward zero: down for the positive part, and up for the negative one.
            IntOp::DivS => {
                let part =
                    |side, rounding| a.clone().apply(side, Formula::Constant(0)).apply(rounding, b.clone());
                part(Operator::Max, Operator::FloorDiv)
                    .apply(Operator::Add, part(Operator::Min, Operator::CeilDiv))
            }
            _ => return None,
        })
    }
}
