//! Infers which hidden inputs each AMDGPU function can do without, and its launch facts.
//!
//! A missing `amdgpu-no-*` attribute is safe and a false one gives wrong values, so every doubt
//! removes one. Needs flow up the call graph, and launch facts flow down.

mod implicit;
mod needs;

use crate::{
    Analysis, Options,
    attributes::{FLAT_SIZE, MOST_GROUPS, UNIFORM, convention, numbers, passthrough, set_passthrough},
    graph::{CallGraph, has_body, linkage},
    is_uniform, set_string_attr, string_attr,
    targets::pin_version,
};
use needs::{ALL, INPUTS, Inputs, Needs};
use warpbound_ir::{Builder, Diagnostic, Op};
use warpbound_ops::IdKind;
use warpbound_ops::prelude::*;
use warpbound_target::Target;

fn is_graphics(function: Op<'_>) -> bool {
    let convention = convention(function);
    convention.starts_with("amdgpu_") && convention != "amdgpu_kernelcc"
}

fn is_internal(function: Op<'_>) -> bool {
    matches!(linkage(function).as_str(), "internal" | "private")
}

/// Whether the body in this module is the one that will run.
fn is_exact(function: Op<'_>) -> bool {
    has_body(function) && (is_internal(function) || linkage(function) == "external")
}

fn written(function: Op<'_>) -> Inputs {
    let bit = |(name, _): (&str, &str)| {
        INPUTS.iter().position(|input| name.strip_prefix("amdgpu-no-") == Some(input))
    };
    passthrough(function).filter_map(bit).fold(0, |all, bit| all | 1 << bit)
}

/// Runs on the `llvm.func`s of one module.
pub fn infer_amdgpu_attributes(module: Op<'_>, target: Target) -> Result<(), Vec<Diagnostic<'_>>> {
    let Some(version) = target.code_object_version() else {
        return Err(vec![
            module.error(format!("AMDGPU attributes need an AMD chip, but the chip is {target}")),
        ]);
    };
    // An id along a dimension of size one is zero, and needs no register.
    // Bounds that contradict each other are for other passes to report, and prove nothing.
    for scope in Analysis::of(module, target, Options::default(), &[])
        .map(|analysis| analysis.scopes)
        .unwrap_or_default()
    {
        for (op, id, range) in scope.ids {
            if matches!(id.kind, IdKind::Thread | IdKind::Block)
                && op.old_dialect() != "gpu"
                && scope.bounds.range(id).hi == 0
                && range.hi == 0
            {
                let ty = op.result(0).ty();
                op.replace_with(&[Builder::before(op)
                    .op("llvm.mlir.constant", &[])
                    .attr("value", ty.attr(0))
                    .value(ty)]);
            }
        }
    }
    let graph = CallGraph::of(module);
    if graph.functions.iter().any(|function| function.name() == "llvm.func") && module.is_module() {
        pin_version(module, version).map_err(|error| vec![error])?;
    }
    disclaim_inputs(&graph, target);
    pass_down_launch_facts(&graph);
    Ok(())
}

fn disclaim_inputs(graph: &CallGraph<'_>, target: Target) {
    let count = graph.functions.len();
    let promised: Vec<_> = graph.functions.iter().map(|&function| written(function)).collect();
    let is_open =
        |function: Op<'_>| function.name() != "llvm.func" || !is_exact(function) || is_graphics(function);
    let (mut needs, mut callers) = (Vec::new(), vec![Vec::new(); count]);
    for (i, &function) in graph.functions.iter().enumerate() {
        let (mut own, callees) = Needs::of(function, graph, target);
        own.possible |= if is_open(function) { ALL } else { 0 };
        callees.into_iter().for_each(|callee| callers[callee].push(i));
        needs.push(own);
    }
    // What a function promises is trusted, unless it is certainly false.
    let shown = |needs: Needs, promised: Inputs| Needs {
        certain: needs.certain,
        possible: needs.certain | (needs.possible & !promised),
    };
    // Each function comes back at most once for each of its bits.
    let mut work: Vec<_> = (0..count).collect();
    while let Some(callee) = work.pop() {
        let passed = shown(needs[callee], promised[callee]);
        for &caller in &callers[callee] {
            let both = Needs {
                certain: needs[caller].certain | passed.certain,
                possible: needs[caller].possible | passed.possible,
            };
            work.extend((std::mem::replace(&mut needs[caller], both) != both).then_some(caller));
        }
    }

    let names = INPUTS.map(|input| format!("amdgpu-no-{input}"));
    for (i, &function) in
        graph.functions.iter().enumerate().filter(|entry| entry.1.name() == "llvm.func" && has_body(*entry.1))
    {
        let with = |inputs: Inputs| {
            names
                .iter()
                .enumerate()
                .filter(move |entry| inputs >> entry.0 & 1 == 1)
                .map(|entry| entry.1.as_str())
        };
        for stale in with(promised[i] & needs[i].certain) {
            function
                .error(format!(
                    "\"{stale}\" is removed, because this function or one that it calls needs that input"
                ))
                .warn();
        }
        let unused = ALL & !shown(needs[i], promised[i]).possible;
        if unused != promised[i] {
            let others = passthrough(function).filter(|entry| !names.iter().any(|name| name == entry.0));
            set_passthrough(function, &others.chain(with(unused).map(|name| (name, ""))).collect::<Vec<_>>());
        }
    }
}

#[derive(Clone, PartialEq)]
struct LaunchFacts {
    flat_size: [i64; 2],
    most_groups: [i64; 3],
    is_uniform: bool,
}

const NOTHING_KNOWN: LaunchFacts =
    LaunchFacts { flat_size: [1, 1024], most_groups: [u32::MAX as i64; 3], is_uniform: false };

fn declared<const N: usize>(text: Option<&str>) -> Option<[i64; N]> {
    numbers(text?)?.try_into().ok()
}

fn flat_size(function: Op<'_>) -> Option<[i64; 2]> {
    declared(string_attr(function, FLAT_SIZE).or(function.string("rocdl.flat_work_group_size")))
        .or(function.int("rocdl.max_flat_work_group_size").map(|most| [1, most]))
        .or(function.has("rocdl.kernel").then_some([1, 256]))
}

fn pass_down_launch_facts(graph: &CallGraph<'_>) {
    let has_known_callers = |i: usize| {
        is_internal(graph.functions[i]) && !graph.is_address_taken(i) && !graph.functions[i].is_kernel()
    };
    let cover = |facts: &mut LaunchFacts, other: &LaunchFacts| {
        facts.flat_size =
            [facts.flat_size[0].min(other.flat_size[0]), facts.flat_size[1].max(other.flat_size[1])];
        facts.most_groups = [0, 1, 2].map(|d| facts.most_groups[d].max(other.most_groups[d]));
        facts.is_uniform &= other.is_uniform;
    };
    let own = |i: usize| (!has_known_callers(i)).then_some(NOTHING_KNOWN);
    let finish = |i: usize, callers: Option<LaunchFacts>| {
        let (function, facts) = (graph.functions[i], callers?);
        Some(LaunchFacts {
            flat_size: flat_size(function).unwrap_or(facts.flat_size),
            most_groups: declared(string_attr(function, MOST_GROUPS)).unwrap_or(facts.most_groups),
            is_uniform: if function.is_kernel() { is_uniform(function) } else { facts.is_uniform },
        })
    };
    for (&function, facts) in graph.functions.iter().zip(graph.flow_down(own, cover, finish)) {
        if function.name() != "llvm.func"
            || !has_body(function)
            || function.is_kernel()
            || is_graphics(function)
        {
            continue;
        }
        let (facts, join) = (facts.unwrap_or(NOTHING_KNOWN), |numbers: &[i64]| {
            numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(",")
        });
        if facts.flat_size != NOTHING_KNOWN.flat_size {
            set_string_attr(function, FLAT_SIZE, Some(&join(&facts.flat_size)));
        }
        if facts.most_groups != NOTHING_KNOWN.most_groups {
            set_string_attr(function, MOST_GROUPS, Some(&join(&facts.most_groups)));
        }
        set_string_attr(function, UNIFORM, Some(&facts.is_uniform.to_string()));
    }
}
