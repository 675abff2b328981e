//! Derives the formulas of booleans, and of what they choose between.

use super::{Formula, Operator, derive::Deriver};
use warpbound_analysis::ranges::{Binary, Comparison, IntOp};
use warpbound_ir::Value;
use warpbound_ops::{Predicate, Typed, prelude::*};

impl<'a> Deriver<'a> {
    /// An `i1` as 0 or 1.
    pub fn truth(&mut self, value: Value<'a>) -> Formula {
        if !self.spend(1) {
            return Formula::Unknown;
        }
        if let Some(constant) = self.facts.range(value).constant() {
            return Formula::Constant((constant != 0).into());
        }
        let combined = self.compared(value).or_else(|| self.joined(value));
        let lowest_bit = |whole: Formula| whole.with_constant(Operator::And, 1);
        combined.or_else(|| self.given(value).map(lowest_bit)).unwrap_or(Formula::Unknown)
    }

    fn compared(&mut self, value: Value<'a>) -> Option<Formula> {
        use Predicate::*;
        let mut comparison = Comparison::of(value.producer()?)?;
        if matches!(comparison.predicate, Sgt | Sle | Ugt | Ule) {
            comparison = comparison.mirrored();
        }
        let Comparison { predicate, left, right } = comparison;
        // Extending the sign keeps the order of unsigned numbers too.
        let operator = match predicate {
            Eq | Ne => Operator::Equal,
            Slt | Sle | Sgt | Sge => Operator::Less,
            Ult | Ule | Ugt | Uge => Operator::LessUnsigned,
        };
        let test = self.integer(left).apply(operator, self.integer(right));
        Some(if matches!(predicate, Ne | Sge | Uge) { test.with_constant(Operator::Xor, 1) } else { test })
    }

    fn joined(&mut self, value: Value<'a>) -> Option<Formula> {
        let Some(Binary { operator, left, right }) = Binary::of(value.producer()?) else {
            return self.chosen(value, Self::truth);
        };
        let operator = match operator {
            IntOp::And => Operator::And,
            IntOp::Or => Operator::Or,
            IntOp::Xor => Operator::Xor,
            _ => return None,
        };
        Some(self.truth(left).apply(operator, self.truth(right)))
    }

    /// The result of an `arith.select` or an `scf.if`, with `derive` for either choice.
    pub fn chosen(
        &mut self,
        value: Value<'a>,
        derive: fn(&mut Self, Value<'a>) -> Formula,
    ) -> Option<Formula> {
        let (condition, [yes, no]) = match value.producer()?.typed() {
            Typed::ArithSelect(select) => (select.condition(), [select.true_value(), select.false_value()]),
            Typed::ScfIf(branch) => {
                let [yes, no] = [branch.then_region(), branch.else_region()]
                    .map(|region| Some(region.entry()?.terminator()?.operand(value.position())));
                (branch.condition(), [yes?, no?])
            }
            _ => return None,
        };
        let parts = [self.truth(condition), derive(self, yes), derive(self, no)];
        if parts.contains(&Formula::Unknown) {
            return None;
        }
        let [condition, then, otherwise] = parts.map(Box::new);
        Some(Formula::Select { condition, then, otherwise })
    }
}
