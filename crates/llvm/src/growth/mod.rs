//! Keeps LLVM's time in proportion to the size of the code.
//!
//! Some of its passes compare each access, address or variable with every other. Each remedy for that starts
//! at a size that is far above a usual kernel's, and leaves smaller code exactly as it is.

mod calls;
mod gate;
mod shared;
mod stretches;

pub use calls::has_deep_chain;
pub use gate::with_costly_passes_skipped;
pub use stretches::end_for_vectorizer;

use crate::{Module, code::Instruction};
use warpbound_target::Vendor;

/// The most computed addresses that LLVM may compare with each other.
const MOST_ADDRESSES: usize = 512;

/// Rewrites optimized code that would take a back end too long.
pub fn prepare_for_back_end(module: &mut Module, vendor: Vendor) {
    // NVIDIA's back end neither schedules instructions nor lays out shared memory: `ptxas` does.
    let makes_machine_code = vendor == Vendor::Amd;
    end_for_vectorizer(module);
    if makes_machine_code {
        stretches::end_for_schedulers(module);
        shared::merge_variables(module);
    }
}

fn has_many_addresses<'m>(code: impl Iterator<Item = Instruction<'m>>) -> bool {
    code.filter(|instruction| instruction.is_computed_address()).count() > MOST_ADDRESSES
}
