//! Checks launches against the chip and their kernels.
//!
//! A size that is only known at run time fails when every value that it can have would.

use crate::{
    Analysis, Bounds, Launch, Launches, Options, Scope,
    analysis::{axis_name, contradiction, declare, uneven_clusters},
    attributes::{Subject, declarations},
    graph::CallGraph,
    is_uniform, static_shared_bytes,
};
use rustc_hash::FxHashMap;
use warpbound_analysis::ranges::{Range, written_range};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{Id, prelude::*};
use warpbound_target::Target;

/// Every fault of the launches and kernels at or under `root`. `target_of` gives an op's chip.
/// If bounds are `yet_to_write`, a kernel will still be given the sizes that it lacks.
pub fn verify_launches<'a>(
    root: Op<'a>,
    options: Options,
    yet_to_write: bool,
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
    let launches = Launches::under(root).all;
    let inline_bytes = bytes_of_inline_launches(launches.iter().map(|entry| entry.0));
    for (op, launch, device) in launches {
        let name = op.attr("kernel").and_then(|kernel| kernel.old_symbol_path()).map(|path| path.1);
        if let Some((scope, bytes, target)) = device.zip(name).and_then(|key| kernels.get(&key)) {
            let before = errors.len();
            errors.extend(check_limits(op, &launch, *bytes, *target));
            errors.extend(check_kernel(op, &launch, scope, *target, errors.len() == before));
            errors.extend(check_default_flat_size(op, &launch, scope.op).filter(|_| !yet_to_write));
        } else if let Ok(target) = target_of(op).map_err(|error| errors.push(error)) {
            let bytes = inline_bytes.get(&op).copied().unwrap_or(0);
            errors.extend(
                check_static_shared(op, bytes, target)
                    .into_iter()
                    .chain(check_limits(op, &launch, bytes, target)),
            );
            errors.extend(
                (op.region_count() > 0)
                    .then(|| Analysis::of_launch(op, &launch, target, options).err())
                    .flatten()
                    .unwrap_or_default(),
            );
        }
    }
    errors
}

/// The static shared memory of each `gpu.launch` among `launches`.
fn bytes_of_inline_launches<'a>(launches: impl Iterator<Item = Op<'a>>) -> FxHashMap<Op<'a>, u64> {
    let mut by_module = FxHashMap::<_, Vec<_>>::default();
    for launch in launches.filter(|op| op.region_count() > 0) {
        by_module
            .entry(launch.ancestors().find(|op| op.is_module()).unwrap_or(launch))
            .or_default()
            .push(launch);
    }
    let measure = |(module, launches): (Op<'a>, Vec<_>)| {
        launches.clone().into_iter().zip(static_shared_bytes(module, launches.into_iter()))
    };
    by_module.into_iter().flat_map(measure).collect()
}

/// Translation gives a `rocdl.kernel` that states no flat size one of at most 256.
fn check_default_flat_size<'a>(op: Op<'a>, launch: &Launch, kernel: Op<'a>) -> Option<Diagnostic<'a>> {
    let is_stated = declarations(kernel).iter().flatten().any(|found| found.name.contains("flat"));
    let threads = launch.block.iter().map(|size| size.lo.max(1)).fold(1, i128::saturating_mul);
    (kernel.name() == "llvm.func" && kernel.has("rocdl.kernel") && !is_stated && threads > 256).then(|| {
        op.error(format!("block size in all is {threads}, but a rocdl.kernel with no flat size allows 256"))
            .note(kernel.location(), "--wb-infer-bounds would give it one")
    })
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
        limits.check_signed(best(launch.grid), best(launch.block)).iter().map(ToString::to_string).collect();
    if let Some(cluster) = launch.cluster {
        problems.extend(limits.check_signed_cluster(best(cluster)).iter().map(ToString::to_string));
        problems.extend(uneven_clusters(launch.grid, cluster));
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
                uneven_clusters(launch.grid, [x, y, z]).for_each(|message| report(message, kernel.op));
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
