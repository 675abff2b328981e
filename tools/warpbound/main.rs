//! The everyday tool: compile, run and explain kernels.

#![forbid(unsafe_code)]

mod arrays;
#[path = "../common/mod.rs"]
mod common;
mod compile;
mod explain;
mod files;
mod flags;
mod input;
mod outcome;
mod progress;
mod run;
mod save;

use anyhow::Result;
use clap::{Arg, CommandFactory, Parser, builder::PossibleValuesParser, error::ErrorKind};
use common::files::STANDARD_STREAM;
use files::{File, write_all};
use std::{env, process::ExitCode};
use warpbound::Target;

/// Takes linalg, parallel loops, gpu dialect kernels and LLVM IR to NVIDIA and AMD GPUs
#[derive(Parser)]
#[command(
    name = "warpbound",
    version,
    after_help = "Input is MLIR or LLVM IR, of at most 1 GiB and 1,000 levels of nesting.\n\
                  Exit status: 0 on success, 1 on bad input, 2 on bad usage."
)]
enum Command {
    /// Compile to PTX, AMD assembly, a binary, a library, LLVM IR or MLIR
    Compile(compile::Args),
    /// Run in the simulator or on a GPU
    Run(run::Args),
    /// Show each kernel's launch, ranges, barriers and memory, and the reasons
    Explain(explain::Args),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    common::run(dispatch)
}

fn dispatch() -> Result<ExitCode> {
    match Command::parse() {
        Command::Compile(args) => compile::main(args)?,
        Command::Run(args) => return run::main(args),
        Command::Explain(args) => explain::main(args)?,
        Command::Completions { shell } => write_all(&[File::new(STANDARD_STREAM, completions(shell))])?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The chips are listed only here, since clap would refuse an unknown one as bad usage.
fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let with_chips = |arg: Arg| match arg.get_long() {
        Some("chip") => arg.value_parser(PossibleValuesParser::new(Target::all().map(Target::chip))),
        _ => arg,
    };
    let mut tool = Command::command().mut_subcommands(|command| command.mut_args(with_chips));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut tool, "warpbound", &mut script);
    script
}

/// Ends the process as clap does, with the usage of the command that was given.
fn bad_usage(message: &str) -> ! {
    let mut tool = Command::command();
    tool.build();
    let given = env::args_os().nth(1).and_then(|name| tool.find_subcommand(name).cloned());
    given.unwrap_or(tool).error(ErrorKind::ArgumentConflict, message).exit()
}
