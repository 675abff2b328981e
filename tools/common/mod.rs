//! What both tools share: reading input, replacing output, and ending the process.

mod bytecode;
mod output;

pub use output::Output;

use anyhow::{Context, Result, bail};
use std::{
    fmt::Display,
    fs::File,
    io::{self, Read, Write},
    path::Path,
    process::ExitCode,
    thread,
};
use warpbound::source::MOST_BYTES;

/// Reads a file, or standard input for `-`. Returns the bytes, and the name for messages.
pub fn read_input(path: &Path) -> Result<(Vec<u8>, String)> {
    let name = if path == "-" { "<stdin>".into() } else { path.display().to_string() };
    let read = || -> Result<Vec<u8>> {
        let file = File::open(if path == "-" { Path::new("/dev/stdin") } else { path });
        let size =
            file.as_ref().ok().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len());
        if size > MOST_BYTES {
            bail!("it has {size} bytes, above the limit of {MOST_BYTES} (1 GiB)");
        }
        let reader: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(file?) };
        let mut bytes = Vec::with_capacity(size as usize + 1);
        if reader.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
            bail!("it has more than the limit of {MOST_BYTES} bytes (1 GiB)");
        }
        bytecode::try_reading(&bytes)?;
        Ok(bytes)
    };
    Ok((read().with_context(|| format!("cannot read {name}"))?, name))
}

/// Prints a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn complain(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
}

/// Runs a tool, which says whether it succeeded, and prints its error.
pub fn run(tool: fn() -> Result<bool>) -> ExitCode {
    let tool = if bytecode::is_trial() { bytecode::trial } else { tool };
    warpbound::internal::exit_on_fatal_error();
    // A panic is reported as an error where it is caught.
    std::panic::set_hook(Box::new(|panic| {
        if std::env::var_os("RUST_BACKTRACE").is_some() {
            complain(format_args!("{panic}\n{}", std::backtrace::Backtrace::force_capture()));
        }
    }));
    // MLIR's parser and printer recurse on long affine expressions and chains of aliases.
    let outcome = thread::Builder::new()
        .stack_size(1 << 30)
        .spawn(tool)
        .map_or_else(|_| Ok(tool()), thread::JoinHandle::join);
    match outcome {
        Ok(Ok(true)) => return ExitCode::SUCCESS,
        Ok(Ok(false)) => {}
        Ok(Err(error))
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) => {}
        Ok(Err(error)) if error.to_string().contains("error: ") => complain(format_args!("{error:#}")),
        Ok(Err(error)) => complain(format_args!("error: {error:#}")),
        Err(_) => complain(format_args!(
            "error: internal error; this is a bug in Warpbound, and RUST_BACKTRACE=1 shows where"
        )),
    }
    ExitCode::FAILURE
}
