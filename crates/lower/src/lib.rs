//! Internal to Warpbound, with no stable API: outlines kernels, lowers them to NVVM and ROCDL, and
//! holds the pipeline and the table of passes.

#![forbid(unsafe_code)]

use warpbound_legalize::{atomics, prepare, screen, views};

mod calls;
mod convert;
mod direct;
mod finish;
mod functions;
mod ids;
mod lanes;
mod lines;
mod math;
mod outline;
pub mod passes;
mod pipeline;
mod private_atomics;
mod strides;

pub use lines::add_line_tables;
pub use pipeline::{IdReport, KernelReport, Lowered, Settings, lower};
pub use warpbound_legalize::prepare::prepare_for_cpu;
pub use warpbound_legalize::screen::check_lowerable;
