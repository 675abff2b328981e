//! All tests that link MLIR, in one binary, since each binary links it again.

#![forbid(unsafe_code)]

mod cuda;
mod differential;
mod files;
mod generator;
mod simulator;
mod support;

use libtest_mimic::Arguments;
use std::process::ExitCode;

fn main() -> ExitCode {
    let groups = [files::tests, simulator::tests, cuda::tests, differential::tests];
    libtest_mimic::run(&Arguments::from_args(), groups.iter().flat_map(|tests| tests()).collect()).exit_code()
}
