//! Finds the mask of a causal attention, by working out what a score is for keys that lie far after their query.

use super::{
    Program,
    trace::{Computed, Place, Traced},
};
use crate::graph::{Atom, Causal, Index, Node, Size};
use warpbound_ops::{OpKind, Predicate, Typed, arith::CmpFPredicate, prelude::*};

/// The most ops that are looked at.
const MOST_VISITS: usize = 64;

/// What a number is for all keys from some distance after their query on. `true` is 1.
#[derive(Clone, Copy)]
struct Far {
    number: f64,
    /// That distance; `None` if it is so everywhere.
    from: Option<Causal>,
}

struct Evaluator<'p, 'a> {
    program: &'p Program<'a>,
    /// The counter of the keys.
    key: Index,
    visits_left: usize,
}

impl Causal {
    /// The keys that are sure to have a score of minus infinity, in a node that reduces the keys.
    pub(super) fn of(program: &Program<'_>, node: &Node, score: &Place) -> Option<Self> {
        let [keys] = &node.reduced[..] else { return None };
        let key = Index::counter(node.shape.len(), keys);
        let far = Evaluator { program, key, visits_left: MOST_VISITS }.far(program.trace(score.clone()))?;
        far.from.filter(|_| far.number == f64::NEG_INFINITY)
    }
}

impl Far {
    /// A number that follows from two others.
    fn of_both(number: f64, first: Self, second: Self) -> Option<Self> {
        let from = match (first.from, second.from) {
            (Some(first), Some(second)) if first.query_loop != second.query_loop => return None,
            _ => first.from.into_iter().chain(second.from).max_by_key(|from| from.distance),
        };
        Some(Self { number, from })
    }

    fn compared(first: Self, second: Self, test: fn(&f64, &f64) -> bool) -> Option<Self> {
        Self::of_both(u8::from(test(&first.number, &second.number)).into(), first, second)
    }
}

impl<'a> Evaluator<'_, 'a> {
    fn far(&mut self, traced: Traced<'a>) -> Option<Far> {
        self.visits_left = self.visits_left.checked_sub(1)?;
        let Traced::Computed(computed) = &traced else {
            return Some(Far { number: traced.number()?, from: None });
        };
        let is_condition = computed.op.result(0).ty().int_bits() == Some(1);
        let mut operand = |position| {
            self.far(self.program.trace_value(
                computed.node,
                &computed.iteration,
                computed.op.operand(position),
            ))
        };
        match computed.op.typed() {
            Typed::ArithSelect(_) => {
                let condition = operand(0)?;
                let chosen = operand(if condition.number != 0.0 { 1 } else { 2 })?;
                Far::of_both(chosen.number, condition, chosen)
            }
            Typed::ArithAddf(_) => (0..2).filter_map(operand).find(|far| far.number == f64::NEG_INFINITY),
            Typed::ArithAndi(_) if is_condition => {
                let [first, second] = [operand(0)?, operand(1)?];
                Far::of_both(first.number * second.number, first, second)
            }
            Typed::ArithXori(_) if is_condition => Far::compared(operand(0)?, operand(1)?, f64::ne),
            Typed::ArithCmpf(test) if test.predicate() == CmpFPredicate::Oeq => {
                Far::compared(operand(0)?, operand(1)?, f64::eq)
            }
            Typed::ArithCmpi(test) => self.comparison(computed, test.predicate()),
            Typed::ArithUitofp(cast) if cast.operand(0).ty().int_bits() == Some(1) => operand(0),
            Typed::ArithExtf(_) => operand(0),
            Typed::ArithTruncf(_) if computed.op.result(0).ty().float_bits() >= Some(16) => {
                operand(0).filter(|far| far.number == 0.0 || far.number.is_infinite())
            }
            _ => None,
        }
    }

    /// Of two integers that differ by the key's position, less the query's, plus a constant.
    fn comparison(&mut self, computed: &Computed<'a>, predicate: Predicate) -> Option<Far> {
        let [left, right] = [self.integer(computed, 0)?, self.integer(computed, 1)?];
        // Whether it holds if the left is much the greater, and the least difference at which that is so.
        let (holds, least) = match predicate {
            Predicate::Sge => (true, 0),
            Predicate::Sgt => (true, 1),
            Predicate::Slt => (false, 0),
            Predicate::Sle => (false, 1),
            _ => return None,
        };
        let (holds, from) = match self.reached_from(&left.minus(&right), least) {
            Some(from) => (holds, from),
            None => (!holds, self.reached_from(&right.minus(&left), 1 - least)?),
        };
        Some(Far { number: f64::from(u8::from(holds)), from: Some(from) })
    }

    /// The keys for which `key - query + constant` is at least so much.
    fn reached_from(&self, difference: &Index, least: i64) -> Option<Causal> {
        let rest = self.key.minus(difference);
        let query = rest.terms().iter().find(|term| term.atom != Atom::One)?.atom.clone();
        let Atom::Counter { id: query_loop, .. } = query else { return None };
        let distance = i32::try_from(rest.minus(&query.into()).known()?).ok()?;
        Some(Causal { query_loop, distance: i64::from(distance) + least })
    }

    /// An operand as a sum of counters. It has 64 bits, so it does not wrap.
    fn integer(&mut self, computed: &Computed<'a>, position: usize) -> Option<Index> {
        self.visits_left = self.visits_left.checked_sub(1)?;
        let ty = computed.op.operand(position).ty();
        if !ty.is_index() && ty.int_bits() != Some(i64::BITS) {
            return None;
        }
        match self.program.operand_of(computed, position) {
            Traced::Index(index) => Some(index),
            Traced::Constant(constant) => Some(Index::constant(constant.int()?)),
            Traced::Computed(inner) => match inner.op.kind() {
                OpKind::ArithIndexCast => self.integer(&inner, 0),
                OpKind::ArithAddi => Some(self.integer(&inner, 0)?.plus(&self.integer(&inner, 1)?)),
                OpKind::ArithSubi => Some(self.integer(&inner, 0)?.minus(&self.integer(&inner, 1)?)),
                OpKind::ArithMuli => {
                    Some(self.integer(&inner, 0)?.times(&Size::constant(self.integer(&inner, 1)?.known()?)))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
