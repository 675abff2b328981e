//! Derives the formula of a value in host code from the range analysis's symbolic sums.

use super::{Formula, Operator, places::Place};
use std::collections::HashMap;
use warpbound_analysis::ranges::{Atom, Binary, Expr, Facts, IntOp, Term};
use warpbound_ir::{Op, Value};
use warpbound_ops::{OpKind, Typed, arith, memref, prelude::*};

/// The most sums in one formula. It repeats what the IR shares, so it could grow exponentially.
const MOST_STEPS: u32 = 1000;

/// How many ops back to look for a proof that a value is not negative.
const MOST_PROOF_DEPTH: u32 = 16;

/// The widest integer, short of 64 bits, whose count of values is a positive constant.
const MOST_NARROW_BITS: u32 = 62;

/// Derives the formulas of one host function.
pub struct Deriver<'a> {
    /// The function, or the root for code that is in none.
    pub function: Op<'a>,
    pub facts: Facts<'a>,
    /// The memref that each buffer is made as, in the order that they were met.
    pub buffers: Vec<Value<'a>>,
    /// Of each memref that has been asked about.
    pub places: HashMap<Value<'a>, Option<Place>>,
    /// The first memref that was met of each global.
    pub globals: HashMap<&'a str, Value<'a>>,
    /// The number of each load that has been met.
    slots: HashMap<Op<'a>, usize>,
    /// For the formula under way.
    steps_left: u32,
}

impl<'a> Deriver<'a> {
    pub fn new(function: Op<'a>) -> Self {
        let mut deriver = Self {
            function,
            facts: Facts::of(function),
            buffers: Vec::new(),
            places: HashMap::new(),
            globals: HashMap::new(),
            slots: HashMap::new(),
            steps_left: 0,
        };
        // The arguments are the first buffers, whether they are used or not.
        for argument in function.body().arguments() {
            deriver.place(argument);
        }
        deriver
    }

    /// The formula of a value; 0 or 1 for a boolean. Of the others that are no integers, only
    /// those that are [`Self::given`] have one.
    pub fn formula(&mut self, value: Value<'a>) -> Formula {
        self.steps_left = MOST_STEPS;
        match self.given(value) {
            _ if is_boolean(value) => self.truth(value).if_readable(),
            _ if Facts::covers(value) => self.integer(value).if_readable(),
            given => given.unwrap_or(Formula::Unknown),
        }
    }

    /// The formula of an expression of [`Self::facts`].
    pub fn formula_of(&mut self, expr: Expr) -> Formula {
        self.steps_left = MOST_STEPS;
        self.expr(expr).if_readable()
    }

    /// Which of the function's arguments a value is.
    pub fn argument(&self, value: Value<'a>) -> Option<usize> {
        let entry = self.function.blocks().next();
        (value.producer().is_none() && value.block() == entry).then(|| value.position())
    }

    /// The number that tells a load from the function's others.
    pub fn slot(&mut self, load: Op<'a>) -> usize {
        let next = self.slots.len();
        *self.slots.entry(load).or_insert(next)
    }

    /// A value that a launcher has, and need not compute: an argument, a loaded value or a counter.
    pub fn given(&mut self, value: Value<'a>) -> Option<Formula> {
        if let Some(index) = self.argument(value) {
            return Some(Formula::Argument { index });
        }
        if let Some(load) = value.produced_by::<memref::Load>() {
            return Some(Formula::Loaded { slot: self.slot(*load) });
        }
        let is_counted = |op: &Op<'_>| matches!(op.kind(), OpKind::ScfFor | OpKind::AffineFor);
        let counted = value.block()?.parent().filter(is_counted)?;
        let depth = counted.ancestors().filter(is_counted).count();
        (value == counted.body().argument(0)).then_some(Formula::Counter { depth })
    }

    /// Whether the formula under way has room for this many more steps.
    pub fn spend(&mut self, steps: u32) -> bool {
        let has_room = self.steps_left >= steps.max(1);
        self.steps_left = self.steps_left.saturating_sub(steps);
        has_room
    }

    /// Part of the formula under way: an integer, read as signed.
    pub fn integer(&mut self, value: Value<'a>) -> Formula {
        if !Facts::covers(value) {
            return Formula::Unknown;
        }
        let expr = self.facts.expr(value);
        self.expr(expr)
    }

    fn expr(&mut self, expr: Expr) -> Formula {
        if !self.spend(1) {
            return Formula::Unknown;
        }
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
            Atom::Value(value) => {
                self.given(value).or_else(|| self.computed(value)).unwrap_or(Formula::Unknown)
            }
            Atom::Size(memref, dimension) => match self.argument(memref) {
                Some(argument) => Formula::Size { argument, dimension },
                None => self
                    .place(memref)
                    .map_or(Formula::Unknown, |place| self.expr(place.layout.sizes[dimension])),
            },
            Atom::Stride(memref, dimension) => self
                .argument(memref)
                .map_or(Formula::Unknown, |argument| Formula::Stride { argument, dimension }),
            Atom::Offset(memref) => {
                self.argument(memref).map_or(Formula::Unknown, |argument| Formula::Offset { argument })
            }
            Atom::Quotient(a, divisor) => self.expr(a).with_constant(Operator::FloorDiv, divisor as i64),
            Atom::Remainder(a, divisor) => self.expr(a).with_constant(Operator::Mod, divisor as i64),
            Atom::Product(a, b) => self.expr(a).apply(Operator::Mul, self.expr(b)),
            Atom::Min(a, b) => self.expr(a).apply(Operator::Min, self.expr(b)),
            Atom::Max(a, b) => self.expr(a).apply(Operator::Max, self.expr(b)),
            Atom::Wrapped(a) => self.expr(a),
        }
    }

    /// The formula of a result that the range analysis leaves whole.
    fn computed(&mut self, value: Value<'a>) -> Option<Formula> {
        if let Some(definition) = self.facts.definition(value) {
            return Some(self.expr(definition));
        }
        if is_boolean(value) {
            return Some(self.truth(value).with_constant(Operator::Mul, -1));
        }
        let op = value.producer()?;
        let whole = match op.typed() {
            Typed::ArithSelect(_) | Typed::ScfIf(_) => return self.chosen(value, Self::integer),
            Typed::MemrefExtractAlignedPointerAsIndex(pointer) => {
                let Place { buffer, shift, .. } = self.place(pointer.source())?;
                Formula::Address { buffer }.apply(Operator::Add, self.expr(shift))
            }
            Typed::MemrefExtractStridedMetadata(fields) => {
                let layout = self.place(fields.source())?.layout;
                let dimension = fields.strides().iter().position(|&stride| stride == value);
                self.expr(dimension.map_or(layout.offset, |dimension| layout.strides[dimension]))
            }
            Typed::ArithIndexCast(_) | Typed::ArithTrunci(_) | Typed::IndexCasts(_) => {
                self.integer(op.operand(0))
            }
            Typed::ArithIndexCastui(_) | Typed::ArithExtui(_) | Typed::IndexCastu(_) => {
                self.unsigned(op.operand(0))?
            }
            _ => self.binary(Binary::of(op)?)?,
        };
        // Formulas wrap at 64 bits, and a narrower integer sooner.
        match value.ty().int_bits()? {
            i64::BITS => Some(whole),
            bits @ ..=MOST_NARROW_BITS => {
                let half = 1 << (bits - 1);
                let raised = whole.with_constant(Operator::Add, half).with_constant(Operator::Mod, 2 * half);
                Some(raised.with_constant(Operator::Add, -half))
            }
            _ => None,
        }
    }

    /// An integer, extended with zeros.
    fn unsigned(&mut self, value: Value<'a>) -> Option<Formula> {
        match value.ty().int_bits()? {
            i64::BITS => Some(self.integer(value)),
            bits @ ..=MOST_NARROW_BITS => Some(self.integer(value).with_constant(Operator::Mod, 1 << bits)),
            _ => None,
        }
    }

    fn binary(&mut self, binary: Binary<'a>) -> Option<Formula> {
        if !self.is_same_if_signed(binary) {
            return None;
        }
        let before = self.steps_left;
        let left = self.integer(binary.left);
        let right = self.integer(binary.right);
        // This formula repeats its operands.
        if binary.operator == IntOp::DivS && !self.spend(before - self.steps_left) {
            return None;
        }
        combine(binary.operator, left, right)
    }

    /// Formulas are signed, so an unsigned op has one only if its operands are not negative.
    /// A divisor need not be checked, since a negative one gives a formula no value.
    fn is_same_if_signed(&mut self, Binary { operator, left, right }: Binary<'a>) -> bool {
        let keeps_low_bits = right.constant().is_some_and(|divisor| divisor > 0 && divisor.count_ones() == 1);
        let mut is_natural = |value| self.is_natural(value, MOST_PROOF_DEPTH);
        match operator {
            IntOp::MinU | IntOp::MaxU => is_natural(left) && is_natural(right),
            IntOp::RemU if keeps_low_bits => true,
            IntOp::RemS => is_natural(left),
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

fn is_boolean(value: Value<'_>) -> bool {
    Facts::covers(value) && value.ty().int_bits() == Some(1)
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
        IntOp::RemU | IntOp::RemS => left.apply(Operator::Mod, right),
        IntOp::And => left.apply(Operator::And, right),
        IntOp::Or => left.apply(Operator::Or, right),
        IntOp::Xor => left.apply(Operator::Xor, right),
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
