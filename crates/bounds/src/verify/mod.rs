//! Checks launches against the chip and their kernels.
//!
//! A size that is only known at run time fails when every value that it can have would.

mod kernel;
mod limits;
mod stack;

use crate::{
    analysis::Analysis,
    launches::{LaunchSite, Launches},
    options::Options,
    shared::{SharedPiece, padded_bytes, shared_pieces},
};
use kernel::{Agreement, Kernel};
use rustc_hash::FxHashMap;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{gpu, prelude::*};
use warpbound_target::Target;

/// What becomes of a kernel that declares no block size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingSizes {
    /// [`write_bounds`](crate::write_bounds) will give it one that suits its launches.
    WillBeWritten,
    /// It gets the default of translation to LLVM IR, which its launches must then keep to.
    GetDefaults,
}

/// Every fault of the launches and kernels at or under `root`. `target_of` gives an op's chip.
pub fn launch_faults<'a>(
    root: Op<'a>,
    options: Options,
    missing_sizes: MissingSizes,
    target_of: impl Fn(Op<'a>) -> Result<Target, Diagnostic<'a>>,
) -> Vec<Diagnostic<'a>> {
    let mut errors = Vec::new();
    let mut kernels_by_module = FxHashMap::default();
    for module in kernel_holders(root) {
        match target_of(module) {
            Ok(target) => {
                let kernels = kernel::check_all(module, target, options, &mut errors);
                kernels_by_module.insert(module, kernels);
            }
            Err(error) => errors.push(error),
        }
    }

    let sites = Launches::under(root).sites;
    let inline_pieces = pieces_of_inline_launches(&sites);
    for site in &sites {
        let kernels = site.device.and_then(|device| kernels_by_module.get(&device));
        if let Some(kernel) = kernels.and_then(|kernels| kernels.get(site.launch.kernel.as_str())) {
            errors.extend(check_with_kernel(site, kernel, missing_sizes));
            continue;
        }
        let pieces = inline_pieces.get(&site.op).map_or(&[][..], Vec::as_slice);
        match target_of(site.op) {
            Ok(target) => errors.extend(check_alone(site, padded_bytes(pieces, target), target, options)),
            Err(error) => errors.push(error),
        }
    }
    errors
}

/// The `gpu.module`s, and `root` too if it is a kernel or holds one directly.
fn kernel_holders(root: Op<'_>) -> Vec<Op<'_>> {
    let mut holders = root.device_modules();
    let is_kernel = |op: Op<'_>| op.is_function() && op.is_kernel();
    let mut members = root.blocks().flat_map(|block| block.ops());
    if !root.is::<gpu::Module>() && (is_kernel(root) || members.any(is_kernel)) {
        holders.push(root);
    }
    holders
}

/// The faults of a `gpu.launch_func` whose kernel is known.
fn check_with_kernel<'a>(
    site: &LaunchSite<'a>,
    kernel: &Kernel<'a>,
    missing_sizes: MissingSizes,
) -> Vec<Diagnostic<'a>> {
    let mut errors = limits::check_launch(site, kernel.static_bytes, kernel.target);
    let is_legal = errors.is_empty();
    let agreement = kernel.check_declarations(site, &mut errors);
    // A size that is wrong already would only be reported again for each id op.
    if is_legal && agreement == Agreement::Agrees {
        kernel.check_id_bounds(site, &mut errors);
    }
    if missing_sizes == MissingSizes::GetDefaults {
        errors.extend(kernel.check_default_flat_size(site));
    }
    errors
}

/// The faults of a `gpu.launch`, or of a `gpu.launch_func` whose kernel cannot be seen.
fn check_alone<'a>(
    site: &LaunchSite<'a>,
    static_bytes: u64,
    target: Target,
    options: Options,
) -> Vec<Diagnostic<'a>> {
    let mut errors = Vec::new();
    errors.extend(limits::check_static_shared(site.op, static_bytes, target));
    errors.extend(limits::check_launch(site, static_bytes, target));
    if site.op.is::<gpu::Launch>()
        && let Err(in_body) = Analysis::of_launch(site.op, &site.launch, target, options)
    {
        errors.extend(in_body);
    }
    errors
}

/// The shared buffers of each `gpu.launch`. Those of one module are found together.
fn pieces_of_inline_launches<'a>(sites: &[LaunchSite<'a>]) -> FxHashMap<Op<'a>, Vec<SharedPiece<'a>>> {
    let mut by_module = FxHashMap::<_, Vec<_>>::default();
    for site in sites.iter().filter(|site| site.op.is::<gpu::Launch>()) {
        let module = site.op.ancestors().find(|op| op.is_module()).unwrap_or(site.op);
        by_module.entry(module).or_default().push(site.op);
    }
    let mut by_launch = FxHashMap::default();
    for (module, launches) in by_module {
        let pieces = shared_pieces(module, launches.iter().copied());
        by_launch.extend(launches.into_iter().zip(pieces));
    }
    by_launch
}
