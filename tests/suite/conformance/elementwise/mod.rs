//! The ops that make one number of a few: those of `arith`, `math`, `index` and `complex`.

mod complex;
mod conversions;
mod floats;
mod integers;
mod kernel;

pub use floats::{maximum, minimum};

use super::{
    CHIPS, exhaustive,
    table::{Depth, Table},
};
use crate::support::{target, trial};
use anyhow::Result;
use kernel::{Case, Kernel, Shape};
use libtest_mimic::Trial;
use warpbound::run::Runner;
use warpbound_ops::{Dialect, OpKind};

const DIALECTS: [Dialect; 4] = [Dialect::Arith, Dialect::Complex, Dialect::Index, Dialect::Math];

/// Ops that are alike, and share their kernels.
#[derive(Clone, Copy)]
struct Family {
    name: &'static str,
    /// The cases of an op. One of another family has none.
    cases: fn(OpKind) -> Vec<Case>,
    /// Whether its kernels compile with no vendor's library.
    stands_alone: bool,
}

const FAMILIES: [Family; 7] = [
    Family { name: "integers", cases: integers::cases, stands_alone: true },
    Family { name: "floats", cases: floats::exact_cases, stands_alone: false },
    Family { name: "functions", cases: floats::function_cases, stands_alone: false },
    Family { name: "float_conversions", cases: conversions::among_floats, stands_alone: true },
    Family { name: "integer_conversions", cases: conversions::with_integers, stands_alone: true },
    Family { name: "complex_arithmetic", cases: complex::arithmetic_cases, stands_alone: true },
    Family { name: "complex_functions", cases: complex::function_cases, stands_alone: false },
];

pub fn tests() -> Vec<Trial> {
    let mut trials = vec![trial("conformance::every_elementwise_op_has_a_case", every_op_has_a_case)];
    for family in FAMILIES {
        for (chip, shape) in CHIPS.into_iter().zip([Shape::Pair, Shape::Scalar, Shape::Pair]) {
            let name = format!("{}_on_{chip}", family.name);
            trials.push(trial(format!("conformance::{name}"), move || family.check_on_chip(chip, shape)));
            let other_shape = if shape == Shape::Pair { Shape::Scalar } else { Shape::Pair };
            trials.push(exhaustive(&name, move || family.check_on_chip(chip, other_shape)));
        }
        let name = format!("conformance::{}_in_sequence", family.name);
        trials.push(trial(name, move || family.check_in_sequence()));
    }
    trials
}

fn ops() -> impl Iterator<Item = OpKind> {
    OpKind::all().filter(|kind| DIALECTS.contains(&kind.dialect()))
}

/// The other tests let no case be refused, so an op that has one runs on every chip.
fn every_op_has_a_case() -> Result<()> {
    for dialect in DIALECTS {
        let mut table = Table::new(dialect, &CHIPS);
        let has_case = |&kind: &OpKind| FAMILIES.iter().any(|family| !(family.cases)(kind).is_empty());
        for kind in ops().filter(|kind| kind.dialect() == dialect).filter(has_case) {
            CHIPS.into_iter().for_each(|chip| table.accept(kind, Depth::Runs, chip));
        }
        table.compare_with_page()?;
    }
    Ok(())
}

impl Family {
    fn all_cases(self) -> impl Iterator<Item = Case> {
        ops().flat_map(self.cases)
    }

    /// The cases that cannot take `shape` get a kernel of scalars.
    fn check_on_chip(self, chip: &str, shape: Shape) -> Result<()> {
        let (shaped, scalar) =
            self.all_cases().partition(|case| shape == Shape::Scalar || case.takes_vectors());
        self.check_kernel(chip, shaped, shape)?;
        self.check_kernel(chip, scalar, Shape::Scalar)
    }

    fn check_kernel(self, chip: &str, cases: Vec<Case>, shape: Shape) -> Result<()> {
        if cases.is_empty() {
            return Ok(());
        }
        let kernel = Kernel::new(cases, shape);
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
        let kernel = Kernel::new(self.all_cases().collect(), Shape::Scalar);
        let context = warpbound::context();
        let module = warpbound::parse(&context, kernel.source(), "conformance.mlir")?;
        let runner = Runner::new(target("sm_90")).arguments(kernel.arguments()?);
        kernel.judge(&runner.run_sequential(&module)?)
    }
}
