//! The math on `f32` that we compute in ways of our own, against the exact results.
//!
//! The simulator rounds the chip's `exp2` correctly, so the errors that show are those of the rest.

use crate::support::{target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use std::f32::consts::SQRT_2;
use warpbound::run::{Array, Runner};

const SPECIAL: [f32; 8] = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::MAX, f32::MIN, 1e-40];

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for chip in ["sm_90", "gfx942"] {
        // The edges are where the result overflows, becomes denormal and becomes zero.
        let edges = [88.72283, 88.72284, -87.33654, -87.33655, -103.97207, -103.97209];
        let exp = move || is_within_one_float(chip, "exp", 108.0, &edges);
        tests.push(trial(format!("own_math::exp_is_within_one_float_on_{chip}"), exp));
        let erf = move || is_within_one_float(chip, "erf", 4.5, &[1.0, 1f32.next_down(), -1.0]);
        tests.push(trial(format!("own_math::erf_is_within_one_float_on_{chip}"), erf));
        let quotients = move || halves_are_divided_exactly(chip);
        tests.push(trial(format!("own_math::halves_are_divided_exactly_on_{chip}"), quotients));
    }
    tests
}

/// Tries floats of any bits, and many whose magnitude is below `reach`. The oracle is the C library's function
/// of doubles, which the sequential meaning calls.
fn is_within_one_float(chip: &str, function: &str, reach: f32, edges: &[f32]) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut inputs = [&SPECIAL, edges].concat();
    inputs.extend((0..30_000).map(|_| (random.f32() * 2.0 - 1.0) * reach));
    inputs.extend((0..10_000).map(|_| f32::from_bits(random.u32(..))));

    let context = warpbound::context();
    let module_for = |float: &str| {
        let ty = format!("tensor<?x{float}>");
        let source =
            format!("func.func @f(%x: {ty}) -> {ty} {{ %y = math.{function} %x : {ty} return %y : {ty} }}");
        warpbound::parse(&context, source, "math.mlir")
    };
    let runner = Runner::new(target(chip));
    let ours = runner.clone().argument(Array::new(&[inputs.len()], &inputs)?).run(&module_for("f32")?)?;
    ensure!(!ours.launches.is_empty(), "nothing was launched");
    let doubles: Vec<_> = inputs.iter().map(|&x| f64::from(x)).collect();
    let exact =
        runner.argument(Array::new(&[inputs.len()], &doubles)?).run_sequential(&module_for("f64")?)?;

    let ours: Vec<f32> = ours.results[0].to_vec().context("floats")?;
    let exact: Vec<f64> = exact.results[0].to_vec().context("doubles")?;
    for (position, x) in inputs.into_iter().enumerate() {
        let (found, exact) = (ours[position], exact[position] as f32);
        let must_be_equal = x == 0.0 || x.is_infinite() || exact.is_infinite();
        let distance = found.to_bits().abs_diff(exact.to_bits());
        let is_right = if x.is_nan() { found.is_nan() } else { distance <= u32::from(!must_be_equal) };
        ensure!(is_right, "{function}({x:e}) is {found:e}, not {exact:e}");
    }
    Ok(())
}

/// Every `f16`, by constants that need no division and by some that do.
fn halves_are_divided_exactly(chip: &str) -> Result<()> {
    let context = warpbound::context();
    let all_bits: Vec<_> = (i16::MIN..=i16::MAX).collect();
    for (divisor, divides) in [(SQRT_2, false), (-255.0, false), (1e-30, true), (0.0, true)] {
        let source = format!(
            "func.func @f(%bits: memref<65536xi16>, %out: memref<2x65536xf32>) {{
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %divisor = arith.constant {:#x} : f32
              scf.forall (%i) in (65536) {{
                %word = memref.load %bits[%i] : memref<65536xi16>
                %half = arith.bitcast %word : i16 to f16
                %x = arith.extf %half : f16 to f32
                %quotient = arith.divf %x, %divisor : f32
                memref.store %x, %out[%c0, %i] : memref<2x65536xf32>
                memref.store %quotient, %out[%c1, %i] : memref<2x65536xf32>
              }}
              return
            }}",
            divisor.to_bits()
        );
        let module = warpbound::parse(&context, source, "quotients.mlir")?;
        let code = String::from_utf8(warpbound::compile(&module, target(chip))?.code)?;
        ensure!((code.contains("div.rn") || code.contains("v_div_")) == divides, "by {divisor}: {code}");

        let runner = Runner::new(target(chip)).fast(true).argument(Array::new(&[65536], &all_bits)?);
        let out: Vec<f32> = runner.argument("=0").run(&module)?.arguments[1].to_vec().context("floats")?;
        let (dividends, quotients) = out.split_at(all_bits.len());
        for (x, found) in dividends.iter().zip(quotients) {
            let exact = x / divisor;
            ensure!(
                found.to_bits() == exact.to_bits() || (found.is_nan() && exact.is_nan()),
                "{x} / {divisor}"
            );
        }
    }
    Ok(())
}
