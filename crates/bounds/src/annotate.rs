//! Writes bounds into the IR.

use crate::{
    Analysis, GridBounds, Scope,
    attributes::{FLAT_SIZE, MOST_GROUPS},
    set_string_attr, string_attr,
};
use warpbound_analysis::ranges::{IdExt, IdKindExt};
use warpbound_analysis::ranges::{RANGE_ATTR, Range, WARP_SIZE, launch_arguments, written_range};
use warpbound_ir::{Attr, Builder, Context, Op, Value};
use warpbound_ops::{Id, IdKind, prelude::*};
use warpbound_target::Target;

/// `#llvm.constant_range` for an integer of `bits`, unless the range says nothing or cannot be
/// written safely.
pub fn range_attr<'a>(context: Context<'a>, range: Range, bits: u32, is_nvvm: bool) -> Option<Attr<'a>> {
    // Stock's range passes misread a range on an NVVM op that ends past the signed maximum.
    if Range::unsigned(bits).within(range) || (is_nvvm && range.hi >= Range::signed(bits).hi) {
        return None;
    }
    let [lower, upper] = [range.lo, range.hi + 1].map(|end| Range::exactly(end).wrapped(bits).lo);
    Some(context.parse_attr(&format!("#llvm.constant_range<i{bits}, {lower}, {upper}>")))
}

fn set_range(op: Op<'_>, range: Range) {
    let (context, bits) = (op.context(), op.result(0).ty().int_bits().unwrap_or(32));
    let on_result = op.attr("res_attrs").and_then(|all| all.items().first().copied());
    let old = op.attr(RANGE_ATTR).or_else(|| on_result?.get("llvm.range"));
    let written = written_range(op, Id { kind: IdKind::Lane, axis: 0 });
    // A range that wraps may rule out values that an interval cannot.
    if old.is_some_and(|old| written.is_none() && !old.to_string().ends_with("-1, -1>")) {
        return;
    }
    let Some(attr) = range_attr(
        context,
        written.map_or(range, |old| old.refined(range)),
        bits,
        op.old_dialect() == "nvvm",
    ) else {
        return;
    };
    if op.name() == "llvm.call_intrinsic" || op.name().starts_with("rocdl.mbcnt") {
        let mut entries = on_result.map(Attr::old_entries).unwrap_or_default();
        entries.retain(|entry| entry.0 != "llvm.range");
        entries.push(("llvm.range", attr));
        op.set_attr("res_attrs", context.array(&[context.old_dictionary(&entries)]));
    } else {
        op.set_attr(RANGE_ATTR, attr);
    }
}

/// The second operand of an `mbcnt` of this half that counts all lanes.
fn lane_count<'a>(op: Op<'a>, half: &str) -> Option<Value<'a>> {
    let name = if op.name() == "llvm.call_intrinsic" {
        op.string("intrin")?.strip_prefix("llvm.amdgcn.")
    } else {
        op.name().strip_prefix("rocdl.")
    };
    (name?.strip_prefix("mbcnt.")? == half && op.operand_count() == 2 && op.operand(0).constant() == Some(-1))
        .then(|| op.operand(1))
}

/// Puts ranges on the id reads that are NVVM, ROCDL or intrinsic calls already.
pub fn annotate_lowered(analysis: &Analysis<'_>) {
    for scope in &analysis.scopes {
        scope
            .ids
            .iter()
            .filter(|id| id.0.old_dialect() != "gpu")
            .for_each(|&(op, _, range)| set_range(op, range));
        if analysis.target.is_amd() {
            let lanes = scope.bounds.range(Id { kind: IdKind::Lane, axis: 0 });
            let is_low = |op| lane_count(op, "lo").and_then(Value::constant) == Some(0);
            // The low half counts all 32 lanes below a lane of the high half.
            scope.op.find(is_low).into_iter().for_each(|op| set_range(op, Range::new(0, lanes.hi.min(32))));
            scope
                .op
                .find(|op| lane_count(op, "hi").and_then(Value::producer).is_some_and(is_low))
                .into_iter()
                .for_each(|op| set_range(op, lanes));
        }
    }
}

/// Declares each kernel's block to the driver, bounds each id op, and folds those with one value.
pub fn write_bounds(analysis: &Analysis<'_>, grid_bounds: GridBounds) {
    annotate_lowered(analysis);
    for scope in &analysis.scopes {
        if grid_bounds == GridBounds::Hardware {
            ["known_grid_size", "gpu.known_grid_size"].iter().for_each(|name| scope.op.remove_attr(name));
        }
        let counts_lanes = |kind| {
            matches!(kind, IdKind::Lane | IdKind::Subgroup | IdKind::SubgroupSize | IdKind::SubgroupCount)
        };
        if scope.ids.iter().any(|id| counts_lanes(id.1.kind)) {
            scope.op.set_attr(WARP_SIZE, scope.op.context().i64(analysis.target.warp_size().into()));
        }
        if scope.is_kernel {
            declare_to_driver(scope, analysis.target);
        }
        for &(op, id, range) in scope.ids.iter().filter(|id| id.0.old_dialect() == "gpu") {
            match range.constant() {
                Some(value) => op.replace_with(&[Builder::before(op).index(value as i64)]),
                // A bound on a lane id would bound the warp's size too.
                None if id.kind == IdKind::Lane && !op.has("upper_bound") => {
                    op.set_attr("upper_bound", op.context().index().attr(analysis.target.warp_size().into()))
                }
                None if id.kind == IdKind::Lane => {}
                None => op.set_attr("upper_bound", id.upper_bound(op.context(), range)),
            }
        }
        if scope.op.name() == "gpu.launch" {
            for (argument, id) in launch_arguments(scope.op).into_iter().filter(|entry| entry.0.is_used()) {
                let (at, range) =
                    (Builder::at_start(scope.op.body(), scope.op.location()), scope.bounds.range(id));
                argument.replace_with(
                    range
                        .constant()
                        .map_or_else(|| id.build_within(at, Some(range)), |value| at.index(value as i64)),
                );
            }
        }
    }
}

fn declare_to_driver(scope: &Scope<'_>, target: Target) {
    let (kernel, bounds, context) = (scope.op, &scope.bounds, scope.op.context());
    let (exact, total) = (bounds.exact_block().map(|shape| context.i32s(&shape)), bounds.block_total());
    if let Some(shape) = exact.filter(|_| kernel.name() == "gpu.func" && bounds.is_uniform) {
        kernel.set_attr("known_block_size", shape);
    }
    let cluster = ["known_cluster_size", "gpu.known_cluster_size", "nvvm.cluster_dim"]
        .into_iter()
        .find_map(|name| kernel.attr(name))
        .filter(|_| target.limits().cluster_total.is_some());
    if target.is_amd() {
        if let Some([x, y, z]) = cluster.and_then(Attr::ints).as_deref() {
            set_string_attr(kernel, "amdgpu-cluster-dims", Some(&format!("{x},{y},{z}")));
        }
        kernel.remove_attr("rocdl.max_flat_work_group_size");
        set_string_attr(kernel, FLAT_SIZE, None);
        let least = if bounds.is_uniform { total.lo } else { 1 };
        kernel.set_attr("rocdl.flat_work_group_size", context.string(&format!("{least},{}", total.hi)));
        if let Some(shape) = exact.filter(|_| !kernel.has("reqd_work_group_size")) {
            kernel.set_attr("rocdl.reqd_work_group_size", shape);
        }
        if bounds.grid.iter().any(|size| size.source != "the chip") {
            set_string_attr(
                kernel,
                MOST_GROUPS,
                Some(&bounds.grid.map(|size| size.range.hi.to_string()).join(",")),
            );
        }
        return;
    }
    // ptxas takes only one of each pair.
    let replace = |old: &[&str], name: &str, attr| {
        for name in old.iter().chain([&name]) {
            kernel.remove_attr(name);
            set_string_attr(kernel, name, None);
        }
        kernel.set_attr(name, attr);
    };
    let declared = kernel.ints("nvvm.maxntid").map(|sizes| i128::from(sizes.iter().product::<i64>()));
    match exact {
        Some(shape) => replace(&["nvvm.maxntid"], "nvvm.reqntid", shape),
        None if declared == Some(total.hi)
            || (total.hi == 1024 && string_attr(kernel, "nvvm.maxntid").is_none()) => {}
        None => replace(&[], "nvvm.maxntid", context.i32s(&[total.hi as i32, 1, 1])),
    }
    if let Some(cluster) = cluster {
        replace(&["nvvm.cluster_max_blocks", "nvvm.maxclusterrank"], "nvvm.cluster_dim", cluster);
    }
}
