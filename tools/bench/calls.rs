//! What a repeated call costs the host, in instructions, on a driver that does nothing.

use crate::process::{output, scratch};
use anyhow::{Context, Result};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const CALLS: u64 = 1000;
/// In the order of both callers. Each is one launch.
const FUNCTIONS: [&str; 3] = ["axpy", "matmul", "doubled"];

pub fn report() -> Result<()> {
    let folder = scratch("calls");
    fs::create_dir_all(&folder)?;
    build(&folder)?;
    let from_c = count(&folder, "c", &[folder.join("caller")])?;
    // `python3` may be a script that starts the interpreter, which valgrind would not follow.
    let interpreter = output(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]))?;
    let from_python = count(&folder, "python", &[interpreter.trim().into(), source("caller.py")])
        .context("`make bench` builds the Python package, and sets PYTHONPATH to it")?;

    println!("\n| Instructions for a call | From C | From Python |\n|---|---|---|");
    for (index, function) in FUNCTIONS.iter().enumerate() {
        println!("| {function} | {} | {} |", from_c[index], from_python[index]);
    }
    Ok(())
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tools/bench/calls").join(name)
}

fn build(folder: &Path) -> Result<()> {
    let run = |program: &str, file: &str, arguments: &str| {
        output(Command::new(program).current_dir(folder).args(arguments.split(' ')).arg(source(file)))
    };
    let warpbound = env!("CARGO_BIN_EXE_warpbound");
    run(warpbound, "programs.mlir", "compile --chip sm_90 --emit lib -o libprograms.so --header programs.h")?;
    run("cc", "idle_driver.c", "-O2 -shared -fPIC -o libcuda.so.1").context("valgrind must be installed")?;
    run("cc", "caller.c", "-O2 -I. -L. -Wl,--no-as-needed -lprograms -l:libcuda.so.1 -o caller")?;
    Ok(())
}

/// The instructions of one call of each function, with those of the caller's loop and of the driver.
fn count(folder: &Path, name: &str, caller: &[PathBuf]) -> Result<Vec<u64>> {
    let mut valgrind = Command::new("valgrind");
    valgrind.current_dir(folder).env("LD_LIBRARY_PATH", folder);
    valgrind.args(["--tool=callgrind", "--instr-atstart=no", &format!("--callgrind-out-file={name}")]);
    output(valgrind.args(caller).arg(CALLS.to_string()))?;
    let read = |part: usize| {
        let profile = fs::read_to_string(folder.join(format!("{name}.{part}")))?;
        let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")).context("no count")?;
        Ok(total.parse::<u64>()? / CALLS)
    };
    (1..=FUNCTIONS.len()).map(read).collect()
}
