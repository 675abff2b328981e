//! What the test groups share.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};
use warpbound::Target;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder of our tools. `WARPBOUND_TOOLS` names one of wrappers, such as a memory checker's.
pub fn tools() -> PathBuf {
    let built = || Path::new(env!("CARGO_BIN_EXE_warpbound")).with_file_name("");
    env::var_os("WARPBOUND_TOOLS").map_or_else(built, PathBuf::from)
}

/// A test that fails with its error's whole chain.
pub fn trial(name: impl Into<String>, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| format!("{error:#}").into()))
}

/// The files under a folder of the project with this extension, sorted.
pub fn files_under(folder: &str, extension: &str) -> Vec<PathBuf> {
    let (mut found, mut work) = (Vec::new(), vec![root().join(folder)]);
    while let Some(folder) = work.pop() {
        for path in
            fs::read_dir(&folder).expect("a folder of the project").flatten().map(|entry| entry.path())
        {
            if path.is_dir() {
                work.push(path);
            } else if path.extension().is_some_and(|found| found == extension) {
                found.push(path);
            }
        }
    }
    found.sort();
    found
}

/// Runs a bash script in `folder`, with our tools and LLVM's first on the path.
pub fn bash(script: &str, folder: &Path) -> Result<Output> {
    ensure!(
        !script.contains("| grep -q") && !script.contains("| head"),
        "a reader that stops early can fail the writer, depending on timing: use `grep -c`"
    );
    let path = [tools(), warpbound::internal::LLVM_BIN.into()]
        .into_iter()
        .chain(env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>());
    Ok(Command::new("bash")
        .args(["-euo", "pipefail", "-c", &format!("trap 'echo \"failed: $BASH_COMMAND\" >&2' ERR\n{script}")])
        .current_dir(folder)
        .env("PATH", env::join_paths(path)?)
        .stdin(std::process::Stdio::null())
        .output()?)
}

/// [`bash`], which must succeed. Returns what it printed.
pub fn shell(script: &str, folder: &Path) -> Result<String> {
    let output = bash(script, folder)?;
    ensure!(
        output.status.success(),
        "the script ended with {}:\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Whether `ptxas` is installed where Warpbound looks.
pub fn has_ptxas() -> bool {
    let search = r#"test -x "${CUDA_BIN:-}/ptxas" || test -x "${CUDA_HOME:-/usr/local/cuda}/bin/ptxas" || command -v ptxas"#;
    shell(search, root()).is_ok()
}

/// A chip's name, with `:64` for wave64.
pub fn target(name: &str) -> Target {
    let (chip, size) = name.split_once(':').unwrap_or((name, ""));
    let target = Target::new(chip).expect("a chip");
    size.parse().map_or(target, |size| target.with_warp_size(size).expect("a wave size"))
}
