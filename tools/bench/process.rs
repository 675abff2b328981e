//! Running the tools under test.

use anyhow::{Context, Result, ensure};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

/// A tool of the LLVM that Warpbound was built against.
pub fn llvm(tool: &str) -> Command {
    Command::new(Path::new(warpbound::internal::LLVM_BIN).join(tool))
}

/// One of NVIDIA's tools: in `CUDA_BIN`, under `CUDA_HOME`, or else on the path.
pub fn cuda(tool: &str) -> Command {
    let named = env::var_os("CUDA_BIN").map(PathBuf::from);
    let under_home = env::var_os("CUDA_HOME").map(|home| Path::new(&home).join("bin"));
    for folder in [named, under_home].into_iter().flatten() {
        if folder.join(tool).exists() {
            return Command::new(folder.join(tool));
        }
    }
    Command::new(tool)
}

/// A path for a file that the next step reads.
pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Writes such a file.
pub fn saved(name: &str, text: &str) -> Result<PathBuf> {
    fs::write(scratch(name), text)?;
    Ok(scratch(name))
}

/// What a command prints. It must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let done = command.output().with_context(|| format!("{:?} does not run", command.get_program()))?;
    ensure!(done.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8(done.stdout)?)
}

/// The wall time of one run.
pub fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command)?;
    Ok(start.elapsed().as_secs_f64())
}

/// The kernel's record of the largest resident size, read until the process ends.
pub fn peak_mebibytes(command: &mut Command) -> Result<f64> {
    const BETWEEN_READINGS: Duration = Duration::from_millis(5);
    let mut child = command.spawn()?;
    let mut kibibytes = 0.0;
    while child.try_wait()?.is_none() {
        kibibytes = peak_kibibytes(child.id()).unwrap_or(kibibytes);
        thread::sleep(BETWEEN_READINGS);
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok(kibibytes / 1024.0)
}

fn peak_kibibytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    field.trim().strip_suffix(" kB")?.parse().ok()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
