//! Which chips have the ops of `amdgpu`. Stock's conversion crashes on some that a chip lacks, and LLVM
//! emits others all the same. The dense matrix instructions are in `products`.

use crate::{missing::require, types::length_of};
use warpbound_ir::{Diagnostic, Failed, Op, Type, report};
use warpbound_ops::{OpKind, Typed, amdgpu, prelude::*};
use warpbound_target::Target;

const GFX9: u32 = 90;
const GFX942: u32 = 94;
const GFX950: u32 = 95;
const GFX10: u32 = 100;
const GFX11: u32 = 110;
const GFX12: u32 = 120;
const GFX1250: u32 = 125;

/// Refuses each such op of a module that the chip lacks.
pub fn refuse_missing(device: Op<'_>, target: Target) -> Result<(), Failed> {
    report(device.all().into_iter().filter_map(|op| check(op, target).err()))
}

fn check(op: Op<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    // Stock translates it to the intrinsic of that name, which exports a pixel.
    if op.kind() == OpKind::RocdlExp {
        return Err(op.error("no chip has an instruction for rocdl.exp: use rocdl.exp2 or math.exp"));
    }
    if has(target, op) {
        return Ok(());
    }
    let what = variant(op).map_or(op.name().into(), |variant| format!("{} {variant}", op.name()));
    require(op, &what, target, |chip| has(chip, op))
}

/// What decides whether a chip has an op, if it is more than the op's name.
fn variant(op: Op<'_>) -> Option<String> {
    Some(match op.typed() {
        Typed::AmdgpuExtPackedFp8(op) => format!("of {}", op.source().ty().scalar()),
        Typed::AmdgpuPackedStochRoundFp8(op) => format!("to {}", op.res().ty().scalar()),
        Typed::AmdgpuPackedTrunc2xfp8(op) => format!("to {}", op.res().ty().scalar()),
        Typed::AmdgpuRawBufferAtomicFadd(op) => format!("of {}", op.value().ty()),
        Typed::AmdgpuRawBufferAtomicFmax(op) => format!("of {}", op.value().ty()),
        Typed::AmdgpuGatherToLds(op) => format!("of {}", op.transfer_type()),
        Typed::AmdgpuSparseMfma(op) => format!("of {}", op.source_a().ty()),
        Typed::AmdgpuPermlaneSwap(op) => format!("of {} lanes", op.row_length()),
        Typed::AmdgpuDpp(_) => "across rows".into(),
        Typed::AmdgpuMemoryCounterWait(_) => "for these counters".into(),
        _ => return None,
    })
}

fn has(chip: Target, op: Op<'_>) -> bool {
    use OpKind::*;
    let generation = chip.generation();
    match op.typed() {
        Typed::AmdgpuExtPackedFp8(op) => has_small_float(chip, op.source().ty()),
        Typed::AmdgpuPackedStochRoundFp8(op) => has_small_float(chip, op.res().ty()),
        Typed::AmdgpuPackedTrunc2xfp8(op) => has_small_float(chip, op.res().ty()),
        Typed::AmdgpuRawBufferAtomicFadd(op) => adds_atomically(chip, op.value().ty()),
        Typed::AmdgpuRawBufferAtomicFmax(op) => has_atomic_maximum(chip, op.value().ty()),
        Typed::AmdgpuGatherToLds(op) if bits_of(op.transfer_type()) > 32 => generation == GFX950,
        Typed::AmdgpuSparseMfma(op) => has_sparse_product(chip, op),
        Typed::AmdgpuPermlaneSwap(op) => {
            generation == GFX950 || (generation >= GFX1250 && op.row_length() == 16)
        }
        Typed::AmdgpuDpp(op) => generation < GFX10 || !crosses_rows(op),
        Typed::AmdgpuMemoryCounterWait(op) if generation >= GFX1250 => op.exp().is_none(),
        Typed::AmdgpuMemoryCounterWait(op) => op.tensor().is_none(),
        _ => match op.kind() {
            AmdgpuRawBufferLoad | AmdgpuRawBufferStore | AmdgpuRawBufferAtomicCmpswap => generation >= GFX9,
            AmdgpuRawBufferAtomicSmax | AmdgpuRawBufferAtomicUmin => generation >= GFX9,
            AmdgpuGatherToLds => (GFX9..GFX11).contains(&generation),
            AmdgpuScaledExtPacked | AmdgpuPackedScaledTrunc | AmdgpuTransposeLoad => generation == GFX950,
            AmdgpuScaledExtPackedMatrix | AmdgpuScaledWmma => generation >= GFX1250,
            AmdgpuTensorLoadToLds | AmdgpuTensorStoreFromLds => generation >= GFX1250,
            _ => true,
        },
    }
}

fn bits_of(ty: Type<'_>) -> i64 {
    length_of(ty) * i64::from(ty.scalar().scalar_bits().unwrap_or(0))
}

/// The 8-bit floats of gfx942 are not the standard ones.
fn has_small_float(chip: Target, ty: Type<'_>) -> bool {
    if ty.scalar().to_string().ends_with("FNUZ") {
        chip.chip() == "gfx942"
    } else {
        chip.generation() == GFX950 || chip.generation() >= GFX12
    }
}

/// gfx90a, and the chips for computing that followed it.
fn is_cdna2_or_later(chip: Target) -> bool {
    chip.chip() == "gfx90a" || (GFX942..GFX10).contains(&chip.generation())
}

fn adds_atomically(chip: Target, ty: Type<'_>) -> bool {
    let is_cdna = chip.chip() == "gfx908" || is_cdna2_or_later(chip);
    match ty.scalar().to_string().as_str() {
        "f32" => is_cdna || chip.generation() >= GFX11,
        "f16" => is_cdna || chip.generation() >= GFX12,
        _ => chip.generation() == GFX950 || chip.generation() >= GFX12,
    }
}

fn has_atomic_maximum(chip: Target, ty: Type<'_>) -> bool {
    let generation = chip.generation();
    match ty.float_bits() {
        Some(64) => is_cdna2_or_later(chip) || (GFX10..GFX11).contains(&generation) || generation >= GFX1250,
        _ => generation >= GFX10,
    }
}

/// gfx950 adds those in which a lane has 128 bits of A.
fn has_sparse_product(chip: Target, op: amdgpu::SparseMfma<'_>) -> bool {
    let first = if bits_of(op.source_a().ty()) > 64 { GFX950 } else { GFX942 };
    let has_type = |ty: Type<'_>| ty.scalar().float_bits() != Some(u8::BITS) || has_small_float(chip, ty);
    (first..GFX10).contains(&chip.generation())
        && has_type(op.source_a().ty())
        && has_type(op.source_b().ty())
}

fn crosses_rows(op: amdgpu::Dpp<'_>) -> bool {
    use amdgpu::DPPPerm::*;
    matches!(op.kind(), WaveShl | WaveShr | WaveRol | WaveRor | RowBcast15 | RowBcast31)
}
