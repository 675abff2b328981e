//! The order of the stages.

use crate::{
    devices::Devices,
    outline::Constants,
    reports::{KernelReport, Lowered, Placed},
    settings::Settings,
    stages,
};
use warpbound_bounds::MissingSizes;
use warpbound_ir::{Failed, Root};
use warpbound_target::Vendor;

/// Runs the whole pipeline on what is at or under `root`.
pub fn lower(root: &mut Root<'_>, settings: &Settings) -> Result<Lowered, Failed> {
    stages::check_lowerable(root)?;
    stages::offload_if_asked(root, settings)?;
    let mappings = stages::map_loops(root, settings)?;
    stages::warn_of_parallel_work(root, settings);
    // A model's weights are too large to be text. Hand-mapped kernels keep the arguments that their launchers know.
    let is_offloaded = settings.offloads || settings.was_offloaded;
    let constants = if is_offloaded { Constants::Passed } else { Constants::InCode };
    stages::outline_kernels(root, settings, constants)?;
    let kernels = lower_kernels(root, settings)?;
    Ok(Lowered { mappings, kernels })
}

/// [`lower`] for a program whose host code is ours to run. That code is left ready for
/// [`warpbound_host::lower`]. Kernels that are lowered already stay as they are, faults and all.
pub fn lower_and_place(root: &mut Root<'_>, settings: &Settings) -> Result<Placed, Failed> {
    stages::check_lowerable(root)?;
    stages::offload_if_asked(root, settings)?;
    let is_lowered = root.edit(stages::is_lowered);
    warpbound_host::prepare(root)?;
    let mut lowered = Lowered::default();
    if !is_lowered {
        lowered.mappings = stages::map_loops(root, settings)?;
        stages::outline_kernels(root, settings, Constants::Passed)?;
    }
    stages::warn_of_parallel_work(root, settings);
    let survey = root.edit(warpbound_host::Survey::of);
    if !is_lowered {
        lowered.kernels = lower_kernels(root, settings)?;
    }
    let exports = warpbound_host::place(root, &survey)?;
    root.edit(warpbound_legalize::prepare_for_cpu)?;
    Ok(Placed { lowered, exports })
}

/// The stages after outlining.
fn lower_kernels(root: &mut Root<'_>, settings: &Settings) -> Result<Vec<KernelReport>, Failed> {
    stages::sequentialize_host_loops(root);
    let devices = Devices::under(root, settings)?;
    stages::spell_out_all_views(root)?;
    stages::expand_structured_ops(root)?;
    stages::expand_own_ops(root, &devices)?;
    stages::verify_launches(root, settings, MissingSizes::WillBeWritten)?;

    let converted = stages::optimize_and_convert(root, &devices, settings)?;
    stages::run_stock_conversion(root, &devices, &converted.routes)?;
    stages::finish_and_infer_attributes(root, &devices, &converted.routes)?;
    stages::provide_arenas(root, &devices)?;
    Ok(converted.kernels)
}

/// Only lowers the device modules, which must all be for `vendor`, as stock's conversion passes do.
pub fn convert_devices(root: &mut Root<'_>, settings: &Settings, vendor: Vendor) -> Result<(), Failed> {
    stages::check_lowerable(root)?;
    let devices = Devices::of_vendor(root, settings, vendor)?;
    stages::align_device_buffers(root);
    stages::spell_out_device_views(root)?;
    stages::expand_structured_ops(root)?;
    let routes = stages::expand_and_convert(root, &devices)?;
    stages::run_stock_conversion(root, &devices, &routes)?;
    stages::finish(root, &devices, &routes)?;
    stages::provide_arenas(root, &devices)
}
