//! Holds the matrix ops of `amdgpu` against the chip's instructions, and mends those that stock gets wrong.

use crate::{
    emit::intrinsic,
    missing::{Wanted, require},
    types::{is_unsigned, length_of},
};
use warpbound_ir::{Builder, Diagnostic, Failed, Op, Value, report};
use warpbound_ops::{OpKind, Typed, amdgpu, prelude::*};
use warpbound_target::{
    Target,
    matrix::{Family, Instruction, Operand},
};

/// From this generation, an `mfma` of `f64` can negate its operands.
const FIRST_THAT_NEGATES: u32 = 94;

/// Checks and rewrites each such op of a module.
pub fn legalize(device: Op<'_>, target: Target) -> Result<(), Failed> {
    report(device.all().into_iter().filter_map(|op| match op.typed() {
        Typed::AmdgpuMfma(product) => check_mfma(product, target).err(),
        Typed::AmdgpuScaledMfma(product) => check_scaled_mfma(product, target).err(),
        Typed::AmdgpuWmma(product) => legalize_wmma(product, target).err(),
        Typed::AmdgpuSparseMfma(product) => {
            pass_brain_floats_as_integers(product);
            None
        }
        _ => None,
    }))
}

fn check_mfma(op: amdgpu::Mfma<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    let blocks = op.blocks().unwrap_or(1) as u32;
    let is_tf32 = op.reduce_precision() && length_of(op.source_a().ty()) > 1;
    let wanted = Wanted { blocks, ..Wanted::of(*op, [op.m(), op.n(), op.k()], is_tf32)? };
    check_instruction(*op, wanted, target)?;
    if op.negate_a() || op.negate_b() || op.negate_c() {
        let what = format!("{} with a negation", op.name());
        require(*op, &what, target, |chip| chip.generation() >= FIRST_THAT_NEGATES)?;
    }
    let cbsz = op.cbsz().unwrap_or(0);
    if !(0..=blocks.ilog2().into()).contains(&cbsz) {
        return Err(
            op.error(format!("cbsz = {cbsz} broadcasts to more blocks than this op has, which is {blocks}"))
        );
    }
    Ok(())
}

fn check_scaled_mfma(op: amdgpu::ScaledMfma<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    check_instruction(*op, Wanted::of(*op, [op.m(), op.n(), op.k()], false)?, target)
}

fn legalize_wmma(op: amdgpu::Wmma<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    check_instruction(*op, Wanted::of(*op, [op.m(), op.n(), op.k()], false)?, target)?;
    // A type with a sign should overrule the flag, but stock looks for it after it is gone.
    let unsigned = |factor: Value<'_>, flag: bool| {
        let has_sign = factor.ty().scalar().int_bits().is_some() && !factor.ty().scalar().is_signless();
        if has_sign { is_unsigned(factor.ty()) } else { flag }
    };
    op.set_unsigned_a(unsigned(op.source_a(), op.unsigned_a()));
    op.set_unsigned_b(unsigned(op.source_b(), op.unsigned_b()));
    Ok(())
}

/// The chip must have the instruction, and each lane's vectors must be as long as its layouts say.
fn check_instruction<'a>(op: Op<'a>, wanted: Wanted, target: Target) -> Result<(), Diagnostic<'a>> {
    let is_wmma = op.is::<amdgpu::Wmma>();
    let on = |chip| wanted.on(chip).filter(|it: &Instruction| (it.family != Family::Mfma) == is_wmma);
    let Some(instruction) = on(target) else {
        return require(op, &wanted.describe(op), target, |chip| on(chip).is_some());
    };
    let needed = [Operand::A, Operand::B, Operand::C].map(|it| i64::from(instruction.layout(it).elements()));
    let given = [0, 1, 2].map(|position| length_of(op.operand(position).ty()));
    if given == needed {
        return Ok(());
    }
    let listed = |[a, b, c]: [i64; 3]| format!("{a}, {b} and {c}");
    Err(op.error(format!(
        "{} cannot be compiled for {target} with waves of {}: each lane has {} elements of A, B and C there, not {}",
        wanted.describe(op),
        target.warp_size(),
        listed(needed),
        listed(given)
    )))
}

/// The intrinsics that came with gfx942 take `i16`, but on gfx950 stock gives them `bf16`.
fn pass_brain_floats_as_integers(op: amdgpu::SparseMfma<'_>) {
    let at = Builder::before(*op);
    if op.source_a().ty() != at.context.parse_type("vector<4xbf16>") {
        return;
    }
    let as_integers = |factor: Value<'_>| at.context.int(16).vector_of(&[length_of(factor.ty())]);
    let word = at.context.int(32);
    let operands = [
        at.convert(OpKind::LlvmBitcast, op.source_a(), as_integers(op.source_a())),
        at.convert(OpKind::LlvmBitcast, op.source_b(), as_integers(op.source_b())),
        op.dest_c(),
        at.convert(OpKind::LlvmBitcast, op.sparse_idx(), word),
        at.int(word, op.cbsz().unwrap_or(0)),
        at.int(word, op.abid().unwrap_or(0)),
    ];
    let name = format!("llvm.amdgcn.smfmac.f32.{}x{}x{}.bf16", op.m(), op.n(), op.k());
    op.replace_with(&[intrinsic(at, &name, &operands).results_type(op.dest_d().ty()).value()]);
}
