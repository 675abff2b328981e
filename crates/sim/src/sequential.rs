//! Gives a source module its sequential meaning, with nothing of the mapper involved.

use crate::entry::choose;
use melior::ir::Module;
use std::ops::Range;
use warpbound_ir::{Builder, Failed, Op, Value, inspect_op};
use warpbound_ops::{
    Typed, gpu,
    meaning::{self, Role},
    memref,
    prelude::*,
};

/// The body of a `gpu.launch` takes six ids and six sizes, then three of each if it has clusters,
/// then its buffers. These are the ids.
const BLOCK_AND_THREAD_IDS: Range<usize> = 0..6;
const CLUSTER_IDS: Range<usize> = 12..15;

/// Why a module that is run from the entry of this name has no sequential meaning, if it has none.
pub fn why_not_sequential(module: &Module<'_>, entry: Option<&str>) -> Option<String> {
    inspect_op(&module.as_operation(), |root| {
        let entry = choose(root, entry).ok()?;
        if entry.is_kernel() {
            return Some(format!("'{}' is a kernel", entry.symbol_name().unwrap_or_default()));
        }
        let host_code = root.body().ops().into_iter().filter(|op| !op.is::<gpu::Module>());
        host_code.flat_map(|op| op.all()).find_map(objection)
    })
}

/// Leaves only code that stock passes can lower for a CPU.
pub fn unwrap_launches(root: Op<'_>) -> Result<(), Failed> {
    for device in root.device_modules() {
        device.erase();
    }
    for op in root.all() {
        if let Some(message) = objection(op) {
            return Err(op
                .error(format!("there is no sequential meaning to check against: {message}"))
                .emit());
        }
    }
    for print in root.find_all::<gpu::Printf>() {
        print.erase();
    }
    for launch in root.find_all::<gpu::Launch>() {
        inline_launch(launch);
    }
    Ok(())
}

/// Why an op has no sequential meaning, if it has none.
fn objection(op: Op<'_>) -> Option<String> {
    match op.typed() {
        Typed::GpuLaunch(launch) if !has_one_thread(launch) => {
            Some("a 'gpu.launch' has more than one thread".into())
        }
        Typed::GpuLaunch(launch) if launch.body().blocks().len() > 1 => {
            Some("a 'gpu.launch' holds branches".into())
        }
        Typed::GpuLaunch(_) => None,
        Typed::GpuLaunchFunc(_) => Some("a 'gpu.launch_func' starts a kernel".into()),
        _ if meaning::needs_a_launch(op) => Some(format!("'{}' {}", op.name(), need_of(op))),
        _ => None,
    }
}

/// Why an op needs a launch, as the rest of a sentence that starts with its name.
fn need_of(op: Op<'_>) -> String {
    let meaning = meaning::meaning(op);
    if let Role::Refused(reason) = meaning.role {
        return format!("is refused, since {reason}");
    }
    let is_cooperative = meaning.together.is_some() || meaning.varies_by.is_some();
    if is_cooperative { "is cooperative code".into() } else { "has a meaning only on a GPU".into() }
}

fn has_one_thread(launch: gpu::Launch<'_>) -> bool {
    let grid = [launch.grid_size_x(), launch.grid_size_y(), launch.grid_size_z()];
    let block = [launch.block_size_x(), launch.block_size_y(), launch.block_size_z()];
    let cluster = [launch.cluster_size_x(), launch.cluster_size_y(), launch.cluster_size_z()];
    let mut sizes = grid.into_iter().chain(block).chain(cluster.into_iter().flatten());
    sizes.all(|size| size.constant() == Some(1))
}

/// Replaces a launch of one thread by that thread's code.
fn inline_launch(launch: gpu::Launch<'_>) {
    let [body] = launch.body().blocks()[..] else { return };
    let at = Builder::before(*launch);
    for argument in body.arguments() {
        argument.replace_with(value_in_only_thread(at, argument));
    }
    for op in body.ops() {
        if !op.is::<gpu::Terminator>() {
            at.take(op);
        }
    }
    // Waiting for nothing stands for the launch's token.
    let wait = gpu::Wait::new(at, &[]).async_token_type(launch.async_token().map(Value::ty)).build();
    launch.replace_with(&wait.results());
}

/// Each id is zero, each size is one, and each buffer is on the stack.
fn value_in_only_thread<'a>(at: Builder<'a>, argument: Value<'a>) -> Value<'a> {
    if argument.ty().is_memref() {
        return memref::Alloca::new(at, argument.ty()).value();
    }
    let position = argument.position();
    let is_id = BLOCK_AND_THREAD_IDS.contains(&position) || CLUSTER_IDS.contains(&position);
    if is_id { at.index(0) } else { at.index(1) }
}
