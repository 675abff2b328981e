//! Run times of whole programs beside other compilers', which the scripts in `programs` measure.

use crate::process::llvm;
use anyhow::{Context, Result, ensure};
use std::{path::Path, process::Command};

pub fn report() -> Result<()> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tools/bench/programs/run.py");
    let mut python = Command::new("python3");
    let status =
        python.arg(script).arg(llvm("mlir-opt").get_program()).status().context("python3 does not run")?;
    ensure!(
        status.success(),
        "a program has failed. `make bench` builds the Python package, and sets PYTHONPATH to it"
    );
    Ok(())
}
