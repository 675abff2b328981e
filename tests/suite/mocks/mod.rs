//! Stand-ins for the CUDA driver and for HIP. `gpu.h` says how they behave.

use crate::support::root;
use anyhow::{Result, ensure};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

/// A folder that has both, for `LD_LIBRARY_PATH`.
pub fn folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mocks");
        build("cuda.c", &folder, "libcuda.so.1").expect("the mock of CUDA compiles");
        build("hip.c", &folder, "libamdhip64.so.6").expect("the mock of HIP compiles");
        folder
    })
}

/// Another run of the suite may be using the old file, so that is replaced at one stroke.
fn build(source: &str, folder: &Path, name: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let mut compiler = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    compiler.args(["-shared", "-fPIC", "-pthread", &format!("-Wl,-soname,{name}"), "-o"]).arg(draft.path());
    ensure!(compiler.arg(root().join("tests/suite/mocks").join(source)).status()?.success());
    draft.persist(folder.join(name))?;
    Ok(())
}
