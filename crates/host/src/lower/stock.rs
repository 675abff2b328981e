//! Runs the stock passes that take host code to the LLVM dialect.

use crate::stock_steps::{FLATTENING, STEPS, Scope, needed};
use rustc_hash::FxHashSet;
use warpbound_ir::{Failed, Root};
use warpbound_ops::{Dialect, prelude::*};

/// The conversion of any other dialect may make ops of these.
const ALWAYS_CONVERTED: &[Dialect] = &[Dialect::Arith, Dialect::Cf];

const CONVERTED_IF_PRESENT: &[Dialect] = &[
    Dialect::Complex,
    Dialect::Func,
    Dialect::Index,
    Dialect::Math,
    Dialect::Memref,
    Dialect::Ub,
    Dialect::Vector,
];

/// Lowers all that stock can. Any other op is left for translation to report.
pub fn lower_to_llvm(root: &mut Root<'_>) -> Result<(), Failed> {
    let steps: Vec<_> = STEPS.iter().chain([&FLATTENING]).collect();
    let mut is_needed = root.edit(|module| needed(&steps, &[module]));
    for (position, step) in steps.iter().enumerate() {
        if is_needed[position] {
            match step.scope {
                Scope::FunctionOnly => root.run_passes(&format!("func.func({})", step.passes))?,
                _ => root.run_passes(step.passes)?,
            }
            is_needed = root.edit(|module| needed(&steps, &[module]));
        }
    }
    let present = dialects_under(root);
    convert(root, &present)?;
    // The math that LLVM has no intrinsic for comes from the C library.
    if present.contains(&Dialect::Math) && dialects_under(root).contains(&Dialect::Math) {
        root.run_passes("convert-math-to-libm,convert-to-llvm")?;
    }
    root.run_passes("reconcile-unrealized-casts")
}

fn convert(root: &mut Root<'_>, present: &FxHashSet<Dialect>) -> Result<(), Failed> {
    let mut dialects = ALWAYS_CONVERTED.to_vec();
    dialects.extend(CONVERTED_IF_PRESENT.iter().filter(|dialect| present.contains(dialect)));
    root.edit(|root| root.context().load(&dialects));
    let names: Vec<_> = dialects.iter().map(|dialect| dialect.name()).collect();
    root.run_passes(&format!("convert-to-llvm{{filter-dialects={}}}", names.join(",")))
}

fn dialects_under(root: &mut Root<'_>) -> FxHashSet<Dialect> {
    root.edit(|root| root.all().into_iter().map(|op| op.kind().dialect()).collect())
}
