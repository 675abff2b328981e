//! How threads can share a reduction, each with a partial result of its own.
//!
//! A body takes in one *term* at a time. To join two partial results it needs a *combiner*, which is found
//! in one of two ways:
//!
//! - The result is only ever updated by one associative op, as in `sum + x * y`. That op is the combiner.
//! - The body computes a term like each of the other results, and does with them what it would do with a
//!   partial result, as an argmax does with a value and its position. That part of it is the combiner,
//!   if [`laws`](crate::laws) proves it associative.

use super::{
    body::{Slice, asserts},
    piece::Body,
};
use crate::laws::{self, Action, Exceptions, Kind, Number, Step};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::combiners::{is_commutative, neutral_element};
use warpbound_ir::{Attr, Block, Op, Type, Value};
use warpbound_ops::{OpKind, Typed, arith, prelude::*};

/// Every pairing of terms with results is tried, so there may be only so many.
const MOST_COMBINED_RESULTS: usize = 4;

/// How to start and to join the partial results of a body.
pub struct Regrouping<'a> {
    /// One for each result.
    pub starts: Vec<Start<'a>>,
    /// The ops that compute the results with a [`Start::Term`] from their accumulators and their terms.
    pub combiner: Vec<Op<'a>>,
    /// The ops that depend on an accumulator. Partial results may break what their flags promise.
    pub updates: FxHashSet<Op<'a>>,
    /// Whether terms may change places.
    pub is_commutative: bool,
    /// It is only known to hold if no term and no result is one of these.
    pub exceptions: Exceptions,
}

/// What a partial result starts from.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// The neutral element of the op that joins two of them.
    Neutral { element: Attr<'a>, join: OpKind },
    /// What this value of the body is in its first iteration.
    Term(Value<'a>),
}

impl<'a> Regrouping<'a> {
    /// `None` if the reduction must run in order.
    pub fn of(block: Block<'a>, body: &Body<'a>) -> Option<Self> {
        let flow = Flow::of(block, body)?;
        let all: Vec<_> = (0..body.yields.len()).collect();
        let mut neutral: Vec<_> = all.iter().map(|&result| flow.neutral_start(result)).collect();
        let others: Vec<_> = all.iter().copied().filter(|&result| neutral[result].is_none()).collect();
        // The others may need the term of one that has a neutral element, as in a product of affine maps.
        let found = flow.combiner_of(&others).or_else(|| {
            neutral.fill(None);
            flow.combiner_of(&all)
        })?;
        let mut terms = found.terms.into_iter().map(Start::Term);
        Some(Self {
            starts: neutral.into_iter().map(|start| start.or_else(|| terms.next())).collect::<Option<_>>()?,
            combiner: found.steps,
            updates: flow.updates,
            is_commutative: found.is_commutative,
            exceptions: found.exceptions,
        })
    }

    /// Whether a partial result can be without a value.
    pub fn can_be_empty(&self) -> bool {
        self.starts.iter().any(|start| matches!(start, Start::Term(_)))
    }
}

/// Which values of a body depend on which accumulators.
struct Flow<'b, 'a> {
    block: Block<'a>,
    body: &'b Body<'a>,
    /// A bit for each accumulator.
    sources: FxHashMap<Value<'a>, u64>,
    /// The values that are one accumulator joined with terms by one op.
    chains: FxHashMap<Value<'a>, Chain>,
    updates: FxHashSet<Op<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Chain {
    /// The accumulator itself.
    Unchanged,
    By(OpKind),
}

/// The combiner of some results.
#[derive(Default)]
struct Found<'a> {
    /// One for each of them.
    terms: Vec<Value<'a>>,
    steps: Vec<Op<'a>>,
    is_commutative: bool,
    exceptions: Exceptions,
}

impl<'b, 'a> Flow<'b, 'a> {
    /// `None` if an accumulator steers an assertion or a load, which a partial result must not.
    fn of(block: Block<'a>, body: &'b Body<'a>) -> Option<Self> {
        let (sources, chains, updates) = Default::default();
        let mut flow = Self { block, body, sources, chains, updates };
        for (result, accumulator) in (0..).zip(&body.accumulators) {
            flow.sources.insert(accumulator.argument, 1u64.checked_shl(result)?);
            flow.chains.insert(accumulator.argument, Chain::Unchanged);
        }
        for &op in &body.steps {
            let operands = op.all().into_iter().flat_map(Op::operands);
            let sources = operands.fold(0, |all, operand| all | flow.sources_of(operand));
            if sources == 0 {
                continue;
            }
            if asserts(op) || op.any(|inner| body.gathers.contains_key(&inner)) {
                return None;
            }
            flow.updates.insert(op);
            flow.sources.extend(op.results().into_iter().map(|result| (result, sources)));
            if let Some(chain) = flow.chain_through(op) {
                flow.chains.insert(op.result(0), chain);
            }
        }
        Some(flow)
    }

    fn sources_of(&self, value: Value<'a>) -> u64 {
        self.sources.get(&value).copied().unwrap_or(0)
    }

    fn chain_through(&self, op: Op<'a>) -> Option<Chain> {
        let chain_of = |position: usize| self.chains.get(&op.operand(position)).copied();
        let dependent: Vec<_> =
            (0..op.operand_count()).filter(|&position| self.sources_of(op.operand(position)) != 0).collect();
        let [first, second] = match (op.kind(), &dependent[..]) {
            (OpKind::ArithSelect, [1, 2]) => [chain_of(1)?, chain_of(2)?],
            (OpKind::ArithSubf, [0]) => [chain_of(0)?, Chain::By(OpKind::ArithAddf)],
            (OpKind::ArithSubi, [0]) => [chain_of(0)?, Chain::By(OpKind::ArithAddi)],
            (OpKind::MathFma, [2]) => [chain_of(2)?, Chain::By(OpKind::ArithAddf)],
            (kind, &[only]) if is_commutative(kind) => [chain_of(only)?, Chain::By(kind)],
            _ => return None,
        };
        match [first, second] {
            [Chain::Unchanged, other] | [other, Chain::Unchanged] => Some(other),
            _ => (first == second).then_some(first),
        }
    }

    /// If one op with a neutral element updates a result, and no other result looks at it.
    fn neutral_start(&self, result: usize) -> Option<Start<'a>> {
        let yielded = self.body.yields[result];
        let Chain::By(join) = *self.chains.get(&yielded)? else { return None };
        let own = 1 << result;
        let readers = self.body.yields.iter().filter(|&&other| self.sources_of(other) & own != 0);
        if self.sources_of(yielded) != own || readers.count() > 1 {
            return None;
        }
        Some(Start::Neutral { element: neutral_element(join, yielded.ty())?, join })
    }

    fn combiner_of(&self, results: &[usize]) -> Option<Found<'a>> {
        if results.is_empty() {
            return Some(Found { is_commutative: true, ..Found::default() });
        }
        if results.len() > MOST_COMBINED_RESULTS {
            return None;
        }
        let yields: Vec<_> = results.iter().map(|&result| self.body.yields[result]).collect();
        let accumulators: Vec<_> =
            results.iter().map(|&result| self.body.accumulators[result].argument).collect();
        let types: Vec<_> = yields.iter().map(|value| value.ty()).collect();

        // The terms are the last values that no accumulator has touched, or else the first.
        let latest = self.cut(&yields, |value| types.contains(&value.ty()));
        let earliest = self.cut(&yields, |_| false);
        let mut candidates = [latest, earliest].into_iter().flat_map(|terms| pairings(&terms, &types));
        candidates.find_map(|terms| {
            let steps = Slice::of(self.block, &yields, &terms, |_| false).steps;
            if is_one_commutative_op(&steps, &yields, &accumulators) {
                return Some(Found { terms, steps, is_commutative: true, exceptions: Exceptions::None });
            }
            let laws = model(&steps, &accumulators, &terms, &yields)?.laws()?;
            Some(Found { terms, steps, is_commutative: laws.is_commutative, exceptions: laws.exceptions })
        })
    }

    /// Goes back from some values to those that depend on no accumulator, and that either pass a test or
    /// are not computed by plain ops of the body.
    fn cut(&self, yields: &[Value<'a>], stops: impl Fn(Value<'a>) -> bool) -> Vec<Value<'a>> {
        let mut terms = Vec::new();
        let mut seen = FxHashSet::default();
        let mut work = yields.to_vec();
        while let Some(value) = work.pop() {
            if !seen.insert(value) || value.produced_by::<arith::Constant>().is_some() {
                continue;
            }
            let producer = value.producer().filter(|op| op.block() == Some(self.block));
            let is_plain = |op: &Op<'a>| op.operand_count() > 0 && !self.body.gathers.contains_key(op);
            let is_update = self.sources_of(value) != 0;
            match producer.filter(is_plain) {
                Some(op) if is_update || !stops(value) => work.extend(op.operands()),
                _ if is_update => {}
                _ => terms.push(value),
            }
        }
        terms
    }
}

/// Each order of the terms in which they have these types.
fn pairings<'a>(terms: &[Value<'a>], types: &[Type<'a>]) -> Vec<Vec<Value<'a>>> {
    if terms.len() != types.len() {
        return Vec::new();
    }
    let mut orders = vec![Vec::new()];
    for &ty in types {
        let extend = |order: &Vec<Value<'a>>| {
            let fitting = terms.iter().filter(|term| term.ty() == ty && !order.contains(term));
            fitting.map(|&term| [&order[..], &[term]].concat()).collect::<Vec<_>>()
        };
        orders = orders.iter().flat_map(extend).collect();
    }
    orders
}

/// Such as a sum of complex numbers, or of floats that have no negative zero.
fn is_one_commutative_op<'a>(steps: &[Op<'a>], yields: &[Value<'a>], accumulators: &[Value<'a>]) -> bool {
    let ([step], [yielded], [accumulator]) = (steps, yields, accumulators) else { return false };
    let uses_once = step.operands().iter().filter(|operand| *operand == accumulator).count() == 1;
    is_commutative(step.kind()) && step.result(0) == *yielded && uses_once
}

/// The steps as plain data, if they only compute with plain numbers.
fn model<'a>(
    steps: &[Op<'a>],
    accumulators: &[Value<'a>],
    terms: &[Value<'a>],
    yields: &[Value<'a>],
) -> Option<laws::Combiner> {
    let fields = accumulators.iter().map(|value| kind_of(value.ty())).collect::<Option<_>>()?;
    let mut model = laws::Combiner { fields, steps: Vec::new(), results: Vec::new() };
    let mut values = [accumulators, terms].concat();
    let used = steps.iter().flat_map(|step| step.operands()).chain(yields.iter().copied());
    let constants = used.filter_map(|value| value.produced_by::<arith::Constant>()).map(|constant| *constant);
    let number_of = |values: &[Value<'a>], value: &Value<'a>| values.iter().position(|known| known == value);
    for op in constants.chain(steps.iter().copied()) {
        let [result] = op.results()[..] else { return None };
        let operands =
            op.operands().iter().map(|operand| number_of(&values, operand)).collect::<Option<_>>()?;
        model.steps.push(Step { action: action_of(op)?, operands, kind: kind_of(result.ty())? });
        values.push(result);
    }
    model.results = yields.iter().map(|value| number_of(&values, value)).collect::<Option<_>>()?;
    Some(model)
}

fn kind_of(ty: Type<'_>) -> Option<Kind> {
    match ty.int_bits() {
        Some(bits) => (1..=i64::BITS).contains(&bits).then_some(Kind::Integer(bits)),
        None => ty.float_bits().map(|_| Kind::Float),
    }
}

fn action_of(op: Op<'_>) -> Option<Action> {
    Some(match op.typed() {
        Typed::ArithConstant(constant) => Action::Constant(match constant.value().int() {
            Some(integer) => Number::Integer(integer),
            None => Number::Float(constant.value().float()?),
        }),
        Typed::ArithCmpf(comparison) => Action::CompareFloats(comparison.predicate()),
        Typed::ArithCmpi(comparison) => Action::CompareIntegers(comparison.predicate()),
        _ => Action::Other(op.kind()),
    })
}
