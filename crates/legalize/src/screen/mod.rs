//! Refuses valid MLIR that stock's conversions or LLVM would crash on, never finish or get wrong.

mod affine_maps;
mod atomics;
mod symbols;
mod type_casts;
mod types;

use rustc_hash::FxHashSet;
use warpbound_ir::{Failed, Op, report};
use warpbound_ops::{gpu, memref, prelude::*, vector};

/// Refuses ops outside any function of a device module, reserved names, and affine division by less
/// than one.
pub fn check_lowerable(root: Op<'_>) -> Result<(), Failed> {
    let mut errors = Vec::new();
    symbols::refuse_stray_ops(root, &mut errors);
    symbols::refuse_reserved_names(root, &mut errors);
    affine_maps::refuse_bad_divisors(root, &mut errors);
    report(errors)
}

/// Refuses the first value of each type that no GPU computes with, atomics of odd widths, and
/// casts of a memref to a vector that has another layout.
pub fn check_types(code: Op<'_>) -> Result<(), Failed> {
    let mut seen = FxHashSet::default();
    let mut errors = Vec::new();
    code.walk_while(&mut |op| {
        let arguments = op.blocks().flat_map(|block| block.arguments());
        for value in op.results().into_iter().chain(arguments) {
            if seen.insert(value.ty()) {
                errors.extend(types::check_type_of(value).err());
            }
        }
        errors.extend(atomics::check_width(op).err());
        if op.is::<vector::Vscale>() {
            errors.push(op.error("a GPU's vectors have a fixed size, and no scale"));
        }
        if let Some(cast) = op.cast::<vector::TypeCast>() {
            errors.extend(type_casts::check_layout(cast).err());
        }
        true
    });
    report(errors)
}

/// Refuses a use of the size of dynamic shared memory, which stock's conversion makes zero.
pub fn check_dynamic_shared(device: Op<'_>) -> Result<(), Failed> {
    let mut errors = Vec::new();
    for size in device.find_all::<memref::Dim>() {
        if size.source().produced_by::<gpu::DynamicSharedMemory>().is_some() && size.is_used() {
            errors.push(
                size.error("the size of dynamic shared memory cannot be read: give it one with memref.view"),
            );
        }
    }
    report(errors)
}
