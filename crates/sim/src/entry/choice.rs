//! Chooses the function or kernel to run.

use rustc_hash::FxHashSet;
use warpbound_ir::Op;
use warpbound_ops::{func, prelude::*};

/// The most names that a message lists.
const MOST_NAMES: usize = 10;

/// The function or kernel that is `wanted`, or else the one that the module plainly means.
pub fn choose<'a>(root: Op<'a>, wanted: Option<&str>) -> Result<Op<'a>, String> {
    let functions = callable_functions(root);
    let kernels = kernels(root);
    if let Some(wanted) = wanted {
        let all = [functions, kernels].concat();
        return find_named(&all, wanted).ok_or_else(|| {
            format!("the module has no function or kernel '{wanted}'; it has: {}", list_names(&all))
        });
    }
    let outermost = outermost_public(&functions);
    let candidates = if outermost.is_empty() { kernels } else { outermost };
    match candidates[..] {
        [] => Err("the module has no public function or kernel to run".into()),
        [only] => Ok(only),
        _ => find_named(&candidates, "main").ok_or_else(|| {
            let count = candidates.len();
            format!("the module has {count} possible entries, so name one of: {}", list_names(&candidates))
        }),
    }
}

fn callable_functions(root: Op<'_>) -> Vec<Op<'_>> {
    let mut functions = root.body().ops();
    functions.retain(|op| op.is::<func::Func>() && op.is_defined_function());
    functions
}

fn kernels(root: Op<'_>) -> Vec<Op<'_>> {
    let in_devices = root.device_modules().into_iter().flat_map(|device| device.body().ops());
    in_devices.filter(|op| op.is_defined_function() && op.is_kernel()).collect()
}

/// The public functions; of several, only those that no other function calls.
fn outermost_public<'a>(functions: &[Op<'a>]) -> Vec<Op<'a>> {
    let mut public = functions.to_vec();
    public.retain(|function| function.string(func::Func::SYM_VISIBILITY) != Some("private"));
    if public.len() > 1 {
        let called = called_by_others(functions);
        public.retain(|function| function.symbol_name().is_some_and(|name| !called.contains(name)));
    }
    public
}

fn called_by_others<'a>(functions: &[Op<'a>]) -> FxHashSet<&'a str> {
    let mut called = FxHashSet::default();
    for caller in functions {
        for call in caller.find_all::<func::Call>() {
            if Some(call.callee()) != caller.symbol_name() {
                called.insert(call.callee());
            }
        }
    }
    called
}

fn find_named<'a>(ops: &[Op<'a>], name: &str) -> Option<Op<'a>> {
    ops.iter().copied().find(|op| op.symbol_name() == Some(name))
}

fn list_names(ops: &[Op<'_>]) -> String {
    let names: Vec<_> = ops.iter().take(MOST_NAMES).filter_map(|op| op.symbol_name()).collect();
    names.join(", ")
}
