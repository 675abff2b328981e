//! What a function's linkage and calling convention say, whichever dialect it is of.

use crate::passthrough;
use warpbound_ir::Op;
use warpbound_ops::{
    attrs, func,
    llvm::{self, CConv, Linkage},
    prelude::*,
};

/// The threads that translation to LLVM IR allows a `rocdl.kernel` which states no flat size.
pub const DEFAULT_FLAT_SIZE: i64 = 256;

/// Whether its linkage keeps other modules from calling it.
pub fn is_internal(function: Op<'_>) -> bool {
    matches!(linkage(function), Some(Linkage::Internal | Linkage::Private))
}

/// Whether only this module can call its body, by its linkage or by MLIR's visibility.
pub fn is_private(function: Op<'_>) -> bool {
    match linkage(function) {
        Some(Linkage::Internal | Linkage::Private) => true,
        None | Some(Linkage::External) => function.string(func::Func::SYM_VISIBILITY) == Some("private"),
        // A linker may give a weak or link-once body the callers of other modules.
        Some(_) => false,
    }
}

/// Whether it has a body in this module, and no linker can put another in its place.
pub fn has_final_body(function: Op<'_>) -> bool {
    function.is_defined_function()
        && matches!(linkage(function), Some(Linkage::Internal | Linkage::Private | Linkage::External))
}

/// Whether it is one of AMD's graphics shaders, or is called as they call functions.
pub fn is_graphics(function: Op<'_>) -> bool {
    use CConv::{AmdgpuCs, AmdgpuEs, AmdgpuGfx, AmdgpuGs, AmdgpuHs, AmdgpuLs, AmdgpuVs};
    matches!(
        convention(function),
        Some(AmdgpuCs | AmdgpuEs | AmdgpuGfx | AmdgpuGs | AmdgpuHs | AmdgpuLs | AmdgpuVs)
    )
}

/// Whether a function for AMD promises that it runs only in whole blocks.
pub fn promises_whole_blocks(function: Op<'_>) -> bool {
    if let Some(text) = passthrough::get(function, passthrough::UNIFORM_WORK_GROUP_SIZE) {
        return text == "true";
    }
    if let Some(flag) = function.int(attrs::rocdl::UNIFORM_WORK_GROUP_SIZE) {
        return flag != 0;
    }
    // Saying nothing is a promise in MLIR, but not in a kernel that was imported from LLVM IR.
    function.has(attrs::rocdl::KERNEL) || convention(function) != Some(CConv::AmdgpuKernel)
}

fn linkage(function: Op<'_>) -> Option<Linkage> {
    Linkage::from_attr(function.attr(llvm::Func::LINKAGE)?)
}

fn convention(function: Op<'_>) -> Option<CConv> {
    CConv::from_attr(function.attr(llvm::Func::C_CONV)?)
}
