//! The sizes of a launch, and whether its sizes are final.

use warpbound_ir::{Op, Value};
use warpbound_ops::{
    Typed,
    mapping::{self, Item, Processor},
    prelude::*,
    scf,
};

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

/// Whether a launch holds mapped loops, so that its sizes are not final.
pub fn awaits_mapping(launch: Op<'_>) -> bool {
    launch.any(|op| op.cast::<scf::Forall>().is_some_and(|forall| forall.mapping().is_some()))
}

/// Whether a launch holds loops that may yet give it another grid.
pub(super) fn awaits_grid(launch: Op<'_>) -> bool {
    let names_blocks = |item: &Item| matches!(item, Item::Dim(dim) if dim.processor == Processor::Block);
    launch.any(|op| {
        op.cast::<scf::Forall>().is_some_and(|forall| mapping::read(forall).iter().any(names_blocks))
    })
}
