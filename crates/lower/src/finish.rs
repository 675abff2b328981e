//! Stock's conversion for what is left, and the last steps on flat LLVM code.

use crate::{
    direct::is_lowered,
    lanes::{EXIT, intrinsic},
};
use rustc_hash::FxHashSet;
use warpbound_ir::{Builder, Failed, Op, Symbols, report};
use warpbound_target::Target;

/// A number that makes an op unlike any other.
const SITE: &str = "wb.site";

const C_WRAPPER: &str = "llvm.emit_c_interface";
/// On a function that did not ask for a C wrapper.
const UNWRAPPED: &str = "wb.unwrapped";

/// The passes that lower the other dialects. Our own ops are gone by then.
pub fn stock_passes(target: Target, bare_pointers: bool) -> String {
    let options = format!("index-bitwidth=64 use-bare-ptr-memref-call-conv={bare_pointers}");
    let convert = if target.is_amd() {
        // Without `math`, its library calls win over intrinsics that the back end lacks or approximates.
        let dialects = "arith,cf,complex,func,index,memref,ub,vector";
        format!(
            "convert-gpu-to-rocdl{{chipset={} runtime=HIP allowed-dialects={dialects} {options}}},convert-math-to-llvm",
            stock_chipset(target)
        )
    } else {
        format!("convert-gpu-to-nvvm{{{options}}}")
    };
    format!("expand-strided-metadata,lower-affine,convert-scf-to-cf,{convert},reconcile-unrealized-casts")
}

/// Stock cannot parse the names of generic chips.
fn stock_chipset(target: Target) -> String {
    if target.chip().ends_with("generic") {
        format!("gfx{}0", target.generation())
    } else {
        target.chip().into()
    }
}

type Test = fn(Op<'_>) -> bool;

/// Passes that must come before [`stock_passes`], each with a test for needing it.
pub const EARLIER_PASSES: [(&str, Test); 3] = [
    ("convert-nvgpu-to-nvvm", |op| op.old_dialect() == "nvgpu"),
    ("convert-complex-to-standard", |op| op.old_dialect() == "complex"),
    // Its rewrites of transfers, contractions and masks are not part of the GPU conversions. By
    // default it would cut the bounds of masks to 32 bits.
    ("expand-strided-metadata,convert-vector-to-llvm{force-32bit-vector-indices=false}", |op| {
        op.old_dialect() == "vector"
    }),
];

fn is_convergent(op: Op<'_>) -> bool {
    warpbound_map::collective(op).is_some()
}

/// Keeps stock's conversions from harming what we have lowered.
pub fn shield(device: Op<'_>, target: Target) {
    // They refuse these, which they would have sent to a library.
    for op in device.find(|op| crate::math::is_native_intrinsic(op, target)) {
        let call = intrinsic(Builder::before(op), &op.name().replace(".intr.", "."), &op.operands());
        op.replace_with(&[call.optional("fastmathFlags", op.attr("fastmathFlags")).value(op.result(0).ty())]);
    }
    keep_lane_ops_apart(device);
    crate::strides::avoid_false_flags(device);
    let functions =
        device.body().ops().into_iter().filter(|op| op.name() == "func.func" && !op.has(C_WRAPPER));
    functions.for_each(|function| function.set_attr(UNWRAPPED, device.context().unit()));
}

/// Stock's conversions merge blocks that look alike, which would join lanes that a branch parted.
fn keep_lane_ops_apart(device: Op<'_>) {
    let ops = device.find(|op| is_convergent(op) || op.name().ends_with(".call") || op.has(EXIT));
    ops.into_iter().enumerate().for_each(|(i, op)| op.set_attr(SITE, device.context().i64(i as i64)));
}

/// Stock's conversions wrap every function for C, which would give private ones outside callers and
/// send calls of declared ones to another symbol.
fn remove_c_wrappers(device: Op<'_>) {
    let symbols = Symbols::of(device);
    for function in device.body().ops().into_iter().filter(|op| op.has(UNWRAPPED)) {
        [UNWRAPPED, C_WRAPPER].iter().for_each(|name| function.remove_attr(name));
        let Some(wrapped) =
            function.symbol_name().and_then(|name| symbols.get(name.strip_prefix("_mlir_ciface_")?))
        else {
            continue;
        };
        if function.region(0).entry().is_none() {
            wrapped.blocks().for_each(|block| block.erase());
            wrapped.set_attr("linkage", device.context().parse_attr("#llvm.linkage<external>"));
        }
        function.erase();
    }
}

pub fn finish(device: Op<'_>, target: Target, went_through_stock: bool) -> Result<(), Failed> {
    if went_through_stock {
        remove_c_wrappers(device);
        crate::atomics::repair_swap_loops(device);
        device.find(|op| op.has(SITE)).into_iter().for_each(|op| op.remove_attr(SITE));
        let mut left = device.find(|op| !is_lowered(op));
        // A cast is only a symptom if the op beside it is left too.
        if left.iter().any(|op| op.old_dialect() != "builtin") {
            left.retain(|op| op.old_dialect() != "builtin");
        }
        let what = |op: Op<'_>| match (op.old_dialect(), &op.operands()[..], &op.results()[..]) {
            ("builtin", [from], [to]) => format!("this op's conversion of {} to {}", from.ty(), to.ty()),
            _ => op.name().to_owned(),
        };
        report(left.into_iter().map(|op| op.error(format!("{} cannot be lowered for {target}", what(op)))))?;
    }
    device.body().ops().into_iter().filter(|&op| is_dynamic_shared(op)).for_each(leave_to_driver);
    for function in device.body().ops().into_iter().filter(|op| op.name() == "llvm.func") {
        let found = function.find(|op| {
            is_convergent(op) || matches!(op.name(), "llvm.call" | "llvm.call_intrinsic" | "llvm.alloca")
        });
        // LLVM drops the attribute from a caller whose callees turn out not to need it.
        if found.iter().any(|&op| is_convergent(op) || op.name() == "llvm.call") {
            function.set_attr("convergent", device.context().unit());
        }
        found
            .iter()
            .filter(|op| op.name() == "llvm.call" && !op.has("callee"))
            .for_each(|op| op.set_attr("convergent", device.context().unit()));
        found
            .iter()
            .filter(|op| op.name() == "llvm.alloca" && target.is_amd())
            .for_each(|&op| move_to_stack(op));
        let exits: Vec<_> = found.into_iter().filter(|op| op.has(EXIT)).collect();
        if !exits.is_empty() {
            exits.into_iter().rev().for_each(|exit| end_block_at(exit, target));
            let reachable: FxHashSet<_> = function.region(0).blocks_in_flow_order().into_iter().collect();
            function.blocks().filter(|block| !reachable.contains(block)).for_each(|block| block.erase());
        }
    }
    Ok(())
}

fn is_dynamic_shared(op: Op<'_>) -> bool {
    op.name() == "llvm.mlir.global"
        && op.int("addr_space") == Some(3)
        && op
            .attr("global_type")
            .and_then(|ty| ty.as_type()?.old_layout())
            .is_some_and(|layout| layout.0 == 0)
}

/// Stock defines the array, which then gets a byte of static memory and runs into its neighbours.
/// Only one that is declared starts after them all.
fn leave_to_driver(global: Op<'_>) {
    let context = global.context();
    global.remove_attr("value");
    global.blocks().for_each(|block| block.erase());
    global.set_attr("linkage", context.parse_attr("#llvm.linkage<external>"));
    global.set_attr("alignment", context.i64(global.int("alignment").unwrap_or(1).max(16)));
}

/// AMD's stack has an address space of its own, which stock's conversions do not use.
fn move_to_stack(alloca: Op<'_>) {
    let (pointer, generic) = (alloca.result(0), alloca.context().pointer(0));
    if pointer.ty() == generic {
        let users = pointer.old_uses();
        pointer.set_type(alloca.context().pointer(5));
        let cast = Builder::after(alloca).old_cast("llvm.addrspacecast", pointer, generic);
        users.into_iter().for_each(|(user, position)| user.set_operand(position, cast));
    }
}

/// `s_endpgm` would end the whole wave, so an AMD thread returns from its kernel.
fn end_block_at(exit: Op<'_>, target: Target) {
    let Some(block) = exit.block() else { return };
    exit.remove_attr(EXIT);
    block.ops().into_iter().rev().take_while(|&op| op != exit).for_each(Op::erase);
    Builder::after(exit).op(if target.is_amd() { "llvm.return" } else { "llvm.unreachable" }, &[]).build();
    if target.is_amd() {
        exit.erase();
    }
}
