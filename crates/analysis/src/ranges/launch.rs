//! The sizes and ids of a launch, and whether its sizes are final.

use warpbound_ir::{Attr, Op, Value};
use warpbound_ops::{Id, IdKind, Typed, gpu, prelude::*, scf};

/// How an entry of a forall's `mapping` starts if it names blocks. The C API only gives its text.
const BLOCK_MAPPING: &str = "#gpu.block";

/// What the arguments of a launch's body hold, three to a kind.
const ARGUMENTS: [IdKind; 4] = [IdKind::Block, IdKind::Thread, IdKind::GridDim, IdKind::BlockDim];

/// What follows those in a launch that has clusters.
const CLUSTER_ARGUMENTS: [IdKind; 2] = [IdKind::Cluster, IdKind::ClusterSize];

/// The sizes that a launch is given, each along x, y and z.
#[derive(Clone, Copy)]
pub struct LaunchSizes<'a> {
    /// Blocks in the grid.
    pub grid: [Value<'a>; 3],
    /// Threads in a block.
    pub block: [Value<'a>; 3],
    /// Blocks in a cluster, if it has clusters.
    pub cluster: Option<[Value<'a>; 3]>,
}

impl<'a> LaunchSizes<'a> {
    /// Those of a `gpu.launch` or `gpu.launch_func`.
    pub fn of(op: Op<'a>) -> Option<Self> {
        // The two ops name their operands alike, but share no trait.
        macro_rules! read {
            ($launch:ident) => {{
                let cluster = || {
                    Some([$launch.cluster_size_x()?, $launch.cluster_size_y()?, $launch.cluster_size_z()?])
                };
                Self {
                    grid: [$launch.grid_size_x(), $launch.grid_size_y(), $launch.grid_size_z()],
                    block: [$launch.block_size_x(), $launch.block_size_y(), $launch.block_size_z()],
                    cluster: cluster(),
                }
            }};
        }
        match op.typed() {
            Typed::GpuLaunch(launch) => Some(read!(launch)),
            Typed::GpuLaunchFunc(launch) => Some(read!(launch)),
            _ => None,
        }
    }
}

/// [`LaunchSizes`] as a list: grid, block, and cluster if given.
pub fn launch_sizes(launch: Op<'_>) -> [Option<[Value<'_>; 3]>; 3] {
    LaunchSizes::of(launch).map_or([None; 3], |sizes| [Some(sizes.grid), Some(sizes.block), sizes.cluster])
}

/// The region arguments of a `gpu.launch` that are ids and sizes, each with what it holds.
pub fn launch_arguments(launch: Op<'_>) -> Vec<(Value<'_>, Id)> {
    let has_clusters = launch.cast::<gpu::Launch>().is_some_and(|launch| {
        launch.cluster_size_x().is_some()
            && launch.cluster_size_y().is_some()
            && launch.cluster_size_z().is_some()
    });
    let of_clusters: &[IdKind] = if has_clusters { &CLUSTER_ARGUMENTS } else { &[] };
    let kinds = ARGUMENTS.iter().chain(of_clusters);
    let ids = kinds.flat_map(|&kind| (0..3).map(move |axis| Id { kind, axis }));
    launch.body().arguments().into_iter().zip(ids).collect()
}

/// Whether a launch holds mapped loops, so that its sizes are not final.
pub fn awaits_mapping(launch: Op<'_>) -> bool {
    launch.any(|op| mapping_of(op).is_some())
}

/// Whether a launch holds loops that may yet give it another grid.
pub(super) fn awaits_grid(launch: Op<'_>) -> bool {
    let names_blocks =
        |mapping: Attr<'_>| mapping.items().iter().any(|id| id.text().starts_with(BLOCK_MAPPING));
    launch.any(|op| mapping_of(op).is_some_and(names_blocks))
}

fn mapping_of(op: Op<'_>) -> Option<Attr<'_>> {
    op.cast::<scf::Forall>()?.mapping()
}
