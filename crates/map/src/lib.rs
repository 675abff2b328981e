//! Internal to Warpbound, with no stable API: maps `scf.forall` to a launch.
//!
//! A mapped loop means the same as without its mapping: each iteration runs once, and all finish
//! before the code after the loop. What cannot be mapped that way is refused.
//!
//! A *site* is where device code starts: a mapped loop on the host, a `gpu.launch` or a kernel.
//! Each site is read into the tree of `warpbound-plan` (`read`) and given its sizes and barriers
//! (`planning`). Only once every site has a plan is any IR changed (`rewrite`).

#![forbid(unsafe_code)]

mod buffers;
mod distribute;
mod forall;
mod groups;
mod ids;
mod launch;
mod mapping;
mod mixed;
mod once;
mod options;
mod planning;
mod read;
mod reductions;
mod report;
mod resize;
mod rewrite;
mod site;
mod stages;
pub mod transform;

pub use buffers::legalize_device_buffers;
pub use distribute::UnitIds;
pub use forall::{Forall, sequentialize_all};
pub use ids::Hardware;
pub use launch::{Kernel, create_launch};
pub use mapping::{check_mapping, is_mapped};
pub use options::Options;
pub use report::{BarrierReport, BufferReport, LABEL, LoopReport, REPORT_INDEX, Report};
pub use resize::resize_launch;
pub use rewrite::load_dialects;
pub use stages::{Mapped, map_all};
pub use warpbound_matrix::{DIALECTS as PRODUCT_DIALECTS, ProductReport};
