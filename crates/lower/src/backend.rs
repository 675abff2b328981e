//! What a vendor supplies to lowering.

use crate::{ids::IdReads, lanes::LaneOps, math::Approximations};
use warpbound_ir::{Failed, Op, Type};
use warpbound_ops::{Dialect, cf};
use warpbound_target::Target;

/// One vendor's way to lower device code. Ids, lane ops and approximations, its larger parts, are declared
/// beside the algorithms that call them.
pub trait Backend: IdReads + LaneOps + Approximations + Sync {
    /// Its names and numbers.
    fn profile(&self) -> &'static Profile;

    /// Whether the chip has an instruction for each `gpu.subgroup_mma_*` of a module, which stock lowers it to.
    fn has_opaque_matrices(&self, device: Op<'_>, target: Target) -> bool;

    /// Rewrites the ops that its chips or its back end would get wrong, before addresses are lowered.
    fn legalize(&self, device: Op<'_>, target: Target) -> Result<(), Failed>;

    /// Does the same for the ops that lowering made, on flat LLVM code.
    fn mend(&self, device: Op<'_>, target: Target);

    /// Whether LLVM selects exponentials and logarithms of this scalar type without a library.
    fn has_exp_and_log(&self, scalar: Type<'_>) -> bool;

    /// Whether the chip has a fused multiply-add for this float of 16 bits.
    fn has_fma(&self, scalar: Type<'_>, target: Target) -> bool;

    /// Whether the chip has a minimum and a maximum of this float that give a NaN for a NaN.
    fn has_extremes_with_nans(&self, scalar: Type<'_>, target: Target) -> bool;

    /// Lowers an assertion, unless stock's conversion does that well.
    fn lower_assert(&self, assert: cf::Assert<'_>);

    /// Stock's passes from the `gpu` dialect to its own, given the options that all vendors share.
    fn stock_conversion(&self, target: Target, options: &str) -> String;

    /// Gives a terminator to the block whose last op is the call that [`LaneOps::exit`] made.
    fn terminate_at_exit(&self, exit: Op<'_>);

    /// Marks the lowered functions of a module with what its back end can use.
    fn infer_attributes(&self, device: Op<'_>, target: Target) -> Result<(), Failed>;
}

/// The differences between vendors that are plain data.
pub struct Profile {
    /// The dialect that mirrors its LLVM intrinsics.
    pub dialect: Dialect,
    /// The dialect of its ops on memrefs and vectors.
    pub high_level_dialect: Dialect,
    /// How the names of its LLVM intrinsics start.
    pub intrinsic_prefix: &'static str,
    /// The attribute that makes a function a kernel.
    pub kernel_mark: &'static str,
    /// The address space that an `llvm.alloca` must have.
    pub stack_space: u32,
}
