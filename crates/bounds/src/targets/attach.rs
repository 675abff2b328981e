//! The targets that are attached to a `gpu.module`.

use super::{
    attr::TargetAttr,
    functions::take_own_targets,
    version::{format_version, pin_version},
};
use crate::vendor;
use warpbound_analysis::ranges::WARP_SIZE;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::gpu;
use warpbound_target::{Target, TargetError};

/// Refuses a module that is also for a chip on which the facts of `target` would be false.
pub fn check_attached(module: Op<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    for attr in TargetAttr::attached_to(module) {
        let is_own = attr.chip() == target.chip() && attr.wave_size().is_none();
        let is_compatible = is_own || target_in(&attr).is_ok_and(|other| have_same_facts(target, other));
        if !is_compatible {
            return Err(module.error(format!(
                "what holds for {target} with {} lanes would be false for {attr}: give each its own module",
                target.warp_size()
            )));
        }
    }
    Ok(())
}

/// Records on a `gpu.module` what it was lowered for.
pub fn attach_target<'a>(module: Op<'a>, target: Target) -> Result<(), Diagnostic<'a>> {
    let context = module.context();
    let mut attr = choose_attr(module, target);
    let mut written = take_own_targets(module, target)?;
    written.extend(attr.string("features").map(Into::into));
    let features = merge_features(&written.join(","), &target.features());
    attr.set_string("features", &features);
    attr.set_string("chip", target.chip());

    // A chip with code object versions is AMD's, whose code depends on the version and the wave size.
    let version = target.code_object_version();
    if let Some(version) = version {
        attr.set_string("abi", &format_version(version));
        if target.warp_size() != 64 {
            attr.add_flag("no_wave64");
        }
    }
    module.set_attr(gpu::Module::TARGETS, context.array(&[attr.to_attr(context)]));
    if let Some(version) = version {
        module.set_attr(WARP_SIZE, context.i64(target.warp_size().into()));
        pin_version(module, version)?;
    }
    Ok(())
}

fn target_in(attr: &TargetAttr) -> Result<Target, TargetError> {
    let target = Target::new(attr.chip())?;
    match attr.wave_size() {
        Some(size) => target.with_warp_size(size),
        None => Ok(target),
    }
}

/// Whether bounds that are written for one target hold for the other.
fn have_same_facts(one: Target, other: Target) -> bool {
    one.vendor() == other.vendor()
        && one.warp_size() == other.warp_size()
        && one.limits().block == other.limits().block
        && one.limits().grid == other.limits().grid
}

/// The attribute to start from, with a warning for each that is for another chip. One that the user
/// attached keeps its options, such as libraries to link.
fn choose_attr(module: Op<'_>, target: Target) -> TargetAttr {
    let name = vendor::of(target).target_attr();
    let mut chosen = None;
    for attr in TargetAttr::attached_to(module) {
        if !attr.is(name) || attr.chip() != target.chip() {
            module.error(format!("{attr} is dropped, since the module is lowered for {target} alone")).warn();
        } else if chosen.is_none() {
            chosen = Some(attr);
        }
    }
    chosen.unwrap_or_else(|| TargetAttr::optimizing(name))
}

/// The user's list of features, with the one that the target `needs`, if any. That replaces the user's
/// wave size, and the user's PTX version unless it is later.
fn merge_features(written: &str, needs: &str) -> String {
    let is_replaced = |feature: &str| match ptx_version(feature) {
        Some(version) => ptx_version(needs).is_some_and(|needed| version <= needed),
        None => feature.contains("wavefrontsize"),
    };
    let mut features = Vec::new();
    for feature in written.split(',') {
        if !feature.is_empty() && !is_replaced(feature) && !features.contains(&feature) {
            features.push(feature);
        }
    }
    let has_later_ptx = features.iter().any(|feature| ptx_version(feature).is_some());
    if !has_later_ptx && !needs.is_empty() {
        features.push(needs);
    }
    features.join(",")
}

fn ptx_version(feature: &str) -> Option<u32> {
    feature.strip_prefix("+ptx")?.parse().ok()
}
