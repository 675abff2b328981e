//! Random affine nests, with and without dependences, must give what a model of their own does, with no
//! race. None may be refused. A nest's seed also chooses its chip.
//!
//! `WARPBOUND_AFFINE_NESTS=20000 cargo test --release --test suite offload::affine -- --nocapture` runs that
//! many, from the seed `WARPBOUND_AFFINE_SEED`, and prints the share of parallel work that ran in sequence.
//! A run of one nest prints its text first.

mod model;
mod program;
mod text;

use super::CHIPS;
use crate::support::{target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use model::{Run, Shapes};
use program::BUFFERS;
use std::{env, ops::Range, thread};
use warpbound::run::{Argument, Array, Runner};

const DEFAULT_NESTS: u64 = 150;
/// No more of the nests' parallel work may run in sequence.
const MOST_SEQUENTIAL_SHARE: f64 = 0.2;

pub fn tests() -> Vec<Trial> {
    vec![trial("offload::affine_nests_give_the_model's_results", || {
        let setting = |name: &str| {
            env::var(format!("WARPBOUND_AFFINE_{name}")).ok().map(|text| text.parse::<u64>()).transpose()
        };
        let (first, count) = (setting("SEED")?.unwrap_or(0), setting("NESTS")?);
        if count == Some(1) {
            println!("\n{}", Case::generate(first).text);
        }
        let threads = if count.is_some() { thread::available_parallelism()?.get() } else { 1 };
        let tally = check_all(first..first + count.unwrap_or(DEFAULT_NESTS), threads)?;
        let share = tally.in_sequence as f64 / tally.parallel.max(1) as f64;
        if count.is_some() {
            let Tally { nests, with_dependences, launched, parallel, .. } = tally;
            println!(
                "\n{nests} nests agree: {with_dependences} have dependences, and {launched} launched kernels"
            );
            println!("{:.1}% of {parallel} accesses in parallel loops ran in sequence", 100.0 * share);
        }
        let is_representative = tally.nests >= DEFAULT_NESTS;
        ensure!(
            !is_representative || share <= MOST_SEQUENTIAL_SHARE,
            "{share} of the parallel work ran in sequence"
        );
        Ok(())
    })]
}

/// A loop counts as parallel if its iterations are independent with the arguments of this run, which a
/// compiler cannot always know.
#[derive(Default)]
struct Tally {
    nests: u64,
    with_dependences: u64,
    launched: u64,
    /// The accesses in some parallel loop.
    parallel: u64,
    /// Those of them that are in no loop that was spread, or in one of which some part stayed on the host.
    in_sequence: u64,
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.nests += other.nests;
        self.with_dependences += other.with_dependences;
        self.launched += other.launched;
        self.parallel += other.parallel;
        self.in_sequence += other.in_sequence;
    }
}

fn check_all(seeds: Range<u64>, threads: usize) -> Result<Tally> {
    let check_share = |share: usize| {
        let mut tally = Tally::default();
        let seeds: Vec<_> = seeds.clone().skip(share).step_by(threads).collect();
        // A context keeps every type and attribute that it has seen.
        for batch in seeds.chunks(500) {
            let context = warpbound::context();
            for &seed in batch {
                let case = Case::generate(seed);
                let chip = CHIPS[seed as usize % CHIPS.len()];
                let describe =
                    || format!("seed {seed} on {chip}, with the symbols {:?}:\n{}", case.symbols, case.text);
                tally.add(&case.check(&context, chip).with_context(describe)?);
            }
        }
        anyhow::Ok(tally)
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|share| scope.spawn(move || check_share(share))).collect();
        let mut total = Tally::default();
        for worker in workers {
            total.add(&worker.join().expect("a worker that does not panic")?);
        }
        Ok(total)
    })
}

/// A nest, its inputs and what it must give.
struct Case {
    text: String,
    line_of_loop: Vec<u32>,
    shapes: Vec<Vec<usize>>,
    inputs: Vec<Vec<i32>>,
    symbols: [i64; program::SYMBOLS],
    expected: Run,
}

impl Case {
    fn generate(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        loop {
            let program = program::generate(&mut random);
            let Some(sizes) = Shapes::of(&program) else { continue };
            let shape_of =
                |buffer| sizes.of_argument(&program, buffer).into_iter().map(|size| size as usize).collect();
            let shapes: Vec<Vec<usize>> = (0..BUFFERS).map(shape_of).collect();
            let fill = |shape: &Vec<usize>| {
                (0..shape.iter().product()).map(|_: usize| random.i32(-99..100)).collect()
            };
            let inputs: Vec<_> = shapes.iter().map(fill).collect();
            let expected = model::run(&program, &sizes, inputs.clone());
            let text::Text { lines, line_of_loop } = text::write(&program, &sizes, &expected.is_independent);
            return Self {
                text: lines.join("\n"),
                line_of_loop,
                shapes,
                inputs,
                symbols: program.symbols,
                expected,
            };
        }
    }

    fn arrays(&self, memory: &[Vec<i32>]) -> Result<Vec<Array>> {
        self.shapes.iter().zip(memory).map(|(shape, elements)| Ok(Array::new(shape, elements)?)).collect()
    }

    fn check(&self, context: &warpbound::melior::Context, chip: &str) -> Result<Tally> {
        let module = warpbound::parse(context, &self.text, "nest.mlir")?;
        let buffers = self.arrays(&self.inputs)?.into_iter().map(Argument::from);
        let arguments = buffers.chain(self.symbols.map(|symbol| Argument::from(symbol.to_string().as_str())));
        let outcome = Runner::new(target(chip)).arguments(arguments).strict(true).run(&module)?;
        for (position, expected) in self.arrays(&self.expected.memory)?.iter().enumerate() {
            ensure!(
                &outcome.arguments[position] == expected,
                "argument {position} is not what the model gives"
            );
        }

        let has_launches = !outcome.launches.is_empty();
        let decisions = if has_launches {
            warpbound::explain::explain(&module, target(chip))?.source_loops
        } else {
            Vec::new()
        };
        let is_spread = |&each: &usize| {
            let place = format!("nest.mlir:{}:", self.line_of_loop[each]);
            decisions.iter().any(|decision| {
                decision.is_spread && decision.location.as_ref().is_some_and(|at| at.starts_with(&place))
            })
        };
        let is_warned_of = |&each: &usize| {
            outcome
                .warnings
                .iter()
                .any(|warning| warning.position.as_ref().is_some_and(|at| at.line == self.line_of_loop[each]))
        };
        let Run { is_independent, has_several, work, .. } = &self.expected;
        let mut tally = Tally {
            nests: 1,
            with_dependences: is_independent.contains(&false).into(),
            launched: has_launches.into(),
            ..Tally::default()
        };
        for (loops, &accesses) in work {
            if loops.iter().any(|&each| is_independent[each] && has_several[each]) {
                tally.parallel += accesses;
                let ran_in_parallel = loops.iter().any(is_spread) && !loops.iter().any(is_warned_of);
                tally.in_sequence += if ran_in_parallel { 0 } else { accesses };
            }
        }
        Ok(tally)
    }
}
