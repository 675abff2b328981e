//! Run times of scaled-up kernels on an NVIDIA GPU, where there is one.

use crate::{kernels::Kernel, process::output};
use anyhow::{Context, Result, ensure};
use std::{env, process::Command, time::Duration};
use warpbound::{
    Target,
    run::{Device, Outcome, Runner},
};

const TIMED_RUNS: u32 = 11;

/// The chip to compile for where there is no GPU.
const USUAL_CHIP: &str = "sm_90";

/// How to make a kernel move a few hundred megabytes.
struct Scaling {
    kernel: &'static str,
    edits: &'static [Edit],
}

/// A text in the source, and what replaces it everywhere.
struct Edit {
    small: &'static str,
    large: &'static str,
}

const fn edit(small: &'static str, large: &'static str) -> Edit {
    Edit { small, large }
}

const SCALINGS: [Scaling; 8] = [
    Scaling {
        kernel: "bias_add_nchw",
        edits: &[
            edit("<6x30", "<1536x30"),
            edit("(2, 10, 14, 2)", "(512, 10, 14, 2)"),
            edit("grid: 560", "grid: 143360"),
        ],
    },
    Scaling { kernel: "int4_unpack", edits: &[edit("<110x", "<56320x"), edit("(110, 3)", "(56320, 3)")] },
    Scaling {
        kernel: "matmul_naive",
        edits: &[
            edit("<100x", "<64000x"),
            edit("constant 100 ", "constant 64000 "),
            edit("(7, 9)", "(4000, 9)"),
        ],
    },
    Scaling {
        kernel: "nhwc_to_nchw",
        edits: &[edit("<4x", "<4096x"), edit("mod 4)", "mod 4096)"), edit("(147)", "(150528)")],
    },
    Scaling {
        kernel: "permute5d",
        edits: &[
            edit("<4x", "<1024x"),
            edit("(2, 2, 7, 6, 3)", "(512, 2, 7, 6, 3)"),
            edit("grid: 504", "grid: 129024"),
        ],
    },
    Scaling { kernel: "saxpy", edits: &[edit("100003", "33554435"), edit("(391)", "(131073)")] },
    Scaling {
        kernel: "stencil3d",
        edits: &[
            edit("<30x", "<12000x"),
            edit("constant 29 ", "constant 11999 "),
            edit("(10, 11, 3)", "(4000, 11, 3)"),
        ],
    },
    Scaling {
        kernel: "transpose_naive",
        edits: &[edit("500", "8192"), edit("300", "4000"), edit("(38, 16)", "(500, 256)")],
    },
];

pub fn report(corpus: &[Kernel]) -> Result<()> {
    let Some(chip) = env::var("WARPBOUND_BENCH_CHIP").ok().or_else(chip_of_first_gpu) else {
        return only_compile(corpus);
    };
    println!("\nRun time on this machine's {chip}.\n");
    println!("| Scaled-up kernel | Stock | Ours | Ours / stock |\n|---|---|---|---|");
    let target = Target::new(&chip)?;
    for scaling in &SCALINGS {
        let kernel = scaling.apply(corpus)?;
        let name = &kernel.name;
        let expected = run(&kernel.lowered_by_stock(&chip)?, target)?;
        let actual = run(&kernel.lowered_by_us(&chip)?, target)?;
        ensure!(actual.arguments == expected.arguments, "{name} gives other results than stock's");
        let stock = microseconds(&expected);
        let ours = microseconds(&actual);
        println!("| {name} | {stock:.0} µs | {ours:.0} µs | {:.2} |", ours / stock);
    }
    Ok(())
}

fn only_compile(corpus: &[Kernel]) -> Result<()> {
    for scaling in &SCALINGS {
        let kernel = scaling.apply(corpus)?;
        kernel.lowered_by_stock(USUAL_CHIP)?;
        kernel.lowered_by_us(USUAL_CHIP)?;
    }
    println!("\nThere is no NVIDIA GPU here, so the scaled-up kernels were compiled and not timed.");
    Ok(())
}

impl Scaling {
    fn apply(&self, corpus: &[Kernel]) -> Result<Kernel> {
        let original = corpus.iter().find(|kernel| kernel.name == self.kernel);
        let mut kernel = original.context("a kernel of the corpus")?.clone();
        for Edit { small, large } in self.edits {
            ensure!(kernel.source.contains(small), "{} has no '{small}' to scale", self.kernel);
            kernel.source = kernel.source.replace(small, large);
        }
        Ok(kernel)
    }
}

fn chip_of_first_gpu() -> Option<String> {
    let answer =
        output(Command::new("nvidia-smi").args(["--query-gpu=compute_cap", "--format=csv,noheader"]));
    let answer = answer.ok()?;
    let capability = answer.lines().next()?.trim();
    Some(format!("sm_{}", capability.replace('.', "")))
}

fn run(lowered: &str, target: Target) -> Result<Outcome> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, lowered, "lowered.mlir")?;
    Ok(Runner::new(target).device(Device::Cuda).timed_runs(TIMED_RUNS).run(&module)?)
}

/// The time of all launches together.
fn microseconds(outcome: &Outcome) -> f64 {
    let total: Duration = outcome.launches.iter().filter_map(|launch| launch.time).sum();
    total.as_secs_f64() * 1e6
}
