//! The steps of `--wb-lower`, each also a pass of its own.

use crate::{outline::outline, prepare, screen};
use std::collections::HashMap;
use warpbound_analysis::ranges::{Range, awaits_mapping};
use warpbound_bounds::{
    Analysis, GridBounds, Launch, Launches, TargetChoice, check_attached, infer_amdgpu_attributes,
    verify_launches, write_bounds,
};
use warpbound_indices::Wide;
use warpbound_ir::{Diagnostic, Failed, Op, Position, Root, report};
use warpbound_lower::{
    convert::{self, analyse},
    finish,
};
use warpbound_map::REPORT_INDEX;
use warpbound_ops::{Id, prelude::*};
use warpbound_target::{Target, Vendor};

/// The options of every step.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The chip.
    pub target: TargetChoice,
    /// For mapping. Its target is filled in from the one above.
    pub mapping: warpbound_map::Options,
    /// For bounds.
    pub bounds: warpbound_bounds::Options,
    /// Passes each memref as one pointer.
    pub bare_pointers: bool,
}

impl Settings {
    fn allows_any_grid(&self) -> bool {
        self.bounds.grid_bounds == GridBounds::Hardware
    }
}

/// One id that a kernel or its callees read.
pub struct IdReport {
    /// Which.
    pub id: Id,
    /// Its values.
    pub range: Range,
    /// Where the bound comes from.
    pub source: &'static str,
}

/// What became of one kernel.
pub struct KernelReport {
    /// Its module and name.
    pub name: [String; 2],
    /// Where it is.
    pub position: Option<Position>,
    /// The types of its arguments as written, with the rank of each memref.
    pub arguments: Vec<(String, Option<usize>)>,
    /// Its block, if there is only one.
    pub block: Option<[i32; 3]>,
    /// Its position in [`Lowered::mappings`].
    pub mapping: Option<usize>,
    /// The ids that it reads.
    pub ids: Vec<IdReport>,
    /// Its index math that stayed 64-bit.
    pub wide: Vec<Wide>,
}

/// What lowering decided, if the mapping options ask for reports.
#[derive(Default)]
pub struct Lowered {
    /// One for each kernel that had loops.
    pub mappings: Vec<warpbound_map::Report>,
    /// One for each kernel.
    pub kernels: Vec<KernelReport>,
}

fn failure(errors: Vec<Diagnostic<'_>>) -> Failed {
    report(errors).err().unwrap_or(Failed)
}

/// Runs the whole pipeline on what is at or under `root`.
pub fn lower(root: &mut Root<'_>, settings: &Settings) -> Result<Lowered, Failed> {
    root.edit(screen::check_lowerable)?;
    let mappings = map(root, settings)?;
    root.edit(|op| {
        if op.name() == "builtin.module" {
            report(outline(op, settings.bounds.grid_bounds))?;
        } else if let Some(launch) = op.find(|op| op.name() == "gpu.launch").first() {
            return Err(launch
                .error("a launch can only be outlined when the pass runs on its builtin.module")
                .emit());
        }
        // Stock's lowering of host code has no use for a forall either.
        let is_host =
            |op: &Op<'_>| op.is_function() && op.parent().is_some_and(|parent| parent.name() != "gpu.module");
        op.find_outermost(|op| op.is_function() || op.name() == "gpu.module")
            .into_iter()
            .filter(is_host)
            .for_each(warpbound_map::sequentialize_all);
        Ok(())
    })?;
    let devices = Devices::under(root, settings, None)?;
    // The host's views reach kernels, and size their launches.
    root.edit(crate::views::spell_out)?;
    prepare::expand_structured(root)?;
    root.for_each_device(|i, mut device| device.edit(|op| expand_own(op, devices.0[i].0)))?;
    verify(root, settings, true)?;
    let (needs_stock, kernels): (Vec<_>, Vec<_>) = root
        .for_each_device(|i, mut device| {
            let (target, launches) = &devices.0[i];
            device.edit(|op| {
                let kernels = optimize_device(op, *target, settings, launches)?;
                let needs_stock =
                    convert::convert(op, *target, settings.bounds, settings.bare_pointers, &[])?;
                Ok((needs_stock, kernels))
            })
        })?
        .into_iter()
        .unzip();
    devices.finish(root, settings, &needs_stock, true)?;
    Ok(Lowered { mappings, kernels: kernels.into_iter().flatten().collect() })
}

fn expand_own(device: Op<'_>, target: Target) -> Result<(), Failed> {
    prepare::expand_own(device, target.warp_size())?;
    if !target.is_amd() {
        warpbound_lower::private_atomics::avoid(device);
    }
    Ok(())
}

pub fn map(root: &mut Root<'_>, settings: &Settings) -> Result<Vec<warpbound_map::Report>, Failed> {
    root.edit(|op| {
        op.context().old_load(warpbound_map::DIALECTS);
        let target = settings.target.find(op)?;
        let options = warpbound_map::Options {
            target,
            warp_size: settings.target.warp_size.map(Into::into),
            ..settings.mapping.clone()
        };
        let mapped = warpbound_map::map_all(op, &options).map_err(failure)?;
        options.check().map_err(|message| op.error(message))?;
        Ok(mapped.reports)
    })
}

/// If bounds are `yet_to_write`, a kernel will still be given the sizes that it lacks.
pub fn verify(root: &mut Root<'_>, settings: &Settings, yet_to_write: bool) -> Result<(), Failed> {
    root.edit(|op| {
        report(verify_launches(op, settings.bounds, yet_to_write, |op| settings.target.require(op)))
    })
}

/// The target and launches of each `gpu.module`.
struct Devices(Vec<(Target, Vec<Launch>)>);

impl Devices {
    fn under(root: &mut Root<'_>, settings: &Settings, vendor: Option<Vendor>) -> Result<Self, Failed> {
        root.edit(|op| {
            let devices = op.device_modules();
            let mut found = Vec::new();
            for (&device, launches) in devices.iter().zip(Launches::under(op).by_device(&devices)) {
                let target = settings.target.require(device)?;
                if vendor.is_some_and(|vendor| vendor != target.vendor()) {
                    return Err(device.error(format!("{target} is not a chip of this pass's vendor")).emit());
                }
                screen::check_types(device)?;
                op.context().old_load(&[
                    "arith",
                    "llvm",
                    "memref",
                    "scf",
                    "simt",
                    if target.is_amd() { "rocdl" } else { "nvvm" },
                ]);
                found.push((target, launches));
            }
            Ok(Self(found))
        })
    }

    /// Runs stock's conversion where it is needed, then the last steps.
    fn finish(
        &self,
        root: &mut Root<'_>,
        settings: &Settings,
        needs_stock: &[bool],
        infers_attributes: bool,
    ) -> Result<(), Failed> {
        let mut pipelines = HashMap::<_, Vec<_>>::new();
        for (i, (target, _)) in self.0.iter().enumerate().filter(|entry| needs_stock[entry.0]) {
            pipelines.entry(finish::stock_passes(*target, settings.bare_pointers)).or_default().push(i);
        }
        if !pipelines.is_empty() {
            for (passes, is_needed) in finish::EARLIER_PASSES {
                root.run_passes_on_devices(passes, |i, device| needs_stock[i] && device.any(is_needed))?;
            }
        }
        for (passes, members) in pipelines {
            root.run_passes_on_devices(&passes, |i, _| members.binary_search(&i).is_ok())?;
        }
        let last_steps = |i: usize, op: Op<'_>| {
            let target = self.0[i].0;
            finish::finish(op, target, needs_stock[i])?;
            if infers_attributes && target.is_amd() {
                infer_amdgpu_attributes(op, target).map_err(failure)
            } else {
                Ok(())
            }
        };
        root.for_each_device(|i, mut device| device.edit(|op| last_steps(i, op))).map(drop)
    }
}

/// Writes a module's bounds and optimizes its indices.
fn optimize_device(
    device: Op<'_>,
    target: Target,
    settings: &Settings,
    launches: &[Launch],
) -> Result<Vec<KernelReport>, Failed> {
    let (analysis, reports) = (analyse(device, target, settings.bounds, launches)?, settings.mapping.reports);
    let mut kernels = if reports { describe(device, &analysis) } else { Vec::new() };
    write_bounds(&analysis, settings.bounds.grid_bounds);
    for scope in analysis.scopes.iter().filter(|scope| scope.op.name() != "llvm.func") {
        let wide = warpbound_indices::optimize(scope.op, Some(target), reports, settings.allows_any_grid());
        let is_concerned =
            |kernel: &&mut KernelReport| !scope.is_kernel || scope.op.symbol_name() == Some(&kernel.name[1]);
        kernels.iter_mut().filter(is_concerned).for_each(|kernel| kernel.wide.extend(wide.iter().cloned()));
    }
    Ok(kernels)
}

fn describe(device: Op<'_>, analysis: &Analysis<'_>) -> Vec<KernelReport> {
    let kernel = |scope: &warpbound_bounds::Scope<'_>| {
        let mapping = scope.op.int(REPORT_INDEX).map(|i| i as usize);
        scope.op.remove_attr(REPORT_INDEX);
        let readers = analysis
            .scopes
            .iter()
            .filter(|other| !other.is_kernel)
            .flat_map(|other| &other.ids)
            .map(|entry| (entry.1, None));
        let mut ids: Vec<_> = scope.ids.iter().map(|entry| (entry.1, Some(entry.2))).chain(readers).collect();
        ids.sort_by_key(|entry| (entry.0, entry.1.map(|range| (range.hi, range.lo))));
        let report = |(id, own): (Id, Option<Range>)| match own.filter(|&own| own != scope.bounds.range(id)) {
            Some(range) => IdReport { id, range, source: "its upper_bound or range" },
            None => IdReport { id, range: scope.bounds.range(id), source: scope.bounds.source(id) },
        };
        let mut ids: Vec<_> = ids.into_iter().map(report).collect();
        ids.dedup_by_key(|found| (found.id, found.range));
        let parameters = scope.op.attr("function_type").and_then(|ty| ty.as_type()?.old_signature());
        let parameters = parameters.map_or_else(
            || scope.op.body().arguments().iter().map(|value| value.ty()).collect(),
            |signature| signature.0,
        );
        KernelReport {
            name: [device, scope.op].map(|op| op.symbol_name().unwrap_or_default().to_owned()),
            position: scope.op.location().position(),
            arguments: parameters
                .iter()
                .map(|ty| (ty.to_string(), ty.memref().map(|ty| ty.shape.len())))
                .collect(),
            block: scope.bounds.exact_block(),
            mapping,
            ids,
            wide: Vec::new(),
        }
    };
    analysis.scopes.iter().filter(|scope| scope.is_kernel).map(kernel).collect()
}

/// Calls `work` on each module or function that holds device code, and on each `gpu.launch`.
fn for_each_analysis(
    root: &mut Root<'_>,
    settings: &Settings,
    work: impl Fn(&Analysis<'_>),
) -> Result<(), Failed> {
    root.edit(|root| {
        let (mut modules, launches) = (root.device_modules(), Launches::under(root));
        let reads_ids = |op: Op<'_>| {
            op.is_function()
                && (op.is_kernel()
                    || !op
                        .find_outermost(|op| op.name() == "gpu.launch" || Id::of(op).is_some())
                        .iter()
                        .all(|op| op.name() == "gpu.launch"))
        };
        let plain =
            root.find(|op| op.name() == "builtin.module" && op.body().ops().into_iter().any(reads_ids));
        modules.extend(plain.into_iter().chain(reads_ids(root).then_some(root)));
        let mut errors = Vec::new();
        for (&module, launches) in modules.iter().zip(launches.by_device(&modules)) {
            let target = settings.target.require(module)?;
            check_attached(module, target)?;
            Analysis::of(module, target, settings.bounds, &launches)
                .map_or_else(|found| errors.extend(found), |analysis| work(&analysis));
        }
        for (op, launch, _) in
            launches.all.iter().filter(|entry| entry.0.name() == "gpu.launch" && !awaits_mapping(entry.0))
        {
            Analysis::of_launch(*op, launch, settings.target.require(*op)?, settings.bounds)
                .map_or_else(|found| errors.extend(found), |analysis| work(&analysis));
        }
        report(errors)
    })
}

pub fn infer_bounds(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    for_each_analysis(root, settings, |analysis| write_bounds(analysis, settings.bounds.grid_bounds))
}

pub fn annotate_ranges(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    for_each_analysis(root, settings, warpbound_bounds::annotate_lowered)
}

pub fn optimize_indices(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    // Those ops take only operands that affine ops made.
    if root.edit(|op| op.any(prepare::is_structured_affine)) {
        root.run_passes("lower-affine")?;
    }
    if root.edit(|op| settings.target.find(op).map_err(Failed::from))?.is_some() {
        infer_bounds(root, settings)?;
    }
    root.edit(|root| {
        for function in
            root.find_outermost(|op| op.is_function()).into_iter().filter(|op| op.name() != "llvm.func")
        {
            let target = function
                .parent()
                .filter(|parent| parent.name() == "gpu.module")
                .map(|device| settings.target.find(device))
                .transpose()?;
            warpbound_indices::optimize(function, target.flatten(), false, settings.allows_any_grid());
        }
        Ok(())
    })
}

pub fn convert_for(vendor: Vendor, root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    root.edit(screen::check_lowerable)?;
    let devices = Devices::under(root, settings, Some(vendor))?;
    root.edit(|op| op.device_modules().into_iter().try_for_each(crate::views::spell_out))?;
    prepare::expand_structured(root)?;
    let needs_stock = root.for_each_device(|i, mut device| {
        let (target, launches) = &devices.0[i];
        device.edit(|op| {
            expand_own(op, *target)?;
            convert::convert(op, *target, settings.bounds, settings.bare_pointers, launches)
        })
    })?;
    devices.finish(root, settings, &needs_stock, false)
}

pub fn amdgpu_attributes(root: &mut Root<'_>, settings: &Settings) -> Result<(), Failed> {
    root.edit(|root| {
        let mut modules = root.device_modules();
        if modules.is_empty() {
            modules = root.find(|op| {
                (op.is_module() && op.body().ops().iter().any(|op| op.name() == "llvm.func"))
                    || (op == root && op.is_function())
            });
        }
        modules.into_iter().try_for_each(|module| {
            let target = settings.target.require(module)?;
            check_attached(module, target)?;
            infer_amdgpu_attributes(module, target).map_err(failure)
        })
    })
}
