//! Gives every tensor a buffer.
//!
//! At a function's boundary a tensor becomes a row-major memref. A function leaves its arguments
//! unchanged, and each result of a public one is a buffer that the caller alone holds.

use crate::{DIALECTS, temporaries};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Builder, DYNAMIC, Failed, NamedAttr, Op, Root, Value};
use warpbound_ops::{attrs, func, memref, prelude::*};

pub(crate) const BUFFERIZE_PASS: &str = "one-shot-bufferize{bufferize-function-boundaries \
    function-boundary-type-conversion=identity-layout-map allow-return-allocs-from-loops}";

/// For each public function, by name, the positions of its results that are tensors.
type TensorResults = FxHashMap<String, Vec<usize>>;

/// Replaces the tensors of a module, and changes nothing else. A module without any stays as it is.
pub fn bufferize(root: &mut Root<'_>) -> Result<(), Failed> {
    if !root.edit(|module| module.any(has_tensor)) {
        return Ok(());
    }
    let results = root.edit(prepare);
    root.run_passes(BUFFERIZE_PASS)?;
    root.edit(|module| {
        for function in functions(module) {
            if let Some(positions) = results.get(function.sym_name()) {
                make_results_fresh(function, positions);
            }
        }
        temporaries::free_all(module);
    });
    Ok(())
}

fn has_tensor(op: Op<'_>) -> bool {
    let arguments = op.blocks().flat_map(|block| block.arguments());
    op.results().into_iter().chain(arguments).any(|value| value.ty().is_tensor())
}

fn functions(module: Op<'_>) -> Vec<func::Func<'_>> {
    let defined = module.body().ops().into_iter().filter(|op| op.is_defined_function());
    defined.filter_map(|op| op.cast()).collect()
}

fn prepare(module: Op<'_>) -> TensorResults {
    module.context().load(DIALECTS);
    let mut results = TensorResults::default();
    for function in functions(module) {
        function.erase_dead_code();
        let signature = function.function_type().signature().expect("a function's type");
        if signature.inputs.iter().any(|ty| ty.is_tensor()) {
            forbid_writing_arguments(function);
        }
        if function.sym_visibility().is_none_or(|visibility| visibility == "public") {
            let positions = (0..signature.results.len()).filter(|&i| signature.results[i].is_tensor());
            results.insert(function.sym_name().to_owned(), positions.collect());
        }
    }
    results
}

fn forbid_writing_arguments(function: func::Func<'_>) {
    let context = function.context();
    let written = function.arg_attrs().map(|list| list.items()).unwrap_or_default();
    let mut all = Vec::new();
    for (position, argument) in function.untyped().body().arguments().into_iter().enumerate() {
        let mut entries = written.get(position).map(|attrs| attrs.entries()).unwrap_or_default();
        if argument.ty().is_tensor() {
            entries.retain(|entry| entry.name != attrs::bufferization::WRITABLE);
            entries.push(NamedAttr { name: attrs::bufferization::WRITABLE, value: context.bool(false) });
        }
        all.push(context.dictionary(&entries));
    }
    function.set_arg_attrs(context.array(&all));
}

/// Copies each result that may be an argument, a constant or another result.
fn make_results_fresh(function: func::Func<'_>, positions: &[usize]) {
    for end in function.find_all::<func::Return>() {
        let operands = end.operands_uses();
        let mut returned = FxHashSet::default();
        for operand in positions.iter().map(|&position| operands[position]) {
            let storage = operand.value().viewed();
            let is_fresh = storage.produced_by::<memref::Alloc>().is_some() && returned.insert(storage);
            if !is_fresh {
                operand.set(copy_of(Builder::before(*end), operand.value()));
            }
        }
    }
}

/// An unranked buffer is left as it is.
fn copy_of<'a>(at: Builder<'a>, buffer: Value<'a>) -> Value<'a> {
    let Some(ty) = buffer.ty().memref() else { return buffer };
    let dynamic = (0..ty.shape.len()).filter(|&dimension| ty.shape[dimension] == DYNAMIC);
    let sizes: Vec<_> = dynamic.map(|d| memref::Dim::new(at, buffer, at.index(d as i64)).value()).collect();
    let copy = memref::Alloc::new(at, ty.ty).dynamic_sizes(&sizes).value();
    memref::Copy::new(at, buffer, copy).build();
    copy
}
