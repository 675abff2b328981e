//! NVIDIA's backend.

mod ids;
mod lanes;
mod private_atomics;

use crate::{
    backend::{Backend, Profile},
    types::GENERIC_SPACE,
};
use warpbound_ir::{Builder, Failed, Op, Type};
use warpbound_ops::{Dialect, attrs, cf, llvm};
use warpbound_target::Target;

/// Lowers to the `nvvm` dialect.
pub struct Nvvm;

static PROFILE: Profile = Profile {
    dialect: Dialect::Nvvm,
    high_level_dialect: Dialect::Nvgpu,
    intrinsic_prefix: "llvm.nvvm.",
    kernel_mark: attrs::nvvm::KERNEL,
    stack_space: GENERIC_SPACE,
};

impl Backend for Nvvm {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn legalize_atomics(&self, device: Op<'_>) {
        private_atomics::avoid(device);
    }

    fn has_exp_and_log(&self, _: Type<'_>) -> bool {
        false
    }

    fn lower_assert(&self, _: cf::Assert<'_>) {}

    fn stock_conversion(&self, _: Target, options: &str) -> String {
        format!("convert-gpu-to-nvvm{{{options}}}")
    }

    fn terminate_at_exit(&self, exit: Op<'_>) {
        llvm::Unreachable::new(Builder::after(exit)).build();
    }

    fn infer_attributes(&self, _: Op<'_>, _: Target) -> Result<(), Failed> {
        Ok(())
    }
}
