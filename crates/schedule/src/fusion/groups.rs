//! The kernels so far, and the order in which they can run.

use super::{
    MOST_PARAMETER_BYTES, MOST_STEPS, Parting,
    kernel::{Candidate, Kernel, Place},
};
use crate::{
    graph::{Graph, SCALAR_BYTES, TensorId},
    schedules::Pattern,
};

/// A kernel that may still grow.
struct Group {
    kernel: Kernel,
    /// Kernels run in the order of their turns.
    turn: usize,
    /// Whether another kernel reads a result of it. Until then it can take a later turn.
    is_read: bool,
    scalars: usize,
}

pub struct Groups<'g> {
    graph: &'g Graph,
    groups: Vec<Group>,
    /// For each tensor, the group that computes it as a member.
    writer: Vec<Option<usize>>,
    /// For each tensor, the last group that reads one element of it for each of its own.
    last_reader: Vec<Option<usize>>,
    next_turn: usize,
}

/// A place in a group.
pub struct Seat {
    group: usize,
    place: Place,
}

impl<'g> Groups<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let none = vec![None; graph.tensors.len()];
        Self { graph, groups: Vec::new(), writer: none.clone(), last_reader: none, next_turn: 0 }
    }

    /// The groups whose results a candidate reads, the latest first.
    fn sources(&self, candidate: &Candidate<'_>) -> Vec<usize> {
        let mut sources: Vec<_> =
            candidate.cone.leaves.iter().filter_map(|leaf| self.writer[leaf.tensor]).collect();
        sources.sort_by_key(|&group| std::cmp::Reverse(self.groups[group].turn));
        sources.dedup();
        sources
    }

    /// A seat beside something that the candidate reads. Else, why the latest such kernel has none.
    pub fn seat_with_source(&self, candidate: &Candidate<'_>) -> Result<Seat, Option<Parting>> {
        let mut parting = None;
        for group in self.sources(candidate) {
            match self.seat_in(group, candidate) {
                Ok(seat) => return Ok(seat),
                Err(reason) => parting = parting.or(Some(reason)),
            }
        }
        Err(parting)
    }

    /// A seat in a kernel that goes through one of the candidate's inputs in the same direction.
    pub fn seat_with_sibling(&self, candidate: &Candidate<'_>) -> Option<Seat> {
        let is_row_major =
            |pattern: &Pattern| matches!(pattern, Pattern::Elementwise | Pattern::AlongColumns);
        self.whole_inputs(candidate).into_iter().find_map(|tensor| {
            let group = self.last_reader[tensor]?;
            let pattern = &self.groups[group].kernel.pattern;
            let agrees =
                *pattern == candidate.pattern || (is_row_major(pattern) && is_row_major(&candidate.pattern));
            self.seat_in(group, candidate).ok().filter(|_| agrees)
        })
    }

    /// The tensors that have an element for each of the candidate's iterations.
    fn whole_inputs(&self, candidate: &Candidate<'_>) -> Vec<TensorId> {
        let iterations = &candidate.node.rows() * &candidate.node.columns();
        let tensors = candidate.cone.leaves.iter().map(|leaf| leaf.tensor);
        tensors.filter(|&tensor| self.graph.tensors[tensor].count() == iterations).collect()
    }

    fn seat_in(&self, id: usize, candidate: &Candidate<'_>) -> Result<Seat, Parting> {
        let group = &self.groups[id];
        let place = group.kernel.place_of(self.graph, candidate)?;
        let latest = self.sources(candidate).first().map_or(0, |&source| self.groups[source].turn);
        if group.is_read && latest > group.turn {
            return Err(Parting::Waits);
        }
        let steps = group.kernel.steps() + candidate.cone.steps;
        if steps > MOST_STEPS || self.parameter_bytes(group, candidate) > MOST_PARAMETER_BYTES {
            return Err(Parting::Full);
        }
        Ok(Seat { group: id, place })
    }

    /// Of a group with a candidate in it. Any member may turn out to be stored.
    fn parameter_bytes(&self, group: &Group, candidate: &Candidate<'_>) -> usize {
        let members = group.kernel.members.iter().map(|member| &self.graph.nodes[member.node]);
        let mut tensors: Vec<_> =
            members.chain([candidate.node]).flat_map(|node| node.results.clone()).collect();
        tensors.extend(&group.kernel.inputs);
        tensors.extend(candidate.cone.leaves.iter().map(|leaf| leaf.tensor));
        tensors.sort_unstable();
        tensors.dedup();
        let of_tensors: usize =
            tensors.iter().map(|&tensor| self.graph.tensors[tensor].parameter_bytes()).sum();
        of_tensors + (group.scalars + candidate.cone.scalars) * SCALAR_BYTES
    }

    /// Gives a candidate its seat, or else a kernel of its own.
    pub fn add(&mut self, candidate: Candidate<'_>, seat: Result<Seat, Option<Parting>>) {
        let id = seat.as_ref().map_or(self.groups.len(), |seat| seat.group);
        for tensor in self.whole_inputs(&candidate) {
            self.last_reader[tensor] = Some(id);
        }
        for &result in &candidate.node.results {
            self.writer[result] = Some(id);
        }
        let mut inputs: Vec<_> = candidate.cone.leaves.iter().map(|leaf| leaf.tensor).collect();
        inputs.retain(|&tensor| self.writer[tensor] != Some(id));
        for source in inputs.iter().filter_map(|&tensor| self.writer[tensor]) {
            self.groups[source].is_read = true;
        }

        let scalars = candidate.cone.scalars;
        match seat {
            Ok(seat) => self.groups[id].kernel.add(candidate, seat.place),
            Err(parting) => {
                self.groups.push(Group {
                    kernel: Kernel::of(candidate, parting),
                    turn: 0,
                    is_read: false,
                    scalars: 0,
                });
            }
        }
        let group = &mut self.groups[id];
        group.scalars += scalars;
        group.kernel.inputs.extend(inputs);
        group.kernel.inputs.sort_unstable();
        group.kernel.inputs.dedup();
        if !group.is_read {
            self.next_turn += 1;
            group.turn = self.next_turn;
        }
    }

    /// The kernels in order. A member is stored if another kernel reads it, or the world outside.
    pub fn finish(mut self) -> Vec<Kernel> {
        let graph = self.graph;
        let mut is_stored: Vec<_> = graph.tensors.iter().map(|tensor| tensor.is_needed).collect();
        for &input in self.groups.iter().flat_map(|group| &group.kernel.inputs) {
            is_stored[input] = true;
        }
        self.groups.sort_by_key(|group| group.turn);
        let mut kernels: Vec<_> = self.groups.into_iter().map(|group| group.kernel).collect();
        for kernel in &mut kernels {
            let results = kernel.members.iter().flat_map(|member| &graph.nodes[member.node].results);
            kernel.outputs = results.copied().filter(|&result| is_stored[result]).collect();
        }
        kernels
    }
}
