//! Reads a manifest off a lowered module.

use super::{Formula, Kernel, Launch, Manifest, VERSION, derive::Deriver, launches, parameters};
use crate::Target;
use std::collections::HashMap;
use warpbound_bounds::{Launches, static_shared_bytes};
use warpbound_driver::{ARENA_BYTES, KernelReport};
use warpbound_ir::Op;
use warpbound_ops::{attrs, gpu, prelude::*};

/// Which kernel a launch names.
#[derive(PartialEq, Eq, Hash)]
struct KernelName<'a> {
    device: Op<'a>,
    name: String,
}

/// The launches of one kernel.
struct Launched<'a> {
    first: gpu::LaunchFunc<'a>,
    all: Vec<Launch>,
}

impl Manifest {
    /// `reports` has one entry for each kernel, in order.
    pub(crate) fn describe(root: Op<'_>, reports: &[KernelReport], target: Target) -> Self {
        let mut launches = launches_by_kernel(root);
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
                let first_launch = launched.as_ref().map(|launched| launched.first);
                let launches = launched.map(|launched| launched.all).unwrap_or_default();
                kernels.push(Kernel {
                    name,
                    grid: launched_grid(&launches).or_else(|| declared_grid(function)),
                    block: report.block.map(|sizes| sizes.map(|size| size as u64)),
                    shared_bytes,
                    arena_bytes: function.int(ARENA_BYTES).map_or(0, |bytes| bytes.max(0) as u64),
                    arguments: parameters::arguments(function, report, first_launch, target),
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
        }
    }
}

fn launches_by_kernel(root: Op<'_>) -> HashMap<KernelName<'_>, Launched<'_>> {
    let mut by_kernel = HashMap::new();
    // The launches of one host function come together, and share its analysis.
    let mut deriver = None::<Deriver<'_>>;
    for site in Launches::under(root).sites {
        let Some(op) = site.op.cast::<gpu::LaunchFunc>() else { continue };
        let Some(device) = site.device else { continue };
        let host = op.ancestors().find(|op| op.is_function()).unwrap_or(root);
        deriver.take_if(|deriver| deriver.function != host);
        let launch = launches::describe(op, deriver.get_or_insert_with(|| Deriver::new(host)));
        let kernel = KernelName { device, name: site.launch.kernel };
        by_kernel.entry(kernel).or_insert(Launched { first: op, all: Vec::new() }).all.push(launch);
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
    unsigned(function.ints(attrs::gpu::KNOWN_GRID_SIZE)?.try_into().ok()?)
}

fn unsigned(sizes: [i64; 3]) -> Option<[u64; 3]> {
    let [x, y, z] = sizes.map(|size| u64::try_from(size).ok());
    Some([x?, y?, z?])
}
