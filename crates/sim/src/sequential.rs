//! Gives a source module its sequential meaning, with nothing of the mapper involved.

use std::ops::Range;
use warpbound_ir::{Builder, Failed, Op, Value};
use warpbound_ops::{Typed, gpu, meaning, memref, prelude::*};

/// The body of a `gpu.launch` takes six ids and six sizes, then three of each if it has clusters,
/// then its buffers. These are the ids.
const BLOCK_AND_THREAD_IDS: Range<usize> = 0..6;
const CLUSTER_IDS: Range<usize> = 12..15;

/// Leaves only code that stock passes can lower for a CPU.
pub fn unwrap_launches(root: Op<'_>) -> Result<(), Failed> {
    for device in root.device_modules() {
        device.erase();
    }
    for op in root.all() {
        if let Some(message) = objection(op) {
            return Err(op.error(message).emit());
        }
    }
    for print in root.find_all::<gpu::Printf>() {
        print.erase();
    }
    for launch in root.find_all::<gpu::Launch>() {
        inline_launch(launch)?;
    }
    Ok(())
}

/// Why an op has no sequential meaning, if it has none.
fn objection(op: Op<'_>) -> Option<String> {
    match op.typed() {
        Typed::GpuLaunch(launch) if has_one_thread(launch) => None,
        Typed::GpuLaunch(_) => {
            Some("a 'gpu.launch' of more than one thread has no sequential meaning to check against".into())
        }
        Typed::GpuLaunchFunc(_) => Some(
            "a 'gpu.launch_func' has no sequential meaning to check against; check the source instead".into(),
        ),
        _ if meaning::needs_a_launch(op) => Some(format!(
            "'{}' is cooperative code, which has no sequential meaning to check against",
            op.name()
        )),
        _ => None,
    }
}

fn has_one_thread(launch: gpu::Launch<'_>) -> bool {
    let grid = [launch.grid_size_x(), launch.grid_size_y(), launch.grid_size_z()];
    let block = [launch.block_size_x(), launch.block_size_y(), launch.block_size_z()];
    let cluster = [launch.cluster_size_x(), launch.cluster_size_y(), launch.cluster_size_z()];
    let mut sizes = grid.into_iter().chain(block).chain(cluster.into_iter().flatten());
    sizes.all(|size| size.constant() == Some(1))
}

/// Replaces a launch of one thread by that thread's code.
fn inline_launch(launch: gpu::Launch<'_>) -> Result<(), Failed> {
    let [body] = launch.body().blocks()[..] else {
        return Err(launch.error("cannot check a 'gpu.launch' that holds branches").emit());
    };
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
    Ok(())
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
