//! `mlir-opt`, with Warpbound's passes, dialect and transform ops.

#![forbid(unsafe_code)]

#[path = "../common/mod.rs"]
mod common;

use anyhow::{Context, Result};
use common::{Output, Source};
use std::{
    env,
    io::{self, Write},
    process::ExitCode,
};
use warpbound::internal::{Driver, register_passes};

fn main() -> ExitCode {
    common::run(optimize)
}

fn optimize() -> Result<ExitCode> {
    // LLVM prints its own version after this, and exits.
    if env::args_os().any(|argument| argument == "--version" || argument == "-version") {
        writeln!(io::stdout(), "warpbound-opt {}", env!("CARGO_PKG_VERSION"))
            .context("cannot write the version")?;
    }
    register_passes();
    let driver = Driver::new(env::args_os());
    let Some(input) = &driver.input else {
        return Ok(if driver.list() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    };

    let Source { mut bytes, name } = common::read_input(input)?;
    let byte_order_mark = bytes.len() - warpbound::source::check(&bytes, &name)?.len();
    bytes.drain(..byte_order_mark);

    let output = Output::new(&driver.output)?;
    let succeeded = output.fill(|path| driver.run(bytes, &name, path))?;
    if !succeeded {
        return Ok(ExitCode::FAILURE);
    }
    output.stage()?.keep()?;
    Ok(ExitCode::SUCCESS)
}
