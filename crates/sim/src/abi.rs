//! How values pass between compiled code and the code that runs it.

pub use warpbound_runtime::{
    LAUNCH_SLOTS, SLOT_BYTES, Slot, descriptor_fields, is_launch_symbol, launched_kernel,
};

/// Compiled code that takes its arguments from slots, and leaves its results in them.
pub type Thunk = unsafe extern "C" fn(*mut Slot);

/// The name under which the initial contents of the global at an index of the tables are loaded.
pub fn global_symbol(index: usize) -> String {
    format!("wb.global.{index}")
}
