//! The hidden inputs that one function's own body needs.

use super::implicit;
use crate::{
    attributes::passthrough,
    graph::{CallGraph, direct_callee},
};
use rustc_hash::FxHashSet;
use warpbound_ir::{Op, Value};
use warpbound_ops::prelude::*;
use warpbound_target::Target;

/// What follows `amdgpu-no-`.
pub const INPUTS: [&str; 20] = [
    "workitem-id-x",
    "workitem-id-y",
    "workitem-id-z",
    "workgroup-id-x",
    "workgroup-id-y",
    "workgroup-id-z",
    "cluster-id-x",
    "cluster-id-y",
    "cluster-id-z",
    "dispatch-ptr",
    "dispatch-id",
    "lds-kernel-id",
    "implicitarg-ptr",
    "queue-ptr",
    "flat-scratch-init",
    "hostcall-ptr",
    "multigrid-sync-arg",
    "heap-ptr",
    "default-queue",
    "completion-action",
];

/// A bit for each of [`INPUTS`].
pub type Inputs = u32;
pub const ALL: Inputs = (1 << INPUTS.len()) - 1;

pub fn input(name: &str) -> Inputs {
    INPUTS.iter().position(|&input| input == name).map_or(0, |bit| 1 << bit)
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Needs {
    /// Some op reads these.
    pub certain: Inputs,
    /// Code that we cannot see might read these.
    pub possible: Inputs,
}

/// The intrinsic that an op is, after `llvm.amdgcn.` or else after `llvm.`.
fn intrinsic(op: Op<'_>) -> Option<&str> {
    let called = if op.name() == "llvm.call_intrinsic" { op.string("intrin") } else { direct_callee(op) };
    match called {
        Some(name) => name.strip_prefix("llvm.").map(|name| name.trim_start_matches("amdgcn.")),
        None => op.name().strip_prefix("rocdl.").or_else(|| op.name().strip_prefix("llvm.intr.")),
    }
}

/// The values that flow into a block argument or out of a `select`.
pub fn choices(value: Value<'_>) -> Option<Vec<Value<'_>>> {
    if let Some(op) = value.producer() {
        return (op.name() == "llvm.select").then(|| vec![op.operand(1), op.operand(2)]);
    }
    let block = value.block().filter(|block| block.region().entry() != Some(*block))?;
    let mut found = Vec::new();
    for branch in block.region().blocks().into_iter().filter_map(|other| other.terminator()) {
        for (i, _) in branch.successors().into_iter().enumerate().filter(|entry| entry.1 == block) {
            found.push(*forwarded(branch, i)?.get(value.position())?);
        }
    }
    Some(found)
}

/// What a branch passes to one of its successors.
pub fn forwarded(branch: Op<'_>, successor: usize) -> Option<Vec<Value<'_>>> {
    match branch.name() {
        "llvm.br" => Some(branch.operands()),
        "llvm.cond_br" => branch.old_operand_groups().into_iter().nth(successor + 1),
        _ => None,
    }
}

/// The functions that a pointer can be, if all are known.
fn targets<'a>(pointer: Value<'a>, graph: &CallGraph<'a>) -> Option<Vec<usize>> {
    let (mut found, mut work, mut seen) = (Vec::new(), vec![pointer], FxHashSet::default());
    while let Some(value) = work.pop() {
        match value.old_produced_by("llvm.mlir.addressof") {
            Some(address) => found.push(graph.position(address.attr("global_name")?.symbol()?)?),
            None if seen.insert(value) => work.extend(choices(value)?),
            None => {}
        }
    }
    Some(found)
}

impl Needs {
    /// With the functions that it may call.
    pub fn of<'a>(function: Op<'a>, graph: &CallGraph<'a>, target: Target) -> (Self, Vec<usize>) {
        let (mut needs, mut callees) = (Self::default(), Vec::new());
        let (is_kernel, is_old, version) =
            (function.is_kernel(), target.generation() < 90, target.code_object_version().unwrap_or(6));
        let queue = input("queue-ptr") | if version >= 5 { input("implicitarg-ptr") } else { 0 };
        // Where the bases of shared and private memory are kept.
        let apertures = input(if version >= 5 { "implicitarg-ptr" } else { "queue-ptr" });
        let on_old_chips = |inputs| if is_old { inputs } else { 0 };
        if passthrough(function).any(|(name, _)| {
            matches!(
                name,
                "sanitize_address"
                    | "sanitize_thread"
                    | "sanitize_memory"
                    | "sanitize_hwaddress"
                    | "sanitize_memtag"
            )
        }) {
            needs.certain |= input("implicitarg-ptr") | input("hostcall-ptr") | input("flat-scratch-init");
        }
        for op in function.find(|_| true) {
            needs.certain |= match (op.name(), intrinsic(op)) {
                (_, Some("workitem.id.x" | "workgroup.id.x" | "cluster.id.x")) if is_kernel => 0,
                (_, Some("queue.ptr")) => queue,
                (_, Some("trap" | "debugtrap" | "ubsantrap")) => on_old_chips(queue),
                (_, Some("is.shared" | "is.private")) => on_old_chips(apertures),
                (_, Some("implicitarg.ptr")) if op.result_count() == 1 => {
                    let read = implicit::arguments_read(op.result(0), graph, version);
                    needs.possible |= read.possible;
                    read.certain | input("implicitarg-ptr")
                }
                (_, Some(name)) if name.starts_with("addrspacecast.nonnull") => input("flat-scratch-init"),
                // These become calls to ROCm's library.
                (_, Some(name)) if name.starts_with("workgroup.dim") || name.starts_with("grid.dim") => {
                    needs.possible = ALL;
                    0
                }
                (_, Some(name)) => input(&name.replace('.', "-")),
                ("llvm.addrspacecast", _) => match op.operand(0).ty().scalar().pointer_space() {
                    Some(3) => on_old_chips(apertures),
                    Some(5) => on_old_chips(apertures) | input("flat-scratch-init"),
                    _ => 0,
                },
                ("llvm.mlir.addressof", _)
                    if !is_kernel && op.result(0).ty().pointer_space() == Some(3) && op.is_used() =>
                {
                    apertures
                }
                ("llvm.call" | "llvm.invoke" | "func.call" | "func.call_indirect", _) => {
                    match direct_callee(op).map_or_else(
                        || targets(op.operand(0), graph),
                        |name| Some(vec![graph.position(name)?]),
                    ) {
                        Some(found) => callees.extend(found),
                        None => needs.possible = ALL,
                    }
                    0
                }
                // An op that is not lowered yet could become anything.
                _ if !matches!(op.old_dialect(), "llvm" | "rocdl") => {
                    needs.possible = ALL;
                    0
                }
                _ => 0,
            };
        }
        (needs, callees)
    }
}
