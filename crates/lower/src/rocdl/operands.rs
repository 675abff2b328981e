//! The types and attributes that the verifiers of `amdgpu` allow, but that no instruction can take. Stock
//! would crash on them, or quietly make them something else.

use crate::types::length_of;
use warpbound_ir::{Diagnostic, Failed, Op, Type, Value, report};
use warpbound_ops::{Typed, amdgpu, prelude::*};

/// What one instruction loads or stores, in bits.
const ACCESS_BITS: &[i64] = &[8, 16, 32, 64, 96, 128];
/// What one compares and swaps.
const SWAP_BITS: &[i64] = &[32, 64];

/// Refuses each such op of a module.
pub fn refuse_unfit(device: Op<'_>) -> Result<(), Failed> {
    report(device.all().into_iter().filter_map(|op| check(op).err()))
}

fn check(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    match op.typed() {
        Typed::AmdgpuRawBufferLoad(load) => check_access(op, load.value().ty(), ACCESS_BITS),
        Typed::AmdgpuRawBufferStore(store) => check_access(op, store.value().ty(), ACCESS_BITS),
        Typed::AmdgpuRawBufferAtomicCmpswap(swap) => check_access(op, swap.value().ty(), SWAP_BITS),
        Typed::AmdgpuRawBufferAtomicFadd(_)
        | Typed::AmdgpuRawBufferAtomicFmax(_)
        | Typed::AmdgpuRawBufferAtomicSmax(_)
        | Typed::AmdgpuRawBufferAtomicUmin(_) => check_access(op, op.operand(0).ty(), ACCESS_BITS),
        Typed::AmdgpuFatRawBufferCast(cast) if cast.valid_bytes().is_none() => {
            check_elements(op, cast.source())
        }
        Typed::AmdgpuDpp(_) => check_below(op, &[amdgpu::Dpp::ROW_MASK, amdgpu::Dpp::BANK_MASK], 16),
        Typed::AmdgpuSwizzleBitmode(_) => {
            use amdgpu::SwizzleBitmode as Swizzle;
            check_below(op, &[Swizzle::AND_MASK, Swizzle::OR_MASK, Swizzle::XOR_MASK], 32)
        }
        Typed::AmdgpuExtPackedFp8(extend) => check_part(op, extend.source().ty(), extend.res().ty()),
        Typed::AmdgpuScaledExtPacked(extend) => check_part(op, extend.source().ty(), extend.res().ty()),
        Typed::AmdgpuPackedScaledTrunc(cut) => check_pair(op, cut.res().ty()),
        _ => Ok(()),
    }
}

fn check_access<'a>(op: Op<'a>, value: Type<'a>, sizes: &[i64]) -> Result<(), Diagnostic<'a>> {
    for buffer in op.operands().into_iter().filter(|operand| operand.ty().is_memref()) {
        check_elements(op, buffer)?;
    }
    check_below(op, &[amdgpu::RawBufferLoad::INDEX_OFFSET], 1 << 31)?;
    let element_bits = value.scalar().scalar_bits().map_or(0, i64::from);
    let is_flat = value.vector().is_none_or(|vector| vector.shape.len() <= 1);
    if is_flat && sizes.contains(&(length_of(value) * element_bits)) {
        return Ok(());
    }
    let sizes: Vec<_> = sizes.iter().map(i64::to_string).collect();
    let takes = format!("a number or a vector of one dimension, whose bits are one of {}", sizes.join(", "));
    Err(op.error(format!("{} cannot move {value}: it takes {takes}", op.name())))
}

/// Stock takes an element's size for its bits divided by eight.
fn check_elements<'a>(op: Op<'a>, buffer: Value<'a>) -> Result<(), Diagnostic<'a>> {
    let Some(element) = buffer.ty().memref().map(|memref| memref.element) else { return Ok(()) };
    if element.scalar_bits().is_none_or(|bits| bits >= u8::BITS && bits.is_power_of_two()) {
        return Ok(());
    }
    Err(op.error(format!("{} cannot find the elements of a memref of {element}: use whole bytes", op.name())))
}

/// `index` chooses one of the parts of a register of small floats that are as long as the result.
fn check_part<'a>(op: Op<'a>, packed: Type<'a>, result: Type<'a>) -> Result<(), Diagnostic<'a>> {
    if length_of(result) == 1 { Ok(()) } else { check_pair(op, packed) }
}

/// `index` chooses one of the pairs in a register of small floats.
fn check_pair<'a>(op: Op<'a>, packed: Type<'a>) -> Result<(), Diagnostic<'a>> {
    let pairs = u32::BITS / (2 * packed.scalar().scalar_bits().unwrap_or(u8::BITS));
    check_below(op, &[amdgpu::ExtPackedFp8::INDEX], pairs.into())
}

fn check_below<'a>(op: Op<'a>, attributes: &[&str], end: i64) -> Result<(), Diagnostic<'a>> {
    for name in attributes {
        if let Some(value) = op.int(name).filter(|value| !(0..end).contains(value)) {
            return Err(op.error(format!(
                "{name} of {} must be from 0 to {}, not {value}",
                op.name(),
                end - 1
            )));
        }
    }
    Ok(())
}
