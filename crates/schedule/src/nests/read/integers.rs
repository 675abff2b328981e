//! Reads indices as sums, and the bounds of loops and the conditions of branches as constraints on them.

use super::{Axis, Reader, TooDeep};
use crate::nests::counted::{Bounds, dimensions_of, given_size, known};
use warpbound_analysis::views::Mixed;
use warpbound_ir::{Op, Value};
use warpbound_nests::{Constraint, Depths, Loop, Order, Product, Sum, Variable};
use warpbound_ops::{Dialect, OpKind, Predicate, Typed, memref, prelude::*};

/// The guess at a number that is only known at run time.
const TYPICAL_SIZE: i64 = 1024;
/// The guess at the iterations of a loop between two such numbers.
const TYPICAL_COUNT: u64 = 32;
/// How long a chain of ops is followed.
const MOST_DEPTH: u32 = 64;

impl<'a> Reader<'a, '_> {
    /// Records where the results of an op can be computed.
    pub(super) fn note_results(&mut self, op: Op<'a>) {
        if !can_run_early(op) {
            return self.note_varying(op.results());
        }
        let all =
            op.operands().into_iter().fold(Depths::NONE, |all, operand| all | self.dependency_of(operand));
        self.dependencies.extend(op.results().into_iter().map(|result| (result, all)));
    }

    /// Records that values may be different in each iteration of the loops around them.
    pub(super) fn note_varying(&mut self, values: Vec<Value<'a>>) {
        let all = Depths::first(self.loops.len());
        self.dependencies.extend(values.into_iter().map(|value| (value, all)));
    }

    fn dependency_of(&self, value: Value<'a>) -> Depths {
        self.dependencies.get(&value).copied().unwrap_or(Depths::NONE)
    }

    /// Goes into each dimension of a loop that counts.
    pub(super) fn enter_counted(&mut self, op: Op<'a>) -> Result<(), TooDeep> {
        let dimensions = dimensions_of(op).expect("a loop that counts");
        let arguments = op.body().arguments();
        for (position, &bounds) in dimensions.iter().enumerate() {
            let needs = bounds.all().into_iter().fold(Depths::NONE, |all, bound| match bound {
                Mixed::Constant(_) => all,
                Mixed::Dynamic(value) => all | self.dependency_of(value),
            });
            let depth = self.loops.len();
            let counter = self.enter(Some(Axis { op, position }), self.order_of(op), needs)?;
            self.bound_counter(bounds, needs.with(depth));
            self.sums.insert(arguments[position], counter);
            self.dependencies.insert(arguments[position], Depths::NONE.with(depth));
        }
        self.note_varying(arguments[dimensions.len()..].to_vec());
        Ok(())
    }

    /// Goes into a region that may run any number of times.
    pub(super) fn enter_unknown(&mut self) -> Result<(), TooDeep> {
        self.enter(None, Order::Fixed, Depths::first(self.loops.len())).map(drop)
    }

    /// Adds a loop of which nothing is known yet, and gives its counter.
    fn enter(&mut self, axis: Option<Axis<'a>>, order: Order, needs: Depths) -> Result<Sum, TooDeep> {
        let depth = self.loops.len();
        if depth == Depths::MOST {
            return Err(TooDeep);
        }
        let counter =
            self.nest.add_variable(Variable { follows: Depths::NONE.with(depth), ..Variable::default() });
        self.loops.push(self.nest.loops.len());
        self.nest.loops.push(Loop { order, counter, needs, count: TYPICAL_COUNT, is_trivial: false });
        self.source.loops.push(axis);
        Ok(Sum::of(counter))
    }

    /// Says of the newest loop that `lower <= counter < upper`, and `counter = lower + step * position`.
    /// The position is the same in iterations that agree on the loops `follows`.
    fn bound_counter(&mut self, bounds: Bounds<Mixed<'a>>, follows: Depths) {
        let id = self.nest.loops.len() - 1;
        let variable = self.nest.loops[id].counter;
        let counter = Sum::of(variable);
        let Bounds { lower, upper, .. } = bounds.map(|bound| self.mixed(bound));
        let mut facts = vec![Constraint::at_most(&lower, &counter), Constraint::below(&counter, &upper)];
        let step = known(bounds.step).unwrap_or(1);
        if step > 1 {
            let position = Sum::of(self.nest.add_variable(Variable { follows, ..Variable::default() }));
            facts.push(
                lower
                    .plus_multiple(&position, step)
                    .and_then(|reached| Constraint::equal(&counter, &reached)),
            );
        }

        let [first, end] = [&lower, &upper].map(|bound| self.nest.typical(bound));
        let exact_span = upper.minus(&lower).and_then(|span| span.as_number());
        let span = exact_span.unwrap_or(end.saturating_sub(first));
        if exact_span.is_some() || span > 0 {
            self.nest.loops[id].count = (span.max(0) as u64).div_ceil(step as u64);
        }
        self.nest.loops[id].is_trivial = exact_span.is_some_and(|span| span <= step);
        self.nest.variables[variable].typical = first.saturating_add(span.max(0) / 2);
        self.nest.variables[variable].facts = facts.into_iter().flatten().collect();
    }

    /// Adds what follows if the condition of what was an `affine.if` holds, or if it does not.
    pub(super) fn assume(&mut self, condition: Value<'a>, holds: bool) {
        match condition.producer().map(Op::typed) {
            Some(Typed::ArithAndi(both)) if holds => {
                self.assume(both.lhs(), holds);
                self.assume(both.rhs(), holds);
            }
            Some(Typed::ArithCmpi(test)) => {
                let [left, right] = [test.lhs(), test.rhs()].map(|operand| self.sum_of(operand));
                self.guards.extend(match test.predicate() {
                    Predicate::Eq if holds => Constraint::equal(&left, &right),
                    Predicate::Sge if holds => Constraint::at_most(&right, &left),
                    Predicate::Sge => Constraint::below(&left, &right),
                    _ => None,
                });
            }
            _ => {}
        }
    }

    pub(super) fn mixed(&mut self, number: Mixed<'a>) -> Sum {
        match number {
            Mixed::Dynamic(value) => self.sum_of(value),
            Mixed::Constant(number) => {
                Sum::number(number).unwrap_or_else(|| self.unknown(Depths::NONE, number))
            }
        }
    }

    pub(super) fn sum_of(&mut self, index: Value<'a>) -> Sum {
        self.sum_within(index, MOST_DEPTH)
    }

    /// A new variable of which nothing is known but the loops that it follows.
    pub(super) fn unknown(&mut self, follows: Depths, typical: i64) -> Sum {
        Sum::of(self.nest.add_variable(Variable { follows, typical, ..Variable::default() }))
    }

    fn sum_within(&mut self, index: Value<'a>, depth: u32) -> Sum {
        if let Some(known) = self.sums.get(&index) {
            return known.clone();
        }
        let understood = match index.constant() {
            Some(number) => Sum::number(number),
            None => depth.checked_sub(1).and_then(|depth| self.sum_of_op(index.producer()?, depth)),
        };
        let sum = understood.unwrap_or_else(|| self.unknown(self.dependency_of(index), TYPICAL_SIZE));
        self.sums.insert(index, sum.clone());
        sum
    }

    fn sum_of_op(&mut self, op: Op<'a>, depth: u32) -> Option<Sum> {
        use OpKind::*;
        if let Some(size) = op.cast::<memref::Dim>() {
            return match given_size(size.source(), usize::try_from(size.index().constant()?).ok()?)? {
                Mixed::Constant(number) => Sum::number(number),
                Mixed::Dynamic(value) => Some(self.sum_within(value, depth)),
            };
        }
        let kind = op.kind();
        if !matches!(
            kind,
            ArithAddi | ArithSubi | ArithMuli | ArithMinsi | ArithMaxsi | ArithFloordivsi | ArithCeildivsi
        ) {
            return None;
        }
        let [left, right] = [0, 1].map(|operand| self.sum_within(op.operand(operand), depth));
        match (kind, left.as_number(), right.as_number()) {
            (ArithAddi, ..) => return left.plus(&right),
            (ArithSubi, ..) => return left.minus(&right),
            (ArithMuli, _, Some(factor)) => return left.times(factor),
            (ArithMuli, Some(factor), _) => return right.times(factor),
            _ => {}
        }

        // The rest is a variable of its own, with facts that name it.
        let id = self.nest.variables.len();
        let result = Sum::of(id);
        let [typical_left, typical_right] = [&left, &right].map(|operand| self.nest.typical(operand));
        let mut variable = Variable { follows: self.dependency_of(op.result(0)), ..Variable::default() };
        let facts = match kind {
            ArithMinsi => {
                variable.typical = typical_left.min(typical_right);
                vec![Constraint::at_most(&result, &left), Constraint::at_most(&result, &right)]
            }
            ArithMaxsi => {
                variable.typical = typical_left.max(typical_right);
                vec![Constraint::at_most(&left, &result), Constraint::at_most(&right, &result)]
            }
            ArithMuli => {
                variable.typical = typical_left.saturating_mul(typical_right);
                variable.product = self.product(&left, &right).or_else(|| self.product(&right, &left));
                Vec::new()
            }
            _ => {
                let divisor = right.as_number().filter(|&divisor| divisor > 0)?;
                let dividend = if kind == ArithCeildivsi { left.shifted(divisor - 1)? } else { left };
                let multiple = result.times(divisor)?;
                variable.typical = typical_left / divisor;
                vec![
                    Constraint::at_most(&multiple, &dividend),
                    Constraint::below(&dividend, &multiple.shifted(divisor)?),
                ]
            }
        };
        variable.facts = facts.into_iter().flatten().collect();
        self.nest.add_variable(variable);
        Some(result)
    }

    fn product(&self, position: &Sum, stride: &Sum) -> Option<Product> {
        let stride = stride.as_variable().filter(|_| self.nest.follows(stride) == Depths::NONE)?;
        Some(Product { position: position.clone(), stride })
    }
}

/// Whether an op gives a number, and may run even where the program would not have reached it.
fn can_run_early(op: Op<'_>) -> bool {
    use OpKind::*;
    let has_safe_divisor = || op.operand(1).constant().is_some_and(|divisor| divisor > 0);
    match op.kind() {
        ArithDivsi | ArithDivui | ArithRemsi | ArithRemui => has_safe_divisor(),
        ArithCeildivsi | ArithCeildivui | ArithFloordivsi => has_safe_divisor(),
        MemrefDim => op.operand(1).constant().is_some() && op.operand(0).ty().memref().is_some(),
        IndexConstant | IndexAdd | IndexSub | IndexMul | IndexCasts | IndexCastu => true,
        kind => kind.dialect() == Dialect::Arith,
    }
}
