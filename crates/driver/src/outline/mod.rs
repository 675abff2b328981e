//! Moves the body of each `gpu.launch` into a kernel in a `gpu.module`.

mod alignment;
mod captures;
mod isolation;
mod kernel;
mod symbols;
mod unranked;

use isolation::Isolations;
use kernel::Host;
use symbols::{HostSymbols, is_launch, nested_launch};
use warpbound_analysis::{alignment::Alignments, effects::Summaries};
use warpbound_bounds::GridBounds;
use warpbound_ir::{Attr, Builder, Diagnostic, Op, Symbols, Value};
use warpbound_ops::{OpKind, attrs, gpu, prelude::*};

/// MLIR's verifier searches the module from its start for each launch, which takes quadratic time.
/// Past this many, kernels that name no symbols share modules, and those come first.
const MOST_SINGLE_MODULES: usize = 256;
const KERNELS_IN_A_BATCH: usize = 64;

/// How a kernel gets the constant globals that the host has named for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constants {
    /// Its module has a copy.
    InCode,
    /// As arguments.
    Passed,
}

/// Outlines the launches of `module` and of the builtin modules in it.
pub fn outline(module: Op<'_>, grid_bounds: GridBounds, constants: Constants) -> Vec<Diagnostic<'_>> {
    let mut errors = Vec::new();
    let mut hosts = Vec::new();
    for member in module.body().ops() {
        match member.kind() {
            OpKind::BuiltinModule => errors.extend(outline(member, grid_bounds, constants)),
            OpKind::GpuModule => errors.extend(member.find(is_launch).into_iter().map(nested_launch)),
            _ => hosts.extend(HostLaunches::of(member)),
        }
    }
    if hosts.is_empty() {
        return errors;
    }

    let count: usize = hosts.iter().map(|host| host.launches.len()).sum();
    let front = (count > MOST_SINGLE_MODULES).then(|| Builder::at_start(module.body(), module.location()));
    let mut outliner = Outliner {
        symbols: HostSymbols::of(module),
        alignments: Alignments::default(),
        errors,
        grid_bounds,
        constants,
        front,
        batch: None,
    };
    // Calls are followed before outlining changes the module.
    let mut summaries = Summaries::default();
    let isolations: Vec<_> =
        hosts.iter().map(|host| Isolations::take(host.op, &host.launches, &mut summaries)).collect();
    for (host, isolations) in hosts.into_iter().zip(isolations) {
        outliner.outline_all(host, isolations);
    }
    module.set_attr(attrs::gpu::CONTAINER_MODULE, module.context().unit());
    outliner.symbols.erase_unused_originals();
    outliner.errors
}

/// A member of the module that has launches: most often a function.
struct HostLaunches<'a> {
    op: Op<'a>,
    launches: Vec<gpu::Launch<'a>>,
}

impl<'a> HostLaunches<'a> {
    fn of(op: Op<'a>) -> Option<Self> {
        let outermost = op.find_outermost(Op::is::<gpu::Launch>);
        let launches: Vec<_> = outermost.into_iter().filter_map(Op::cast).collect();
        (!launches.is_empty()).then_some(Self { op, launches })
    }
}

/// A device module that takes kernels.
struct Destination<'a> {
    module: gpu::Module<'a>,
    /// Its symbols, from when its first kernel is named.
    symbols: Option<Symbols<'a>>,
    /// How many kernels it has.
    kernels: usize,
}

impl<'a> Destination<'a> {
    /// Names a kernel that is in the module, and gives the reference to it.
    fn name_kernel(&mut self, kernel: gpu::Func<'a>, wanted: &str) -> Attr<'a> {
        let symbols = self.symbols.get_or_insert_with(|| Symbols::of(*self.module));
        let name = symbols.define(*kernel, wanted);
        self.kernels += 1;
        kernel.context().nested_symbol(self.module.sym_name(), name)
    }
}

/// Outlines the launches of one builtin module.
struct Outliner<'a> {
    symbols: HostSymbols<'a>,
    alignments: Alignments<'a>,
    errors: Vec<Diagnostic<'a>>,
    grid_bounds: GridBounds,
    constants: Constants,
    /// Where shared modules go, if kernels are to share them.
    front: Option<Builder<'a>>,
    /// The shared module that has room for more.
    batch: Option<Destination<'a>>,
}

impl<'a> Outliner<'a> {
    fn outline_all(&mut self, HostLaunches { op, launches }: HostLaunches<'a>, isolations: Isolations<'a>) {
        let beside_host = if op.is_function() { Builder::after(op) } else { Builder::before(op) };
        let mut host = Host::new(op, isolations);
        for launch in launches {
            unranked::hoist_reads(launch);
            let captured = captures::gather(launch, &mut host, &self.symbols, self.constants);
            match self.front {
                Some(front) if !names_symbols(launch) => {
                    self.outline_into_batch(launch, &captured, &mut host, front)
                }
                _ => {
                    let mut own = self.create_module(launch, &host, beside_host);
                    self.outline_into(&mut own, launch, &captured, &mut host);
                }
            }
        }
    }

    fn outline_into_batch(
        &mut self,
        launch: gpu::Launch<'a>,
        captured: &[Value<'a>],
        host: &mut Host<'a>,
        front: Builder<'a>,
    ) {
        let mut batch = self.batch.take().unwrap_or_else(|| self.create_module(launch, host, front));
        self.outline_into(&mut batch, launch, captured, host);
        if batch.kernels < KERNELS_IN_A_BATCH {
            self.batch = Some(batch);
        }
    }

    /// An empty module, named after the launch that will be its first kernel.
    fn create_module(
        &mut self,
        launch: gpu::Launch<'a>,
        host: &Host<'a>,
        at: Builder<'a>,
    ) -> Destination<'a> {
        let default_name = host.default_kernel_name();
        let name = launch.module().or(launch.function()).unwrap_or(&default_name);
        let module = gpu::Module::new(at.located(launch.location()), name).build();
        module.body_region().add_block();
        self.symbols.define(*module, name);
        Destination { module, symbols: None, kernels: 0 }
    }

    fn outline_into(
        &mut self,
        destination: &mut Destination<'a>,
        launch: gpu::Launch<'a>,
        captured: &[Value<'a>],
        host: &mut Host<'a>,
    ) {
        let at = Builder::at_end(destination.module.body(), launch.location());
        let kernel = kernel::create(at, launch, captured, host, self.grid_bounds);
        alignment::declare(kernel, captured, &mut self.alignments);
        self.errors.extend(self.symbols.copy_those_named_by(*kernel, at));

        // Unless the launch names it, the first kernel of a module has the module's name.
        let default_name = if destination.kernels == 0 {
            destination.module.sym_name().to_owned()
        } else {
            host.default_kernel_name()
        };
        let reference = destination.name_kernel(kernel, launch.function().unwrap_or(&default_name));
        replace_with_call(launch, reference, captured);
    }
}

fn names_symbols(launch: gpu::Launch<'_>) -> bool {
    launch.any(|op| !op.symbol_refs().is_empty())
}

fn replace_with_call<'a>(launch: gpu::Launch<'a>, kernel: Attr<'a>, arguments: &[Value<'a>]) {
    let call = gpu::LaunchFunc::new(
        Builder::before(*launch),
        launch.grid_size_x(),
        launch.grid_size_y(),
        launch.grid_size_z(),
        launch.block_size_x(),
        launch.block_size_y(),
        launch.block_size_z(),
        kernel,
    )
    .cluster_size_x(launch.cluster_size_x())
    .cluster_size_y(launch.cluster_size_y())
    .cluster_size_z(launch.cluster_size_z())
    .dynamic_shared_memory_size(launch.dynamic_shared_memory_size())
    .kernel_operands(arguments)
    .async_dependencies(&launch.async_dependencies())
    .async_token_type(launch.async_token().map(Value::ty))
    .build();
    launch.replace_with(&call.results());
}
