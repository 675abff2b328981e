//! Creating launches, and reading and changing the sizes and buffers of a kernel.

use crate::options::shape_of;
use warpbound_ir::{Builder, Location, Op, Type, Use, Value};
use warpbound_ops::{
    Typed,
    attrs::gpu::WORKGROUP_ATTRIBUTIONS,
    gpu,
    kernels::{BodyArguments, SHARED_ALIGNMENT},
    prelude::*,
};

/// On a launch of one thread: the block to give it when its threads are mapped.
pub const POSTPONED_BLOCK: &str = "wb.block_dims";

/// On a launch of one thread: its block loops have been spread, and its threads are yet to be mapped.
pub const BLOCKS_SPREAD: &str = "wb.blocks_spread";

/// Unasked, lowering aligns a shared buffer to its size's lowest set bit, up to this many bytes.
const USUAL_ALIGNMENT: u64 = 16;
/// The block id, thread id, grid size and block size, each along x, y and z.
const LAUNCH_ID_ARGUMENTS: usize = 12;

/// Creates an empty `gpu.launch`.
pub fn create_launch<'a>(at: Builder<'a>, grid: [Value<'a>; 3], block: [Value<'a>; 3]) -> Op<'a> {
    let [grid_x, grid_y, grid_z] = grid;
    let [block_x, block_y, block_z] = block;
    let launch = gpu::Launch::new(at, grid_x, grid_y, grid_z, block_x, block_y, block_z)
        .attr(WORKGROUP_ATTRIBUTIONS, at.context.i64(0))
        .build();
    let body = launch.body().add_block();
    for _ in 0..LAUNCH_ID_ARGUMENTS {
        body.add_argument(at.context.index(), at.location);
    }
    gpu::Terminator::new(Builder::at_end(body, at.location)).build();
    launch.untyped()
}

/// A `gpu.launch` or a `gpu.func`.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    op: Op<'a>,
}

impl<'a> Kernel<'a> {
    /// Views an op, which must be one of the two.
    pub fn of(op: Op<'a>) -> Self {
        Self { op }
    }

    /// The op.
    pub fn op(self) -> Op<'a> {
        self.op
    }

    pub(crate) fn is_launch(self) -> bool {
        self.op().is::<gpu::Launch>()
    }

    /// Whether it is a launch that gives a cluster size.
    pub(crate) fn has_clusters(self) -> bool {
        self.op().cast::<gpu::Launch>().is_some_and(|launch| launch.cluster_size_x().is_some())
    }

    /// Its grid, if that is constant and positive.
    pub fn grid(self) -> Option<[u64; 3]> {
        match self.op().typed() {
            Typed::GpuLaunch(launch) => constant_shape(grid_operands(launch)),
            Typed::GpuFunc(function) => positive_shape(&function.known_grid_size()?),
            _ => None,
        }
    }

    /// Its block, if that is constant and positive.
    pub fn block(self) -> Option<[u64; 3]> {
        match self.op().typed() {
            Typed::GpuLaunch(launch) => constant_shape(block_operands(launch)),
            Typed::GpuFunc(function) => positive_shape(&function.known_block_size()?),
            _ => None,
        }
    }

    /// Gives a launch this grid. A function's sizes are its callers' business, and stay.
    pub(crate) fn set_grid(self, shape: [u64; 3]) {
        if let Some(launch) = self.op().cast() {
            set_shape(grid_operands(launch), shape);
        }
    }

    /// Gives a launch this block.
    pub(crate) fn set_block(self, shape: [u64; 3]) {
        if let Some(launch) = self.op().cast() {
            set_shape(block_operands(launch), shape);
        }
    }

    /// The arguments of its body.
    pub(crate) fn arguments(self) -> BodyArguments<'a> {
        match self.op().typed() {
            Typed::GpuLaunch(launch) => BodyArguments::of_launch(launch),
            Typed::GpuFunc(function) => BodyArguments::of_function(function),
            _ => unreachable!("{} is not a launch or a gpu.func", self.op().name()),
        }
    }

    /// The bytes of its shared buffers.
    pub(crate) fn shared_bytes(self) -> u64 {
        let buffers = self.arguments().shared;
        buffers.iter().filter_map(|buffer| buffer.ty().memref()?.bytes()).fold(0, u64::saturating_add)
    }

    /// Adds a shared buffer.
    pub(crate) fn add_shared(self, ty: Type<'a>, location: Location<'a>, alignment: u64) -> Value<'a> {
        let op = self.op();
        let BodyArguments { plain, shared, .. } = self.arguments();
        op.set_attr(WORKGROUP_ATTRIBUTIONS, op.context().i64(shared.len() as i64 + 1));
        if alignment > USUAL_ALIGNMENT {
            let mut alignments = op.ints(SHARED_ALIGNMENT).unwrap_or_default();
            alignments.resize(shared.len(), 1);
            alignments.push(alignment as i64);
            op.set_attr(SHARED_ALIGNMENT, op.context().i64s(&alignments));
        }
        op.body().insert_argument(plain.len() + shared.len(), ty, location)
    }
}

fn grid_operands(launch: gpu::Launch<'_>) -> [Use<'_>; 3] {
    [launch.grid_size_x_use(), launch.grid_size_y_use(), launch.grid_size_z_use()]
}

fn block_operands(launch: gpu::Launch<'_>) -> [Use<'_>; 3] {
    [launch.block_size_x_use(), launch.block_size_y_use(), launch.block_size_z_use()]
}

fn constant_shape(operands: [Use<'_>; 3]) -> Option<[u64; 3]> {
    let [x, y, z] = operands.map(|operand| operand.value().constant());
    positive_shape(&[x?, y?, z?])
}

fn positive_shape(sizes: &[i64]) -> Option<[u64; 3]> {
    if sizes.iter().all(|&size| size > 0) { shape_of(sizes) } else { None }
}

/// Sets three operands to constants, unless they have those values already.
fn set_shape(operands: [Use<'_>; 3], shape: [u64; 3]) {
    if constant_shape(operands) == Some(shape) {
        return;
    }
    for (operand, size) in operands.into_iter().zip(shape) {
        operand.set(Builder::before(operand.user).index(size as i64));
    }
}
