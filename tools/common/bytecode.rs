//! MLIR's reader can crash or loop forever on damaged bytecode, so a child process reads it first.

use anyhow::{Result, bail};
use std::{
    env,
    io::{self, Read, Write},
    process::{self, Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

const TRIAL_FLAG: &str = "--wb-try-reading-bytecode";
const TOO_SLOW: i32 = 3;

/// Fails if `source` is bytecode that its reader does not survive. Its other faults are the real reader's to report.
pub fn try_reading(source: &[u8]) -> Result<()> {
    let start = || {
        let mut command = Command::new(env::current_exe()?);
        command.arg(TRIAL_FLAG).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    };
    // Where no child can start, intact bytecode must still be read.
    let Some(Ok(mut child)) = warpbound::source::is_bytecode(source).then(start) else { return Ok(()) };
    // A child that dies early shows in its status.
    _ = child.stdin.take().map(|mut input| input.write_all(source));
    match child.wait()?.code() {
        None => bail!("the bytecode is damaged: MLIR's reader crashes on it"),
        Some(TOO_SLOW) => bail!("the bytecode is damaged: MLIR's reader does not finish it"),
        Some(_) => Ok(()),
    }
}

/// Whether this process is such a child.
pub fn is_trial() -> bool {
    env::args_os().nth(1).is_some_and(|argument| argument == TRIAL_FLAG)
}

/// The child's work. Printing visits what the reader may have left unchecked.
pub fn trial() -> Result<bool> {
    let mut source = Vec::new();
    io::stdin().read_to_end(&mut source)?;
    // Intact bytecode takes some hundredths of this.
    let (limit, (reading, done)) =
        (Duration::from_secs(5 + (source.len() as u64 >> 18)), mpsc::channel::<()>());
    thread::spawn(move || {
        if done.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            process::exit(TOO_SLOW);
        }
    });
    warpbound::source::check(&source, "trial")?;
    drop(reading);

    let context = warpbound::context();
    context.set_allow_unregistered_dialects(true);
    Ok(!warpbound::parse(&context, source, "trial")?.as_operation().to_string().is_empty())
}
