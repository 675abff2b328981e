//! Generated host programs must do in two memories what their sequential meaning does in one.
//!
//! `WARPBOUND_HOST_PROGRAMS=10000 cargo test --release --test suite host::programs` runs more than the usual
//! few, and `WARPBOUND_HOST_SEED` is the first seed. `WARPBOUND_FUZZ_DEVICE=cuda` runs them through
//! the CUDA driver.

mod buffers;
mod called;
mod control;
mod devices;
mod program;
mod work;

use crate::support::{target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use program::Program;
use std::env;
use warpbound::{
    Target,
    melior::{self, ir::Module, pass::PassManager},
    passes,
    run::{Device, Outcome, Runner},
};

const CHIPS: [&str; 2] = ["sm_90", "gfx942"];
const BATCHES: u64 = 8;
const USUAL_PROGRAMS: u64 = 200;

pub fn tests() -> Vec<Trial> {
    let setting = |name| env::var(name).ok().and_then(|text| text.parse::<u64>().ok());
    let count = setting("WARPBOUND_HOST_PROGRAMS").unwrap_or(USUAL_PROGRAMS);
    let first = setting("WARPBOUND_HOST_SEED").unwrap_or(0);
    let batch = |batch| {
        let seeds = first + count * batch / BATCHES..first + count * (batch + 1) / BATCHES;
        trial(format!("host::programs_keep_their_meaning_{batch}"), move || check_all(seeds))
    };
    let called_seeds = first..first + count.div_ceil(BATCHES);
    let called = trial("host::called_programs_keep_their_meaning", move || call_all(called_seeds));
    (0..BATCHES).map(batch).chain([called]).chain(devices::tests()).collect()
}

fn check_all(seeds: std::ops::Range<u64>) -> Result<()> {
    let context = warpbound::context();
    let mut with_launches = 0;
    for seed in seeds.clone() {
        let program = Program::generate(seed);
        let arguments = program.arguments.join(",");
        let outcome = check(&context, &program, seed)
            .with_context(|| format!("seed {seed}, with --args {arguments}:\n{}", program.text))?;
        with_launches += u64::from(!outcome.launches.is_empty());
    }
    ensure!(2 * with_launches >= seeds.end - seeds.start, "only {with_launches} programs launch a kernel");
    Ok(())
}

fn call_all(seeds: std::ops::Range<u64>) -> Result<()> {
    let context = warpbound::context();
    for seed in seeds {
        let program = Program::generate(seed);
        called::check(&context, &program, seed).with_context(|| format!("seed {seed}:\n{}", program.text))?;
    }
    Ok(())
}

/// The seed also chooses the chip, the side of the arguments, and a pass that the program goes through first.
fn check(context: &melior::Context, program: &Program, seed: u64) -> Result<Outcome> {
    let mut random = fastrand::Rng::with_seed(!seed);
    let device = crate::differential::device();
    let chip = CHIPS[random.usize(..CHIPS.len())];
    let chip = target(if device == Device::Cuda { CHIPS[0] } else { chip });
    let runner = Runner::new(chip)
        .device(device)
        .entry("main")
        .arguments(program.arguments.iter().map(String::as_str))
        .seed(seed)
        .strict(true)
        .arguments_on_device(random.u8(..4) == 0);
    let mut module = warpbound::parse(context, &program.text, "program.mlir")?;
    let expected = runner.run_sequential(&module)?;
    pass_through(context, &mut module, chip, random.u8(..10))?;
    let actual = runner.run(&module)?;
    ensure!(
        actual.arguments == expected.arguments && actual.results == expected.results,
        "the run gives\n{}\nbut the sequential meaning gives\n{}",
        shown(&actual),
        shown(&expected)
    );
    Ok(actual)
}

fn pass_through(context: &melior::Context, module: &mut Module<'_>, chip: Target, choice: u8) -> Result<()> {
    let manager = PassManager::new(context);
    match choice {
        0 => manager.add_pass(passes::place_buffers(chip)),
        1 => manager.add_pass(passes::lower(chip)),
        _ => return Ok(()),
    }
    Ok(manager.run(module)?)
}

fn shown(outcome: &Outcome) -> String {
    let arrays = outcome.arguments.iter().chain(&outcome.results);
    let lines: Vec<_> =
        arrays.map(|array| format!("{:?}", array.to_vec::<i32>().unwrap_or_default())).collect();
    lines.join("\n")
}
