//! Hands the lanes of a call to the function that it calls, as one more parameter.

use super::warp::reaching_mask;
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::calls::{CallGraph, direct_callee};
use warpbound_ir::{Builder, Op, Symbols, Value};
use warpbound_ops::{attrs, func, prelude::*};

const PRIVATE: &str = "private";

/// A function that unknown code may call must keep its parameters. So if a call of it leads to one of
/// the `masks`, the calls in this module get a private copy of it.
pub fn copy_public_functions<'a>(device: Op<'a>, masks: &[Op<'a>]) {
    let graph = CallGraph::of(device);
    let mut symbols = Symbols::of(device);
    let mut copies = FxHashMap::default();
    for position in functions_leading_to(masks, &graph) {
        let Some(function) = graph.functions[position].cast::<func::Func>() else { continue };
        let is_called = graph.callers(position).next().is_some();
        // A linkage may let another body take its place.
        if is_called && has_unknown_callers(function, position, &graph) && !function.has(attrs::llvm::LINKAGE)
        {
            let copy = Builder::after(*function).copy(*function);
            copy.set_attr(func::Func::SYM_VISIBILITY, device.context().string(PRIVATE));
            copy.remove_attr(attrs::llvm::EMIT_C_INTERFACE);
            copies.insert(function.sym_name(), symbols.define(copy, function.sym_name()));
        }
    }
    for call in device.find_all::<func::Call>() {
        if let Some(copy) = copies.get(call.callee()) {
            call.set_callee(copy);
        }
    }
}

/// The positions of the functions that hold one of the ops, or call one that does. They are in order.
fn functions_leading_to<'a>(ops: &[Op<'a>], graph: &CallGraph<'a>) -> Vec<usize> {
    let holder =
        |op: &Op<'a>| graph.position(op.ancestors().find(|outer| outer.is_function())?.symbol_name()?);
    let mut work: Vec<_> = ops.iter().filter_map(holder).collect();
    let mut is_found = vec![false; graph.functions.len()];
    while let Some(position) = work.pop() {
        if !std::mem::replace(&mut is_found[position], true) {
            work.extend(graph.callers(position));
        }
    }
    (0..is_found.len()).filter(|&position| is_found[position]).collect()
}

fn has_unknown_callers(function: func::Func<'_>, position: usize, graph: &CallGraph<'_>) -> bool {
    function.sym_visibility() != Some(PRIVATE) || graph.is_address_taken(position)
}

/// Gives a function the parameter, if all its callers are known. Each call passes a lane mask that is
/// still to be derived, and that joins the `pending` ones.
pub fn add_mask_parameter<'a>(
    function: func::Func<'a>,
    graph: &CallGraph<'a>,
    pending: &mut Vec<Op<'a>>,
) -> Option<Value<'a>> {
    let name = function.sym_name();
    let position = graph.position(name)?;
    let mut seen = FxHashSet::default();
    let callers = graph.callers(position).filter(|&caller| seen.insert(caller));
    let calls: Vec<_> = callers
        .flat_map(|caller| graph.functions[caller].find(|op| direct_callee(op) == Some(name)))
        .collect();
    if has_unknown_callers(function, position, graph) || !calls.iter().all(|call| call.is::<func::Call>()) {
        return None;
    }

    let context = function.context();
    let mut signature = function.function_type().signature()?;
    let mask = function.body().entry()?.add_argument(context.int(u64::BITS), function.location());
    signature.inputs.push(mask.ty());
    function.set_function_type(context.function(&signature.inputs, &signature.results));
    if let Some(attrs) = function.arg_attrs() {
        function.set_arg_attrs(context.array(&[attrs.items(), vec![context.dictionary(&[])]].concat()));
    }

    for call in calls {
        let at = Builder::before(call);
        let lanes = reaching_mask(at);
        pending.extend(lanes.producer());
        let operands = [call.operands(), vec![lanes]].concat();
        let longer = func::Call::new(at, &operands, name)
            .results_types(&signature.results)
            .no_inline(call.has(func::Call::NO_INLINE));
        call.replace_with(&longer.build().results());
    }
    Some(mask)
}
