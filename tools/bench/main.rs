//! Compares Warpbound with stock MLIR in one run. Arguments choose among the parts: `code`, `time`,
//! `growth` and `gpu`. docs/benchmarks.md has the method.

#![forbid(unsafe_code)]

mod chart;
mod code;
mod gpu;
mod kernels;
mod process;
mod time;

use anyhow::Result;

fn main() -> Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let corpus = kernels::corpus()?;
    type Part = fn(&[kernels::Kernel]) -> Result<()>;
    let parts: [(&str, Part); 4] = [
        ("code", code::report),
        ("time", time::report),
        ("growth", time::report_growth),
        ("gpu", gpu::report),
    ];
    parts
        .iter()
        .filter(|part| chosen.is_empty() || chosen.iter().any(|name| name == part.0))
        .try_for_each(|part| part.1(&corpus))
}
