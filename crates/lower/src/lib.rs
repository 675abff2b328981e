//! Internal to Warpbound, with no stable API: lowers device modules to NVVM and ROCDL.

#![forbid(unsafe_code)]
#![allow(missing_docs)]

use warpbound_legalize::{atomics, screen};

mod calls;
pub mod convert;
mod direct;
pub mod finish;
mod functions;
mod ids;
mod lanes;
mod lines;
mod math;
pub mod private_atomics;
mod strides;

pub use lines::add_line_tables;
