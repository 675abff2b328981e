//! The arguments of the body of a kernel or a launch, which ODS does not describe.

use crate::{attrs::gpu::WORKGROUP_ATTRIBUTIONS, gpu};
use warpbound_ir::{Op, Value};

/// On a `gpu.func` or `gpu.launch`: the least alignment in bytes of each of its first shared buffers.
pub const SHARED_ALIGNMENT: &str = "wb.shared_alignment";

/// Along each of three axes, a launch has the ids and sizes of its blocks and threads.
const LAUNCH_IDS: usize = 12;
/// A launch with clusters has their ids and sizes too.
const CLUSTER_IDS: usize = 6;

/// The arguments of a body, in their three groups.
pub struct BodyArguments<'a> {
    /// A function's parameters, or a launch's ids and sizes.
    pub plain: Vec<Value<'a>>,
    /// The buffers that a block shares.
    pub shared: Vec<Value<'a>>,
    /// The buffers that each thread has.
    pub private: Vec<Value<'a>>,
}

impl<'a> BodyArguments<'a> {
    /// Those of a function.
    pub fn of_function(function: gpu::Func<'a>) -> Self {
        let parameters = function.function_type().signature().map_or(0, |signature| signature.inputs.len());
        Self::split(*function, parameters)
    }

    /// Those of a launch.
    pub fn of_launch(launch: gpu::Launch<'a>) -> Self {
        let cluster = [launch.cluster_size_x(), launch.cluster_size_y(), launch.cluster_size_z()];
        let cluster_ids = if cluster.iter().all(Option::is_some) { CLUSTER_IDS } else { 0 };
        Self::split(*launch, LAUNCH_IDS + cluster_ids)
    }

    fn split(op: Op<'a>, plain_count: usize) -> Self {
        let mut plain = op.body().arguments();
        let mut shared = plain.split_off(plain_count.min(plain.len()));
        let shared_count = op.int(WORKGROUP_ATTRIBUTIONS).unwrap_or(0) as usize;
        let private = shared.split_off(shared_count.min(shared.len()));
        Self { plain, shared, private }
    }
}
