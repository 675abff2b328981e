//! The buffers that device code allocates.
//!
//! Device code has no heap, so each `memref.alloc` and `memref.alloca` gets a fixed place in shared
//! or private memory. Every iteration or call that makes the buffer uses that place again.

mod aliases;
mod buffer;
mod device;
mod globals;
mod mbarriers;
mod reuse;

pub use aliases::with_aliases;
pub use buffer::{Buffer, Copies, Storage, allocated_space, workgroup_space};
pub use device::legalize_device_buffers;
pub use globals::check_shared_globals;
pub use mbarriers::allocate_barriers_of_units;
