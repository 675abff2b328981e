//! A small frontend: an array language, compiled for both vendors and run.
//!
//! `cargo run --release --example frontend -- 'max(a - b, 0) * 2 + a[1]'`
//!
//! Each name is an array of one run-time length, and `a[k]` is `a` shifted by `k` places, with its
//! ends repeated.

mod codegen;
mod syntax;

use anyhow::Result;
use warpbound::{
    Target,
    run::{Array, Runner},
};

const LENGTH: usize = 1000;

fn main() -> Result<()> {
    let source = std::env::args().nth(1).unwrap_or("max(a - b, 0) * 2 + a[1]".into());
    for chip in ["sm_90", "gfx942"] {
        let result = compile_and_run(&source, Target::new(chip)?)?;
        println!("  result {:?} ... {:?}", &result[..4], &result[LENGTH - 2..]);
    }
    Ok(())
}

/// Runs an expression on arrays whose k-th is `i % (5 + k)`.
fn compile_and_run(source: &str, target: Target) -> Result<Vec<f32>> {
    let (expression, names) = syntax::parse(source)?;
    let context = warpbound::context();
    let module = codegen::module(&context, &expression, names.len())?;

    let compiled = warpbound::compile(&module, target)?;
    let kernel = &compiled.manifest.kernels[0];
    println!(
        "{target}: {} in {} bytes of assembly, grid x = {}",
        kernel.name,
        compiled.code.len(),
        kernel.launches[0].grid[0]
    );

    let array =
        |k: usize| Array::new(&[LENGTH], &(0..LENGTH).map(|i| (i % (5 + k)) as f32).collect::<Vec<_>>());
    let arrays = (0..=names.len()).map(array).collect::<Result<Vec<_>, _>>()?;
    let outcome = Runner::new(target).arguments(arrays).check(&module)?;
    Ok(outcome.arguments[names.len()].to_vec().unwrap_or_default())
}

#[test]
fn both_vendors_compute_the_expression() -> Result<()> {
    let (a, b) = (|i: usize| (i.min(LENGTH - 1) % 5) as f32, |i: usize| (i % 6) as f32);
    let expected: Vec<_> = (0..LENGTH)
        .map(|i| (a(i) - b(i)).max(0.0) * 2.0 + a(i + 1) / -4.0 - b(i.saturating_sub(3)))
        .collect();
    for chip in ["sm_90", "gfx942"] {
        assert_eq!(compile_and_run("max(a - b, 0) * 2 + a[1] / -4 - b[-3]", Target::new(chip)?)?, expected);
    }
    assert!(syntax::parse("a + (b").is_err_and(|error| error.to_string().contains("column 7")));
    Ok(())
}
