//! Takes parallel loops (`scf.forall`) and `gpu` dialect kernels to NVIDIA and AMD GPUs.
//!
//! A mapping keeps the loop's meaning or is refused, every range is true, and every launch is
//! checked against the chip.
//!
//! ```
//! let context = warpbound::context();
//! let source = r#"
//!     func.func @fill(%out: memref<8x128xf32>, %value: f32) {
//!       scf.forall (%row) in (8) {
//!         scf.forall (%column) in (128) {
//!           memref.store %value, %out[%row, %column] : memref<8x128xf32>
//!         } {mapping = [#gpu.thread<x>]}
//!       } {mapping = [#gpu.block<x>]}
//!       return
//!     }"#;
//! let module = warpbound::parse(&context, source, "fill.mlir")?;
//! let compiled = warpbound::compile(&module, warpbound::Target::new("sm_90")?)?;
//!
//! let kernel = &compiled.manifest.kernels[0];
//! assert_eq!((kernel.grid, kernel.block), (Some([8, 1, 1]), Some([128, 1, 1])));
//! assert!(String::from_utf8_lossy(&compiled.code).contains(".entry fill_kernel"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To write a program in Rust and not parse one, start at [`build`].
//!
//! Everything works on your own [`melior`] context and module, returns its errors, and prints
//! nothing; only [`passes`] report to the context's handlers, as MLIR's do. Threads may compile
//! at the same time, each with its own context.

#![forbid(unsafe_code)]

pub mod build;
pub mod call;
mod compile;
mod contexts;
mod copy;
mod error;
pub mod explain;
pub mod forall;
pub mod ids;
pub mod launch;
mod llvm_ir;
pub mod manifest;
mod options;
pub mod passes;
mod range;
pub mod run;
pub mod source;
mod transform;
pub mod units;

pub use compile::{Compiled, compile, lower, target_of};
pub use contexts::{context, register};
pub use error::{Error, ErrorKind};
pub use melior;
pub use options::{Emit, Options};
pub use range::range_of;
pub use source::parse;
pub use transform::apply_transform;
pub use warpbound_bounds::GridBounds;
pub use warpbound_ir::{
    Position,
    captured::{Diagnostic, Severity},
};
pub use warpbound_target::{Limits, Target, TargetError, Vendor, Violation};

/// Typed builders and views for the `simt` dialect's portable lane operations, generated from its ODS.
/// Like `melior`'s own, they panic on a context that lacks the dialect: [`register`] it first.
///
/// ```
/// use warpbound::{melior::ir::{operation::OperationLike, *}, simt};
/// let context = warpbound::context();
/// let at = Location::unknown(&context);
/// let block = Block::new(&[(Type::float32(&context), at)]);
/// let mask = block.append_operation(simt::lane_mask(&context, at).into()).result(0)?.into();
/// let first = block.append_operation(simt::read_first_lane(&context, mask, block.argument(0)?.into(), at).into());
/// assert!(first.verify());
/// assert_eq!(first.result(0)?.r#type(), Type::float32(&context));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod simt {
    pub use warpbound_dialects::ods::simt::*;
}

/// What the command-line tools need beyond the API. Not covered by any promise of compatibility.
#[doc(hidden)]
pub mod internal {
    pub use crate::contexts::context_for_parsing;
    pub use warpbound_driver::passes::register as register_passes;
    pub use warpbound_ir::{LLVM_BIN, opt::Driver};
    pub use warpbound_llvm::{exit_on_fatal_error, foreign::try_bitcode};

    /// The stack to work on. MLIR's parser and printer recurse on long affine expressions and chains of aliases.
    pub const STACK_BYTES: usize = 1 << 30;

    /// Sends the ops that we would convert ourselves through stock's conversion, so that the two
    /// routes can be tested against each other.
    pub fn through_stock(mut options: crate::Options) -> crate::Options {
        options.conversion = warpbound_driver::Conversion::Stock;
        options
    }
}
