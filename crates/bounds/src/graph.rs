//! The call graph of one module.

use petgraph::{
    Direction,
    algo::kosaraju_scc,
    graph::{DiGraph, NodeIndex},
    visit::{Dfs, Walker},
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Attr, Op};
use warpbound_ops::prelude::*;

/// Functions are known by their position in `functions`.
pub(crate) struct CallGraph<'a> {
    pub functions: Vec<Op<'a>>,
    positions: FxHashMap<&'a str, usize>,
    calls: DiGraph<(), ()>,
    address_taken: FxHashSet<&'a str>,
}

pub(crate) fn has_body(function: Op<'_>) -> bool {
    function.region(0).entry().is_some()
}

pub(crate) fn linkage(function: Op<'_>) -> String {
    function.attr("linkage").map(Attr::old_keyword).unwrap_or_default()
}

pub(crate) fn direct_callee(op: Op<'_>) -> Option<&str> {
    matches!(op.name(), "func.call" | "llvm.call" | "llvm.invoke").then(|| op.attr("callee")?.symbol())?
}

impl<'a> CallGraph<'a> {
    /// The graph of a module's functions, or of one function whose callers are not known.
    pub fn of(scope: Op<'a>) -> Self {
        let members = if scope.is_function() {
            vec![scope]
        } else {
            scope.blocks().flat_map(|block| block.ops()).collect()
        };
        let functions: Vec<_> = members.iter().copied().filter(|op| op.is_function()).collect();
        let positions = functions
            .iter()
            .enumerate()
            .filter_map(|(i, function)| Some((function.symbol_name()?, i)))
            .collect();
        let mut graph =
            Self { functions, positions, calls: DiGraph::new(), address_taken: FxHashSet::default() };
        graph.functions.iter().for_each(|_| _ = graph.calls.add_node(()));
        graph.address_taken.extend(scope.symbol_name().filter(|_| scope.is_function()));
        // Kernels do not call each other.
        if graph.functions.iter().all(|&function| function.is_kernel()) {
            return graph;
        }
        for member in members.into_iter().filter(|op| !op.is_module()) {
            let caller = member.symbol_name().and_then(|name| graph.position(name));
            member.walk_while(&mut |op| {
                match (caller, direct_callee(op).and_then(|name| graph.position(name))) {
                    (Some(caller), Some(callee)) => {
                        _ = graph.calls.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ())
                    }
                    _ => graph.address_taken.extend(op.symbol_refs()),
                }
                true
            });
        }
        graph
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn is_address_taken(&self, function: usize) -> bool {
        self.functions[function].symbol_name().is_none_or(|name| self.address_taken.contains(name))
    }

    pub fn callers(&self, function: usize) -> impl Iterator<Item = usize> {
        self.calls.neighbors_directed(NodeIndex::new(function), Direction::Incoming).map(NodeIndex::index)
    }

    /// A function, and all that it calls directly or not.
    pub fn reached_from(&self, function: Op<'a>) -> Vec<usize> {
        let Some(start) = function.symbol_name().and_then(|name| self.position(name)) else {
            return Vec::new();
        };
        Dfs::new(&self.calls, NodeIndex::new(start)).iter(&self.calls).map(NodeIndex::index).collect()
    }

    /// Gives each function a fact that covers all its callers'. `own` is a function's fact from
    /// callers outside the graph, and `finish` narrows what reached it, if anything did.
    pub fn flow_down<T: Clone>(
        &self,
        mut own: impl FnMut(usize) -> Option<T>,
        cover: impl Fn(&mut T, &T),
        mut finish: impl FnMut(usize, Option<T>) -> Option<T>,
    ) -> Vec<Option<T>> {
        let mut facts = vec![None; self.functions.len()];
        // This one does not recurse, and yields callees first.
        for component in kosaraju_scc(&self.calls).into_iter().rev() {
            let mut hull = None::<T>;
            for member in component.iter().map(|node| node.index()) {
                for fact in
                    own(member).iter().chain(self.callers(member).filter_map(|caller| facts[caller].as_ref()))
                {
                    cover(hull.get_or_insert_with(|| fact.clone()), fact);
                }
            }
            component.iter().for_each(|member| facts[member.index()] = finish(member.index(), hull.clone()));
        }
        facts
    }
}
