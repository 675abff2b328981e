//! The route through stock's conversion: a module is shielded, stock's passes run on it, and what
//! they got wrong is repaired.

mod c_wrappers;
mod passes;
mod sites;
mod strides;

pub use passes::{PRELIMINARY_PASSES, Preliminary, conversion_passes};

use crate::{
    backend::Backend,
    direct::is_lowered,
    emit::{FAST_MATH, intrinsic},
    math,
};
use warpbound_ir::{Builder, Failed, NamedAttr, Op, report};
use warpbound_ops::{Dialect, llvm, prelude::*};
use warpbound_target::Target;

/// In bytes: that of a pointer or an `index`.
const DESCRIPTOR_ALIGNMENT: i64 = 8;

/// Keeps stock's passes from harming a module.
pub fn shield(device: Op<'_>, backend: &dyn Backend) {
    hide_native_math(device, backend);
    warpbound_legalize::update_small_floats_as_integers(device);
    sites::mark(device);
    strides::avoid_false_flags(device);
    c_wrappers::mark_unwanted(device);
}

/// Mends a module that has been through stock's passes, and takes off the marks of [`shield`].
pub fn repair(device: Op<'_>) {
    c_wrappers::remove_unwanted(device);
    warpbound_legalize::repair_swap_loops(device);
    align_unranked_descriptors(device);
    sites::unmark(device);
}

/// Stock keeps the descriptor of an unranked memref in a computed number of bytes, with no alignment.
fn align_unranked_descriptors(device: Op<'_>) {
    let byte = device.context().int(u8::BITS);
    for alloca in device.find_all::<llvm::Alloca>() {
        let holds_bytes = alloca.elem_type() == byte && alloca.array_size().constant().is_none();
        if holds_bytes && alloca.alignment().is_none_or(|bytes| bytes == 0) {
            alloca.set_alignment(DESCRIPTOR_ALIGNMENT);
        }
    }
}

/// Reports the ops that stock's passes did not lower.
pub fn check_nothing_left(device: Op<'_>, target: Target) -> Result<(), Failed> {
    let mut left = device.find(|op| !is_lowered(op));
    // A cast is only a symptom if the op beside it is left too.
    if !left.iter().all(|&op| is_cast(op)) {
        left.retain(|&op| !is_cast(op));
    }
    report(left.into_iter().map(|op| op.error(format!("{} cannot be lowered for {target}", describe(op)))))
}

fn is_cast(op: Op<'_>) -> bool {
    op.dialect() == Dialect::Builtin
}

fn describe(op: Op<'_>) -> String {
    if is_cast(op)
        && let [from] = op.operands()[..]
        && let [to] = op.results()[..]
    {
        return format!("this op's conversion of {} to {}", from.ty(), to.ty());
    }
    op.name().to_owned()
}

/// Stock refuses the LLVM ops that it would have sent to a library, but not calls of their intrinsics.
fn hide_native_math(device: Op<'_>, backend: &dyn Backend) {
    for op in device.all() {
        let Some(name) = math::refused_by_stock(op, backend) else { continue };
        let flags = op.attr(FAST_MATH).map(|value| NamedAttr { name: FAST_MATH, value });
        let call = intrinsic(Builder::before(op), &name, &op.operands()).attrs(flags);
        op.replace_with(&[call.results_type(op.result(0).ty()).value()]);
    }
}
