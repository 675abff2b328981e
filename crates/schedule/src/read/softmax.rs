//! Tells whether a number is a weight of a softmax, however that is cut into nodes.
//!
//! A weight is `exp(score - offset) / sum`, with any changes of width in between. The offset is the row's
//! greatest score in practice, but it cancels, so any reduction of the row will do.

use super::{
    Program,
    trace::{Computed, Place, Traced},
};
use crate::graph::{Index, Node, NodeId};
use warpbound_ops::{
    OpKind, Predicate, Typed,
    arith::{self, CmpFPredicate},
    prelude::*,
};

/// A softmax along the loops that some node reduces.
pub struct Softmax {
    /// In terms of that node's counters.
    pub score: Place,
    /// Whether a row whose scores are all minus infinity gets zeros, as in PyTorch's attention.
    pub is_safe: bool,
}

/// A condition, after the ops that only negate or convert it.
struct Truth<'a> {
    source: Traced<'a>,
    is_negated: bool,
}

struct Matcher<'p, 'a> {
    program: &'p Program<'a>,
    /// The node that reads the weights.
    reader: &'p Node,
}

impl Softmax {
    /// The softmax whose weights a node reads.
    pub fn read_by(program: &Program<'_>, node: NodeId, read: usize) -> Option<Self> {
        let reader = &program.graph.nodes[node];
        let matcher = Matcher { program, reader };
        let weight =
            program.uncast(program.trace(program.place_of(node, read, &Index::counters(&reader.loops()))));
        let Some(choice) = weight.clone().computed_by(OpKind::ArithSelect) else {
            return Some(Self { score: matcher.score_of(weight)?, is_safe: false });
        };
        let score = matcher.score_of(program.operand_of(&choice, 2))?;
        let gives_zero = program.operand_of(&choice, 1).number() == Some(0.0);
        let is_safe = gives_zero && matcher.says_all_are_masked(program.operand_of(&choice, 0), &score)?;
        is_safe.then_some(Self { score, is_safe })
    }
}

impl<'a> Matcher<'_, 'a> {
    fn score_of(&self, weight: Traced<'a>) -> Option<Place> {
        let program = self.program;
        let quotient = weight.computed_by(OpKind::ArithDivf)?;
        let power = program.operand_of(&quotient, 0).computed_by(OpKind::MathExp)?;
        let summed = self.term_of_row(program.operand_of(&quotient, 1), OpKind::ArithAddf, 0.0)?;
        if program.uncast(summed).computed_by(OpKind::MathExp)? != power {
            return None;
        }
        let difference = program.operand_of(&power, 0).computed_by(OpKind::ArithSubf)?;
        self.result_of_row(program.operand_of(&difference, 1))?;
        self.first_operand(&difference)
    }

    /// The element that an op takes first, if that is a read of its node.
    fn first_operand(&self, computed: &Computed<'a>) -> Option<Place> {
        let read = self.program.origins[computed.node].recipe.body()?.read_of(computed.op.operand(0))?;
        Some(self.program.place_of(computed.node, read, &computed.iteration))
    }

    /// The result of a reduction, if it is the same all along the row.
    fn result_of_row(&self, traced: Traced<'a>) -> Option<Place> {
        let Traced::Reduced(place) = traced else { return None };
        (!place.mentions(|id| self.reader.is_reduced(id))).then_some(place)
    }

    /// The reader's own term of a reduction along the row, which joins its terms by one op to this start.
    fn term_of_row(&self, traced: Traced<'a>, join: OpKind, start: f64) -> Option<Traced<'a>> {
        let program = self.program;
        let Place { tensor, subscripts: mut iteration } = self.result_of_row(traced)?;
        let node = program.graph.tensors[tensor].source?;
        if program.graph.nodes[node].reduced != self.reader.reduced || program.start_of(node)? != start {
            return None;
        }
        iteration.extend(Index::counters(&self.reader.loops()).drain(self.reader.shape.len()..));
        Some(program.trace_value(node, &iteration, program.origins[node].recipe.body()?.term_of(join)?))
    }

    /// Whether a condition is "all scores of the row are minus infinity", or "not any is not".
    fn says_all_are_masked(&self, condition: Traced<'a>, score: &Place) -> Option<bool> {
        let of_row = self.truth(condition);
        let term = match of_row.is_negated {
            false => self.term_of_row(of_row.source, OpKind::ArithAndi, 1.0)?,
            true => self.term_of_row(of_row.source, OpKind::ArithOri, 0.0)?,
        };
        let of_score = self.truth(term);
        let test = of_score.source.computed_by(OpKind::ArithCmpf)?;
        let is_equality = test.op.cast::<arith::Cmpf>()?.predicate() == CmpFPredicate::Oeq;
        let is_with_infinity = self.program.operand_of(&test, 1).number()? == f64::NEG_INFINITY;
        let is_of_score = self.first_operand(&test)? == *score;
        Some(is_equality && is_with_infinity && is_of_score && of_score.is_negated == of_row.is_negated)
    }

    fn truth(&self, condition: Traced<'a>) -> Truth<'a> {
        let Some(inner) = self.inner_truth(&condition) else {
            return Truth { source: condition, is_negated: false };
        };
        let innermost = self.truth(inner.source);
        Truth { is_negated: innermost.is_negated != inner.is_negated, ..innermost }
    }

    /// The `i1` that one op negates or passes on. Frontends may compare it with zero as a wider number.
    fn inner_truth(&self, condition: &Traced<'a>) -> Option<Truth<'a>> {
        let Traced::Computed(computed) = condition else { return None };
        let other = || self.program.operand_of(computed, 1).number();
        let is_negated = match computed.op.typed() {
            Typed::ArithXori(_) => other()? != 0.0,
            Typed::ArithCmpi(test) if other()? == 0.0 => match test.predicate() {
                Predicate::Eq => true,
                Predicate::Ne => false,
                _ => return None,
            },
            Typed::ArithCmpf(test) if other()? == 0.0 => match test.predicate() {
                CmpFPredicate::Oeq | CmpFPredicate::Ueq => true,
                CmpFPredicate::One | CmpFPredicate::Une => false,
                _ => return None,
            },
            _ => return None,
        };
        let is_condition = |op: &Computed<'a>| op.op.operand(0).ty().int_bits() == Some(1);
        let source = self.program.operand_of(computed, 0);
        if is_condition(computed) {
            return Some(Truth { source, is_negated });
        }
        let Traced::Computed(widening) = source else { return None };
        let widens =
            matches!(widening.op.kind(), OpKind::ArithUitofp | OpKind::ArithSitofp | OpKind::ArithExtui);
        (widens && is_condition(&widening))
            .then(|| Truth { source: self.program.operand_of(&widening, 0), is_negated })
    }
}
