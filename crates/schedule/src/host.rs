//! Telling host code from device code.

use crate::nests;
use rustc_hash::FxHashSet;
use warpbound_analysis::effects::Summaries;
use warpbound_ir::Op;
use warpbound_ops::{Dialect, OpKind, Typed, prelude::*};

/// On an op or a function: it stays on the host, with all that is in it, and gets no warning.
pub const SEQUENTIAL: &str = "wb.sequential";

/// Whether the module has a mapped loop, a launch or a device module.
pub fn has_gpu_code(module: Op<'_>) -> bool {
    module.any(starts_device_code)
}

pub(crate) fn starts_device_code(op: Op<'_>) -> bool {
    match op.typed() {
        Typed::ScfForall(forall) => forall.mapping().is_some_and(|mapping| !mapping.items().is_empty()),
        Typed::GpuLaunch(_) | Typed::GpuModule(_) => true,
        _ => false,
    }
}

/// The ops of a module, but not of the modules in it.
pub(crate) fn own_ops(module: Op<'_>) -> Vec<Op<'_>> {
    module.body().ops().into_iter().filter(|op| !op.is_module()).flat_map(Op::all).collect()
}

/// The ops that pass a test and that only the host runs, outermost first.
pub(crate) fn find_on_host<'a>(module: Op<'a>, test: impl Fn(Op<'a>) -> bool) -> Vec<Op<'a>> {
    let device_code = module.find_outermost(starts_device_code);
    let mut on_device: FxHashSet<_> = Summaries::default().functions_called_from(&device_code);
    on_device.extend(device_code);
    let elsewhere = module.inner_modules();

    let mut found = Vec::new();
    module.walk_while(&mut |op| {
        if on_device.contains(&op) || elsewhere.contains(&op) {
            return false;
        }
        if test(op) {
            found.push(op);
        }
        // A linalg op's body is for one element, and goes wherever the op does.
        op.dialect() != Dialect::Linalg
    });
    found
}

/// The host's ops that pass a test, and that are to be scheduled one by one.
pub(crate) fn array_work<'a>(module: Op<'a>, test: impl Fn(Op<'a>) -> bool) -> Vec<Op<'a>> {
    let mut work = find_on_host(module, test);
    work.retain(|&op| !is_kept(op) && !nests::claims(op));
    work
}

/// The host's ops whose iterations are independent.
pub(crate) fn parallel_work(module: Op<'_>) -> Vec<Op<'_>> {
    use OpKind::*;
    let mut work = find_on_host(module, |op| match op.kind() {
        // A loop around device code is there to launch it.
        ScfForall | ScfParallel | AffineParallel => !has_gpu_code(op),
        TensorPad | TensorGenerate | TensorConcat | TensorSplat => true,
        _ => op.dialect() == Dialect::Linalg,
    });
    work.retain(|&op| !is_kept(op));
    work
}

fn is_kept(op: Op<'_>) -> bool {
    std::iter::once(op).chain(op.ancestors()).any(|outer| outer.has(SEQUENTIAL))
}
