//! Internal to Warpbound, with no stable API: launch bounds, their checks, and AMDGPU attributes.
//!
//! A function's [`Bounds`] are intervals on the sizes of every launch that can run it. A kernel's
//! are the meet of the chip's limits, what it declares, and what the driver will enforce of its
//! launches. A private function's are the hull of its callers', taken once for each strongly
//! connected component of the call graph. Precision is lost only at that hull.

#![forbid(unsafe_code)]

mod amdgpu;
mod analysis;
mod annotate;
mod attributes;
mod bounds;
mod graph;
mod launches;
mod shared;
mod targets;
mod verify;

pub use amdgpu::infer_amdgpu_attributes;
pub use analysis::{Analysis, GridBounds, Options, Scope};
pub use annotate::{annotate_lowered, range_attr, write_bounds};
pub use attributes::{is_uniform, set_string_attr, string_attr};
pub use bounds::Bounds;
pub use launches::{Launch, Launches};
pub use shared::static_shared_bytes;
pub use targets::{TargetChoice, attach_target, check_attached};
pub use verify::verify_launches;
