//! Replaces the `gpu` ops of host code. Everything runs in order, so their tokens mean nothing.

use crate::{
    abi::{LAUNCH_SLOTS, descriptor_fields, launch_symbol},
    tables::Kernel,
};
use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, Failed, Op, Value};
use warpbound_ops::{Dialect, Typed, func, gpu, memref, prelude::*};

/// Leaves no op of the `gpu` dialect under `root`, or reports the first that has no meaning here.
pub fn replace(root: Op<'_>, kernels: &[Kernel]) -> Result<(), Failed> {
    let index_of_kernel = index_by_name(kernels);
    let ops = root.find(|op| op.dialect() == Dialect::Gpu);
    for (serial, &op) in ops.iter().enumerate() {
        let Some(launch) = op.cast::<gpu::LaunchFunc>() else {
            build_memref_ops(op)?;
            continue;
        };
        let name =
            launch.kernel().symbol_path().map(|path| KernelName { module: path.root, name: path.leaf });
        let Some(&index) = name.and_then(|name| index_of_kernel.get(&name)) else {
            return Err(op.error("the kernel of this launch is not lowered").emit());
        };
        build_launch_call(root, launch, &kernels[index], &launch_symbol(index, serial))?;
    }
    refuse_escaping_tokens(&ops)?;
    for op in ops {
        op.erase();
    }
    Ok(())
}

/// How a launch refers to a kernel.
#[derive(PartialEq, Eq, Hash)]
struct KernelName<'n> {
    module: &'n str,
    name: &'n str,
}

fn index_by_name(kernels: &[Kernel]) -> FxHashMap<KernelName<'_>, usize> {
    let names = kernels.iter().map(|kernel| KernelName { module: &kernel.module, name: &kernel.name });
    names.zip(0..).collect()
}

/// Does, just before an op, what it does to memory.
fn build_memref_ops(op: Op<'_>) -> Result<(), Failed> {
    let at = Builder::before(op);
    match op.typed() {
        Typed::GpuAlloc(alloc) => {
            let buffer = memref::Alloc::new(at, alloc.memref().ty())
                .dynamic_sizes(&alloc.dynamic_sizes())
                .symbol_operands(&alloc.symbol_operands())
                .value();
            alloc.memref().replace_with(buffer);
        }
        Typed::GpuDealloc(dealloc) => {
            memref::Dealloc::new(at, dealloc.memref()).build();
        }
        Typed::GpuMemcpy(copy) => {
            memref::Copy::new(at, copy.src(), copy.dst()).build();
        }
        Typed::GpuMemset(fill) if fill.dst().ty().memref().is_some() => {
            let each = at.over_elements(fill.dst());
            memref::Store::new(each.inside, fill.value(), fill.dst(), &each.counters).build();
        }
        Typed::GpuWait(_)
        | Typed::GpuHostRegister(_)
        | Typed::GpuHostUnregister(_)
        | Typed::GpuSetDefaultDevice(_) => {}
        _ => return Err(op.error(format!("the simulator cannot model '{}' in host code", op.name())).emit()),
    }
    Ok(())
}

/// The only results still in use are tokens, which go away with the ops that take them.
fn refuse_escaping_tokens(ops: &[Op<'_>]) -> Result<(), Failed> {
    let mut users = ops.iter().flat_map(|op| op.results()).flat_map(Value::users);
    match users.find(|user| user.dialect() != Dialect::Gpu) {
        Some(user) => {
            Err(user.error(format!("the simulator cannot model a token in '{}'", user.name())).emit())
        }
        None => Ok(()),
    }
}

/// Declares `callee`, and calls it just before the launch.
fn build_launch_call<'a>(
    root: Op<'a>,
    launch: gpu::LaunchFunc<'a>,
    kernel: &Kernel,
    callee: &str,
) -> Result<(), Failed> {
    let at = Builder::before(*launch);
    let mut operands = Vec::new();
    for size in sizes_of(launch) {
        operands.push(size.unwrap_or_else(|| at.index(0)));
    }
    operands.extend(kernel_arguments(launch, kernel)?);

    let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
    let in_module = Builder::at_end(root.body(), launch.location());
    func::Func::new(in_module, callee, at.context.function(&types, &[])).sym_visibility("private").build();
    func::Call::new(at, &operands, callee).build();
    Ok(())
}

fn sizes_of(launch: gpu::LaunchFunc<'_>) -> [Option<Value<'_>>; LAUNCH_SLOTS] {
    [
        Some(launch.grid_size_x()),
        Some(launch.grid_size_y()),
        Some(launch.grid_size_z()),
        Some(launch.block_size_x()),
        Some(launch.block_size_y()),
        Some(launch.block_size_z()),
        launch.cluster_size_x(),
        launch.cluster_size_y(),
        launch.cluster_size_z(),
        launch.dynamic_shared_memory_size(),
    ]
}

/// What to pass for the kernel's parameters, whose number tells how it takes memrefs.
fn kernel_arguments<'a>(launch: gpu::LaunchFunc<'a>, kernel: &Kernel) -> Result<Vec<Value<'a>>, Failed> {
    let mut arguments = launch.kernel_operands();
    let wanted = kernel.parameters.len();
    // A lowered call spreads a memref over the same values as a kernel that takes descriptors does.
    let spread: usize = arguments.iter().map(|&argument| values_when_lowered(argument)).sum();
    if spread == wanted {
        return Ok(arguments);
    }
    if arguments.len() != wanted {
        let message = format!("this launch passes {spread} values, but '{}' takes {wanted}", kernel.name);
        return Err(launch.error(message).emit());
    }
    // The kernel takes bare pointers.
    let at = Builder::before(*launch);
    for argument in &mut arguments {
        if argument.ty().is_memref() {
            *argument = memref::ExtractAlignedPointerAsIndex::new(at, *argument).value();
        }
    }
    Ok(arguments)
}

fn values_when_lowered(argument: Value<'_>) -> usize {
    argument.ty().memref().map_or(1, |memref| descriptor_fields(memref.shape.len()))
}
