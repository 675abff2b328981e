//! Lowers one device module, as far as our own code takes it.

use crate::{direct, finish, functions::Functions, ids, lanes, math, screen};
use warpbound_bounds::{Analysis, Launch, attach_target, write_bounds};
use warpbound_ir::{Failed, Op, Symbols, report};
use warpbound_ops::prelude::*;
use warpbound_target::Target;

pub fn analyse<'a>(
    scope: Op<'a>,
    target: Target,
    bounds: warpbound_bounds::Options,
    launches: &[Launch],
) -> Result<Analysis<'a>, Failed> {
    Analysis::of(scope, target, bounds, launches).map_err(|errors| report(errors).err().unwrap_or(Failed))
}

/// Returns whether ops are left for stock's conversion.
pub fn convert(
    device: Op<'_>,
    target: Target,
    bounds: warpbound_bounds::Options,
    bare_pointers: bool,
    launches: &[Launch],
) -> Result<bool, Failed> {
    let (own, other) = if target.is_amd() {
        ("rocdl", ["nvvm", "nvgpu", "llvm.nvvm."])
    } else {
        ("nvvm", ["rocdl", "amdgpu", "llvm.amdgcn."])
    };
    let is_foreign = |op: Op<'_>| {
        other.contains(&op.old_dialect())
            || (op.name() == "llvm.call_intrinsic"
                && op.string("intrin").is_some_and(|name| name.starts_with(other[2])))
    };
    report(device.find(is_foreign).into_iter().map(|op| {
        op.error(format!("{} is for another vendor than {target}", op.string("intrin").unwrap_or(op.name())))
    }))?;
    report(lanes::lower(device, target))?;

    let analysis = analyse(device, target, bounds, launches)?;
    write_bounds(&analysis, bounds.grid_bounds);
    attach_target(device, target)?;
    math::lower(device, target);
    let mut functions = Functions { target, bare_pointers, symbols: Symbols::of(device) };
    let lowers_calls = functions.can_lower_calls(device);
    if lowers_calls {
        functions.lower_calls(device);
    }
    for scope in &analysis.scopes {
        let (function, context) = (scope.op, device.context());
        ids::lower(scope, target);
        functions.lower_allocas(function)?;
        if function.is_kernel()
            && function.attr("CConv").is_none_or(|convention| convention.old_keyword() == "ccc")
        {
            function.set_attr(&format!("{own}.kernel"), context.unit());
        } else if function.name() == "func.func"
            && function.string("sym_visibility") == Some("private")
            && !function.has("llvm.linkage")
        {
            function.set_attr("llvm.linkage", context.parse_attr("#llvm.linkage<internal>"));
        }
        if function.name() == "gpu.func" && scope.is_kernel {
            functions.lower_kernel(function)?;
        }
    }
    for function in device.body().ops().into_iter().filter(|op| lowers_calls && op.name() == "func.func") {
        functions.lower_function(function)?;
    }
    let needs_stock = !direct::lower(device);
    if needs_stock {
        screen::check_dynamic_shared(device)?;
        finish::shield(device, target);
    }
    Ok(needs_stock)
}
