//! The call graph of one module.

use petgraph::{
    Direction,
    algo::kosaraju_scc,
    graph::{DiGraph, NodeIndex},
    visit::{Dfs, Walker},
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Callee, Op, Value};
use warpbound_ops::{Typed, attrs, func, prelude::*};

/// Who calls whom. A function is known by its position in [`Self::functions`].
///
/// Its edges are the direct calls. A function that is named anywhere else has its address taken,
/// and any indirect call may reach it.
pub struct CallGraph<'a> {
    /// Defined and declared, in the order written.
    pub functions: Vec<Op<'a>>,
    positions: FxHashMap<&'a str, usize>,
    calls: DiGraph<(), ()>,
    address_taken: FxHashSet<&'a str>,
}

/// What one call may reach.
#[derive(Default)]
pub struct Targets<'a> {
    /// The functions among them that have a body.
    pub defined: Vec<Op<'a>>,
    /// Whether it can reach no other code.
    pub is_complete: bool,
}

/// The name of the function that `op` calls, if it is a direct call.
pub fn direct_callee(op: Op<'_>) -> Option<&str> {
    op.callee()?.symbol()
}

/// The symbol whose address `pointer` is known to be.
pub fn addressed_symbol(pointer: Value<'_>) -> Option<&str> {
    match pointer.producer()?.typed() {
        Typed::FuncConstant(constant) => Some(constant.value()),
        Typed::LlvmMlirAddressof(address) => Some(address.global_name()),
        _ => None,
    }
}

/// Whether a function's callers promise that a parameter overlaps no other buffer.
pub fn is_unaliased(function: Op<'_>, parameter: usize) -> bool {
    let marks = function.attr(func::Func::ARG_ATTRS).and_then(|list| list.items().get(parameter).copied());
    marks.is_some_and(|marks| marks.get(attrs::llvm::NOALIAS).is_some())
}

impl<'a> CallGraph<'a> {
    /// The graph of a module's functions, or of one function whose callers are not known.
    pub fn of(scope: Op<'a>) -> Self {
        let members = if scope.is_function() {
            vec![scope]
        } else {
            scope.blocks().flat_map(|block| block.ops()).collect()
        };
        let mut graph = Self {
            functions: Vec::new(),
            positions: FxHashMap::default(),
            calls: DiGraph::new(),
            address_taken: FxHashSet::default(),
        };
        for &function in members.iter().filter(|op| op.is_function()) {
            graph.add_function(function);
        }
        if scope.is_function() {
            graph.address_taken.extend(scope.symbol_name());
        }
        // Kernels do not call each other, so a module of nothing else needs no walk.
        if graph.functions.iter().any(|function| !function.is_kernel()) {
            for member in members.into_iter().filter(|op| !op.is_module()) {
                graph.add_references(member);
            }
        }
        graph
    }

    fn add_function(&mut self, function: Op<'a>) {
        if let Some(name) = function.symbol_name() {
            self.positions.insert(name, self.functions.len());
        }
        self.functions.push(function);
        self.calls.add_node(());
    }

    fn add_references(&mut self, member: Op<'a>) {
        let caller = member.symbol_name().and_then(|name| self.position(name));
        member.walk_while(&mut |op| {
            let callee = direct_callee(op).and_then(|name| self.position(name));
            if let (Some(caller), Some(callee)) = (caller, callee) {
                self.calls.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ());
            } else {
                self.address_taken.extend(op.symbol_refs());
            }
            true
        });
    }

    /// The function of this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// Whether it may be called by other means than the graph's edges.
    pub fn is_address_taken(&self, function: usize) -> bool {
        self.functions[function].symbol_name().is_none_or(|name| self.address_taken.contains(name))
    }

    /// Those that call it directly.
    pub fn callers(&self, function: usize) -> impl Iterator<Item = usize> {
        self.calls.neighbors_directed(NodeIndex::new(function), Direction::Incoming).map(NodeIndex::index)
    }

    /// A function, and all that a chain of direct calls leads to.
    pub fn reached_from(&self, function: Op<'a>) -> Vec<usize> {
        let Some(start) = function.symbol_name().and_then(|name| self.position(name)) else {
            return Vec::new();
        };
        Dfs::new(&self.calls, NodeIndex::new(start)).iter(&self.calls).map(NodeIndex::index).collect()
    }

    /// What a call of `callee` in this module may reach.
    pub fn targets(&self, callee: Callee<'a>) -> Targets<'a> {
        let name = match callee {
            Callee::Direct(reference) => reference.symbol(),
            Callee::Indirect(pointer) => addressed_symbol(pointer),
        };
        let candidates: Vec<_> = match name {
            Some(name) => self.position(name).into_iter().collect(),
            None => (0..self.functions.len()).filter(|&function| self.is_address_taken(function)).collect(),
        };
        let functions = candidates.into_iter().map(|function| self.functions[function]);
        let defined: Vec<_> = functions.filter(|function| function.is_defined_function()).collect();
        Targets { is_complete: name.is_some() && !defined.is_empty(), defined }
    }

    /// Gives each function a fact that covers all its callers'. Functions that call each other in a
    /// circle start from one fact.
    ///
    /// `own` is a function's fact from callers outside the graph. `cover` widens a fact to hold
    /// another. `finish` narrows what reached a function, if anything did.
    pub fn flow_down<T: Clone>(
        &self,
        mut own: impl FnMut(usize) -> Option<T>,
        cover: impl Fn(&mut T, &T),
        mut finish: impl FnMut(usize, Option<T>) -> Option<T>,
    ) -> Vec<Option<T>> {
        let mut facts = vec![None; self.functions.len()];
        // Kosaraju's algorithm does not recurse, and yields callees first.
        for circle in kosaraju_scc(&self.calls).into_iter().rev() {
            let members = || circle.iter().map(|node| node.index());
            let mut hull = None::<T>;
            for member in members() {
                let from_outside = own(member);
                let from_callers = self.callers(member).filter_map(|caller| facts[caller].as_ref());
                for fact in from_outside.iter().chain(from_callers) {
                    cover(hull.get_or_insert_with(|| fact.clone()), fact);
                }
            }
            for member in members() {
                facts[member] = finish(member, hull.clone());
            }
        }
        facts
    }
}
