//! Reads a manifest off a lowered module.

use super::{
    Formula, Function, Kernel, Launch, Manifest, VERSION,
    derive::Deriver,
    launches, parameters,
    steps::{LaunchedKernel, Reader},
};
use crate::Target;
use std::collections::HashMap;
use warpbound_bounds::{GIVEN_GRID, Launches, static_shared_bytes};
use warpbound_driver::{ARENA_BYTES, KernelReport};
use warpbound_ir::{Op, Symbols};
use warpbound_ops::{attrs, builtin, func, gpu, prelude::*};

/// Which kernel a launch names.
#[derive(PartialEq, Eq, Hash)]
struct KernelName<'a> {
    device: Op<'a>,
    name: String,
}

/// The launches of one kernel.
#[derive(Default)]
struct Launched<'a> {
    ops: Vec<gpu::LaunchFunc<'a>>,
    all: Vec<Launch>,
}

/// The analysis of each host function that has been read.
type Derivers<'a> = HashMap<Op<'a>, Deriver<'a>>;

impl Manifest {
    /// `reports` has one entry for each kernel, in order.
    pub(crate) fn describe(root: Op<'_>, reports: &[KernelReport], target: Target) -> Self {
        let mut derivers = Derivers::new();
        let mut launches = launches_by_kernel(root, &mut derivers);
        let mut by_launch = HashMap::new();
        let mut reports = reports.iter();
        let mut kernels = Vec::new();
        for device in root.device_modules() {
            let mut functions = device.body().ops();
            functions.retain(|op| op.is_defined_function() && op.is_kernel());
            let shared_bytes = static_shared_bytes(device, functions.iter().copied(), target);
            for (&function, shared_bytes) in functions.iter().zip(shared_bytes) {
                let Some(report) = reports.next() else { break };
                let name = function.symbol_name().unwrap_or_default().to_owned();
                let launched = launches.remove(&KernelName { device, name: name.clone() });
                let Launched { ops, all: launches } = launched.unwrap_or_default();
                let arguments = parameters::arguments(function, report, ops.first().copied(), target);
                let usages = parameters::usages(function, &arguments);
                let kernel =
                    LaunchedKernel { position: kernels.len(), usages, alignments: report.alignments.clone() };
                by_launch.extend(ops.iter().map(|op| (op.untyped(), kernel.clone())));
                kernels.push(Kernel {
                    name,
                    grid: launched_grid(&launches).or_else(|| declared_grid(function)),
                    block: report.block.map(|sizes| sizes.map(|size| size as u64)),
                    shared_bytes,
                    arena_bytes: function.int(ARENA_BYTES).map_or(0, |bytes| bytes.max(0) as u64),
                    arguments,
                    launches,
                });
            }
        }
        Self {
            version: VERSION,
            chip: target.to_string(),
            warp_size: target.warp_size(),
            code_object_version: target.code_object_version(),
            kernels,
            functions: describe_functions(root, &mut derivers, &by_launch),
        }
    }
}

/// Those of `module` and of the builtin modules in it.
fn describe_functions<'a>(
    module: Op<'a>,
    derivers: &mut Derivers<'a>,
    kernels: &HashMap<Op<'a>, LaunchedKernel>,
) -> Vec<Function> {
    let symbols = &Symbols::of(module);
    let mut functions = Vec::new();
    for op in module.body().ops() {
        if op.is::<builtin::Module>() {
            functions.extend(describe_functions(op, derivers, kernels));
        } else if op.is::<func::Func>() && op.is_defined_function() {
            let deriver = &mut derivers.remove(&op).unwrap_or_else(|| Deriver::new(op));
            functions.push(Reader { deriver, kernels, symbols }.function());
        }
    }
    functions
}

fn launches_by_kernel<'a>(
    root: Op<'a>,
    derivers: &mut Derivers<'a>,
) -> HashMap<KernelName<'a>, Launched<'a>> {
    let mut by_kernel = HashMap::<_, Launched<'a>>::new();
    for site in Launches::under(root).sites {
        let Some(op) = site.op.cast::<gpu::LaunchFunc>() else { continue };
        let Some(device) = site.device else { continue };
        let host = op.ancestors().find(|op| op.is_function()).unwrap_or(root);
        let launch = launches::describe(op, derivers.entry(host).or_insert_with(|| Deriver::new(host)));
        let kernel = KernelName { device, name: site.launch.kernel };
        let launched = by_kernel.entry(kernel).or_default();
        launched.ops.push(op);
        launched.all.push(launch);
    }
    by_kernel
}

/// The grid, if every launch has the same constant one.
fn launched_grid(launches: &[Launch]) -> Option<[u64; 3]> {
    let grid = &launches.first()?.grid;
    if launches.iter().any(|other| other.grid != *grid) {
        return None;
    }
    let [x, y, z] = grid.each_ref().map(|size: &Formula| size.evaluate(&|_| None));
    unsigned([x?, y?, z?])
}

fn declared_grid(function: Op<'_>) -> Option<[u64; 3]> {
    let sizes = function.ints(attrs::gpu::KNOWN_GRID_SIZE).or_else(|| function.ints(GIVEN_GRID))?;
    unsigned(sizes.try_into().ok()?)
}

fn unsigned(sizes: [i64; 3]) -> Option<[u64; 3]> {
    let [x, y, z] = sizes.map(|size| u64::try_from(size).ok());
    Some([x?, y?, z?])
}
