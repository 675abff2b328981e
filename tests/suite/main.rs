//! All tests that link MLIR, in one binary, since each binary links it again.

#![forbid(unsafe_code)]

mod files;
mod support;

use libtest_mimic::Arguments;
use std::process::ExitCode;

fn main() -> ExitCode {
    let groups = [files::tests];
    libtest_mimic::run(&Arguments::from_args(), groups.iter().flat_map(|tests| tests()).collect()).exit_code()
}
