//! The work of the passes that are not just a stage.
//!
//! A pass may run on any op, in the middle of someone else's pipeline. So it also looks for device
//! code outside any `gpu.module`: in a plain module, in a lone function, or still in its launch.

use crate::{
    for_stock, pipeline,
    reports::Lowered,
    settings::Settings,
    stages::{self, fail_with},
};
use warpbound_analysis::ranges::awaits_mapping;
use warpbound_bounds::{Analysis, Launches, MissingSizes, annotate_lowered, check_attached, write_bounds};
use warpbound_ir::{Failed, Op, Root, report};
use warpbound_ops::{Id, builtin, gpu, llvm, prelude::*};
use warpbound_target::Vendor;

/// The whole pipeline, and what stock's conversion of host code needs. It needs a chip even if there is no
/// device code.
pub fn lower(root: &mut Root<'_>, settings: &Settings) -> Result<Lowered, Failed> {
    root.edit(|op| settings.target.require(op).map_err(Failed::from))?;
    let had_gpu_code = root.edit(for_stock::uses_gpu);
    let lowered = pipeline::lower(root, settings)?;
    if (had_gpu_code || settings.offloads) && !settings.keeps_host_code {
        for_stock::simplify_host_code(root)?;
    }
    Ok(lowered)
}

/// Lowers device modules for NVIDIA's chips.
pub fn convert_to_nvvm(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    pipeline::convert_devices(root, settings, Vendor::Nvidia)
}

/// Lowers device modules for AMD's chips.
pub fn convert_to_rocdl(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    pipeline::convert_devices(root, settings, Vendor::Amd)
}

/// Checks each launch against its kernel as that stands.
pub fn verify_launches(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    stages::verify_launches(root, settings, MissingSizes::GetDefaults)
}

/// Writes what is known onto kernels and id ops.
pub fn infer_bounds(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    let grid_bounds = settings.bounds.grid_bounds;
    root.edit(|op| for_each_analysis(op, settings, |analysis| write_bounds(analysis, grid_bounds)))
}

/// Puts ranges on the reads of ids that are lowered already.
pub fn annotate_ranges(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    root.edit(|op| for_each_analysis(op, settings, annotate_lowered))
}

/// Rewrites the index arithmetic of every function, with the bounds of its ids if a chip is known.
pub fn optimize_indices(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    // Those ops take only operands that affine ops made.
    if root.edit(|op| op.any(warpbound_legalize::is_structured_affine)) {
        root.run_passes("lower-affine")?;
    }
    let chip = root.edit(|op| settings.target.find(op).map_err(Failed::from))?;
    if chip.is_some() {
        infer_bounds(root, settings)?;
    }
    root.edit(|op| {
        for function in op.find_outermost(Op::is_function) {
            if !function.is::<llvm::Func>() {
                optimize_function(function, settings)?;
            }
        }
        Ok(())
    })
}

/// Only a function in a device module is optimized for a chip.
fn optimize_function(function: Op<'_>, settings: &Settings) -> Result<(), Failed> {
    let target = match function.parent() {
        Some(module) if module.is::<gpu::Module>() => settings.target.find(module)?,
        _ => None,
    };
    warpbound_indices::optimize_function(function, settings.indices(target));
    Ok(())
}

/// Infers the attributes of lowered functions for AMD's back end.
pub fn infer_amdgpu_attributes(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    root.edit(|op| {
        for module in holders_of_lowered_code(op) {
            let target = settings.target.require(module)?;
            check_attached(module, target)?;
            warpbound_bounds::infer_amdgpu_attributes(module, target).map_err(fail_with)?;
        }
        Ok(())
    })
}

/// The device modules. Without any, each module with an `llvm.func`, and the root if it is a function.
fn holders_of_lowered_code(root: Op<'_>) -> Vec<Op<'_>> {
    let devices = root.device_modules();
    if !devices.is_empty() {
        return devices;
    }
    let has_llvm_function = |module: Op<'_>| module.body().ops().into_iter().any(Op::is::<llvm::Func>);
    root.find(|op| (op.is_module() && has_llvm_function(op)) || (op == root && op.is_function()))
}

/// Calls `work` on the bounds of each module or function that holds device code, and of each
/// `gpu.launch` whose sizes are final.
fn for_each_analysis<'a>(
    root: Op<'a>,
    settings: &Settings,
    work: impl Fn(&Analysis<'a>),
) -> Result<(), Failed> {
    let holders = holders_of_device_code(root);
    let launches = Launches::under(root);
    let mut errors = Vec::new();
    let mut visit = |outcome: Result<Analysis<'a>, Vec<_>>| match outcome {
        Ok(analysis) => work(&analysis),
        Err(found) => errors.extend(found),
    };
    for (&holder, own_launches) in holders.iter().zip(launches.by_device(&holders)) {
        let target = settings.target.require(holder)?;
        check_attached(holder, target)?;
        visit(Analysis::of(holder, target, settings.bounds, &own_launches));
    }
    for site in &launches.sites {
        if site.op.is::<gpu::Launch>() && !awaits_mapping(site.op) {
            let target = settings.target.require(site.op)?;
            visit(Analysis::of_launch(site.op, &site.launch, target, settings.bounds));
        }
    }
    report(errors)
}

/// The device modules, the plain modules with a device function, and the root if it is such a function.
fn holders_of_device_code(root: Op<'_>) -> Vec<Op<'_>> {
    let mut holders = root.device_modules();
    holders.extend(
        root.find(|op| op.is::<builtin::Module>() && op.body().ops().into_iter().any(is_device_function)),
    );
    if is_device_function(root) {
        holders.push(root);
    }
    holders
}

/// Whether an op is a kernel, or a function that reads an id outside any launch.
fn is_device_function(op: Op<'_>) -> bool {
    let reads_ids = || {
        let outermost = op.find_outermost(|inner| inner.is::<gpu::Launch>() || Id::of(inner).is_some());
        outermost.into_iter().any(|inner| !inner.is::<gpu::Launch>())
    };
    op.is_function() && (op.is_kernel() || reads_ids())
}
