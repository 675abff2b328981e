//! Finds long chains of functions that are each called once.
//!
//! `-O3` inlines such a chain from its end, and optimizes all that it has gathered again at each link.

#![forbid(unsafe_code)]

use crate::{Module, Symbol};
use rustc_hash::FxHashMap;
use std::iter::successors;

/// The longest chain that is left to `-O3`.
const LONGEST_CHAIN: usize = 64;

/// Whether a module has a longer one.
pub fn has_deep_chain(module: &Module) -> bool {
    let mut only_callers = FxHashMap::default();
    for function in module.symbols().filter(|symbol| symbol.blocks().next().is_some()) {
        if let Some(&[caller]) = function.using_functions().as_deref() {
            only_callers.insert(function, caller);
        }
    }
    let is_deep = |&function: &Symbol<'_>| {
        let mut callers = successors(Some(function), |callee| only_callers.get(callee).copied());
        callers.nth(LONGEST_CHAIN + 1).is_some()
    };
    // Fewer functions than that could only be a cycle.
    only_callers.len() > LONGEST_CHAIN && only_callers.keys().any(is_deep)
}
