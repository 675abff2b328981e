//! Computing one element of a tensor: from memory, or else by the node that gives it.

use super::{
    copies::{Copies, allow_contraction, drop_promises},
    writer::{Key, Step, Writer},
};
use crate::{
    fusion::{Level, Member},
    graph::{Index, NodeId, Read, TensorId},
    numbers::Arithmetic,
    read::{Array, Binding, Body, Gather, Home, Recipe, Window},
};
use warpbound_ir::{Attr, Builder, Op, Type, Value};
use warpbound_ops::{Predicate, arith, complex, linalg, memref, prelude::*, tensor};

/// What an iteration of a reduction is given.
#[derive(Clone, Copy, Default)]
pub struct Given<'g, 'a> {
    /// Each result so far.
    pub accumulators: &'g [Value<'a>],
    /// Whether those may be values that the source never has.
    pub are_partial: bool,
    /// The values of some reads, by their positions.
    pub reads: &'g [(usize, Value<'a>)],
}

impl<'s, 'a> Writer<'s, 'a> {
    /// The body of a node that reduces or stores.
    pub fn body(&self, node: NodeId) -> &'s Body<'a> {
        self.source.program.origins[node].recipe.body().expect("a node with a body")
    }

    /// What one of a node's reads gives in an iteration.
    pub fn read(&mut self, node: NodeId, read: usize, iteration: &[Index]) -> Value<'a> {
        let read = &self.graph.nodes[node].reads[read];
        self.element(node, read.tensor, read.subscripts_at(iteration))
    }

    pub fn element(&mut self, reader: NodeId, tensor: TensorId, mut subscripts: Vec<Index>) -> Value<'a> {
        // Fusion has made sure that a member is only read at the thread's own row or element.
        if let Some(member) = self.source.kernel.member_of(self.graph, tensor) {
            return self.result_of(member, tensor);
        }
        for (subscript, size) in subscripts.iter_mut().zip(&self.graph.tensors[tensor].shape) {
            if subscript.is_long() {
                let value = self.index(subscript);
                *subscript = self.bind(value, size);
            }
        }
        let Some(buffer) = self.source.buffers[tensor] else { return self.computed(tensor, subscripts) };
        let key = Key::Element(tensor, subscripts.clone());
        if let Some(known) = self.recall(&key) {
            return known;
        }
        let subscripts = self.place_of(tensor, &subscripts);
        let at = self.at.located(self.source.program.origins[reader].op.location());
        let ty = self.source.program.arrays[tensor].element;
        let loaded = match buffer.ty().is_tensor() {
            true => tensor::Extract::new(at, ty, buffer, &subscripts).value(),
            false => memref::Load::new(at, ty, buffer, &subscripts).value(),
        };
        self.remember(key, loaded);
        loaded
    }

    /// The subscripts of an element in the buffer that holds it.
    fn place_of(&mut self, tensor: TensorId, subscripts: &[Index]) -> Vec<Value<'a>> {
        match self.source.fast.and_then(|fast| fast.flattened.get(&tensor)) {
            Some(shape) => vec![self.index(&Index::position(subscripts, shape))],
            None => subscripts.iter().map(|subscript| self.index(subscript)).collect(),
        }
    }

    /// One result of a member, at the thread's row and column.
    fn result_of(&mut self, member: &Member, tensor: TensorId) -> Value<'a> {
        if self.graph.nodes[member.node].reduces() {
            let key = Key::Total(tensor, self.row.clone());
            return self.recall(&key).expect("a reduction ends before it is read");
        }
        self.computed(tensor, self.subscripts_of(member))
    }

    /// Of a member's element at the thread's row and column.
    pub fn subscripts_of(&self, member: &Member) -> Vec<Index> {
        let position = match member.level {
            Level::Row => self.row.clone(),
            Level::Element => self.row.times(&self.source.kernel.columns).plus(&self.column),
        };
        member.subscripts_at(&position, &member.ordered_shape(self.graph))
    }

    /// The counters of a member's node, at the thread's row and column.
    pub fn iteration_of(&self, member: &Member) -> Vec<Index> {
        [self.subscripts_of(member), self.column.subscripts(&self.graph.nodes[member.node].reduced)].concat()
    }

    /// Computes a member at the thread's row and column, so that the code after this can use it.
    pub fn compute(&mut self, member: &Member) {
        let node = &self.graph.nodes[member.node];
        match node.results.first() {
            _ if node.reduces() => {}
            Some(&result) => _ = self.result_of(member, result),
            None => _ = self.run(member.node, &self.subscripts_of(member), Given::default()),
        }
    }

    /// Stores one result of a member, at the thread's row and column.
    pub fn store(&mut self, member: &Member, result: TensorId) {
        let mut subscripts = self.subscripts_of(member);
        if let Array { home: Home::Destination(_), corner: Some(corner), .. } =
            &self.source.program.arrays[result]
        {
            subscripts
                .iter_mut()
                .zip(corner)
                .for_each(|(own, &first)| *own = own.plus(&Index::constant(first)));
        }
        let subscripts = self.place_of(result, &subscripts);
        let buffer = self.source.buffers[result].expect("an output has a buffer");
        let at = self.at.located(self.source.program.origins[member.node].op.location());
        memref::Store::new(at, self.result_of(member, result), buffer, &subscripts).build();
    }

    /// An element of a node that reduces nothing.
    fn computed(&mut self, tensor: TensorId, subscripts: Vec<Index>) -> Value<'a> {
        let key = Key::Element(tensor, subscripts.clone());
        if let Some(known) = self.recall(&key) {
            return known;
        }
        let node = self.graph.tensors[tensor].source.expect("an input is in memory");
        let values = self.follow(node, &self.source.program.origins[node].recipe, &subscripts);
        for (&result, value) in self.graph.nodes[node].results.iter().zip(values) {
            self.remember(Key::Element(result, subscripts.clone()), value);
        }
        self.recall(&key).expect("a value for each result")
    }

    pub fn follow(&mut self, node: NodeId, recipe: &Recipe<'a>, iteration: &[Index]) -> Vec<Value<'a>> {
        let ty = self.source.program.arrays[self.graph.nodes[node].results[0]].element;
        let at = self.at;
        match recipe {
            Recipe::Read(read) => vec![self.read(node, *read, iteration)],
            Recipe::Scalar(scalar) => vec![*scalar],
            Recipe::Constant(element) => vec![constant(at, *element, ty)],
            Recipe::Undefined => vec![at.zero(ty)],
            Recipe::Given => vec![self.recall(&Key::Given).expect("only an attention computes its scores")],
            Recipe::Body(body) => self.run_body(node, body, iteration, Given::default()).all(&body.yields),
            Recipe::Choice { tests, read, otherwise } => {
                let inside = |writer: &mut Self| vec![writer.read(node, *read, iteration)];
                match self.test(tests, iteration) {
                    Some(holds) => {
                        self.choose(holds, inside, |writer| writer.follow(node, otherwise, iteration))
                    }
                    None => inside(self),
                }
            }
        }
    }

    /// Whether all of some tests hold; `None` if they are sure to.
    pub fn test(&mut self, tests: &[Window], iteration: &[Index]) -> Option<Value<'a>> {
        let mut all = None;
        for Window { index, count } in tests {
            let index = index.substitute(iteration);
            if !index.is_below(count) {
                // A negative index is a large one to this comparison.
                let (index, count) = (self.index(&index), self.size(count));
                all = self.both(all, Some(self.at.compare(Predicate::Ult, index, count)));
            }
        }
        all
    }

    /// Writes one iteration of a node that has a body.
    pub fn run(&mut self, node: NodeId, iteration: &[Index], given: Given<'_, 'a>) -> Copies<'a> {
        self.run_body(node, self.body(node), iteration, given)
    }

    fn run_body(
        &mut self,
        node: NodeId,
        body: &Body<'a>,
        iteration: &[Index],
        given: Given<'_, 'a>,
    ) -> Copies<'a> {
        let mut copies = Copies::default();
        for (accumulator, &value) in body.accumulators.iter().zip(given.accumulators) {
            copies.set(accumulator.argument, value);
        }
        for (original, binding) in &body.bindings {
            let value = match binding {
                Binding::Read(read) => match given.reads.iter().find(|(position, _)| position == read) {
                    Some(&(_, value)) => value,
                    None => self.read(node, *read, iteration),
                },
                Binding::Index(index) => self.index(&index.substitute(iteration)),
                Binding::Scalar(scalar) => *scalar,
            };
            copies.set(*original, value);
        }

        let updates = body.regrouping.as_ref().filter(|_| given.are_partial).map(|found| &found.updates);
        for &step in body.steps.iter().filter(|step| !step.is::<linalg::Index>()) {
            if let Some(&read) = body.gathers.get(&step) {
                let subscripts = copies.all(&gathered_at(step));
                copies.set(step.result(0), self.gather(node, read, &subscripts, iteration));
                continue;
            }
            // What does not differ between a thread's elements is computed, or asserted, once.
            let is_update = updates.is_some_and(|updates| updates.contains(&step));
            let is_shareable = !is_update && step.region_count() == 0 && step.result_count() <= 1;
            let same = is_shareable.then(|| Step { original: step, operands: copies.all(&step.operands()) });
            if let Some(known) = same.as_ref().and_then(|same| self.recall_step(same)) {
                step.results().into_iter().for_each(|result| copies.set(result, known));
                continue;
            }
            let copy = copies.copy(self.at, step);
            if let (Some(same), Some(&value)) = (same, [copy.results(), copy.operands()].concat().first()) {
                self.remember_step(same, value);
            }
            for (inner, inner_copy) in step.all().into_iter().zip(copy.all()) {
                if is_update {
                    drop_promises(inner_copy);
                }
                if body.contracted.contains(&inner) {
                    allow_contraction(inner_copy);
                }
                if let Some(&read) = body.gathers.get(&inner) {
                    let gather =
                        |writer: &mut Self| writer.gather(node, read, &gathered_at(inner_copy), iteration);
                    inner_copy.replace_with(&[self.within(Builder::before(inner_copy), gather)]);
                }
            }
        }

        for (&read, &value) in body.stores.iter().zip(&body.yields) {
            let read = &self.graph.nodes[node].reads[read];
            let buffer =
                self.source.buffers[read.tensor].expect("a node that stores is alone in its segment");
            let subscripts = self.place_of(read.tensor, &read.subscripts_at(iteration));
            memref::Store::new(self.at, copies.of(value), buffer, &subscripts).build();
        }
        copies
    }

    /// A read at subscripts that the body has computed.
    fn gather(
        &mut self,
        node: NodeId,
        read: usize,
        computed: &[Value<'a>],
        iteration: &[Index],
    ) -> Value<'a> {
        let Read { tensor, subscripts, .. } = &self.graph.nodes[node].reads[read];
        let mut found = Vec::new();
        for ((subscript, &value), size) in
            subscripts.iter().zip(computed).zip(&self.graph.tensors[*tensor].shape)
        {
            found.push(if subscript.is_unknown() {
                self.bind(value, size)
            } else {
                subscript.substitute(iteration)
            });
        }
        self.element(node, *tensor, found)
    }
}

fn gathered_at(op: Op<'_>) -> Vec<Value<'_>> {
    Gather::of(op).expect("an op that reads one element").subscripts
}

fn constant<'a>(at: Builder<'a>, element: Attr<'a>, ty: Type<'a>) -> Value<'a> {
    match element.int().filter(|_| !ty.is_signless()) {
        Some(number) => at.bridge(at.int(at.context.int(ty.int_bits().unwrap_or(1)), number), ty),
        None if ty.complex_part().is_some() => complex::Constant::new(at, ty, element).value(),
        None => arith::Constant::new(at, ty, element).value(),
    }
}
