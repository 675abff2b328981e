//! Internal to Warpbound, with no stable API: what host code calls for memory and launches. Knows
//! nothing of MLIR.
//!
//! Lowered host code asks for each [`Service`] by name. A [`Call`] serves one call of an entry
//! function: it owns the buffers, and keeps their two copies coherent. It reaches the two memories
//! through a [`Host`] and a [`Device`]. A [`Program`] opens CUDA or HIP as such a device, and the
//! simulator is a third.
//!
//! A copy of this crate goes into every compiled library, so it uses nothing but `std`.

mod call;
mod error;
mod gpu;
mod image;
mod launch;
pub mod native;
mod service;
mod sides;
mod tensor_map;
mod utilities;
mod view;

pub use call::{Access, Call, Destination, Finish, Given, Lent, Placement, Storage, WHOLE};
pub use error::{Error, ErrorKind, Result};
pub use gpu::{Api, Gpu, Program, Queue, detect};
pub use image::{ByValue, Image, Kernel, Limits};
pub use launch::{
    LAUNCH_SLOTS, Launch, SLOT_BYTES, Shape, Slot, is_launch_symbol, launch_symbol, launched_kernel,
};
pub use service::Service;
pub use sides::{DEVICE_ALIGNMENT, Device, Host, Side};
pub use tensor_map::{DataType, TENSOR_MAP_BYTES, TensorDimension, TensorMap, TileFormat};
pub use utilities::Utility;
pub use view::{View, descriptor_fields};
