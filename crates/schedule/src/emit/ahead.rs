//! Reads what several of a thread's elements need, before it computes any of them.
//!
//! No assertion or branch then stands between the loads of neighbours. Where a pad or a concatenation makes the same
//! choice for a whole run, one branch holds all its loads.

use super::{
    rows::Spot,
    writer::{Key, Writer},
};
use crate::{
    fusion::Member,
    graph::{Index, NodeId, TensorId},
    read::{Binding, Recipe, Window},
};
use warpbound_ir::Value;

/// The counters of a node at each of some elements.
type Iterations = [Vec<Index>];

/// An element of a tensor in memory, that a node reads whatever the data are.
pub struct Load {
    pub reader: NodeId,
    pub tensor: TensorId,
    pub subscripts: Vec<Index>,
}

impl<'a> Writer<'_, 'a> {
    /// Loads what a member is sure to read at each spot. Of a reduction, those are its terms.
    pub fn read_ahead(&mut self, member: &Member, spots: &[Spot]) {
        let node = &self.graph.nodes[member.node];
        if spots.len() < 2 || node.results.is_empty() {
            return;
        }
        let at_spot = |spot| {
            self.go_to(spot);
            self.iteration_of(member)
        };
        let iterations: Vec<_> = spots.iter().map(at_spot).collect();
        self.read_for_all(member.node, &iterations);
    }

    fn read_for_all(&mut self, node: NodeId, iterations: &Iterations) {
        let recipe = &self.source.program.origins[node].recipe;
        if let Recipe::Choice { .. } = **recipe {
            // A member is only at hand at the spot that the writer is at.
            if !self.reads_member(node) {
                self.choose_for_runs(node, recipe, iterations);
            }
            return;
        }
        for read in sure_reads(recipe) {
            self.read_each(node, read, iterations);
        }
    }

    /// Whether a node, or one that is computed inside it, reads a member of the kernel.
    fn reads_member(&self, node: NodeId) -> bool {
        self.graph.nodes[node].reads.iter().any(|read| {
            let inlined =
                self.graph.tensors[read.tensor].source.filter(|_| self.source.buffers[read.tensor].is_none());
            self.source.kernel.member_of(self.graph, read.tensor).is_some()
                || inlined.is_some_and(|inner| self.reads_member(inner))
        })
    }

    /// What one of a node's reads gives in several iterations.
    pub fn read_run(&mut self, node: NodeId, read: usize, run: &Iterations) -> Vec<Value<'a>> {
        self.read_each(node, read, run);
        run.iter().map(|iteration| self.read(node, read, iteration)).collect()
    }

    fn read_each(&mut self, node: NodeId, read: usize, iterations: &Iterations) {
        let read = &self.graph.nodes[node].reads[read];
        let elements: Vec<_> = iterations.iter().map(|iteration| read.subscripts_at(iteration)).collect();
        // A long subscript is given a new name at each reading, so its element would not be found again.
        if self.source.kernel.member_of(self.graph, read.tensor).is_some()
            || elements.iter().flatten().any(Index::is_long)
        {
            return;
        }
        match self.graph.tensors[read.tensor].source.filter(|_| self.source.buffers[read.tensor].is_none()) {
            Some(inlined) => self.read_for_all(inlined, &elements),
            None => {
                elements.into_iter().for_each(|subscripts| _ = self.element(node, read.tensor, subscripts))
            }
        }
    }

    /// Computes a pad or a concatenation for each run of iterations that make the same choice.
    fn choose_for_runs(&mut self, node: NodeId, recipe: &Recipe<'a>, mut iterations: &Iterations) {
        let result = self.graph.nodes[node].results[0];
        while !iterations.is_empty() {
            let lengths = (0..=iterations.len().ilog2()).rev().map(|bits| 1 << bits);
            let length =
                lengths.into_iter().find(|&length| choose_alike(recipe, &iterations[..length])).unwrap_or(1);
            let run;
            (run, iterations) = iterations.split_at(length);
            let keys: Vec<_> = run.iter().map(|iteration| Key::Element(result, iteration.clone())).collect();
            if keys.iter().any(|key| self.recall(key).is_none()) {
                let values = self.follow_together(node, recipe, run);
                keys.into_iter().zip(values).for_each(|(key, value)| self.remember(key, value));
            }
        }
    }

    fn follow_together(&mut self, node: NodeId, recipe: &Recipe<'a>, run: &Iterations) -> Vec<Value<'a>> {
        let read_run = |writer: &mut Self, read: usize| writer.read_run(node, read, run);
        match recipe {
            Recipe::Read(read) => read_run(self, *read),
            Recipe::Choice { tests, read, otherwise } => match self.test(tests, &run[0]) {
                Some(holds) => self.choose(
                    holds,
                    |writer| read_run(writer, *read),
                    |writer| writer.follow_together(node, otherwise, run),
                ),
                None => read_run(self, *read),
            },
            _ => run.iter().map(|iteration| self.follow(node, recipe, iteration)[0]).collect(),
        }
    }

    /// What a member is sure to load at the thread's row. The list has the same order at every row.
    pub fn sure_loads(&self, member: &Member) -> Vec<Load> {
        let mut loads = Vec::new();
        let mut work = vec![(member.node, self.iteration_of(member))];
        while let Some((reader, iteration)) = work.pop() {
            for read in sure_reads(&self.source.program.origins[reader].recipe) {
                let read = &self.graph.nodes[reader].reads[read];
                let (tensor, subscripts) = (read.tensor, read.subscripts_at(&iteration));
                match self.graph.tensors[tensor].source {
                    _ if self.source.kernel.member_of(self.graph, tensor).is_some() => {}
                    Some(inlined) if self.source.buffers[tensor].is_none() => {
                        work.push((inlined, subscripts))
                    }
                    _ => loads.push(Load { reader, tensor, subscripts }),
                }
            }
        }
        loads
    }
}

/// The reads that every iteration of a recipe makes.
fn sure_reads(recipe: &Recipe<'_>) -> Vec<usize> {
    let read_of = |binding: &Binding<'_>| if let Binding::Read(read) = *binding { Some(read) } else { None };
    match recipe {
        Recipe::Read(read) => vec![*read],
        Recipe::Body(body) => body.bindings.iter().filter_map(|(_, binding)| read_of(binding)).collect(),
        _ => Vec::new(),
    }
}

/// Whether each test of a recipe has one outcome in all of some iterations, whose number is a power of two.
fn choose_alike(recipe: &Recipe<'_>, run: &Iterations) -> bool {
    let Recipe::Choice { tests, otherwise, .. } = recipe else { return true };
    let length = run.len() as i64;
    let is_alike = |Window { index, count }: &Window| {
        let indices: Vec<_> = run.iter().map(|iteration| index.substitute(iteration)).collect();
        let distances: Vec<_> = indices.iter().map(|index| index.minus(&indices[0]).known()).collect();
        // Neither end of a window lies inside a run that starts at a multiple of its length, if they are multiples too.
        let is_aligned = indices[0].terms().iter().all(|term| term.times.factor() % length == 0);
        let is_in_one_step = is_aligned
            && count.factor() % length == 0
            && distances
                .iter()
                .all(|distance| distance.is_some_and(|distance| (0..length).contains(&distance)));
        is_in_one_step
            || distances.iter().all(|&distance| distance == Some(0))
            || indices.iter().all(|index| index.is_below(count))
    };
    tests.iter().all(is_alike) && choose_alike(otherwise, run)
}
