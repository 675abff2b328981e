//! The readers of MLIR's bytecode and LLVM's bitcode can crash or loop forever on damaged input, so a child process
//! reads it first.

use anyhow::{Result, bail};
use std::{
    env,
    hint::black_box,
    io::{self, Read, Write},
    process::{self, Child, Command, ExitCode, Stdio},
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};
use warpbound::source::{is_bitcode, is_bytecode};

const TRIAL_FLAG: &str = "--wb-try-reading-bytecode";

/// The status of a child that ran out of time.
const TOO_SLOW: i32 = 3;

// The time that the child gets. Intact bytecode takes some hundredths of it.
const LEAST_SECONDS: u64 = 5;
const BYTES_PER_SECOND: u64 = 1 << 18;

/// Fails if `source` is bytecode or bitcode that its reader does not survive. Its other faults are the real
/// reader's to report.
pub fn try_reading(source: &[u8]) -> Result<()> {
    let damage = match source {
        _ if is_bytecode(source) => "the bytecode is damaged: MLIR's reader",
        _ if is_bitcode(source) => "the bitcode is damaged: LLVM's reader",
        _ => return Ok(()),
    };
    // Where no child can start, intact bytecode must still be read.
    let Ok(mut child) = start_child() else { return Ok(()) };
    if let Some(mut input) = child.stdin.take() {
        // A child that dies early shows in its status.
        _ = input.write_all(source);
    }
    match child.wait()?.code() {
        None => bail!("{damage} crashes on it"),
        Some(TOO_SLOW) => bail!("{damage} does not finish it"),
        Some(_) => Ok(()),
    }
}

fn start_child() -> io::Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(TRIAL_FLAG).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// Whether this process is such a child.
pub fn is_trial() -> bool {
    env::args_os().nth(1).is_some_and(|argument| argument == TRIAL_FLAG)
}

/// The child's work.
pub fn trial() -> Result<ExitCode> {
    let mut source = Vec::new();
    io::stdin().read_to_end(&mut source)?;
    let watchdog = exit_after(Duration::from_secs(LEAST_SECONDS + source.len() as u64 / BYTES_PER_SECOND));
    if is_bitcode(&source) {
        warpbound::internal::try_bitcode(&source);
        return Ok(ExitCode::SUCCESS);
    }
    warpbound::source::check(&source, "trial")?;
    drop(watchdog);

    // Printing visits what the reader may have left unchecked.
    let context = warpbound::internal::context_for_parsing();
    context.set_allow_unregistered_dialects(true);
    let module = warpbound::parse(&context, source, "trial")?;
    black_box(module.as_operation().to_string());
    Ok(ExitCode::SUCCESS)
}

/// Ends the process when the time is up, unless what it returns has been dropped by then.
fn exit_after(limit: Duration) -> Sender<()> {
    let (watchdog, dropped) = mpsc::channel();
    thread::spawn(move || {
        if dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            process::exit(TOO_SLOW);
        }
    });
    watchdog
}
