//! What a function's attributes declare of the launches that run it, in every spelling.

use crate::{attrs, gpu, llvm};
use warpbound_ir::{Attr, Op};

/// LLVM's own name for [`attrs::rocdl::UNIFORM_WORK_GROUP_SIZE`].
const UNIFORM_IN_LLVM: &str = "uniform-work-group-size";

/// The blocks of the grid along each axis.
pub fn grid_size(function: Op<'_>) -> Option<Vec<i64>> {
    function.ints(gpu::Func::KNOWN_GRID_SIZE).or_else(|| function.ints(attrs::gpu::KNOWN_GRID_SIZE))
}

/// The threads of a whole block along each axis.
pub fn block_size(function: Op<'_>) -> Option<Vec<i64>> {
    function.ints(gpu::Func::KNOWN_BLOCK_SIZE).or_else(|| function.ints(attrs::gpu::KNOWN_BLOCK_SIZE))
}

/// Whether the last blocks of a grid may be cut short, as AMD allows.
pub fn may_have_partial_blocks(function: Op<'_>) -> bool {
    let passed_to_llvm = function.attr(llvm::Func::PASSTHROUGH).map(Attr::items).unwrap_or_default();
    function.int(attrs::rocdl::UNIFORM_WORK_GROUP_SIZE) == Some(0)
        || passed_to_llvm.into_iter().any(denies_uniform_blocks)
}

fn denies_uniform_blocks(entry: Attr<'_>) -> bool {
    let [key, value] = entry.items()[..] else { return false };
    key.string() == Some(UNIFORM_IN_LLVM) && value.string() == Some("false")
}
