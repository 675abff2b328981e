//! Compares Warpbound with stock MLIR in one run. Arguments choose among the parts: `programs`, `code`,
//! `time`, `growth`, `graphs`, `large`, `calls` and `gpu`. docs/benchmarks.md has the method.

#![forbid(unsafe_code)]

mod calls;
mod chart;
mod code;
mod gpu;
mod kernels;
mod process;
mod programs;
mod sources;
mod time;
mod vendors;

use anyhow::Result;
use std::env;

fn main() -> Result<()> {
    // Cargo passes flags of its own.
    let chosen: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_chosen = |part: &str| chosen.is_empty() || chosen.iter().any(|name| name == part);
    let corpus = kernels::corpus()?;
    if is_chosen("programs") {
        programs::report()?;
    }
    if is_chosen("code") {
        code::report(&corpus)?;
    }
    if is_chosen("time") {
        time::report(&corpus)?;
    }
    if is_chosen("growth") {
        time::report_growth(&corpus)?;
    }
    if is_chosen("graphs") {
        time::report_graphs()?;
    }
    if is_chosen("large") {
        time::report_large_kernels()?;
    }
    if is_chosen("calls") {
        calls::report()?;
    }
    if is_chosen("gpu") {
        gpu::report(&corpus)?;
    }
    Ok(())
}
