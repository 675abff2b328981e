//! How much static shared memory a kernel has.

use crate::graph::{CallGraph, direct_callee};
use rustc_hash::FxHashMap;
use warpbound_ir::{Op, Symbols};
use warpbound_ops::{Space, prelude::*};

/// The shared buffers that a function or launch makes itself.
fn own_shared_bytes(scope: Op<'_>) -> u64 {
    let signature = scope.attr("function_type").and_then(|ty| ty.as_type()?.old_signature());
    let arguments = scope.region(0).entry().map(|block| block.arguments()).unwrap_or_default();
    // These are shared whatever their types say.
    let attributed = arguments
        .into_iter()
        .skip(signature.map_or(0, |signature| signature.0.len()))
        .filter_map(|buffer| buffer.ty().memref())
        .take(scope.int("workgroup_attributions").unwrap_or(0) as usize);
    let made = scope.find(|op| matches!(op.name(), "memref.alloc" | "memref.alloca"));
    let made =
        made.iter().filter_map(|op| op.result(0).ty().memref()).filter(|ty| ty.space() == Space::Workgroup);
    attributed.chain(made).filter_map(|ty| ty.bytes()).fold(0, u64::saturating_add)
}

fn global_shared_bytes(global: Op<'_>) -> Option<u64> {
    match global.name() {
        "memref.global" => {
            global.attr("type")?.as_type()?.memref().filter(|ty| ty.space() == Space::Workgroup)?.bytes()
        }
        "llvm.mlir.global" if global.int("addr_space") == Some(3) => {
            Some(global.attr("global_type")?.as_type()?.old_layout()?.0)
        }
        _ => None,
    }
}

/// The static shared memory of each of a module's `kernels` or `gpu.launch`es, with that of all they call.
pub fn static_shared_bytes<'a>(module: Op<'a>, kernels: impl Iterator<Item = Op<'a>>) -> Vec<u64> {
    let (graph, symbols) = (CallGraph::of(module), Symbols::of(module));
    let has_globals =
        module.blocks().flat_map(|block| block.ops()).any(|op| global_shared_bytes(op).is_some());
    let named = |function: Op<'a>| {
        let readers = function
            .find(|op| has_globals && matches!(op.name(), "memref.get_global" | "llvm.mlir.addressof"));
        readers
            .into_iter()
            .flat_map(Op::symbol_refs)
            .filter_map(|name| symbols.get(name))
            .filter_map(|global| Some((global, global_shared_bytes(global)?)))
    };
    let buffers_of = |scope: Op<'a>| -> Vec<_> {
        [(scope, own_shared_bytes(scope))].into_iter().filter(|own| own.1 > 0).chain(named(scope)).collect()
    };
    let own: Vec<_> = graph.functions.iter().map(|&function| buffers_of(function)).collect();
    let is_used = own.iter().any(|buffers| !buffers.is_empty());
    let total = |kernel: Op<'a>| {
        let (mut buffers, mut starts) = (FxHashMap::default(), vec![kernel]);
        if !kernel.is_function() {
            buffers.extend(buffers_of(kernel));
            starts =
                kernel.find(|_| true).into_iter().filter_map(|op| symbols.get(direct_callee(op)?)).collect();
        }
        let reached = starts.into_iter().filter(|_| is_used).flat_map(|start| graph.reached_from(start));
        buffers.extend(reached.flat_map(|function| own[function].iter().copied()));
        buffers.into_values().fold(0, u64::saturating_add)
    };
    kernels.map(total).collect()
}
