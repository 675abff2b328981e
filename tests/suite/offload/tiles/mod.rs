//! Generated products and attentions, on each kind of chip, against plain loops in Rust.
//!
//! `WARPBOUND_TILE_CASES=500 cargo test --release --test suite offload::tiles` runs that many of each kind.

mod attention;
mod products;
mod text;

use crate::support::{target, trial};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use libtest_mimic::Trial;
use text::Input;
use warpbound::{Options, run::Runner};

/// One for each way to multiply and to copy, with its warp size.
const CHIPS: [(&str, u32); 12] = [
    ("sm_90", 32),
    ("gfx942", 64),
    ("gfx1100", 32),
    ("sm_80", 32),
    ("gfx1200", 32),
    ("sm_70", 32),
    ("gfx950", 64),
    ("gfx1100", 64),
    ("gfx90a", 64),
    ("gfx1030", 32),
    ("gfx1201", 64),
    ("gfx1250", 32),
];

/// A program, and what it must give.
struct Case {
    text: String,
    inputs: Vec<Input>,
    /// Row-major.
    expected: Vec<f64>,
    tolerance: f64,
    fast_math: bool,
    launches: usize,
}

pub fn tests() -> Vec<Trial> {
    let count = std::env::var("WARPBOUND_TILE_CASES").ok().and_then(|text| text.parse().ok());
    let test = |name: &str, generate: fn(&mut Rng) -> Case, usual_count: u64| {
        trial(format!("offload::tiles::{name}"), move || {
            let context = warpbound::context();
            for (seed, (chip, lanes)) in (0..count.unwrap_or(usual_count)).zip(CHIPS.into_iter().cycle()) {
                let case = generate(&mut Rng::with_seed(seed));
                let options = Options::new(target(chip).with_warp_size(lanes)?).fast_math(case.fast_math);
                let shapes: Vec<_> = case.inputs.iter().map(|input| &input.shape).collect();
                case.check(&context, options)
                    .with_context(|| format!("seed {seed} on {chip} with {shapes:?}:\n{}", case.text))?;
            }
            Ok(())
        })
    };
    vec![
        test("products_are_exact", products::any, 24),
        test("long_sums_are_split", products::long, 3),
        test("attention_is_one_kernel", attention::any, 12),
    ]
}

impl Case {
    fn check(&self, context: &warpbound::melior::Context, options: Options) -> Result<()> {
        let module = warpbound::parse(context, &self.text, "case.mlir")?;
        let arguments = self.inputs.iter().map(Input::array).collect::<Result<Vec<_>>>()?;
        let outcome = Runner::new(options).arguments(arguments).strict(true).run(&module)?;
        ensure!(outcome.launches.len() == self.launches, "it takes {} launches", outcome.launches.len());
        let results = text::numbers_of(&outcome.results[0]);
        ensure!(results.len() == self.expected.len(), "it has {} results", results.len());
        for (position, (result, expected)) in results.iter().zip(&self.expected).enumerate() {
            let agrees =
                (result - expected).abs() <= self.tolerance || (result.is_nan() && expected.is_nan());
            ensure!(agrees, "result {position} is {result}, not {expected}");
        }
        Ok(())
    }
}

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}
