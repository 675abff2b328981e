//! The regions by which an `scf.parallel` makes one value of two.
//!
//! A *combiner* is taken to be associative, so its operands may be grouped in any way. They may only
//! change places if it is also commutative.

use crate::effects::{Summaries, is_allocation};
use rustc_hash::FxHashMap;
use warpbound_ir::{Attr, Block, Builder, Op, Type, Value};
use warpbound_ops::{
    OpKind, Predicate, Typed,
    arith::{self, FastMathFlags, IntegerOverflowFlags},
    prelude::*,
    scf,
};

/// On an `scf.parallel`: the order in which its values are combined does not matter.
pub const COMMUTATIVE: &str = "wb.commutative";

/// One region of an `scf.reduce`.
#[derive(Clone, Copy)]
pub struct Combiner<'a> {
    parallel: scf::Parallel<'a>,
    block: Block<'a>,
}

impl<'a> Combiner<'a> {
    /// That of each result of a loop.
    pub fn all_of(parallel: scf::Parallel<'a>) -> Vec<Self> {
        let blocks = parallel.body().terminator().into_iter().flat_map(Op::blocks);
        blocks.map(|block| Self { parallel, block }).collect()
    }

    /// Whether it can run outside its loop, any number of times: it leaves memory alone, and takes
    /// nothing from an iteration but constants.
    pub fn stands_alone(self, summaries: &mut Summaries<'a>) -> bool {
        let has_effects = |step: Op<'a>| {
            let summary = summaries.within(step);
            summary.reads || summary.writes || step.any(is_allocation)
        };
        let is_constant = |value: Value<'a>| value.produced_by::<arith::Constant>().is_some();
        !self.block.ops().into_iter().any(has_effects)
            && self.taken_from_iteration().into_iter().all(is_constant)
    }

    /// The values that it uses, and that the loop's body defines.
    pub fn taken_from_iteration(self) -> Vec<Value<'a>> {
        let reduce = self.block.parent().expect("a region of an op");
        let mut used: Vec<_> =
            self.block.ops().into_iter().flat_map(Op::all).flat_map(Op::operands).collect();
        used.retain(|value| value.is_defined_in(*self.parallel) && !value.is_defined_in(reduce));
        used
    }

    /// Whether it is known to give the same for its operands in either order.
    pub fn is_commutative(self) -> bool {
        let [left, right] = self.parameters();
        let mut numbers = Numbering::default();
        let straight = numbers.of_result(self, [left, right]);
        let swapped = numbers.of_result(self, [right, left]);
        self.parallel.has(COMMUTATIVE) || straight == swapped || self.picks_an_extreme()
    }

    /// The value that it combines with any other to give that other, if one is known.
    pub fn neutral_element(self) -> Option<Attr<'a>> {
        let [left, right] = self.parameters();
        let op = self.result().producer()?;
        let operands = op.operands();
        if operands != [left, right] && operands != [right, left] {
            return None;
        }
        // These flags make poison of the infinities and the NaN that would be neutral.
        let flags = op.attr(arith::Addf::FASTMATH).and_then(FastMathFlags::from_attr).unwrap_or_default();
        let assumes_finite = flags.contains(FastMathFlags::NNAN) || flags.contains(FastMathFlags::NINF);
        if assumes_finite && !matches!(op.kind(), OpKind::ArithAddf | OpKind::ArithMulf) {
            return None;
        }
        neutral_element(op.kind(), left.ty())
    }

    /// Creates a copy of its code, and gives the result.
    pub fn build(self, at: Builder<'a>, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        let [combined] = at.copy_code(self.block, &[left, right], allow_wrapping)[..] else {
            unreachable!("a verified combiner gives one value")
        };
        combined
    }

    fn parameters(self) -> [Value<'a>; 2] {
        [self.block.argument(0), self.block.argument(1)]
    }

    fn result(self) -> Value<'a> {
        self.block.terminator().expect("a verified block has a terminator").operand(0)
    }

    /// Whether it selects the smaller or the greater of two integers. Floats that compare equal can
    /// differ, so among those the order matters.
    fn picks_an_extreme(self) -> bool {
        let [left, right] = self.parameters();
        let are_parameters = |pair: [Value<'a>; 2]| pair == [left, right] || pair == [right, left];
        let Some(select) = self.result().produced_by::<arith::Select>() else { return false };
        let Some(test) = select.condition().produced_by::<arith::Cmpi>() else { return false };
        !matches!(test.predicate(), Predicate::Eq | Predicate::Ne)
            && are_parameters([test.lhs(), test.rhs()])
            && are_parameters([select.true_value(), select.false_value()])
    }
}

/// Another grouping may overflow on the way to a total that does not.
fn allow_wrapping(op: Op<'_>) {
    match op.typed() {
        Typed::ArithAddi(sum) => sum.set_overflow_flags(IntegerOverflowFlags::NONE),
        Typed::ArithMuli(product) => product.set_overflow_flags(IntegerOverflowFlags::NONE),
        _ => {}
    }
}

/// Whether this is an op of two operands that can change places. Each of these is also associative, up
/// to the rounding of floats.
pub fn is_commutative(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(kind, ArithAddi | ArithMuli | ArithAndi | ArithOri | ArithXori | IndexAdd | IndexMul)
        || matches!(kind, ArithMinsi | ArithMaxsi | ArithMinui | ArithMaxui)
        || matches!(kind, ArithAddf | ArithMulf | ComplexAdd | ComplexMul)
        || matches!(kind, ArithMinimumf | ArithMaximumf | ArithMinnumf | ArithMaxnumf)
}

/// The neutral element of an `arith` op on a scalar type.
pub fn neutral_element(kind: OpKind, ty: Type<'_>) -> Option<Attr<'_>> {
    use OpKind::*;
    if let Some(bits) = ty.int_bits().filter(|bits| (1..=i64::BITS).contains(bits)) {
        let least = i64::MIN >> (i64::BITS - bits);
        return Some(ty.attr(match kind {
            ArithAddi | ArithOri | ArithXori | ArithMaxui => 0,
            ArithMuli => 1,
            ArithAndi | ArithMinui => -1,
            ArithMaxsi => least,
            ArithMinsi => !least,
            _ => return None,
        }));
    }
    // Some narrower floats have no infinity, no NaN or no negative zero.
    ty.float_bits().filter(|&bits| bits >= 16)?;
    Some(ty.float_attr(match kind {
        ArithAddf => -0.0,
        ArithMulf => 1.0,
        ArithMaximumf => f64::NEG_INFINITY,
        ArithMinimumf => f64::INFINITY,
        ArithMaxnumf | ArithMinnumf => f64::NAN,
        _ => return None,
    }))
}

/// Gives equal numbers to values that are computed alike.
#[derive(Default)]
struct Numbering<'a> {
    numbers: FxHashMap<Computed<'a>, usize>,
}

/// How a value is computed.
#[derive(PartialEq, Eq, Hash)]
enum Computed<'a> {
    /// It comes from outside the combiner, or stands for one of the two operands.
    Given(Value<'a>),
    /// By a plain op.
    Result { op: &'a str, attrs: Vec<Attr<'a>>, operands: Vec<usize>, position: usize, ty: Type<'a> },
    /// In a way that is like no other.
    Unique(usize),
}

impl<'a> Numbering<'a> {
    /// The number of what a combiner gives for these operands.
    fn of_result(&mut self, combiner: Combiner<'a>, operands: [Value<'a>; 2]) -> usize {
        let mut known = FxHashMap::default();
        for (parameter, operand) in combiner.parameters().into_iter().zip(operands) {
            known.insert(parameter, self.number(Computed::Given(operand)));
        }
        for op in combiner.block.ops() {
            let mut operands: Vec<_> =
                op.operands().into_iter().map(|value| self.of(value, &known)).collect();
            if is_commutative(op.kind()) {
                operands.sort_unstable();
            }
            let attrs: Vec<_> = op.properties().into_iter().map(|attr| attr.value).collect();
            for result in op.results() {
                let computed = if op.only_computes() {
                    let (attrs, operands) = (attrs.clone(), operands.clone());
                    Computed::Result {
                        op: op.name(),
                        attrs,
                        operands,
                        position: result.position(),
                        ty: result.ty(),
                    }
                } else {
                    Computed::Unique(self.numbers.len())
                };
                known.insert(result, self.number(computed));
            }
        }
        self.of(combiner.result(), &known)
    }

    fn of(&mut self, value: Value<'a>, known: &FxHashMap<Value<'a>, usize>) -> usize {
        known.get(&value).copied().unwrap_or_else(|| self.number(Computed::Given(value)))
    }

    fn number(&mut self, computed: Computed<'a>) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(computed).or_insert(next)
    }
}
