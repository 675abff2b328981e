//! Lowers kernels, device functions and calls with stock's ABI, and their buffers to pointers.
//!
//! Stock's own lowering searches the module for each call, which takes quadratic time. Ours also
//! hands each field of a memref straight to the ops that read it, so no descriptor is built unless
//! some op needs it whole.

mod alignment;
mod arena;
mod body;
mod buffers;
mod calls;
mod convention;
mod descriptor;
mod functions;
mod kernels;
mod parameters;
mod reuse;

pub use alignment::align_viewed_buffers;
pub use arena::{ARENA_BYTES, Arena, make_arenas};
pub use buffers::{SharedBuffers, lower_allocas};
pub use calls::lower_calls_and_returns;
pub use convention::{Convention, Memrefs};
pub use functions::{can_lower_functions, lower_function, mark_linkage};
pub use kernels::lower_kernel;
pub use parameters::{launchable_type, legalize_kernels};
pub use reuse::reuse_dead_storage;
