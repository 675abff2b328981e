//! How many neighbouring elements a thread should take at once.
//!
//! A *stream* is one load or store of a kernel, followed from each row to the next, or from each column to the
//! next. If a thread takes a *run* of such neighbours, a stream either stays at one element, or is *joined* into
//! one aligned access, or is *scattered*: it then takes an access for each, and each of those touches more
//! sectors than it would without runs. This only guides choices. Any length of run gives the right result.

use crate::{
    fusion::{Kernel, Leaf, Level, Member},
    graph::{Atom, Graph, Index, Layout, Size, TYPICAL_SYMBOL},
};
use warpbound_target::WIDEST_ACCESS;

/// A run-time size that no run divides.
const ODD_SYMBOL: i64 = 1021;

/// The direction in which a thread's elements are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Along {
    /// From each row to the next.
    Rows,
    /// From each column to the next.
    Columns,
}

/// Neighbours that a thread takes together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// A power of two.
    pub length: i64,
    /// A run-time size that the length must divide. A [`Shortcut`](super::Shortcut) tests that.
    pub divides: Option<Size>,
}

/// The bytes that the streams of a row move.
#[derive(Default)]
struct Traffic {
    joined: u64,
    scattered: u64,
    /// Whether some joined stream would need more than one access.
    is_too_wide: bool,
}

/// One run of a kernel, with a number in the place of each run-time size.
struct Probe<'p> {
    graph: &'p Graph,
    kernel: &'p Kernel,
    along: Along,
    length: i64,
    symbol: i64,
}

impl Run {
    /// No neighbours at all.
    pub const SINGLE: Self = Self { length: 1, divides: None };

    /// The longest run, of at most `most` elements, that joins most of a kernel's traffic.
    pub fn of(graph: &Graph, kernel: &Kernel, along: Along, most: i64) -> Self {
        // A node that stores by itself may read what it has stored.
        if kernel.members.iter().any(|member| graph.nodes[member.node].results.is_empty()) {
            return Self::SINGLE;
        }
        let tensors = kernel.inputs.iter().chain(&kernel.outputs);
        let narrowest = tensors.map(|&tensor| graph.tensors[tensor].element_bytes.max(1)).min().unwrap_or(1);
        let longest = most.min((WIDEST_ACCESS / narrowest) as i64).max(1);
        let run_time_size = last_size(graph, kernel, along).filter(|size| size.known().is_none());
        for length in (1..=longest.ilog2()).rev().map(|bits| 1 << bits) {
            let traffic = |symbol| Probe { graph, kernel, along, length, symbol }.traffic();
            let any = traffic(ODD_SYMBOL);
            let divided = run_time_size.as_ref().map(|_| traffic(TYPICAL_SYMBOL));
            if divided.is_some_and(|divided| divided.pays() && divided.scattered < any.scattered) {
                return Self { length, divides: run_time_size };
            }
            if any.pays() {
                return Self { length, divides: None };
            }
        }
        Self::SINGLE
    }

    /// The same, for a schedule that has no place for a part of a run at the end of `count`.
    pub fn dividing(self, count: &Size) -> Self {
        match count.known() {
            _ if self.divides.is_some() || count.factor() % self.length == 0 => self,
            Some(count) => Self { length: 1 << count.trailing_zeros(), divides: None },
            None => Self { divides: Some(count.clone()), ..self },
        }
    }

    /// Whether it goes into a count that ends with the size which it divides.
    pub fn goes_into(&self, count: &Size) -> bool {
        self.divides.is_some() || count.factor() % self.length == 0
    }
}

/// The size of the dimension that a run lies in.
fn last_size(graph: &Graph, kernel: &Kernel, along: Along) -> Option<Size> {
    let leader = kernel.leader(graph);
    let shape = match along {
        Along::Rows => leader.ordered_shape(graph),
        Along::Columns => graph.nodes[leader.node].reduced.clone(),
    };
    shape.into_iter().rfind(|size| !size.is(1))
}

impl Traffic {
    fn pays(&self) -> bool {
        !self.is_too_wide && self.joined > 0 && self.scattered <= self.joined / 2
    }
}

impl Probe<'_> {
    fn traffic(&self) -> Traffic {
        let mut traffic = Traffic::default();
        for member in &self.kernel.members {
            let node = &self.graph.nodes[member.node];
            let iterations = [0, 1, self.length - 1].map(|element| self.iteration(member, element));
            let stored = node.results.iter().filter(|result| self.kernel.outputs.contains(result));
            let stores: Vec<_> =
                stored.map(|&tensor| Leaf { tensor, subscripts: Index::counters(&node.shape) }).collect();
            let loads = member.cone.leaves.iter().filter(|leaf| self.kernel.inputs.contains(&leaf.tensor));
            for stream in loads.chain(&stores) {
                let is_in_each_column =
                    member.level == Level::Element || stream.mentions(|id| node.is_reduced(id));
                let times = if is_in_each_column { self.kernel.columns.estimate() } else { 1 };
                self.add(&mut traffic, stream, &iterations, times as u64);
            }
        }
        traffic
    }

    /// The counters of a member's node at one element of the run.
    fn iteration(&self, member: &Member, element: i64) -> Vec<Index> {
        let [rows, columns] = [&self.kernel.rows, &self.kernel.columns].map(|size| size.given(self.symbol));
        let in_run =
            |counter: Index| counter.times(&Size::constant(self.length)).plus(&Index::constant(element));
        let runs_in = |count: &Size| Size::constant((count.factor() / self.length).max(2));
        let (row, column) = match self.along {
            Along::Rows => (in_run(Index::counter(0, &runs_in(&rows))), Index::counter(1, &columns)),
            Along::Columns => (Index::counter(0, &rows), in_run(Index::counter(1, &runs_in(&columns)))),
        };
        let position = match member.level {
            Level::Row => row,
            Level::Element => row.times(&columns).plus(&column),
        };
        let mut iteration = member.subscripts_at(&position, &self.given(&member.ordered_shape(self.graph)));
        iteration.extend(column.subscripts(&self.given(&self.graph.nodes[member.node].reduced)));
        iteration
    }

    fn add(&self, traffic: &mut Traffic, stream: &Leaf, iterations: &[Vec<Index>; 3], times: u64) {
        // Where data chooses the element, a run changes nothing.
        if stream.fastest(self.graph).is_none_or(Index::is_unknown) {
            return;
        }
        let tensor = &self.graph.tensors[stream.tensor];
        let shape = self.given(&tensor.shape);
        let general: Vec<_> =
            stream.subscripts.iter().map(|subscript| subscript.given(self.symbol)).collect();
        let [first, second, last] = iterations.each_ref().map(|iteration| {
            let subscripts: Vec<_> =
                general.iter().map(|subscript| subscript.substitute(iteration)).collect();
            Index::position(&subscripts, &shape)
        });
        if first == second && first == last {
            return;
        }
        let distances = [second, last].map(|later| later.minus(&first).known());
        // The kernel tests a run-time offset.
        let mut known_terms = first.terms().iter().filter(|term| !matches!(term.atom, Atom::Scalar(_)));
        let is_aligned = known_terms.all(|term| term.times.factor() % self.length == 0);
        let bytes = tensor.element_bytes.saturating_mul(times);
        if distances == [Some(1), Some(self.length - 1)] && is_aligned && tensor.layout != Layout::Scattered {
            traffic.joined = traffic.joined.saturating_add(bytes);
            traffic.is_too_wide |= tensor.element_bytes * self.length as u64 > WIDEST_ACCESS;
        } else {
            traffic.scattered = traffic.scattered.saturating_add(bytes);
        }
    }

    fn given(&self, shape: &[Size]) -> Vec<Size> {
        shape.iter().map(|size| size.given(self.symbol)).collect()
    }
}
