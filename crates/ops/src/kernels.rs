//! The arguments of the body of a kernel or a launch, which ODS does not describe.

use crate::{Id, IdKind, attrs::gpu::WORKGROUP_ATTRIBUTIONS, gpu};
use warpbound_ir::{Attr, NamedAttr, Op, Value};

/// On a `gpu.func` or `gpu.launch`: the least alignment in bytes of each of its first shared buffers.
pub const SHARED_ALIGNMENT: &str = "wb.shared_alignment";

/// What the first arguments of a launch's body hold, three to a kind.
const LAUNCH_IDS: [IdKind; 4] = [IdKind::Block, IdKind::Thread, IdKind::GridDim, IdKind::BlockDim];
/// What follows those in a launch that has clusters.
const CLUSTER_IDS: [IdKind; 2] = [IdKind::Cluster, IdKind::ClusterSize];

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
        Self::split(*launch, launch_ids(launch).count())
    }

    fn split(op: Op<'a>, plain_count: usize) -> Self {
        let mut plain = op.body().arguments();
        let mut shared = plain.split_off(plain_count.min(plain.len()));
        let shared_count = op.int(WORKGROUP_ATTRIBUTIONS).unwrap_or(0) as usize;
        let private = shared.split_off(shared_count.min(shared.len()));
        Self { plain, shared, private }
    }
}

/// Gives one parameter of a function an attribute, in place of any of that name.
pub fn set_parameter_attr<'a>(function: gpu::Func<'a>, parameter: usize, attr: NamedAttr<'a>) {
    let context = function.context();
    let mut all = function.arg_attrs().map(Attr::items).unwrap_or_default();
    all.resize(BodyArguments::of_function(function).plain.len(), context.dictionary(&[]));
    let mut entries = all[parameter].entries();
    entries.retain(|entry| entry.name != attr.name);
    entries.push(attr);
    all[parameter] = context.dictionary(&entries);
    function.set_arg_attrs(context.array(&all));
}

/// An argument of a launch's body that is an id or a size.
#[derive(Clone, Copy)]
pub struct LaunchArgument<'a> {
    /// The argument.
    pub value: Value<'a>,
    /// What it holds.
    pub id: Id,
}

/// The ids and sizes that the body of a launch is given.
pub fn launch_arguments(launch: gpu::Launch<'_>) -> Vec<LaunchArgument<'_>> {
    let values = Op::body(*launch).arguments().into_iter();
    values.zip(launch_ids(launch)).map(|(value, id)| LaunchArgument { value, id }).collect()
}

fn launch_ids(launch: gpu::Launch<'_>) -> impl Iterator<Item = Id> {
    let cluster = [launch.cluster_size_x(), launch.cluster_size_y(), launch.cluster_size_z()];
    let of_clusters: &[IdKind] = if cluster.iter().all(Option::is_some) { &CLUSTER_IDS } else { &[] };
    let kinds = LAUNCH_IDS.iter().chain(of_clusters);
    kinds.flat_map(|&kind| (0..3).map(move |axis| Id { kind, axis }))
}
