//! The two lowerings against each other: our direct walk, and the route through stock's conversion.

use crate::{
    generator::{Choices, Nest},
    support::{files_under, root, target, trial},
};
use anyhow::{Context, Result, bail, ensure};
use libtest_mimic::Trial;
use std::fs;
use warpbound::{
    Emit, Options,
    internal::through_stock,
    melior::ir::Module,
    run::{Error, Runner},
};

const CHIPS: [&str; 3] = ["sm_90", "gfx942", "gfx1100"];
const NESTS_FOR_EACH_CHIP: u64 = 25;

pub fn tests() -> Vec<Trial> {
    let mut tests = vec![trial("routes::the_switch_changes_the_route", the_switch_changes_the_route)];
    for (batch, chip) in (0..).zip(CHIPS) {
        tests.push(trial(format!("routes::generated_nests_agree_on_{chip}"), move || nests(batch, chip)));
    }
    for chip in ["sm_90", "gfx942"] {
        tests.push(trial(format!("routes::the_corpus_agrees_on_{chip}"), move || corpus(chip)));
    }
    tests
}

/// What both routes did with one program.
#[derive(PartialEq)]
enum Agreement {
    SameResults,
    SameRefusal,
}

fn compare(module: &Module<'_>, options: Options, arguments: &[&str]) -> Result<Agreement> {
    let run = |options| Runner::new(options).arguments(arguments.iter().copied()).strict(true).run(module);
    let direct = run(options.clone());
    let stock = run(through_stock(options));
    match (direct, stock) {
        (Ok(direct), Ok(stock)) => {
            ensure!(direct.launches == stock.launches, "the launches differ");
            ensure!(
                direct.arguments == stock.arguments && direct.results == stock.results,
                "the results differ"
            );
            Ok(Agreement::SameResults)
        }
        (Err(Error::Compile(direct)), Err(Error::Compile(stock))) if direct == stock => {
            Ok(Agreement::SameRefusal)
        }
        (direct, stock) => bail!("directly: {:?}\nthrough stock: {:?}", direct.err(), stock.err()),
    }
}

/// Otherwise the other tests would compare a route with itself.
fn the_switch_changes_the_route() -> Result<()> {
    let context = warpbound::context();
    let module =
        warpbound::parse(&context, fs::read(root().join("tests/corpus/kernels/conv2d.mlir"))?, "k.mlir")?;
    let options = Options::new(target("sm_90")).emit(Emit::Mlir);
    let direct = warpbound::compile(&module, &options)?;
    let stock = warpbound::compile(&module, through_stock(options))?;
    ensure!(direct.code != stock.code, "both routes give the same text");
    ensure!(direct.manifest == stock.manifest, "the kernels are launched differently");
    Ok(())
}

fn nests(batch: u64, chip: &str) -> Result<()> {
    let count = std::env::var("WARPBOUND_ROUTE_NESTS").ok().and_then(|text| text.parse().ok());
    let count = count.unwrap_or(NESTS_FOR_EACH_CHIP);
    let context = warpbound::context();
    let mut ran = 0;
    for seed in batch * count..(batch + 1) * count {
        let nest = Nest::generate(Choices::seeded(seed));
        let module = warpbound::parse(&context, nest.text(), "nest.mlir")?;
        let mut options = Options::new(target(chip));
        options = nest.block.into_iter().fold(options, Options::block);
        options = nest.grid.into_iter().fold(options, Options::grid);
        let arguments: Vec<_> = nest.arguments.iter().map(String::as_str).collect();
        let agreement = compare(&module, options, &arguments).with_context(|| format!("seed {seed}"))?;
        ran += u64::from(agreement == Agreement::SameResults);
    }
    ensure!(ran >= count * 2 / 3, "only {ran} of {count} nests ran");
    Ok(())
}

/// The files that have no `has`, `lacks` or `refused` line are for running, with each `run` line's arguments.
fn corpus(chip: &str) -> Result<()> {
    let context = warpbound::context();
    for path in files_under("tests/corpus", "mlir") {
        let source = fs::read_to_string(&path)?;
        let header = |key: &str| -> Vec<&str> {
            source
                .lines()
                .filter_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
                .collect()
        };
        let is_for_chip = header("chips").iter().all(|chips| chips.split(' ').any(|name| name == chip));
        let is_for_running =
            ["has", "lacks", "opt-has", "opt-lacks", "refused"].iter().all(|key| header(key).is_empty());
        if !is_for_chip || !is_for_running {
            continue;
        }
        let module = warpbound::parse(&context, &source, &path.to_string_lossy())?;
        let arguments: Vec<_> = header("run").first().map_or(Vec::new(), |line| line.split(", ").collect());
        compare(&module, Options::new(target(chip)), &arguments)
            .with_context(|| path.display().to_string())?;
    }
    Ok(())
}
