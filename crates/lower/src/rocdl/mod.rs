//! AMD's backend.

mod approximations;
mod butterflies;
mod exchanges;
mod generations;
mod ids;
mod lanes;
mod operands;
mod products;
mod sizes;
mod spaces;

use crate::backend::{Backend, Profile};
use warpbound_bounds::infer_amdgpu_attributes;
use warpbound_ir::{Builder, Failed, Op, Type, report};
use warpbound_ops::{Dialect, OpKind, Space, attrs, cf, llvm, prelude::*, vector};
use warpbound_target::Target;

/// Before this generation, some chips have a slow fused multiply-add, which LLVM avoids where it may.
const FIRST_THAT_ALWAYS_FUSES: u32 = 94;

/// Lowers to the `rocdl` dialect.
pub struct Rocdl;

static PROFILE: Profile = Profile {
    dialect: Dialect::Rocdl,
    high_level_dialect: Dialect::Amdgpu,
    intrinsic_prefix: "llvm.amdgcn.",
    kernel_mark: attrs::rocdl::KERNEL,
    stack_space: Space::Private.number().unwrap(),
};

impl Backend for Rocdl {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn has_opaque_matrices(&self, _: Op<'_>, _: Target) -> bool {
        false
    }

    fn legalize(&self, device: Op<'_>, target: Target) -> Result<(), Failed> {
        if target.generation() < FIRST_THAT_ALWAYS_FUSES {
            device.find_all::<vector::Fma>().into_iter().for_each(warpbound_legalize::keep_fused);
        }
        spaces::refuse_unknown(device, target)?;
        generations::refuse_missing(device, target)?;
        operands::refuse_unfit(device)?;
        products::legalize(device, target)?;
        exchanges::split_into_words(device, target)
    }

    fn mend(&self, _: Op<'_>, _: Target) {}

    fn has_exp_and_log(&self, scalar: Type<'_>) -> bool {
        scalar.float_bits().is_none_or(|bits| bits <= 32)
    }

    fn has_fma(&self, scalar: Type<'_>, _: Target) -> bool {
        scalar == scalar.context().parse_type("f16")
    }

    fn has_extremes_with_nans(&self, scalar: Type<'_>, target: Target) -> bool {
        scalar.float_bits() == Some(32) && matches!(target.generation(), 95 | 120..)
    }

    /// Stock would call the host's `abort`.
    fn lower_assert(&self, assert: cf::Assert<'_>) {
        let at = Builder::before(*assert);
        let fails = at.with_constant(OpKind::ArithXori, assert.arg(), 1);
        llvm::IntrTrap::new(at.when(fails)).build();
        assert.erase();
    }

    fn stock_conversion(&self, target: Target, options: &str) -> String {
        let chipset = stock_chipset(target);
        // Without `math`, its library calls win over intrinsics that the back end lacks or approximates.
        let dialects = "arith,cf,complex,func,index,memref,ub,vector";
        format!(
            "convert-gpu-to-rocdl{{chipset={chipset} runtime=HIP allowed-dialects={dialects} {options}}},\
             convert-math-to-llvm"
        )
    }

    /// `s_endpgm` would end the whole wave, so the thread returns from its kernel instead.
    fn terminate_at_exit(&self, exit: Op<'_>) {
        llvm::Return::new(Builder::after(exit)).build();
        exit.erase();
    }

    fn infer_attributes(&self, device: Op<'_>, target: Target) -> Result<(), Failed> {
        infer_amdgpu_attributes(device, target).or_else(report)
    }
}

/// Stock cannot parse the names of generic chips, and knows the instructions of gfx1251 only as gfx1250's.
fn stock_chipset(target: Target) -> String {
    if target.chip().ends_with("generic") || target.chip() == "gfx1251" {
        format!("gfx{}0", target.generation())
    } else {
        target.chip().into()
    }
}
