//! The numbers that programs take and give. Nothing here knows MLIR or a device.

mod array;
mod element;
pub mod halves;
mod npy;
mod placement;

pub use array::{Array, ArrayError, Difference, byte_count, element_count, type_name};
pub use element::{Element, Native};
pub use placement::{Placement, WantedLayout};
