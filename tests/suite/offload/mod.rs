//! Offloading: the choices on plain data, and generated programs against a model of their own.

mod fusion;
mod graphs;
mod laws;
mod nests;
mod programs;
mod subscripts;
mod tiles;

use crate::support::{target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use programs::{Program, Tensor};
use warpbound::run::{Array, Runner};

const CHIPS: [&str; 3] = ["sm_90", "gfx942", "gfx1100"];
const PROGRAMS_FOR_EACH_CHIP: u64 = 25;

pub fn tests() -> Vec<Trial> {
    let count = std::env::var("WARPBOUND_OFFLOAD_PROGRAMS").ok().and_then(|text| text.parse().ok());
    let count = count.unwrap_or(PROGRAMS_FOR_EACH_CHIP);
    let mut tests = fusion::tests();
    tests.extend(subscripts::tests());
    tests.extend(laws::tests());
    tests.extend(graphs::tests());
    tests.extend(nests::tests());
    tests.extend(tiles::tests());
    for (batch, chip) in (0..).zip(CHIPS) {
        tests.push(trial(format!("offload::programs_give_the_model's_results_on_{chip}"), move || {
            let context = warpbound::context();
            for seed in batch * count..(batch + 1) * count {
                let program = Program::generate(seed);
                check(&context, &program, chip).with_context(|| format!("seed {seed}:\n{}", program.text))?;
            }
            Ok(())
        }));
    }
    tests
}

fn check(context: &warpbound::melior::Context, program: &Program, chip: &str) -> Result<()> {
    let array = |tensor: &Tensor| Array::new(&tensor.shape, &tensor.elements);
    let arguments = program.arguments.iter().map(array).collect::<Result<Vec<_>, _>>()?;
    let results = program.results.iter().map(array).collect::<Result<Vec<_>, _>>()?;

    let module = warpbound::parse(context, &program.text, "program.mlir")?;
    let outcome = Runner::new(target(chip)).arguments(arguments.clone()).strict(true).run(&module)?;
    ensure!(outcome.warnings.is_empty(), "something stayed on the host: {:?}", outcome.warnings);
    ensure!(outcome.arguments == arguments, "an argument was changed");
    ensure!(outcome.results == results, "the results are {:?}, not {results:?}", outcome.results);
    Ok(())
}
