//! Follows one element of a tensor back to the op that computes it, whichever node that is in.

use super::{Binding, Body, Program, Recipe};
use crate::graph::{Index, NodeId, TensorId};
use warpbound_ir::{Attr, Op, Value};
use warpbound_ops::{OpKind, arith, prelude::*};

/// An element of a tensor.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    pub tensor: TensorId,
    pub subscripts: Vec<Index>,
}

/// Where a number comes from.
#[derive(Clone)]
pub enum Traced<'a> {
    Computed(Computed<'a>),
    /// It is a result of a node that reduces.
    Reduced(Place),
    Constant(Attr<'a>),
    /// It is a `linalg.index`.
    Index(Index),
    Unknown,
}

/// An op of a node's body, in one iteration.
#[derive(Clone, PartialEq, Eq)]
pub struct Computed<'a> {
    pub node: NodeId,
    pub iteration: Vec<Index>,
    pub op: Op<'a>,
}

impl Place {
    /// Whether it depends on a counter whose id passes a test.
    pub fn mentions(&self, test: impl Fn(usize) -> bool) -> bool {
        self.subscripts.iter().any(|subscript| subscript.mentions(&test))
    }
}

impl<'a> Traced<'a> {
    /// The op that computes it, if that is of this kind.
    pub fn computed_by(self, kind: OpKind) -> Option<Computed<'a>> {
        match self {
            Self::Computed(computed) if computed.op.kind() == kind => Some(computed),
            _ => None,
        }
    }

    /// The constant that it is. `true` is 1.
    pub fn number(&self) -> Option<f64> {
        let Self::Constant(constant) = self else { return None };
        let whole = constant.bool().map(i64::from).or(constant.int());
        constant.float().or(whole.map(|whole| whole as f64))
    }
}

impl<'a> Program<'a> {
    /// What one of a node's reads gets in an iteration.
    pub fn place_of(&self, node: NodeId, read: usize, iteration: &[Index]) -> Place {
        let read = &self.graph.nodes[node].reads[read];
        Place { tensor: read.tensor, subscripts: read.subscripts_at(iteration) }
    }

    /// The element that another is a copy of, perhaps in a wider type.
    pub fn original_of(&self, place: &Place) -> Option<Place> {
        let node = self.graph.tensors[place.tensor].source?;
        let original = self.place_of(node, self.origins[node].recipe.copied_read()?, &place.subscripts);
        (!original.subscripts.iter().any(Index::is_long)).then_some(original)
    }

    /// Where an element comes from.
    pub fn trace(&self, place: Place) -> Traced<'a> {
        let Some(node) = self.graph.tensors[place.tensor].source else { return Traced::Unknown };
        if self.graph.nodes[node].reduces() {
            return Traced::Reduced(place);
        }
        if place.subscripts.iter().any(Index::is_long) {
            return Traced::Unknown;
        }
        match &*self.origins[node].recipe {
            Recipe::Read(read) => self.trace(self.place_of(node, *read, &place.subscripts)),
            Recipe::Constant(constant) => Traced::Constant(*constant),
            Recipe::Scalar(scalar) => of_host(*scalar),
            Recipe::Body(body) => match body.yields[..] {
                [yielded] => self.trace_value(node, &place.subscripts, yielded),
                _ => Traced::Unknown,
            },
            Recipe::Undefined | Recipe::Choice { .. } | Recipe::Given => Traced::Unknown,
        }
    }

    /// Where a value of a node's body comes from.
    pub fn trace_value(&self, node: NodeId, iteration: &[Index], value: Value<'a>) -> Traced<'a> {
        let Some(body) = self.origins[node].recipe.body() else { return Traced::Unknown };
        let step = value.producer().filter(|op| body.steps.contains(op) && !op.is::<arith::Constant>());
        match (body.binding_of(value), step) {
            (Some(Binding::Read(read)), _) => self.trace(self.place_of(node, *read, iteration)),
            (Some(Binding::Scalar(scalar)), _) => of_host(*scalar),
            (Some(Binding::Index(index)), _) => Traced::Index(index.substitute(iteration)),
            (None, Some(op)) => Traced::Computed(Computed { node, iteration: iteration.to_vec(), op }),
            (None, None) => of_host(value),
        }
    }

    /// Where an operand of an op comes from, before any changes of a float's width.
    pub fn operand_of(&self, computed: &Computed<'a>, position: usize) -> Traced<'a> {
        self.uncast(self.trace_value(computed.node, &computed.iteration, computed.op.operand(position)))
    }

    /// Goes back through changes of a float's width.
    pub fn uncast(&self, traced: Traced<'a>) -> Traced<'a> {
        match &traced {
            Traced::Computed(cast) if matches!(cast.op.kind(), OpKind::ArithExtf | OpKind::ArithTruncf) => {
                self.operand_of(cast, 0)
            }
            _ => traced,
        }
    }

    /// The constant that all results of a reduction start from, if it has one result.
    pub fn start_of(&self, node: NodeId) -> Option<f64> {
        let [accumulator] = &self.origins[node].recipe.body()?.accumulators[..] else { return None };
        let counters = Index::counters(&self.graph.nodes[node].shape);
        self.uncast(self.trace(self.place_of(node, accumulator.initial, &counters))).number()
    }
}

fn of_host(value: Value<'_>) -> Traced<'_> {
    value.produced_by::<arith::Constant>().map_or(Traced::Unknown, |op| Traced::Constant(op.value()))
}

impl Recipe<'_> {
    /// The read that its only result is a copy of, perhaps in a wider type.
    pub fn copied_read(&self) -> Option<usize> {
        match self {
            Self::Read(read) => Some(*read),
            Self::Body(body) if body.accumulators.is_empty() => match (&body.yields[..], &body.steps[..]) {
                ([yielded], []) => body.read_of(*yielded),
                ([yielded], [step]) if yielded.producer() == Some(*step) => body.read_of(*yielded),
                _ => None,
            },
            _ => None,
        }
    }
}

impl<'a> Body<'a> {
    fn binding_of(&self, value: Value<'a>) -> Option<&Binding<'a>> {
        self.bindings.iter().find(|(bound, _)| *bound == value).map(|(_, binding)| binding)
    }

    /// The read that a value is, or is the widening of. Integers must keep their sign.
    pub fn read_of(&self, value: Value<'a>) -> Option<usize> {
        let widening =
            value.producer().filter(|op| matches!(op.kind(), OpKind::ArithExtf | OpKind::ArithExtsi));
        match self.binding_of(widening.map_or(value, |op| op.operand(0)))? {
            Binding::Read(read) => Some(*read),
            _ => None,
        }
    }

    /// What one op of this kind joins to its only result in each iteration.
    pub fn term_of(&self, join: OpKind) -> Option<Value<'a>> {
        let ([accumulator], [yielded]) = (&self.accumulators[..], &self.yields[..]) else { return None };
        match yielded.producer().filter(|op| op.kind() == join)?.operands()[..] {
            [left, right] if left == accumulator.argument => Some(right),
            [left, right] if right == accumulator.argument => Some(left),
            _ => None,
        }
    }
}
