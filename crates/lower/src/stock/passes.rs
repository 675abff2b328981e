//! Which of stock's passes run.

use crate::{abi::Memrefs, backend::Backend};
use warpbound_ops::Dialect;
use warpbound_target::Target;

/// Passes that lower a dialect which the GPU conversions do not.
pub struct Preliminary {
    /// Only a module with an op of this dialect needs them.
    pub dialect: Dialect,
    /// As in `--pass-pipeline`.
    pub passes: &'static str,
}

/// What must run before a vendor's conversion, in order.
pub const PRELIMINARY_PASSES: &[Preliminary] = &[
    Preliminary { dialect: Dialect::Nvgpu, passes: "convert-nvgpu-to-nvvm" },
    // Its rewrites of transfers, contractions and masks are not part of the GPU conversions. By
    // default it would cut the bounds of masks to 32 bits.
    Preliminary {
        dialect: Dialect::Vector,
        passes: "expand-strided-metadata,convert-vector-to-llvm{force-32bit-vector-indices=false}",
    },
];

/// The passes that lower all other dialects. Our own ops are gone by then.
pub fn conversion_passes(target: Target, backend: &dyn Backend, memrefs: Memrefs) -> String {
    let options = format!("index-bitwidth=64 use-bare-ptr-memref-call-conv={}", memrefs == Memrefs::Bare);
    let conversion = backend.stock_conversion(target, &options);
    format!("expand-strided-metadata,lower-affine,convert-scf-to-cf,{conversion},reconcile-unrealized-casts")
}
