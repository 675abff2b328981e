//! Checks launches against the chip and their kernels.
//!
//! A size that is only known at run time fails when every value that it can have would.

use crate::{
    Analysis, Bounds, Launch, Launches, Options, Scope,
    analysis::{axis_name, contradiction, declare},
    attributes::{Subject, declarations},
    graph::CallGraph,
    is_uniform,
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Diagnostic, Op, Space, Symbols};
use warpbound_ranges::{Id, Range, written_range};
use warpbound_target::Target;

/// Every fault of the launches and kernels at or under `root`. `target_of` gives an op's chip.
pub fn verify_launches<'a>(
    root: Op<'a>,
    options: Options,
    target_of: impl Fn(Op<'a>) -> Result<Target, Diagnostic<'a>>,
) -> Vec<Diagnostic<'a>> {
    let (mut errors, mut kernels) = (Vec::new(), FxHashMap::default());
    let mut modules = root.device_modules();
    let holds_kernel = |op: Op<'a>| op.is_function() && op.is_kernel();
    modules.extend(
        (root.name() != "gpu.module"
            && (holds_kernel(root) || root.blocks().flat_map(|block| block.ops()).any(holds_kernel)))
        .then_some(root),
    );
    for module in modules {
        let Ok(target) = target_of(module).map_err(|error| errors.push(error)) else { continue };
        let (analysis, found) = Analysis::with_errors(module, target, options, &[]);
        errors.extend(found);
        let bytes = static_shared_bytes(
            module,
            analysis.scopes.iter().filter(|scope| scope.is_kernel).map(|scope| scope.op),
        );
        // A bound that a callee states holds for the whole launch.
        let states_bound = |entry: &(Op<'a>, Id, Range)| written_range(entry.0, entry.1).is_some();
        let (own, callees): (Vec<_>, Vec<_>) = analysis.scopes.into_iter().partition(|scope| scope.is_kernel);
        let stated: FxHashMap<_, Vec<_>> = callees
            .into_iter()
            .filter(|scope| scope.ids.iter().any(states_bound))
            .map(|scope| (scope.op, scope.ids))
            .collect();
        let graph = (!stated.is_empty()).then(|| CallGraph::of(module));
        for (mut scope, bytes) in own.into_iter().zip(bytes) {
            let reached = graph
                .iter()
                .flat_map(|graph| graph.reached_from(scope.op).into_iter().map(|i| graph.functions[i]));
            scope.ids.extend(
                reached.filter_map(|callee| stated.get(&callee)).flatten().copied().filter(states_bound),
            );
            errors.extend(check_static_shared(scope.op, bytes, target));
            kernels.insert((module, scope.op.symbol_name().unwrap_or_default()), (scope, bytes, target));
        }
    }
    for (op, launch, device) in Launches::under(root).all {
        let name = op.attr("kernel").and_then(|kernel| kernel.symbol_path()).map(|path| path.1);
        if let Some((scope, bytes, target)) = device.zip(name).and_then(|key| kernels.get(&key)) {
            let before = errors.len();
            errors.extend(check_limits(op, &launch, *bytes, *target));
            errors.extend(check_kernel(op, &launch, scope, *target, errors.len() == before));
        } else if let Ok(target) = target_of(op).map_err(|error| errors.push(error)) {
            let bytes = if op.region_count() > 0 { own_shared_bytes(op) } else { 0 };
            errors.extend(
                check_static_shared(op, bytes, target)
                    .into_iter()
                    .chain(check_limits(op, &launch, bytes, target)),
            );
            errors.extend(
                (op.region_count() > 0)
                    .then(|| Analysis::of_launch(op, &launch, target).err())
                    .flatten()
                    .unwrap_or_default(),
            );
        }
    }
    errors
}

fn check_static_shared(op: Op<'_>, bytes: u64, target: Target) -> Option<Diagnostic<'_>> {
    let limit = target.limits().static_shared_bytes;
    (bytes > limit).then(|| {
        op.error(format!(
            "the kernel has {bytes} bytes of static shared memory, above the limit of {limit} on {target}"
        ))
    })
}

fn check_limits<'a>(op: Op<'a>, launch: &Launch, static_bytes: u64, target: Target) -> Vec<Diagnostic<'a>> {
    let limits = target.limits();
    // The value nearest to being legal.
    let best = |sizes: [Range; 3]| sizes.map(|size| 1.clamp(size.lo, size.hi) as i64);
    let mut problems: Vec<_> =
        limits.check(best(launch.grid), best(launch.block)).iter().map(ToString::to_string).collect();
    if let Some(cluster) = launch.cluster {
        problems.extend(limits.check_cluster(best(cluster)).iter().map(ToString::to_string));
        problems.extend(uneven_clusters(launch, cluster));
    }
    let dynamic = launch.shared_bytes;
    if dynamic.hi < 0 {
        problems.push(format!("dynamic shared memory is {} bytes, below the minimum of 0", dynamic.hi));
    } else if dynamic.lo > 0 && dynamic.lo + i128::from(static_bytes) > limits.shared_bytes.into() {
        let total = dynamic.lo + i128::from(static_bytes);
        problems.push(format!(
            "shared memory is {total} bytes ({static_bytes} static and {} dynamic), above the limit of {}",
            dynamic.lo, limits.shared_bytes
        ));
    }
    problems.into_iter().map(|problem| op.error(format!("{problem} on {target}"))).collect()
}

fn uneven_clusters(launch: &Launch, cluster: [Range; 3]) -> impl Iterator<Item = String> {
    (0..3).filter_map(move |d| {
        let (grid, size) = (launch.grid[d].constant()?, cluster[d].constant().filter(|&size| size > 0)?);
        (grid % size != 0).then(|| {
            format!("grid size {} is {grid}, not a multiple of the cluster size {size}", axis_name(d))
        })
    })
}

fn check_kernel<'a>(
    op: Op<'a>,
    launch: &Launch,
    kernel: &Scope<'a>,
    target: Target,
    is_legal: bool,
) -> Vec<Diagnostic<'a>> {
    let mut errors = Vec::new();
    let mut report = |message: String, at: Op<'a>| {
        errors.push(op.error(message).note(at.location(), "that is declared here"))
    };
    let mut agrees = is_legal;
    for declaration in declarations(kernel.op).into_iter().flatten() {
        let sizes = match (declaration.subject, launch.cluster, declaration.sizes) {
            (Subject::Block, ..) => launch.block,
            (Subject::Grid, ..) => launch.grid,
            (Subject::Cluster, Some(cluster), _) => cluster,
            (Subject::Cluster, None, [Some(x), Some(y), Some(z), _]) => {
                uneven_clusters(launch, [x, y, z]).for_each(|message| report(message, kernel.op));
                continue;
            }
            (Subject::Cluster, ..) => continue,
        };
        let positive = sizes.map(|size| size.refined(Range::new(1, Range::ANY.hi)));
        let actual = [sizes[0], sizes[1], sizes[2], positive[0].times(positive[1]).times(positive[2])];
        let broken = (0..4).find_map(|d| {
            Some((d, declaration.sizes[d].filter(|declared| declared.meet(actual[d]).is_empty())?))
        });
        if let Some((d, declared)) = broken {
            agrees = false;
            report(
                format!(
                    "{} size {} is {}, but the kernel's {} allows {declared}",
                    declaration.subject.name(),
                    axis_name(d),
                    actual[d],
                    declaration.name
                ),
                kernel.op,
            );
        }
    }
    if agrees && !kernel.ids.is_empty() {
        let mut bounds = Bounds::of_chip(target);
        bounds.is_uniform = !target.is_amd() || is_uniform(kernel.op);
        declare(kernel.op, target, Options::default(), &mut bounds, &mut Vec::new());
        bounds.take_launch(launch);
        for &(reader, id, _) in kernel.ids.iter().filter(|entry| {
            !kernel.op.contains(entry.0) || contradiction(entry.0, entry.1, &kernel.bounds).is_none()
        }) {
            contradiction(reader, id, &bounds).into_iter().for_each(|message| report(message, reader));
        }
    }
    errors
}

/// The shared buffers that a function or launch makes itself.
fn own_shared_bytes(scope: Op<'_>) -> u64 {
    let mut buffers = scope.region(0).entry().map(|block| block.arguments()).unwrap_or_default();
    let parameters = scope
        .attr("function_type")
        .and_then(|ty| ty.as_type()?.signature())
        .map_or(0, |signature| signature.0.len());
    buffers.drain(..parameters.min(buffers.len()));
    let mut globals = FxHashSet::default();
    let makes = |op: Op<'_>| matches!(op.name(), "memref.alloc" | "memref.alloca");
    let found = scope.find(|op| {
        makes(op)
            || (op.name() == "memref.get_global" && !scope.is_function() && globals.insert(op.attr("name")))
    });
    buffers.extend(found.into_iter().map(|op| op.result(0)));
    let shared =
        buffers.iter().filter_map(|buffer| buffer.ty().memref()).filter(|ty| ty.space() == Space::Workgroup);
    shared.filter_map(|ty| ty.bytes()).fold(0, u64::saturating_add)
}

fn global_shared_bytes(global: Op<'_>) -> Option<u64> {
    match global.name() {
        "memref.global" => {
            global.attr("type")?.as_type()?.memref().filter(|ty| ty.space() == Space::Workgroup)?.bytes()
        }
        "llvm.mlir.global" if global.int("addr_space") == Some(3) => {
            Some(global.attr("global_type")?.as_type()?.layout()?.0)
        }
        _ => None,
    }
}

/// The static shared memory of each of a module's `kernels`, with that of all they call.
pub fn static_shared_bytes<'a>(module: Op<'a>, kernels: impl Iterator<Item = Op<'a>>) -> Vec<u64> {
    let (graph, symbols) = (CallGraph::of(module), Symbols::of(module));
    let has_globals =
        module.blocks().flat_map(|block| block.ops()).any(|op| global_shared_bytes(op).is_some());
    let named = |function: Op<'a>| {
        let readers = function
            .find(|op| has_globals && matches!(op.name(), "memref.get_global" | "llvm.mlir.addressof"));
        readers
            .into_iter()
            .flat_map(Op::symbol_refs)
            .filter_map(|name| symbols.get(name))
            .filter_map(|global| Some((global, global_shared_bytes(global)?)))
    };
    let own: Vec<Vec<_>> = graph
        .functions
        .iter()
        .map(|&function| {
            [(function, own_shared_bytes(function))]
                .into_iter()
                .filter(|own| own.1 > 0)
                .chain(named(function))
                .collect()
        })
        .collect();
    let is_used = own.iter().any(|buffers| !buffers.is_empty());
    let total = |kernel: Op<'a>| {
        let reached = if is_used { graph.reached_from(kernel) } else { Vec::new() };
        let buffers: FxHashMap<_, _> =
            reached.into_iter().flat_map(|function| own[function].iter().copied()).collect();
        buffers.into_values().fold(0, u64::saturating_add)
    };
    kernels.map(total).collect()
}
