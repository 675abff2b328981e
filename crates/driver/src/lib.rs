//! Internal to Warpbound, with no stable API: the pipeline, the table of passes, and the outlining
//! of kernels.
//!
//! [`lower`] is the list of stages. Most stages can also be run alone, as one of the [`passes`].

#![forbid(unsafe_code)]

mod arenas;
mod devices;
mod for_stock;
mod outline;
pub mod passes;
mod pipeline;
mod reports;
mod settings;
mod stages;

pub use pipeline::{lower, lower_and_place};
pub use reports::{IdReport, IdSource, KernelReport, Lowered, Placed, WrittenArgument};
pub use settings::Settings;
pub use warpbound_legalize::{check_lowerable, prepare_for_cpu};
pub use warpbound_lower::ARENA_BYTES;
pub use warpbound_lower::{Conversion, add_line_tables};
