//! Running the tools under test.

use anyhow::{Context, Result, ensure};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

pub fn llvm(tool: &str) -> Command {
    Command::new(Path::new(warpbound::internal::LLVM_BIN).join(tool))
}

pub fn cuda(tool: &str) -> Command {
    let folders = env::var_os("CUDA_BIN")
        .map(PathBuf::from)
        .into_iter()
        .chain(env::var_os("CUDA_HOME").map(|home| Path::new(&home).join("bin")));
    Command::new(folders.map(|folder| folder.join(tool)).find(|path| path.exists()).unwrap_or(tool.into()))
}

/// A path for a file that the next step reads.
pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

pub fn saved(name: &str, text: &str) -> Result<PathBuf> {
    fs::write(scratch(name), text)?;
    Ok(scratch(name))
}

pub fn output(command: &mut Command) -> Result<String> {
    let done = command.output().with_context(|| format!("{:?} does not run", command.get_program()))?;
    ensure!(done.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8(done.stdout)?)
}

pub fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command).map(|_| start.elapsed().as_secs_f64())
}

/// The kernel's record of the largest resident size, read until the process ends.
pub fn peak_mebibytes(command: &mut Command) -> Result<f64> {
    let (mut child, mut peak) = (command.spawn()?, 0.0);
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kibibytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
        peak = kibibytes.map_or(peak, |size| size / 1024.0);
        thread::sleep(Duration::from_millis(5));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok(peak)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
