//! Internal to Warpbound, with no stable API: outlines kernels, lowers them to NVVM and ROCDL, and
//! holds the pipeline and the table of passes.

#![forbid(unsafe_code)]

mod atomics;
mod calls;
mod collectives;
mod convert;
mod direct;
mod finish;
mod functions;
mod ids;
mod lanes;
mod lines;
mod math;
mod numbers;
mod outline;
pub mod passes;
mod pipeline;
mod prepare;
mod private_atomics;
mod screen;
mod strides;
mod switches;
mod vectors;
mod views;

pub use lines::add_line_tables;
pub use pipeline::{IdReport, KernelReport, Lowered, Settings, lower};
pub use prepare::prepare_for_cpu;
pub use screen::check_lowerable;
