//! Our own exponential of an `f32`, against the exact one.

use crate::support::{target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use warpbound::run::{Array, Runner};

const SOURCE: &str = "
    func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = math.exp %x : tensor<?xf32>
      return %y : tensor<?xf32>
    }";

pub fn tests() -> Vec<Trial> {
    let test = |chip| {
        trial(format!("exponential::is_within_one_float_on_{chip}"), move || is_within_one_float(chip))
    };
    ["sm_90", "gfx942"].map(test).into()
}

/// The simulator rounds the chip's `exp2` correctly, so this is the error of the rest.
fn is_within_one_float(chip: &str) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut inputs = vec![0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::MAX, f32::MIN, 1e-40];
    // These lie on both sides of where the result overflows, becomes denormal and becomes zero.
    inputs.extend([88.72283, 88.72284, -87.33654, -87.33655, -103.97207, -103.97209]);
    inputs.extend((0..30_000).map(|_| random.f32() * 200.0 - 108.0));
    inputs.extend((0..10_000).map(|_| f32::from_bits(random.u32(..))));

    let context = warpbound::context();
    let module = warpbound::parse(&context, SOURCE, "exp.mlir")?;
    let outcome = Runner::new(target(chip)).argument(Array::new(&[inputs.len()], &inputs)?).run(&module)?;
    ensure!(!outcome.launches.is_empty(), "nothing was launched");
    let results: Vec<f32> = outcome.results[0].to_vec().context("floats")?;
    for (x, found) in inputs.into_iter().zip(results) {
        let exact = f64::from(x).exp() as f32;
        let must_be_equal = x == 0.0 || x.is_infinite() || exact.is_infinite();
        let distance = found.to_bits().abs_diff(exact.to_bits());
        let is_right = if x.is_nan() { found.is_nan() } else { distance <= u32::from(!must_be_equal) };
        ensure!(is_right, "exp({x:e}) is {found:e}, not {exact:e}");
    }
    Ok(())
}
