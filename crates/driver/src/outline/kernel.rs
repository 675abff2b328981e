//! Makes the `gpu.func` for a launch.

use super::isolation::Isolations;
use rustc_hash::FxHashMap;
use warpbound_analysis::ranges::{Facts, LaunchSizes, Range, WARP_SIZE, assume_range};
use warpbound_bounds::GridBounds;
use warpbound_ir::{Block, Builder, DYNAMIC, NamedAttr, Op, Value};
use warpbound_ops::{
    attrs, gpu,
    kernels::{BodyArguments, LaunchArgument, launch_arguments},
    prelude::*,
};

/// The op that holds a launch.
pub struct Host<'a> {
    op: Op<'a>,
    /// What is known of its values, from when that is first needed.
    facts: Option<Facts<'a>>,
    isolations: Isolations<'a>,
}

impl<'a> Host<'a> {
    /// A member of a builtin module.
    pub fn new(op: Op<'a>, isolations: Isolations<'a>) -> Self {
        Self { op, facts: None, isolations }
    }

    /// For a launch that names neither its module nor its kernel.
    pub fn default_kernel_name(&self) -> String {
        format!("{}_kernel", self.op.symbol_name().unwrap_or("main"))
    }

    fn facts(&mut self) -> &mut Facts<'a> {
        self.facts.get_or_insert_with(|| Facts::of(self.op))
    }

    /// The one value that an integer can have, as a static size of a buffer has.
    pub fn constant(&mut self, value: Value<'a>) -> Option<i64> {
        if !Facts::covers(value) {
            return None;
        }
        self.facts().range(value).constant()?.try_into().ok()
    }

    /// Tells a kernel what the host knows of the value that it passes as `parameter`.
    fn pass_facts(&mut self, at: Builder<'a>, passed: Value<'a>, parameter: Value<'a>) {
        if Facts::covers(passed) {
            assume_range(at, parameter, self.facts().range(passed));
        }
        let Some(ty) = passed.ty().memref() else { return };
        for (dim, &size) in ty.shape.iter().enumerate() {
            if size == DYNAMIC
                && let Some(range) = self.size_range(passed, dim)
            {
                let size = at.size_of(parameter, dim);
                assume_range(at, size, range);
            }
        }
    }

    /// The range of a buffer's size, if more is known than that it is not negative.
    fn size_range(&mut self, buffer: Value<'a>, dim: usize) -> Option<Range> {
        let facts = self.facts();
        let size = facts.size(buffer, dim)?;
        let any_size = Range::unsigned(63);
        Some(facts.algebra.range(size)).filter(|&range| range != any_size)
    }
}

/// Creates a kernel with no name yet, and moves the code of `launch` into it. Its parameters are the
/// `captured` values.
pub fn create<'a>(
    at: Builder<'a>,
    launch: gpu::Launch<'a>,
    captured: &[Value<'a>],
    host: &mut Host<'a>,
    grid_bounds: GridBounds,
) -> gpu::Func<'a> {
    let context = at.context;
    let buffers = BodyArguments::of_launch(launch);
    let types: Vec<_> = captured.iter().map(|value| value.ty()).collect();
    let sizes = LaunchSizes::of(*launch).expect("a launch has sizes");
    let block = constant_sizes(sizes.block);
    let cluster = sizes.cluster.and_then(constant_sizes);
    // A kernel that must suit any grid does not declare the one that it is launched with.
    let grid = constant_sizes(sizes.grid).filter(|_| grid_bounds != GridBounds::Hardware);
    // A pass that saw the loops on the host has recorded there the warp size that it relied on.
    let warp_size = launch.attr(WARP_SIZE).or(host.op.attr(WARP_SIZE));

    let kernel = gpu::Func::new(at, context.function(&types, &[]))
        .attrs(launch.discardable_attrs())
        .attrs(warp_size.map(|value| NamedAttr { name: WARP_SIZE, value }))
        .attr(attrs::gpu::KERNEL, context.unit())
        .attr(attrs::gpu::WORKGROUP_ATTRIBUTIONS, context.i64(buffers.shared.len() as i64))
        .known_grid_size(grid.as_deref())
        .known_block_size(block.as_deref())
        .known_cluster_size(cluster.as_deref())
        .build();

    let entry = kernel.body().add_block();
    let parameters = add_parameters(entry, captured);
    for buffer in buffers.shared.into_iter().chain(buffers.private) {
        buffer.replace_with(entry.add_argument(buffer.ty(), buffer.location()));
    }
    let inside = Builder::at_end(entry, launch.location());
    for &value in captured {
        host.pass_facts(inside, value, parameters[&value]);
    }
    host.isolations.mark(kernel, launch, captured);
    replace_ids_with_ops(launch, inside);
    move_code(launch, entry);
    adapt_code(kernel, &parameters);
    kernel
}

fn constant_sizes(sizes: [Value<'_>; 3]) -> Option<Vec<i32>> {
    sizes.iter().map(|size| i32::try_from(size.constant()?).ok()).collect()
}

/// Gives the parameter for each captured value.
fn add_parameters<'a>(entry: Block<'a>, captured: &[Value<'a>]) -> FxHashMap<Value<'a>, Value<'a>> {
    let mut parameters = FxHashMap::default();
    for &value in captured {
        parameters.insert(value, entry.add_argument(value.ty(), value.location()));
    }
    parameters
}

/// A launch has its ids and sizes as arguments, but a kernel reads them with ops.
fn replace_ids_with_ops<'a>(launch: gpu::Launch<'a>, at: Builder<'a>) {
    for LaunchArgument { value: argument, id } in launch_arguments(launch) {
        if argument.is_used() {
            argument.replace_with(id.build(at, None));
        }
    }
}

fn move_code<'a>(launch: gpu::Launch<'a>, entry: Block<'a>) {
    let blocks = launch.body().blocks();
    let (first, others) = blocks.split_first().expect("a launch has a body");
    for op in first.ops() {
        entry.append(op);
    }
    for block in others.iter().rev() {
        block.move_after(entry);
    }
}

/// Makes the moved code use the kernel's parameters, and end as a function does.
fn adapt_code<'a>(kernel: gpu::Func<'a>, parameters: &FxHashMap<Value<'a>, Value<'a>>) {
    for op in kernel.all() {
        for (position, operand) in op.operands().iter().enumerate() {
            if let Some(&parameter) = parameters.get(operand) {
                op.set_operand(position, parameter);
            }
        }
        if op.is::<gpu::Terminator>() {
            gpu::Return::new(Builder::before(op), &[]).build();
            op.erase();
        }
    }
}
