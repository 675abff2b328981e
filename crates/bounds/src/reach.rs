//! Which functions a kernel may run, through direct and indirect calls.

use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use warpbound_analysis::calls::CallGraph;
use warpbound_ir::Op;
use warpbound_ops::prelude::*;

/// The calls of one module. A function is known by its position in the graph.
pub struct Reach<'a> {
    /// Its functions.
    pub graph: CallGraph<'a>,
    /// What each function may call, from when that is first asked.
    callees: Vec<OnceCell<Vec<usize>>>,
    /// Whether it has functions other than kernels. If not, no code need be searched for calls.
    has_callees: bool,
}

impl<'a> Reach<'a> {
    /// Reads a module.
    pub fn of(module: Op<'a>) -> Self {
        let graph = CallGraph::of(module);
        let has_callees = graph.functions.iter().any(|function| !function.is_kernel());
        Self { callees: vec![OnceCell::new(); graph.functions.len()], graph, has_callees }
    }

    /// The position of `scope`, if it is a function of the module.
    pub fn position(&self, scope: Op<'a>) -> Option<usize> {
        self.graph.position(scope.symbol_name().filter(|_| scope.is_function())?)
    }

    /// The defined functions that a function may call itself.
    pub fn callees(&self, function: usize) -> &[usize] {
        self.callees[function].get_or_init(|| self.called_in(self.graph.functions[function]))
    }

    /// The defined functions that the calls in a function or `gpu.launch` may lead to directly.
    pub fn called_in(&self, scope: Op<'a>) -> Vec<usize> {
        let mut found = Vec::new();
        scope.walk_while(&mut |op| {
            if let Some(callee) = op.callee() {
                let targets = self.graph.targets(callee).defined;
                found.extend(targets.into_iter().filter_map(|target| self.position(target)));
            }
            self.has_callees
        });
        found
    }

    /// All that a kernel or `gpu.launch` may run, a kernel itself included.
    pub fn functions_run_by(&self, kernel: Op<'a>) -> Vec<usize> {
        let mut unvisited = self.position(kernel).map_or_else(|| self.called_in(kernel), |own| vec![own]);
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        while let Some(function) = unvisited.pop() {
            if seen.insert(function) {
                found.push(function);
                unvisited.extend(self.callees(function));
            }
        }
        found
    }
}
