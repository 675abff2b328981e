//! What the fast version of a kernel takes for granted about run-time shapes. The host tests it, and
//! launches a general version where it does not hold.

use super::{Pattern, Run, Schedule};
use crate::{
    Options,
    fusion::Kernel,
    graph::{Atom, Graph, Layout, Size, Symbol, TensorId},
};

/// The conditions of a fast version. It also has at most [`Self::MOST_ELEMENTS`] rows, and as many columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortcut {
    /// Its run, whose length may have to divide a run-time size.
    pub run: Run,
    /// The operands' sizes that are taken to be the counts of the loops that go along them.
    pub equal: Vec<Equal>,
    /// The tensors whose last stride is taken to be 1.
    pub unit_strides: Vec<TensorId>,
    /// The schedule of the general version.
    pub general: Schedule,
}

/// A run-time size that is taken to equal another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Equal {
    /// The operand's.
    pub symbol: Symbol,
    /// The loop's.
    pub count: Size,
}

impl Shortcut {
    /// A position then fits 31 bits.
    pub const MOST_ELEMENTS: i64 = i32::MAX as i64;

    /// `None` if one version of a kernel suits every launch.
    pub fn of(graph: &Graph, kernel: &Kernel, schedule: &Schedule, options: &Options) -> Option<Self> {
        let run = match schedule {
            Schedule::Threads(threads) => &threads.run,
            Schedule::Teams(teams) => &teams.run,
            _ => return None,
        };
        let tensors = kernel.inputs.iter().chain(&kernel.outputs).copied();
        let is_unknown = |&tensor: &TensorId| graph.tensors[tensor].layout == Layout::UnknownStride;
        let unit_strides: Vec<_> = tensors.filter(|_| run.length > 1).filter(is_unknown).collect();

        // Only a first size never has to be divided by.
        let is_divided = |shape: &[Size]| shape.iter().skip(1).any(|size| size.known().is_none());
        let divides = kernel.members.iter().any(|member| match kernel.pattern {
            Pattern::Elementwise => is_divided(&member.ordered_shape(graph)),
            _ => run.length > 1 && is_divided(&graph.nodes[member.node].reduced),
        });
        if !divides && run.divides.is_none() && unit_strides.is_empty() {
            return None;
        }
        let general = Schedule::general(graph, kernel, options);
        Some(Self { run: run.clone(), equal: equal_sizes(graph, kernel), unit_strides, general })
    }

    /// A tensor's shape, in the loops' sizes where those are taken to be its own.
    pub fn shape_of(&self, graph: &Graph, tensor: TensorId) -> Vec<Size> {
        let assumed = |size: &Size| {
            let equal = self.equal.iter().find(|equal| *size == Size::symbol(equal.symbol));
            equal.map_or(size, |equal| &equal.count).clone()
        };
        graph.tensors[tensor].shape.iter().map(assumed).collect()
    }
}

/// A loop that goes along a dimension nearly always has its size. The first size makes no difference to an address.
fn equal_sizes(graph: &Graph, kernel: &Kernel) -> Vec<Equal> {
    let mut found: Vec<Equal> = Vec::new();
    let leaves = kernel.members.iter().flat_map(|member| &member.cone.leaves);
    for leaf in leaves.filter(|leaf| kernel.inputs.contains(&leaf.tensor)) {
        for (subscript, size) in leaf.subscripts.iter().zip(&graph.tensors[leaf.tensor].shape).skip(1) {
            if let (Some(Atom::Counter { count, .. }), &[symbol]) = (subscript.atom(), size.symbols())
                && size.factor() == 1
                && size != count
                && found.iter().all(|equal| equal.symbol != symbol)
            {
                found.push(Equal { symbol, count: count.clone() });
            }
        }
    }
    found
}
