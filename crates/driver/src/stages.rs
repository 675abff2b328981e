//! The stages of the pipeline, in the order that they run.
//!
//! Where a stage joins two steps, a module takes both on one thread, without waiting for the others.

use crate::{
    arenas,
    devices::{Device, Devices},
    outline::{Constants, outline},
    reports::{self, KernelReport},
    settings::Settings,
};
use std::collections::BTreeMap;
use warpbound_bounds::{MissingSizes, launch_faults, write_bounds};
use warpbound_ir::{Diagnostic, Failed, Op, Root, report};
use warpbound_lower::{PRELIMINARY_PASSES, Route, align_viewed_buffers};
use warpbound_ops::{Dialect, Typed, builtin, gpu, llvm, prelude::*};

/// Refuses the ops that no later stage could lower.
pub fn check_lowerable(root: &mut Root<'_>) -> Result<(), Failed> {
    root.edit(warpbound_legalize::check_lowerable)
}

/// Turns the host's parallel work into mapped loops, and its tensors into buffers.
pub fn offload_if_asked(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    if settings.offloads { offload(root, settings) } else { Ok(()) }
}

/// [`offload_if_asked`], whether or not it is asked for.
pub fn offload(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    let target = root.edit(|op| settings.target.find(op).map_err(Failed::from))?;
    let options = warpbound_schedule::Options { target, label: None, fast_math: settings.fast_math };
    warpbound_schedule::offload(root, &options).map(drop)
}

/// Whether a module has no kernel that is still to be lowered.
pub fn is_lowered(module: Op<'_>) -> bool {
    let is_source_kernel = |op: Op<'_>| match op.typed() {
        Typed::GpuLaunch(_) | Typed::GpuFunc(_) => true,
        Typed::ScfForall(forall) => forall.mapping().is_some(),
        _ => false,
    };
    let is_final = |op: Op<'_>| matches!(op.dialect(), Dialect::Llvm | Dialect::Nvvm | Dialect::Rocdl);
    let holds_source = |device: Op<'_>| device.any(|op| op != device && !is_final(op));
    !module.any(is_source_kernel) && !module.device_modules().into_iter().any(holds_source)
}

/// Spreads each mapped `scf.forall` over the threads of a launch.
pub fn map_loops(root: &mut Root<'_>, settings: &Settings) -> Result<Vec<warpbound_map::Report>, Failed> {
    root.edit(|op| {
        warpbound_map::load_dialects(op.context());
        align_viewed_buffers(op);
        let options = warpbound_map::Options {
            target: settings.target.find(op)?,
            warp_size: settings.target.warp_size.map(Into::into),
            fast_math: settings.fast_math,
            ..settings.mapping.clone()
        };
        let mapped = warpbound_map::map_all(op, &options).map_err(fail_with)?;
        options.check().map_err(|message| op.error(message))?;
        Ok(mapped.reports)
    })
}

/// Gives one warning if offloading is off, and the host has parallel work.
pub fn warn_of_parallel_work(root: &mut Root<'_>, settings: &Settings) {
    if !settings.offloads {
        root.edit(warpbound_schedule::warn_of_parallel_work);
    }
}

/// Moves the body of each `gpu.launch` into a kernel in a `gpu.module`.
pub fn outline_kernels(root: &mut Root<'_>, settings: &Settings, constants: Constants) -> Result<(), Failed> {
    root.edit(|op| {
        if op.is::<builtin::Module>() {
            return report(outline(op, settings.bounds.grid_bounds, constants));
        }
        let message = "a launch can only be outlined when the pass runs on its builtin.module";
        report(op.find_all::<gpu::Launch>().first().map(|launch| launch.error(message)))
    })
}

/// Turns each `scf.forall` that is left on the host into loops, since stock's lowering of host code
/// does not take one.
pub fn sequentialize_host_loops(root: &mut Root<'_>) {
    root.edit(|root| {
        for op in root.find_outermost(|op| op.is_function() || op.is::<gpu::Module>()) {
            if op.is_function() && op.parent().is_some_and(|parent| !parent.is::<gpu::Module>()) {
                warpbound_map::sequentialize_all(op);
            }
        }
    });
}

/// Rewrites the views that stock lowers wrongly. The host's count too: they reach kernels, and size
/// their launches.
pub fn spell_out_all_views(root: &mut Root<'_>) -> Result<(), Failed> {
    root.edit(warpbound_legalize::spell_out_views)
}

/// Aligns the buffers of device modules for their views, as [`map_loops`] does for all.
pub fn align_device_buffers(root: &mut Root<'_>) {
    root.edit(|op| op.device_modules().into_iter().for_each(align_viewed_buffers));
}

/// [`spell_out_all_views`], but leaves the host's code as it is.
pub fn spell_out_device_views(root: &mut Root<'_>) -> Result<(), Failed> {
    root.edit(|op| op.device_modules().into_iter().try_for_each(warpbound_legalize::spell_out_views))
}

/// Has stock's passes expand the structured ops of device code into loops and simpler ops.
pub fn expand_structured_ops(root: &mut Root<'_>) -> Result<(), Failed> {
    warpbound_legalize::expand_structured(root)
}

/// Expands the ops of device code that we lower in terms of simpler ones.
pub fn expand_own_ops(root: &mut Root<'_>, devices: &Devices) -> Result<(), Failed> {
    devices.for_each(root, |device, module| device.lowering.expand(module))?;
    Ok(())
}

/// Checks each launch against its kernel and chip.
pub fn verify_launches(
    root: &mut Root<'_>,
    settings: &Settings,
    missing_sizes: MissingSizes,
) -> Result<(), Failed> {
    root.edit(|root| {
        report(launch_faults(root, settings.bounds, missing_sizes, |op| settings.target.require(op)))
    })
}

/// What [`optimize_and_convert`] decided.
#[derive(Default)]
pub struct Converted {
    /// The route of each module.
    pub routes: Vec<Route>,
    /// One for each kernel, if reports are wanted.
    pub kernels: Vec<KernelReport>,
}

/// Writes each module's bounds, optimizes its indices by them, and lowers it as far as our own code
/// takes it.
pub fn optimize_and_convert(
    root: &mut Root<'_>,
    devices: &Devices,
    settings: &Settings,
) -> Result<Converted, Failed> {
    let each = devices.for_each(root, |device, module| {
        let kernels = optimize_indices(device, module, settings)?;
        // What the launches say is written on the kernels by this point.
        let route = device.lowering.convert(module, &[])?;
        Ok(Converted { routes: vec![route], kernels })
    })?;
    let mut all = Converted::default();
    for converted in each {
        all.routes.extend(converted.routes);
        all.kernels.extend(converted.kernels);
    }
    Ok(all)
}

fn optimize_indices(
    device: &Device,
    module: Op<'_>,
    settings: &Settings,
) -> Result<Vec<KernelReport>, Failed> {
    let analysis = device.lowering.analyse(module, &device.launches)?;
    let mut kernels =
        if settings.wants_reports() { reports::describe_kernels(&analysis) } else { Vec::new() };
    write_bounds(&analysis, settings.bounds.grid_bounds);
    let options = settings.indices(Some(device.lowering.target()));
    for scope in &analysis.scopes {
        if !scope.op.is::<llvm::Func>() {
            let wide = warpbound_indices::optimize_function(scope.op, options);
            reports::add_wide_math(&mut kernels, scope, &wide);
        }
    }
    Ok(kernels)
}

/// Expands each module's ops, and lowers it as far as our own code takes it. Gives the route of each.
pub fn expand_and_convert(root: &mut Root<'_>, devices: &Devices) -> Result<Vec<Route>, Failed> {
    devices.for_each(root, |device, module| {
        device.lowering.expand(module)?;
        device.lowering.convert(module, &device.launches)
    })
}

/// Runs stock's passes on the modules that take its route.
pub fn run_stock_conversion(root: &mut Root<'_>, devices: &Devices, routes: &[Route]) -> Result<(), Failed> {
    // Modules that need the same passes run together.
    let mut positions_by_passes = BTreeMap::<String, Vec<usize>>::new();
    for device in &devices.all {
        if routes[device.position] == Route::Stock {
            positions_by_passes.entry(device.lowering.stock_passes()).or_default().push(device.position);
        }
    }
    if positions_by_passes.is_empty() {
        return Ok(());
    }
    for step in PRELIMINARY_PASSES {
        let needs_step = |position: usize, module: Op<'_>| {
            routes[position] == Route::Stock && module.any(|op| op.dialect() == step.dialect)
        };
        // These passes know no GPU address space. They leave an access to one for the vendor's
        // conversion, and succeed, but also report an error that has no place.
        let outcome =
            root.without_unplaced_diagnostics(|root| root.run_passes_on_devices(step.passes, needs_step));
        if outcome.is_err() {
            let message = format!("stock's passes failed on the {} dialect", step.dialect.name());
            return Err(root.edit(|op| op.error(message).emit()));
        }
    }
    for (passes, positions) in positions_by_passes {
        root.run_passes_on_devices(&passes, |position, _| positions.binary_search(&position).is_ok())?;
    }
    Ok(())
}

/// Takes the last steps of lowering each module.
pub fn finish(root: &mut Root<'_>, devices: &Devices, routes: &[Route]) -> Result<(), Failed> {
    devices.for_each(root, |device, module| device.lowering.finish(module, routes[device.position]))?;
    Ok(())
}

/// Does [`finish`], and marks each module's functions with what the vendor's back end can use.
pub fn finish_and_infer_attributes(
    root: &mut Root<'_>,
    devices: &Devices,
    routes: &[Route],
) -> Result<(), Failed> {
    devices.for_each(root, |device, module| {
        device.lowering.finish(module, routes[device.position])?;
        device.lowering.infer_attributes(module)
    })?;
    Ok(())
}

/// Moves the shared buffers that do not fit in static memory to dynamic memory, and has launches provide it.
pub fn provide_arenas(root: &mut Root<'_>, devices: &Devices) -> Result<(), Failed> {
    root.edit(|op| Ok(arenas::provide_arenas(op, devices)?))
}

/// Reports the errors of a step that failed.
pub fn fail_with(errors: Vec<Diagnostic<'_>>) -> Failed {
    report(errors).err().unwrap_or(Failed)
}
