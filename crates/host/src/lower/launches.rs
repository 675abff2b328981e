//! Makes a call of each launch. Whoever runs the code defines the functions that are called.

use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, Diagnostic, Op, Value};
use warpbound_ops::{func, gpu, memref, prelude::*};
use warpbound_runtime::{LAUNCH_SLOTS, descriptor_fields, launch_symbol};

/// A lowered kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The name of its `gpu.module`.
    pub module: String,
    /// Its name there.
    pub name: String,
    /// How many it has, which tells how it takes memrefs.
    pub parameters: usize,
}

impl Kernel {
    /// Those of a lowered module, in the order of its device modules and of the kernels in them.
    pub fn all_of(root: Op<'_>) -> Vec<Self> {
        let name = |op: Op<'_>| op.symbol_name().unwrap_or_default().to_owned();
        let mut kernels = Vec::new();
        for device in root.device_modules() {
            for kernel in
                device.body().ops().into_iter().filter(|op| op.is_defined_function() && op.is_kernel())
            {
                let parameters = kernel.body().arguments().len();
                kernels.push(Self { module: name(device), name: name(kernel), parameters });
            }
        }
        kernels
    }
}

/// How a launch refers to a kernel.
#[derive(PartialEq, Eq, Hash)]
struct KernelName<'n> {
    module: &'n str,
    name: &'n str,
}

/// The launches of one module.
pub struct Launches<'a, 'k> {
    module: Op<'a>,
    kernels: &'k [Kernel],
    indices: FxHashMap<KernelName<'k>, usize>,
    /// How many have been made calls.
    count: usize,
}

impl<'a, 'k> Launches<'a, 'k> {
    pub fn new(module: Op<'a>, kernels: &'k [Kernel]) -> Self {
        let names = kernels.iter().map(|kernel| KernelName { module: &kernel.module, name: &kernel.name });
        Self { module, kernels, indices: names.zip(0..).collect(), count: 0 }
    }

    /// Declares a function for the launch, and calls it just before it.
    pub fn call(&mut self, launch: gpu::LaunchFunc<'a>) -> Result<(), Diagnostic<'a>> {
        let name =
            launch.kernel().symbol_path().map(|path| KernelName { module: path.root, name: path.leaf });
        let Some(index) = name.and_then(|name| self.indices.get(&name).copied()) else {
            return Err(launch.error("the kernel of this launch is not lowered"));
        };
        let at = Builder::before(*launch);
        let mut operands = sizes_of(launch).map(|size| size.unwrap_or_else(|| at.index(0))).to_vec();
        operands.extend(kernel_arguments(launch, &self.kernels[index])?);

        let callee = launch_symbol(index, self.count);
        self.count += 1;
        let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        let in_module = Builder::at_end(self.module.body(), launch.location());
        func::Func::new(in_module, &callee, at.context.function(&types, &[]))
            .sym_visibility("private")
            .build();
        func::Call::new(at, &operands, &callee).build();
        Ok(())
    }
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

/// What to pass for the kernel's parameters.
fn kernel_arguments<'a>(
    launch: gpu::LaunchFunc<'a>,
    kernel: &Kernel,
) -> Result<Vec<Value<'a>>, Diagnostic<'a>> {
    let mut arguments = launch.kernel_operands();
    let wanted = kernel.parameters;
    // A lowered call spreads a memref over the same values as a kernel that takes descriptors does.
    let spread: usize = arguments.iter().map(|&argument| values_when_lowered(argument)).sum();
    if spread == wanted {
        return Ok(arguments);
    }
    if arguments.len() != wanted {
        return Err(
            launch.error(format!("this launch passes {spread} values, but '{}' takes {wanted}", kernel.name))
        );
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
