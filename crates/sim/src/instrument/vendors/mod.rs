//! What each vendor's intrinsics mean.

mod amd;
mod amd_exchanges;
mod amd_matrices;
mod asynchronous;
mod intrinsic;
mod nvidia;
mod nvidia_matrices;
mod plain_ptx;
mod signature;

pub use asynchronous::{Action, AsyncCall, Operand, starts_product};
pub use intrinsic::{BarrierOperands, InstructionSet, Intrinsic, ResourceOp};
pub use plain_ptx::define_model;
pub use signature::{Argument, Signature};

use crate::tables::Meeting;
use amd::Amdgcn;
use nvidia::Nvvm;
use warpbound_target::{Target, Vendor};

const ALL: &[&dyn InstructionSet] = &[&Nvvm, &Amdgcn];

/// What a chip's code is written in.
pub fn instruction_set(target: Target) -> &'static dyn InstructionSet {
    match target.vendor() {
        Vendor::Amd => &Amdgcn,
        _ => &Nvvm,
    }
}

/// Whether the result of any vendor's function depends on which lanes call it together.
pub fn is_convergent(name: &str) -> bool {
    ALL.iter().any(|set| {
        set.convergent_prefixes().iter().any(|prefix| name.starts_with(prefix))
            || matches!(set.intrinsic(name), Some(Intrinsic::Lanes(Meeting::Convergent(_))))
    })
}
