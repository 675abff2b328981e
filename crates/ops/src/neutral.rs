//! What only LLVM's or a vendor's dialect can say, for the passes that must know neither.

use crate::{Dialect, llvm, nvvm, prelude::*};
use warpbound_ir::{Builder, Op, Value};

/// The dialect that [`named_barrier`] needs to have loaded.
pub const NAMED_BARRIER_DIALECT: Dialect = Dialect::Nvvm;

/// Makes a number of `threads` meet at the barrier with this `name`. Both are `i32`. Name 0 is the
/// barrier of the whole block.
pub fn named_barrier<'a>(at: Builder<'a>, name: Value<'a>, threads: Value<'a>) {
    nvvm::Barrier::new(at).barrier_id(name).number_of_threads(threads).build();
}

/// Whether `op` promises that a condition holds.
pub fn is_assumption(op: Op<'_>) -> bool {
    op.is::<llvm::IntrAssume>()
}

/// Whether `op` gives a bare pointer to memory on its thread's stack, which no pass can move.
pub fn is_raw_allocation(op: Op<'_>) -> bool {
    op.is::<llvm::Alloca>()
}
