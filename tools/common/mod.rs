//! What both tools share: reading input, replacing output, and ending the process.

mod bytecode;
pub mod files;
mod input;
mod output;

pub use input::{Source, read_input};
pub use output::Output;

use anyhow::Result;
use std::{
    backtrace::Backtrace,
    env,
    fmt::Display,
    io::{self, Write},
    panic,
    process::ExitCode,
    thread,
};
use warpbound::{internal::STACK_BYTES, run};

/// Runs a tool, and prints its error. A tool that has printed its own returns a failing status.
pub fn run(tool: fn() -> Result<ExitCode>) -> ExitCode {
    let tool = if bytecode::is_trial() { bytecode::trial } else { tool };
    warpbound::internal::exit_on_fatal_error();
    // A panic is reported as an error where it is caught.
    panic::set_hook(Box::new(|panic| {
        if env::var_os("RUST_BACKTRACE").is_some() {
            complain(format_args!("{panic}\n{}", Backtrace::force_capture()));
        }
    }));
    let outcome = match thread::Builder::new().stack_size(STACK_BYTES).spawn(tool) {
        Ok(thread) => thread.join(),
        Err(_) => Ok(tool()),
    };
    match outcome {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => print_error(&error),
        Err(_) => {
            complain("error: internal error; this is a bug in Warpbound, and RUST_BACKTRACE=1 shows where")
        }
    }
    ExitCode::FAILURE
}

/// Prints a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn complain(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
}

fn print_error(error: &anyhow::Error) {
    // A reader that has stopped, as `head` does, wants no more.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return;
    }
    if error.chain().next().is_some_and(is_diagnostic) {
        complain(format_args!("{error:#}"));
    } else {
        complain(format_args!("error: {error:#}"));
    }
}

/// Whether an error displays as `file:line:column: error: ...` by itself.
fn is_diagnostic(error: &(dyn std::error::Error + 'static)) -> bool {
    use run::Error::{Compile, Fault, SequentialFault};
    error.is::<warpbound::Error>()
        || matches!(error.downcast_ref(), Some(Compile(_) | Fault(_) | SequentialFault(_)))
}
