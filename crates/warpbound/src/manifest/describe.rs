//! Reads a manifest off a lowered module.

use super::{Argument, Formula, Kernel, Launch, Manifest, Parameter, Role, VERSION, formula::Deriver};
use crate::{Options, Target};
use std::collections::HashMap;
use warpbound_analysis::ranges::launch_sizes;
use warpbound_bounds::{Launches, static_shared_bytes};
use warpbound_driver::KernelReport;
use warpbound_ir::{Op, Type, Value};
use warpbound_ops::prelude::*;

impl Manifest {
    /// `reports` has one entry for each kernel, in order.
    pub(crate) fn describe(root: Op<'_>, reports: &[KernelReport], options: &Options) -> Self {
        let (mut launches, mut deriver) = (HashMap::<_, Vec<_>>::new(), None::<Deriver<'_>>);
        for (op, sizes, device) in Launches::under(root).all {
            let function = op.ancestors().find(|op| op.is_function()).unwrap_or(root);
            deriver.take_if(|deriver| deriver.function != function);
            launches
                .entry((device, sizes.kernel))
                .or_default()
                .push((op, launch(op, deriver.get_or_insert_with(|| Deriver::new(function)))));
        }
        let (mut kernels, mut reports) = (Vec::new(), reports.iter());
        for device in root.device_modules() {
            let functions: Vec<_> = device
                .body()
                .ops()
                .into_iter()
                .filter(|&op| op.is_function() && op.is_kernel() && op.region(0).entry().is_some())
                .collect();
            for ((&function, shared_bytes), report) in
                functions.iter().zip(static_shared_bytes(device, functions.iter().copied())).zip(&mut reports)
            {
                let name = function.symbol_name().unwrap_or_default().to_owned();
                let (ops, launches): (Vec<_>, Vec<_>) =
                    launches.remove(&(Some(device), name.clone())).into_iter().flatten().unzip();
                let constant = |formula: &Formula| u64::try_from(formula.evaluate(&|_| None)?).ok();
                let declared = || {
                    function
                        .ints("gpu.known_grid_size")?
                        .into_iter()
                        .map(|size| u64::try_from(size).ok())
                        .collect::<Option<Vec<_>>>()
                };
                let launched = launches
                    .first()
                    .filter(|first| launches.iter().all(|other| other.grid == first.grid))
                    .and_then(|first| first.grid.iter().map(constant).collect());
                let grid = launched.or_else(declared).and_then(|sizes| sizes.try_into().ok());
                let (block, arguments) = (
                    report.block.map(|sizes| sizes.map(|size| size as u64)),
                    arguments(function, report, ops.first().copied(), options),
                );
                kernels.push(Kernel { name, grid, block, shared_bytes, arguments, launches });
            }
        }
        let target = options.target();
        Self {
            version: VERSION,
            chip: target.to_string(),
            warp_size: target.warp_size(),
            code_object_version: target.code_object_version(),
            kernels,
        }
    }
}

/// The size and alignment in a packed parameter buffer, unless only the vendor's assembler knows.
fn parameter_layout(ty: Type<'_>, target: Target) -> Option<(u64, u64)> {
    let (bytes, alignment) = ty.old_layout()?;
    match (target.is_amd(), ty.pointer_space(), ty.int_bits()) {
        (true, Some(3 | 5), _) => Some((4, 4)),
        (true, _, Some(_)) => Some((bytes, alignment.min(8))),
        // ptxas aligns within its constant bank, where the parameters start at an offset of its own.
        (false, ..) if alignment > 16 => None,
        _ => Some((bytes, alignment)),
    }
}

fn arguments(
    function: Op<'_>,
    report: &KernelReport,
    launch: Option<Op<'_>>,
    options: &Options,
) -> Vec<Argument> {
    // A kernel that was lowered already has lost its memrefs, but a launch still has them.
    let passed = launch.map(|launch| {
        let types = launch.old_operand_groups()[11].iter().map(|value| value.ty()).collect::<Vec<_>>();
        types.iter().map(|ty| (ty.to_string(), ty.memref().map(|ty| ty.shape.len()))).collect::<Vec<_>>()
    });
    let written = passed.as_ref().unwrap_or(&report.arguments);
    let is_bare = written.len() == function.body().arguments().len();
    let (mut values, mut end) = (function.body().arguments().into_iter(), 0u64);
    let argument = |(mlir_type, rank): &(String, Option<usize>)| {
        let roles = match *rank {
            None => vec![Role::Value],
            Some(_) if is_bare => vec![Role::Data],
            Some(rank) => [Role::Allocation, Role::Data, Role::Offset]
                .into_iter()
                .chain((0..rank).map(Role::Size))
                .chain((0..rank).map(Role::Stride))
                .collect(),
        };
        let parameter = |(role, value): (Role, Value<'_>)| {
            let (bytes, alignment) = parameter_layout(value.ty(), options.target()).unwrap_or_else(|| {
                let message = format!("the manifest's offsets may not hold from this {mlir_type} on: pass each parameter on its own");
                value.location().error(message).warn();
                value.ty().old_layout().unwrap_or((8, 8))
            });
            let offset = end.next_multiple_of(alignment);
            end = offset + bytes;
            Parameter { role, offset, bytes }
        };
        Argument {
            mlir_type: mlir_type.clone(),
            parameters: roles.into_iter().zip(&mut values).map(parameter).collect(),
        }
    };
    written.iter().map(argument).collect()
}

fn launch<'a>(op: Op<'a>, deriver: &mut Deriver<'a>) -> Launch {
    let (groups, sizes) = (op.old_operand_groups(), launch_sizes(op));
    let [grid, block, cluster] =
        sizes.map(|sizes| sizes.map(|sizes| sizes.map(|size| deriver.formula(size))));
    let unknown = || [Formula::Unknown, Formula::Unknown, Formula::Unknown];
    let function = deriver.function;
    let mut around = op.ancestors().take_while(|&parent| parent != function);
    let has_branches = function.region(0).blocks().len() > 1;
    Launch {
        function: function.symbol_name().filter(|_| function.is_function()).map(Into::into),
        grid: grid.unwrap_or_else(unknown),
        block: block.unwrap_or_else(unknown),
        cluster,
        dynamic_shared_bytes: groups[10]
            .first()
            .map_or(Formula::Constant(0), |&bytes| deriver.formula(bytes)),
        arguments: groups[11].iter().map(|&value| deriver.formula(value)).collect(),
        in_control_flow: has_branches
            || !around.all(|parent| {
                parent.name() == "scf.if"
                    && is_not_empty(parent.operand(0), &sizes[0].map(Vec::from).unwrap_or_default(), 3)
            }),
    }
}

/// Whether a condition only asks that sizes of this grid are not zero.
fn is_not_empty<'a>(condition: Value<'a>, grid: &[Value<'a>], depth: u32) -> bool {
    let is_size = |count| {
        grid.iter().any(|&size| {
            size == count
                || size.old_produced_by("arith.minui").is_some_and(|clamp| clamp.operand(0) == count)
        })
    };
    match condition.producer() {
        Some(op) if op.name() == "arith.andi" && depth > 0 => {
            op.operands().into_iter().all(|part| is_not_empty(part, grid, depth - 1))
        }
        Some(op) => {
            warpbound_analysis::ranges::predicate_of(op) == Some(warpbound_ops::Predicate::Ne)
                && op.operand(1).constant() == Some(0)
                && is_size(op.operand(0))
        }
        None => false,
    }
}
