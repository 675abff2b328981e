//! Run times of scaled-up kernels on an NVIDIA GPU, where there is one.

use crate::kernels::Kernel;
use anyhow::{Context, Result, ensure};
use std::{env, process::Command};
use warpbound::{
    Target,
    run::{Device, Outcome, Runner},
};

/// The edits that make each kernel move a few hundred megabytes.
const SCALED: [(&str, &[(&str, &str)]); 8] = [
    (
        "bias_add_nchw",
        &[("<6x30", "<1536x30"), ("(2, 10, 14, 2)", "(512, 10, 14, 2)"), ("grid: 560", "grid: 143360")],
    ),
    ("int4_unpack", &[("<110x", "<56320x"), ("(110, 3)", "(56320, 3)")]),
    ("matmul_naive", &[("<100x", "<64000x"), ("constant 100 ", "constant 64000 "), ("(7, 9)", "(4000, 9)")]),
    ("nhwc_to_nchw", &[("<4x", "<4096x"), ("mod 4)", "mod 4096)"), ("(147)", "(150528)")]),
    (
        "permute5d",
        &[("<4x", "<1024x"), ("(2, 2, 7, 6, 3)", "(512, 2, 7, 6, 3)"), ("grid: 504", "grid: 129024")],
    ),
    ("saxpy", &[("100003", "33554435"), ("(391)", "(131073)")]),
    (
        "stencil3d",
        &[("<30x", "<12000x"), ("constant 29 ", "constant 11999 "), ("(10, 11, 3)", "(4000, 11, 3)")],
    ),
    ("transpose_naive", &[("500", "8192"), ("300", "4000"), ("(38, 16)", "(500, 256)")]),
];

/// `WARPBOUND_BENCH_CHIP`, or else the first GPU's.
fn chip() -> Option<String> {
    env::var("WARPBOUND_BENCH_CHIP").ok().or_else(|| {
        let answer = Command::new("nvidia-smi")
            .args(["--query-gpu=compute_cap", "--format=csv,noheader"])
            .output()
            .ok()
            .filter(|done| done.status.success())?;
        Some(format!("sm_{}", String::from_utf8(answer.stdout).ok()?.lines().next()?.trim().replace('.', "")))
    })
}

fn run(lowered: &str, target: Target) -> Result<(Outcome, f64)> {
    let context = warpbound::context();
    let outcome = Runner::new(target).device(Device::Cuda).timed_runs(11).run(&warpbound::parse(
        &context,
        lowered,
        "lowered.mlir",
    )?)?;
    let micros =
        outcome.launches.iter().filter_map(|launch| launch.time).map(|time| time.as_secs_f64() * 1e6).sum();
    Ok((outcome, micros))
}

pub fn report(corpus: &[Kernel]) -> Result<()> {
    let gpu = chip();
    let chip = gpu.as_deref().unwrap_or("sm_90");
    if gpu.is_some() {
        println!(
            "\nRun time on this machine's {chip}.\n\n| Scaled-up kernel | Stock | Ours | Ours / stock |\n|---|---|---|---|"
        );
    }
    for (name, edits) in SCALED {
        let mut kernel =
            corpus.iter().find(|kernel| kernel.name == name).context("a kernel of the corpus")?.clone();
        for (small, large) in edits {
            ensure!(kernel.source.contains(small), "{name} has no '{small}' to scale");
            kernel.source = kernel.source.replace(small, large);
        }
        let lowered = [kernel.lowered_by_stock(chip)?, kernel.lowered_by_us(chip)?];
        if gpu.is_some() {
            let ((expected, stock), (actual, ours)) =
                (run(&lowered[0], Target::new(chip)?)?, run(&lowered[1], Target::new(chip)?)?);
            ensure!(actual.arguments == expected.arguments, "{name} gives other results than stock's");
            println!("| {name} | {stock:.0} µs | {ours:.0} µs | {:.2} |", ours / stock);
        }
    }
    if gpu.is_none() {
        println!("\nThere is no NVIDIA GPU here, so the scaled-up kernels were compiled and not timed.");
    }
    Ok(())
}
