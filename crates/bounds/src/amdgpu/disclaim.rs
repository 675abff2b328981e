//! Passes needs up the call graph, and writes `amdgpu-no-*` for the inputs that are left.

use super::{
    body::Body,
    inputs::{Abi, Input, Inputs, Needs},
};
use crate::{
    functions::{has_final_body, is_graphics},
    passthrough::{self, Entry},
};
use warpbound_analysis::calls::CallGraph;
use warpbound_ir::Op;
use warpbound_ops::{llvm, prelude::*};

/// Gives each `llvm.func` with a body the attribute of each input that it does without, and no other.
pub fn disclaim_unused_inputs(graph: &CallGraph<'_>, abi: Abi) {
    let mut functions = read_functions(graph, abi);
    pass_needs_up(&mut functions);
    for function in &functions {
        if function.op.is::<llvm::Func>() && function.op.is_defined_function() {
            function.warn_of_false_promises();
            function.write_attributes();
        }
    }
}

/// One function of the module.
struct Function<'a> {
    /// The op.
    op: Op<'a>,
    /// The inputs that its attributes disclaim already.
    promised: Inputs,
    /// Its body's, and in the end its callees' too.
    needs: Needs,
    /// The functions that may call it, directly or through a pointer, by their positions in the graph.
    callers: Vec<usize>,
}

/// The functions of the graph in its order, each with the needs of its own body.
fn read_functions<'a>(graph: &CallGraph<'a>, abi: Abi) -> Vec<Function<'a>> {
    let mut functions: Vec<_> = graph.functions.iter().map(|&op| Function::new(op)).collect();
    for (position, &op) in graph.functions.iter().enumerate() {
        let body = Body::of(op, graph, abi);
        functions[position].needs |= body.needs;
        for callee in body.callees {
            functions[callee].callers.push(position);
        }
    }
    functions
}

/// Needs only grow, so each function comes back at most once for each of their bits.
fn pass_needs_up(functions: &mut [Function<'_>]) {
    let mut work: Vec<_> = (0..functions.len()).collect();
    while let Some(callee) = work.pop() {
        let passed = functions[callee].needs_after_promises();
        for caller in functions[callee].callers.clone() {
            let before = functions[caller].needs;
            functions[caller].needs |= passed;
            if functions[caller].needs != before {
                work.push(caller);
            }
        }
    }
}

impl<'a> Function<'a> {
    fn new(op: Op<'a>) -> Self {
        let attributes = passthrough::entries(op);
        let promised = Inputs::of(attributes.iter().filter_map(|entry| Input::disclaimed_by(entry.name)));
        // Only a lowered body that will run as it is, under the convention for compute, shows all its needs.
        let shows_needs = op.is::<llvm::Func>() && has_final_body(op) && !is_graphics(op);
        let needs = if shows_needs { Needs::NOTHING } else { Needs::UNKNOWN };
        Self { op, promised, needs, callers: Vec::new() }
    }

    /// What a function promises is trusted, unless it is certainly false.
    fn needs_after_promises(&self) -> Needs {
        let Needs { certain, possible } = self.needs;
        Needs { certain, possible: certain | possible.without(self.promised) }
    }

    fn warn_of_false_promises(&self) {
        for input in (self.promised & self.needs.certain).iter() {
            let name = input.attribute();
            let message =
                format!("\"{name}\" is removed, because this function or one that it calls needs that input");
            self.op.error(message).warn();
        }
    }

    fn write_attributes(&self) {
        let unused = Inputs::ALL.without(self.needs_after_promises().possible);
        if unused == self.promised {
            return;
        }
        let mut entries = passthrough::entries(self.op);
        entries.retain(|entry| Input::disclaimed_by(entry.name).is_none());
        entries.extend(unused.iter().map(|input| Entry { name: input.attribute(), value: "" }));
        passthrough::set_entries(self.op, &entries);
    }
}
