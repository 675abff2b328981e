//! `mlir-opt`, with Warpbound's passes, dialect and transform ops.

#![forbid(unsafe_code)]

#[path = "../common/mod.rs"]
mod common;

use anyhow::Result;
use common::Output;
use std::{env, process::ExitCode};
use warpbound::internal::{Driver, register_passes};

fn main() -> ExitCode {
    common::run(optimize)
}

fn optimize() -> Result<bool> {
    if env::args_os().any(|argument| argument == "--version" || argument == "-version") {
        println!("warpbound-opt {}", env!("CARGO_PKG_VERSION"));
    }
    register_passes();
    let driver = Driver::new(env::args_os());
    let Some(input) = &driver.input else { return Ok(driver.list()) };
    let (mut source, name) = common::read_input(input)?;
    let mark = source.len() - warpbound::source::check(&source, &name)?.len();
    source.drain(..mark);
    let output = Output::new(&driver.output)?;
    let succeeded = output.fill(|path| driver.run(source, &name, path))?;
    if succeeded {
        output.keep()?;
    }
    Ok(succeeded)
}
