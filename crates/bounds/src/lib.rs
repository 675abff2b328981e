//! Internal to Warpbound, with no stable API: launch bounds, their checks, and AMDGPU attributes.
//!
//! A function's [`Bounds`] are intervals on the sizes of every launch that can run it. A kernel's
//! are the meet of the chip's limits, what it declares, and what the driver will enforce of its
//! launches. A private function's are the hull of its callers', taken once for each strongly
//! connected component of the call graph. Precision is lost only at that hull.
//!
//! [`Analysis`] finds the bounds, [`launch_faults`] checks launches against them, and
//! [`write_bounds`] puts them in the IR. [`TargetChoice`] says which chip the IR is for, and
//! [`infer_amdgpu_attributes`] runs on lowered code.

#![forbid(unsafe_code)]

mod amdgpu;
mod analysis;
mod annotate;
mod bounds;
mod declarations;
mod functions;
mod launches;
mod narrowing;
mod options;
mod parameters;
mod passthrough;
mod range_attrs;
mod reach;
mod scope;
mod shared;
mod sizes;
mod targets;
mod vendor;
mod verify;

pub use amdgpu::infer_amdgpu_attributes;
pub use analysis::Analysis;
pub use annotate::{annotate_lowered, write_bounds};
pub use bounds::Bounds;
pub use declarations::{GIVEN_BLOCK, GIVEN_GRID, GIVEN_MAX_BLOCK};
pub use launches::{Launch, LaunchSite, Launches};
pub use options::{GridBounds, Options};
pub use parameters::{PackedParameter, packed_parameters, parameter_problem};
pub use range_attrs::constant_range;
pub use scope::{IdRead, Scope};
pub use shared::{
    SHARED_OFFSETS, SharedPiece, overlaid_offsets, padded_bytes, shared_pieces, static_shared_bytes,
};
pub use sizes::Source;
pub use targets::{TargetChoice, attach_target, check_attached};
pub use verify::{MissingSizes, launch_faults};
