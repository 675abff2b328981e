//! Partial results of a reduction.
//!
//! One is a list of values: one for each result and then, if some result has no neutral element, two flags.
//! The first says that it has taken in a term, without which those results mean nothing. The second says
//! that it has met a float for which its combiner is not proved associative.

use super::{
    copies::{Copies, drop_promises},
    elements::Given,
    rows::Pass,
    writer::Writer,
};
use crate::{
    fusion::Member,
    laws::Exceptions,
    numbers::Arithmetic,
    read::{Regrouping, Start},
};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{
    OpKind,
    arith::{self, CmpFPredicate},
    prelude::*,
};

pub type Partial<'a> = Vec<Value<'a>>;

#[derive(Clone, Copy)]
struct Flags<'a> {
    has_terms: Value<'a>,
    met_exception: Value<'a>,
}

impl<'a> Flags<'a> {
    fn of(partial: &[Value<'a>], regrouping: &Regrouping<'a>) -> Option<Self> {
        let [has_terms, met_exception] = partial[regrouping.starts.len()..] else { return None };
        Some(Self { has_terms, met_exception })
    }
}

impl<'s, 'a> Writer<'s, 'a> {
    fn regrouping(&self, member: &Member) -> &'s Regrouping<'a> {
        self.body(member.node).regrouping.as_ref().expect("a reduction that threads share")
    }

    /// The partial result of no columns.
    pub fn empty_partial(&self, member: &Member) -> Partial<'a> {
        let at = self.at;
        let regrouping = self.regrouping(member);
        let start = |(start, yielded): (&Start<'a>, &Value<'a>)| match *start {
            Start::Neutral { element, .. } => arith::Constant::new(at, yielded.ty(), element).value(),
            Start::Term(_) => at.zero(yielded.ty()),
        };
        let mut partial: Vec<_> =
            regrouping.starts.iter().zip(&self.body(member.node).yields).map(start).collect();
        if regrouping.can_be_empty() {
            partial.extend([truth(at, false); 2]);
        }
        partial
    }

    /// A partial result with the thread's column added to it.
    pub fn extended(&mut self, member: &Member, partial: &[Value<'a>]) -> Partial<'a> {
        let at = self.at;
        let regrouping = self.regrouping(member);
        let given = Given { accumulators: partial, are_partial: true, reads: &[] };
        let copies = self.run(member.node, &self.iteration_of(member), given);
        let mut next = copies.all(&self.body(member.node).yields);
        let Some(Flags { has_terms, mut met_exception }) = Flags::of(partial, regrouping) else {
            return next;
        };
        for (value, start) in next.iter_mut().zip(&regrouping.starts) {
            if let Start::Term(term) = *start {
                *value = at.select(has_terms, *value, copies.of(term));
                met_exception = or_is_among(at, regrouping.exceptions, met_exception, copies.of(term));
            }
        }
        next.extend([truth(at, true), met_exception]);
        next
    }

    /// The partial result of the columns of two others.
    pub fn joined(&self, member: &Member, earlier: &[Value<'a>], later: &[Value<'a>]) -> Partial<'a> {
        let at = self.at;
        let body = self.body(member.node);
        let regrouping = self.regrouping(member);
        let mut copies = Copies::default();
        for (result, start) in regrouping.starts.iter().enumerate() {
            if let Start::Term(term) = *start {
                copies.set(body.accumulators[result].argument, earlier[result]);
                copies.set(term, later[result]);
            }
        }
        regrouping.combiner.iter().for_each(|&step| drop_promises(copies.copy(at, step)));

        let flags = Flags::of(earlier, regrouping).zip(Flags::of(later, regrouping));
        let mut partial = Vec::new();
        for (result, start) in regrouping.starts.iter().enumerate() {
            partial.push(match (*start, flags) {
                (Start::Neutral { join, .. }, _) => at.binary(join, earlier[result], later[result]),
                (Start::Term(_), Some((first, second))) => {
                    let with_first =
                        at.select(second.has_terms, copies.of(body.yields[result]), earlier[result]);
                    at.select(first.has_terms, with_first, later[result])
                }
                (Start::Term(_), None) => unreachable!("a partial result that can be empty has flags"),
            });
        }
        if let Some((first, second)) = flags {
            partial.push(at.binary(OpKind::ArithOri, first.has_terms, second.has_terms));
            partial.push(at.binary(OpKind::ArithOri, first.met_exception, second.met_exception));
        }
        partial
    }

    /// Joins two partial results of each member, and gives all the values.
    pub fn all_joined(
        &self,
        members: &[&Member],
        earlier: &[Partial<'a>],
        later: &[Partial<'a>],
    ) -> Vec<Value<'a>> {
        let join = |position: usize| self.joined(members[position], &earlier[position], &later[position]);
        (0..members.len()).flat_map(join).collect()
    }

    /// Makes the results of a reduction from its initial values and the partial result of all columns.
    pub fn finish(&mut self, member: &Member, of_all: &[Value<'a>]) {
        let at = self.at;
        let regrouping = self.regrouping(member);
        let mut initial = self.initial_values(member);
        if regrouping.can_be_empty() {
            initial.extend([truth(at, true), truth(at, false)]);
        }
        let joined = self.joined(member, &initial, of_all);
        let mut totals = joined[..regrouping.starts.len()].to_vec();
        if let Some(flags) =
            Flags::of(&joined, regrouping).filter(|_| regrouping.exceptions != Exceptions::None)
        {
            let seen = initial.iter().chain(&totals);
            let met_exception = seen.fold(flags.met_exception, |met_exception, &value| {
                or_is_among(at, regrouping.exceptions, met_exception, value)
            });
            let alone = Pass { reductions: vec![member], ..Pass::default() };
            let row = [self.row.clone()];
            let in_order = |writer: &mut Self| writer.go_along_rows(&alone, &row).concat();
            totals = self.choose(met_exception, in_order, |_| totals.clone());
        }
        self.set_totals(member, &totals);
    }
}

fn truth(at: Builder<'_>, holds: bool) -> Value<'_> {
    at.int(at.context.int(1), holds.into())
}

/// Whether a condition holds, or a value is among some exceptions.
fn or_is_among<'a>(
    at: Builder<'a>,
    exceptions: Exceptions,
    condition: Value<'a>,
    value: Value<'a>,
) -> Value<'a> {
    let tested = match exceptions {
        _ if value.ty().float_bits().is_none() => return condition,
        Exceptions::None => return condition,
        Exceptions::Nans => value,
        Exceptions::NansAndInfinities => at.binary(OpKind::ArithSubf, value, value),
    };
    let is_nan = arith::Cmpf::new(at, condition.ty(), tested, tested, CmpFPredicate::Uno).value();
    at.binary(OpKind::ArithOri, condition, is_nan)
}
