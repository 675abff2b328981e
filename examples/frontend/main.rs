//! A small frontend: an array language, compiled for both vendors and run.
//!
//! `cargo run --release --example frontend -- 'max(a - b, 0) * 2 + a[1]'`
//!
//! Each name is an array of one run-time length, and `a[k]` is `a` shifted by `k` places, with its
//! ends repeated.

mod language;

use anyhow::Result;
use warpbound::{Target, build::Builder, run::Array, run::Runner};

const LENGTH: usize = 1000;

fn main() -> Result<()> {
    let source = std::env::args().nth(1).unwrap_or("max(a - b, 0) * 2 + a[1]".into());
    for chip in ["sm_90", "gfx942"] {
        println!("{chip}: {:?} ...", &run(&source, chip)?[..8]);
    }
    Ok(())
}

/// Runs an expression on arrays whose k-th, from 1, is `i % (4 + k)`.
fn run(source: &str, chip: &str) -> Result<Vec<f32>> {
    let context = warpbound::context();
    let b = Builder::new(&context);
    let inputs = language::translate(&b, source);
    let mut runner = Runner::new(Target::new(chip)?);
    for k in 0..=inputs {
        let values: Vec<_> = (0..LENGTH).map(|i| (i % (4 + k)) as f32).collect();
        runner = runner.argument(Array::new(&[LENGTH], &values)?);
    }
    Ok(runner.check(&b.finish()?)?.arguments[0].to_vec().unwrap_or_default())
}

#[test]
fn both_vendors_compute_the_expression() -> Result<()> {
    let (a, b) = (|i: usize| (i.min(LENGTH - 1) % 5) as f32, |i: usize| (i % 6) as f32);
    let element = |i| (a(i) - b(i)).max(0.0) * 2.0 + a(i + 1) / -4.0 - b(i.saturating_sub(3));
    for chip in ["sm_90", "gfx942"] {
        assert_eq!(
            run("max(a - b, 0) * 2 + a[1] / -4 - b[-3]", chip)?,
            Vec::from_iter((0..LENGTH).map(element))
        );
    }
    assert_eq!(run("a + (b", "sm_90").unwrap_err().to_string(), "expression:1:7: error: expected ')'");
    Ok(())
}
