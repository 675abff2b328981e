//! Generated matrix products of a warp, against the same product in plain Rust.
//!
//! `loops` writes linalg ops and contractions in a warp's iteration, and `subgroups` writes
//! `gpu.subgroup_mma_*`. All elements are small whole numbers, so every order of the sums gives the
//! same bits. `WARPBOUND_PRODUCTS=N` runs N cases of each kind on each chip, and `WARPBOUND_FUZZ_DEVICE=cuda`
//! runs those for sm_90 through the CUDA driver.

mod buffers;
mod loops;
mod subgroups;

use crate::support::{target, trial};
use anyhow::{Context, Result, bail, ensure};
use buffers::Buffer;
use fastrand::Rng;
use libtest_mimic::Trial;
use std::env;
use warpbound::{
    Options, Target,
    run::{Array, Device, Runner},
};

const CHIPS: [&str; 11] = [
    "sm_60",
    "sm_75",
    "sm_80",
    "sm_90",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1100",
    "gfx1100:64",
    "gfx1200",
    "gfx1250",
];
const CASES: u64 = 4;

/// A function of the buffers A, B and C, and of an `index` that is 0.
struct Case {
    source: String,
    buffers: [Buffer; 3],
    /// What C must hold afterwards, also between its matrices.
    expected: Buffer,
    fast_math: bool,
    /// Whether its code must have a matrix instruction, or must have none.
    takes_instruction: Option<bool>,
}

struct Kind {
    name: &'static str,
    write: fn(&mut Rng, Target) -> Case,
}

const KINDS: [Kind; 3] = [
    Kind { name: "linalg", write: loops::linalg },
    Kind { name: "vectors", write: loops::vectors },
    Kind { name: "subgroups", write: subgroups::case },
];

pub fn tests() -> Vec<Trial> {
    let mut trials = Vec::new();
    for Kind { name, write } in KINDS {
        for (number, chip) in (0..).zip(CHIPS) {
            trials.push(trial(format!("products::{name}::{chip}"), move || {
                let count = env::var("WARPBOUND_PRODUCTS").map_or(Ok(CASES), |count| count.parse())?;
                (0..count).try_for_each(|index| {
                    let case = write(&mut Rng::with_seed(index * CHIPS.len() as u64 + number), target(chip));
                    check(&case, target(chip)).with_context(|| format!("case {index}:\n{}\n", case.source))
                })
            }));
        }
    }
    trials
}

fn check(case: &Case, target: Target) -> Result<()> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, &case.source, "product.mlir")?;
    let options = Options::new(target).fast_math(case.fast_math);
    let on_cuda =
        target.chip() == "sm_90" && env::var("WARPBOUND_FUZZ_DEVICE").is_ok_and(|name| name == "cuda");
    let outcome = Runner::new(&options)
        .device(if on_cuda { Device::Cuda } else { Device::Simulator })
        .entry("product")
        .strict(true)
        .arguments(case.buffers.iter().map(Buffer::to_array))
        .argument(Array::scalar(0i64))
        .run(&module)?;
    if let Some(wrong) = outcome.arguments[2].difference_from(&case.expected.to_array(), Some(0.0)) {
        bail!("element {:?} of C is {}, and should be {}", wrong.index, wrong.ours, wrong.theirs);
    }

    let Some(takes_instruction) = case.takes_instruction else { return Ok(()) };
    let code = String::from_utf8(warpbound::compile(&module, &options)?.code)?;
    let has_instruction = ["mma.sync", "v_mfma", "v_wmma"].iter().any(|name| code.contains(name));
    ensure!(
        has_instruction == takes_instruction,
        "whether the code has a matrix instruction: {has_instruction}"
    );
    Ok(())
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Whether the chip is sure to have an instruction for factors of `f16`.
fn has_halves(target: Target) -> bool {
    target.chip() != "sm_60"
}
