//! Derives the formula of a value in host code from the range analysis's symbolic sums.

use super::formula::{Formula, Operator};
use warpbound_analysis::ranges::{Atom, Binary, Expr, Facts, IntOp, Term};
use warpbound_ir::{Op, Value};
use warpbound_ops::{Typed, arith, prelude::*};

/// The most sums in one formula. It repeats what the IR shares, so it could grow exponentially.
const MOST_STEPS: u32 = 100;

/// How many ops back to look for a proof that a value is not negative.
const MOST_PROOF_DEPTH: u32 = 16;

/// Derives the formulas of one host function.
pub struct Deriver<'a> {
    /// The function, or the root for code that is in none.
    pub function: Op<'a>,
    facts: Facts<'a>,
    /// For the formula under way.
    steps_left: u32,
}

impl<'a> Deriver<'a> {
    pub fn new(function: Op<'a>) -> Self {
        Self { function, facts: Facts::of(function), steps_left: 0 }
    }

    /// The formula of a value. Of those that are no integers, only an argument has one.
    pub fn formula(&mut self, value: Value<'a>) -> Formula {
        self.steps_left = MOST_STEPS;
        if Facts::covers(value) {
            return self.integer(value);
        }
        self.argument(value).map_or(Formula::Unknown, |index| Formula::Argument { index })
    }

    /// Which of the function's arguments a value is.
    fn argument(&self, value: Value<'a>) -> Option<usize> {
        let entry = self.function.blocks().next();
        (value.producer().is_none() && value.block() == entry).then(|| value.position())
    }

    fn integer(&mut self, value: Value<'a>) -> Formula {
        let expr = self.facts.expr(value);
        self.expr(expr)
    }

    fn expr(&mut self, expr: Expr) -> Formula {
        if self.steps_left == 0 {
            return Formula::Unknown;
        }
        self.steps_left -= 1;
        let sum = self.facts.algebra.sum(expr).clone();
        let mut total = Formula::Constant(0);
        for &Term { atom, coefficient: factor } in &sum.terms {
            let term = self.atom(self.facts.algebra.atom(atom)).with_constant(Operator::Mul, factor as i64);
            total = total.apply(Operator::Add, term);
        }
        total.with_constant(Operator::Add, sum.constant as i64)
    }

    fn atom(&mut self, atom: Atom<'a>) -> Formula {
        match atom {
            Atom::Value(value) => match self.argument(value) {
                Some(index) => Formula::Argument { index },
                None => self.computed(value).unwrap_or(Formula::Unknown),
            },
            Atom::Size(memref, dimension) => match self.argument(memref) {
                Some(argument) => Formula::Size { argument, dimension },
                None => Formula::Unknown,
            },
            Atom::Quotient(a, divisor) => self.expr(a).with_constant(Operator::FloorDiv, divisor as i64),
            Atom::Remainder(a, divisor) => self.expr(a).with_constant(Operator::Mod, divisor as i64),
            Atom::Product(a, b) => self.expr(a).apply(Operator::Mul, self.expr(b)),
            Atom::Min(a, b) => self.expr(a).apply(Operator::Min, self.expr(b)),
            Atom::Max(a, b) => self.expr(a).apply(Operator::Max, self.expr(b)),
            Atom::Wrapped(a) => self.expr(a),
            Atom::Stride(..) | Atom::Offset(_) => Formula::Unknown,
        }
    }

    /// The formula of a result that the range analysis leaves whole.
    fn computed(&mut self, value: Value<'a>) -> Option<Formula> {
        if let Some(definition) = self.facts.definition(value) {
            return Some(self.expr(definition));
        }
        // Formulas wrap at 64 bits, and no sooner.
        if value.ty().int_bits() != Some(i64::BITS) {
            return None;
        }
        let binary = Binary::of(value.producer()?)?;
        if !self.is_same_if_signed(binary) {
            return None;
        }
        let left = self.integer(binary.left);
        let right = self.integer(binary.right);
        combine(binary.operator, left, right)
    }

    /// Formulas are signed, so an unsigned op has one only if its operands are not negative.
    /// A divisor need not be checked, since a negative one gives a formula no value.
    fn is_same_if_signed(&mut self, Binary { operator, left, right }: Binary<'a>) -> bool {
        let mut is_natural = |value| self.is_natural(value, MOST_PROOF_DEPTH);
        match operator {
            IntOp::MinU | IntOp::MaxU => is_natural(left) && is_natural(right),
            _ if operator.is_unsigned() => is_natural(left),
            _ => true,
        }
    }

    /// Whether a value is not negative, given that no loop has 2^63 iterations.
    fn is_natural(&mut self, value: Value<'a>, depth: u32) -> bool {
        if self.facts.range(value).lo >= 0 {
            return true;
        }
        let Some(op) = value.producer() else { return false };
        if depth == 0 {
            return false;
        }
        match op.typed() {
            // A loop's span is `max(end, start) - start`.
            Typed::ArithSubi(span) => {
                span.lhs().produced_by::<arith::Maxsi>().is_some_and(|end| end.rhs() == span.rhs())
            }
            Typed::ArithCeildivui(count) => self.is_natural(count.lhs(), depth - 1),
            Typed::ArithMuli(product) => {
                self.is_natural(product.lhs(), depth - 1) && self.is_natural(product.rhs(), depth - 1)
            }
            _ => false,
        }
    }
}

/// The formula of an op, read as signed.
fn combine(operator: IntOp, left: Formula, right: Formula) -> Option<Formula> {
    Some(match operator {
        IntOp::Add => left.apply(Operator::Add, right),
        IntOp::Sub => left.apply(Operator::Add, right.with_constant(Operator::Mul, -1)),
        IntOp::Mul => left.apply(Operator::Mul, right),
        IntOp::MinS | IntOp::MinU => left.apply(Operator::Min, right),
        IntOp::MaxS | IntOp::MaxU => left.apply(Operator::Max, right),
        IntOp::CeilDivS | IntOp::CeilDivU => left.apply(Operator::CeilDiv, right),
        IntOp::FloorDivS | IntOp::DivU => left.apply(Operator::FloorDiv, right),
        IntOp::RemU => left.apply(Operator::Mod, right),
        // Toward zero: down for the positive part, and up for the negative one.
        IntOp::DivS => {
            let positive = left.clone().with_constant(Operator::Max, 0);
            let negative = left.with_constant(Operator::Min, 0);
            let down = positive.apply(Operator::FloorDiv, right.clone());
            let up = negative.apply(Operator::CeilDiv, right);
            down.apply(Operator::Add, up)
        }
        _ => return None,
    })
}
