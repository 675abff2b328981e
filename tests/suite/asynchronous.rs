//! The example of TMA and `wgmma`, and what `ptxas` says to it and to the programs in `tests/files/async`.

use crate::support::{files_under, has_ptxas, root, shell, target, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use std::fs;
use warpbound::{Emit, Options};

const EXAMPLE: &str = "examples/wgmma.mlir";

pub fn tests() -> Vec<Trial> {
    vec![
        trial("asynchronous::the_example_is_right", the_example_is_right),
        trial("asynchronous::ptxas_accepts_all", ptxas_accepts_all).with_ignored_flag(!has_ptxas()),
    ]
}

fn the_example_is_right() -> Result<()> {
    let printed = shell(&format!("warpbound run {EXAMPLE} --chip sm_90a"), root())?;
    ensure!(printed.contains("the product is right"), "{printed}");
    Ok(())
}

fn ptxas_accepts_all() -> Result<()> {
    let context = warpbound::context();
    for path in files_under("tests/files/async", "mlir").into_iter().chain([root().join(EXAMPLE)]) {
        let source = fs::read_to_string(&path)?;
        let is_template = source.contains("%s > in.mlir");
        if !is_template {
            let name = path.display().to_string();
            let module = warpbound::parse(&context, source, &name)?;
            warpbound::compile(&module, Options::new(target("sm_90a")).emit(Emit::Binary)).context(name)?;
        }
    }
    Ok(())
}
