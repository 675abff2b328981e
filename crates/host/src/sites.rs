//! The places where host code holds device code: mapped nests, and launches with a body.

use crate::buffers::is_buffer;
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Op, Use, Value};
use warpbound_ops::{Space, Typed, memref, prelude::*};

/// Whether the body of an op runs on the device.
pub fn is_site(op: Op<'_>) -> bool {
    match op.typed() {
        Typed::ScfForall(forall) => forall.mapping().is_some_and(|mapping| !mapping.items().is_empty()),
        Typed::GpuLaunch(_) => true,
        _ => false,
    }
}

/// The functions of a module that have a body, and that no site calls.
pub fn host_functions(module: Op<'_>) -> Vec<Op<'_>> {
    let mut functions = module.body().ops();
    functions.retain(|op| op.is_defined_function() && !op.is_kernel());
    let sites: Vec<_> = functions.iter().flat_map(|function| function.find_outermost(is_site)).collect();
    let on_device = Summaries::default().functions_called_from(&sites);
    functions.retain(|function| !on_device.contains(function));
    functions
}

/// A buffer from outside a site.
pub struct Captured<'a> {
    pub buffer: Value<'a>,
    /// Those inside the site.
    pub uses: Vec<Use<'a>>,
}

/// In the order of first use. Shared memory is no concern of the host, and is left out.
pub fn captured_buffers(site: Op<'_>) -> Vec<Captured<'_>> {
    let mut captured = Vec::new();
    let mut positions = FxHashMap::default();
    // Ops come outermost first, so a block is known here before any use of its values.
    let mut own_blocks = FxHashSet::default();
    for user in site.all() {
        own_blocks.extend(user.blocks());
        for (position, buffer) in user.operands().into_iter().enumerate() {
            let is_own = |block| own_blocks.contains(&block);
            if !is_buffer(buffer) || buffer.block().is_some_and(is_own) || is_shared_global(buffer.viewed()) {
                continue;
            }
            let known = *positions.entry(buffer).or_insert_with(|| {
                captured.push(Captured { buffer, uses: Vec::new() });
                captured.len() - 1
            });
            captured[known].uses.push(Use { user, position });
        }
    }
    captured
}

/// Whether a value names a global of which each block has its own copy.
pub fn is_shared_global(buffer: Value<'_>) -> bool {
    buffer.produced_by::<memref::GetGlobal>().is_some()
        && buffer.ty().memref().is_some_and(|ty| ty.space() == Space::Workgroup)
}

/// Has the host name the globals that a site uses, so that they are buffers like any other.
pub fn hoist_globals(site: Op<'_>) {
    for get in site.find_all::<memref::GetGlobal>() {
        if !is_shared_global(get.result()) {
            get.move_before(site);
        }
    }
}
