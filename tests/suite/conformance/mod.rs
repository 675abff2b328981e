//! Every op of `arith`, `math` and `index`, at the usual types, against a reference in Rust.
//! The sequential meaning would not do: it shares rewrites and stock's lowering with the kernels.

mod conversions;
mod floats;
mod integers;
mod kernel;
mod numbers;

use crate::support::{target, trial};
use anyhow::{Result, ensure};
use kernel::{Case, Kernel, Shape};
use libtest_mimic::Trial;
use warpbound::run::Runner;
use warpbound_ops::{Dialect, OpKind};

/// Ops that are alike, and share their kernels.
#[derive(Clone, Copy)]
struct Family {
    name: &'static str,
    /// The cases of an op. One of another family has none.
    cases: fn(OpKind) -> Vec<Case>,
    /// Whether its kernels compile with no vendor's library.
    stands_alone: bool,
}

const FAMILIES: [Family; 5] = [
    Family { name: "integers", cases: integers::cases, stands_alone: true },
    Family { name: "floats", cases: floats::exact_cases, stands_alone: false },
    Family { name: "functions", cases: floats::function_cases, stands_alone: false },
    Family { name: "float_conversions", cases: conversions::among_floats, stands_alone: true },
    Family { name: "integer_conversions", cases: conversions::with_integers, stands_alone: true },
];

pub fn tests() -> Vec<Trial> {
    let mut trials = vec![trial("conformance::every_op_has_a_case", every_op_has_a_case)];
    for family in FAMILIES {
        for (chip, shape) in [("sm_90", Shape::Scalar), ("sm_70", Shape::Pair), ("gfx942", Shape::Pair)] {
            let name = format!("conformance::{}_on_{chip}", family.name);
            trials.push(trial(name, move || family.check_on_chip(chip, shape)));
        }
        let name = format!("conformance::{}_in_sequence", family.name);
        trials.push(trial(name, move || family.check_in_sequence()));
    }
    trials
}

fn ops() -> impl Iterator<Item = OpKind> {
    OpKind::all().filter(|kind| matches!(kind.dialect(), Dialect::Arith | Dialect::Index | Dialect::Math))
}

fn every_op_has_a_case() -> Result<()> {
    let is_missing = |&kind: &OpKind| FAMILIES.iter().all(|family| (family.cases)(kind).is_empty());
    let missing: Vec<_> = ops().filter(is_missing).map(OpKind::name).collect();
    ensure!(missing.is_empty(), "these ops have no case: {missing:?}");
    Ok(())
}

impl Family {
    fn kernel(self, shape: Shape) -> Kernel {
        Kernel::new(ops().flat_map(self.cases).collect(), shape)
    }

    fn check_on_chip(self, chip: &str, shape: Shape) -> Result<()> {
        let kernel = self.kernel(shape);
        let context = warpbound::context();
        let module = warpbound::parse(&context, kernel.source(), "conformance.mlir")?;
        let runner = Runner::new(target(chip)).strict(true).arguments(kernel.arguments()?);
        kernel.judge(&runner.run(&module)?)?;
        if self.stands_alone {
            warpbound::compile(&module, target(chip))?;
        }
        Ok(())
    }

    fn check_in_sequence(self) -> Result<()> {
        let kernel = self.kernel(Shape::Scalar);
        let context = warpbound::context();
        let module = warpbound::parse(&context, kernel.source(), "conformance.mlir")?;
        let runner = Runner::new(target("sm_90")).arguments(kernel.arguments()?);
        kernel.judge(&runner.run_sequential(&module)?)
    }
}
