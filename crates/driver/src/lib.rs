//! Internal to Warpbound, with no stable API: the pipeline, the table of passes, and the outlining
//! of kernels.

#![forbid(unsafe_code)]

use warpbound_legalize::{prepare, screen, views};

mod outline;
pub mod passes;
mod pipeline;

pub use pipeline::{IdReport, KernelReport, Lowered, Settings, lower};
pub use warpbound_legalize::prepare::prepare_for_cpu;
pub use warpbound_legalize::screen::check_lowerable;
pub use warpbound_lower::add_line_tables;
