//! NVIDIA's backend.

mod approximations;
pub mod assembly;
pub mod asynchronous;
mod generations;
mod ids;
mod lanes;
mod matrices;
mod orderings;
mod parameters;
mod private_atomics;
mod products;
mod wmma;

use crate::{
    backend::{Backend, Profile},
    types::GENERIC_SPACE,
};
use warpbound_ir::{Builder, Failed, Op, Type};
use warpbound_ops::{Dialect, attrs, cf, llvm};
use warpbound_target::Target;

/// From this chip on, the lanes of a warp may run apart wherever they like.
const FIRST_WITH_INDEPENDENT_LANES: u32 = 70;

/// From these chips on, the type has a fused multiply-add.
const FIRST_WITH_F16: u32 = 53;
const FIRST_WITH_BF16: u32 = 80;

/// From this chip on, `min` and `max` have the modifier `.NaN`.
const FIRST_WITH_NAN_EXTREMES: u32 = 80;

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

    fn has_opaque_matrices(&self, device: Op<'_>, target: Target) -> bool {
        wmma::serves(device, target)
    }

    fn legalize(&self, device: Op<'_>, target: Target) -> Result<(), Failed> {
        generations::refuse_missing(device, target)?;
        products::legalize(device, target)?;
        if target.generation() >= FIRST_WITH_INDEPENDENT_LANES {
            warpbound_legalize::derive_lane_masks(device, target.warp_size());
        }
        asynchronous::legalize(device)?;
        private_atomics::avoid(device);
        orderings::keep_as_written(device, target)?;
        wmma::name_orders(device);
        matrices::lower_elementwise(device)
    }

    fn mend(&self, device: Op<'_>, target: Target) {
        orderings::keep_for_memrefs(device, target);
        parameters::declare_global(device);
        asynchronous::align_dynamic_shared(device);
    }

    fn has_exp_and_log(&self, _: Type<'_>) -> bool {
        false
    }

    fn has_fma(&self, scalar: Type<'_>, target: Target) -> bool {
        let is_half = scalar == scalar.context().parse_type("f16");
        target.generation() >= if is_half { FIRST_WITH_F16 } else { FIRST_WITH_BF16 }
    }

    fn has_extremes_with_nans(&self, scalar: Type<'_>, target: Target) -> bool {
        target.generation() >= FIRST_WITH_NAN_EXTREMES && matches!(scalar.float_bits(), Some(16 | 32))
    }

    fn lower_assert(&self, _: cf::Assert<'_>) {}

    fn stock_conversion(&self, _: Target, options: &str) -> String {
        format!("convert-gpu-to-nvvm{{{options}}},{}", assembly::PASS)
    }

    fn terminate_at_exit(&self, exit: Op<'_>) {
        llvm::Unreachable::new(Builder::after(exit)).build();
    }

    fn infer_attributes(&self, _: Op<'_>, _: Target) -> Result<(), Failed> {
        Ok(())
    }
}
