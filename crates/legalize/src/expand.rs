//! Sends each op that stock lowers wrongly or not at all to its rewrite.

use crate::{
    atomics, collectives, complex, copies, numbers, reallocations, screen, structured, switches, views,
};
use warpbound_ir::{Diagnostic, Failed, Op, report};
use warpbound_ops::{Dialect, OpKind, Typed, prelude::*, scf};

/// Expands the ops of a device module that we lower in terms of simpler ones, runs its unmapped
/// loops in sequence, and gives each buffer its place.
pub fn expand_own(device: Op<'_>, warp_size: u32) -> Result<(), Failed> {
    let mut errors = Vec::new();
    // Inner ops go first, since an outer one may be replaced by copies of its body.
    for op in device.all().into_iter().rev() {
        if let Err(error) = rewrite_for_device(op, warp_size) {
            errors.push(error);
        }
    }
    errors.reverse();

    if device.any(is_forall_or_allocation) {
        warpbound_map::sequentialize_all(device);
        errors.extend(warpbound_map::legalize_device_buffers(device));
    }
    report(errors)
}

/// Keeps code that the simulator gives to stock's passes clear of their faults.
pub fn prepare_for_cpu(root: Op<'_>) -> Result<(), Failed> {
    screen::check_types(root)?;
    root.context().load(&[Dialect::Arith, Dialect::Math, Dialect::Memref, Dialect::Scf, Dialect::Vector]);
    structured::mend(root)?;
    for op in root.all() {
        if !numbers::widen_small_floats(op) {
            rewrite_for_any_processor(op.typed())?;
        }
    }
    views::spell_out(root)?;
    atomics::update_small_floats_as_integers(root);
    Ok(())
}

/// The rewrites that a GPU needs. Each may replace its own op, but no other.
fn rewrite_for_device(op: Op<'_>, warp_size: u32) -> Result<(), Diagnostic<'_>> {
    if numbers::widen_small_floats(op) {
        return Ok(());
    }
    match op.typed() {
        Typed::GpuAllReduce(reduction) => collectives::all_reduce(reduction, warp_size),
        Typed::GpuRotate(rotation) => collectives::rotate(rotation, warp_size)?,
        Typed::GpuShuffle(shuffle) => collectives::shuffle(shuffle, warp_size)?,
        Typed::GpuSubgroupBroadcast(broadcast) => collectives::broadcast(broadcast, warp_size),
        Typed::GpuSubgroupReduce(reduction) => collectives::subgroup_reduce(reduction, warp_size)?,
        Typed::GpuWarpExecuteOnLane0(region) => collectives::run_on_first_lane(region, warp_size)?,
        Typed::MathAbsi(_) | Typed::MathCtlz(_) | Typed::MathCtpop(_) | Typed::MathCttz(_) => {
            numbers::count_in_integers(op)
        }
        Typed::MathFpowi(power) => numbers::expand_float_power(power),
        Typed::MathIpowi(power) => numbers::expand_integer_power(power),
        Typed::MathSincos(sincos) => numbers::split_sincos(sincos),
        Typed::MemrefAtomicRmw(update) if atomics::is_product(update) => atomics::generalize(update),
        Typed::MemrefCopy(copy) => copies::copy_by_loops(copy)?,
        Typed::MemrefGenericAtomicRmw(update) => atomics::move_body_out(update),
        Typed::MemrefRealloc(realloc) => reallocations::allocate_and_copy(realloc)?,
        Typed::ScfForall(forall) => check_unmapped(forall)?,
        other => rewrite_for_any_processor(other)?,
    }
    Ok(())
}

/// The rewrites for faults that stock has on a CPU too.
fn rewrite_for_any_processor(op: Typed<'_>) -> Result<(), Diagnostic<'_>> {
    match op {
        Typed::ArithAdduiExtended(addition) => numbers::expand_index_carry(addition),
        Typed::ArithFloordivsi(division) => numbers::expand_wide_floor(division),
        Typed::ArithFptosi(conversion) => numbers::float_to_integer(*conversion),
        Typed::ArithFptoui(conversion) => numbers::float_to_integer(*conversion),
        Typed::ArithSitofp(conversion) => numbers::integer_to_float(*conversion),
        Typed::ArithTruncf(truncation) => numbers::round_as_asked(truncation),
        Typed::ArithUitofp(conversion) => numbers::integer_to_float(*conversion),
        Typed::ComplexBitcast(cast) => complex::expand_bitcast(cast),
        Typed::IndexCeildivs(division) => numbers::divide_in_arith(*division, OpKind::ArithCeildivsi),
        Typed::IndexFloordivs(division) => numbers::divide_in_arith(*division, OpKind::ArithFloordivsi),
        Typed::MathClampf(clamp) => numbers::expand_clamp(clamp),
        Typed::MathIsinf(test) => numbers::expand_is_infinite(test),
        Typed::MathIsnormal(test) => numbers::expand_is_normal(test),
        Typed::MemrefAtomicRmw(update) if numbers::is_small_float(update.result()) => {
            atomics::generalize(update)
        }
        Typed::MemrefDmaStart(start) => copies::transfer_at_once(start)?,
        Typed::MemrefDmaWait(wait) => wait.erase(),
        Typed::ScfIndexSwitch(switch) => switches::narrow(switch),
        _ => {}
    }
    Ok(())
}

/// A loop that is left at this point runs in sequence, which is not what a mapping asks for.
fn check_unmapped(forall: scf::Forall<'_>) -> Result<(), Diagnostic<'_>> {
    if warpbound_map::Forall::read(*forall)?.mapping.is_some() {
        return Err(forall.error(
            "this loop has a mapping that was not applied: run --wb-map-forall first, or use --wb-lower",
        ));
    }
    Ok(())
}

fn is_forall_or_allocation(op: Op<'_>) -> bool {
    use OpKind::{MemrefAlloc, MemrefAlloca, MemrefDealloc, ScfForall};
    matches!(op.kind(), ScfForall | MemrefAlloc | MemrefAlloca | MemrefDealloc)
}
