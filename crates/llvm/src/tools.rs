//! Finding and running `ptxas` and `lld`.

#![forbid(unsafe_code)]

use crate::Error;
use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};
use warpbound_target::Target;

pub fn from_env(variables: &[&str]) -> impl Iterator<Item = PathBuf> {
    variables.iter().filter_map(env::var_os).map(PathBuf::from)
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

pub fn find(mut roots: impl Iterator<Item = PathBuf>, folders: &[&str], file: &str) -> Option<PathBuf> {
    roots.find_map(|root| {
        folders.iter().map(|folder| root.join(folder).join(file)).find(|path| path.is_file())
    })
}

/// The folders that may hold a CUDA toolkit, the user's choice first.
pub fn cuda_roots() -> impl Iterator<Item = PathBuf> {
    let beside_ptxas =
        from_env(&["CUDA_BIN"]).chain(search_path()).filter(|folder| folder.join("ptxas").is_file());
    from_env(&["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"])
        .chain(beside_ptxas.map(|folder| folder.join("..")))
        .chain(["/usr/local/cuda".into(), "/usr/lib/cuda".into()])
}

pub fn assemble_ptx(ptx: &[u8], target: Target) -> Result<Vec<u8>, Error> {
    let ptxas = find(from_env(&["CUDA_BIN"]), &[""], "ptxas")
        .or_else(|| find(cuda_roots(), &["bin"], "ptxas"))
        .or_else(|| find(search_path().into_iter(), &[""], "ptxas"))
        .ok_or_else(|| {
            Error::Missing(
                "a .cubin needs ptxas, which was not found: install the CUDA toolkit and set CUDA_HOME, or run \
                 `pip install --no-deps --target DIR nvidia-cuda-nvcc` and set CUDA_HOME=DIR/nvidia/cu13"
                    .into(),
            )
        })?;
    run(&ptxas, &[&format!("-arch={target}")], "kernels.ptx", ptx).map_err(|error| match error {
        Error::Backend(message) if message.contains("gpu-name") => Error::Missing(format!(
            "{} does not know {target}: CUDA 13 starts at sm_75, and CUDA 12 at sm_50",
            ptxas.display()
        )),
        other => other,
    })
}

pub fn link_code_object(object: &[u8]) -> Result<Vec<u8>, Error> {
    let folders = || [PathBuf::from(warpbound_ir::LLVM_BIN)].into_iter().chain(search_path());
    let lld = ["ld.lld-22", "ld.lld"].iter().find_map(|name| find(folders(), &[""], name));
    let lld = lld.ok_or_else(|| {
        Error::Missing("an .hsaco needs ld.lld, which was not found: install lld-22".into())
    })?;
    run(&lld, &["-shared", "--no-undefined"], "kernels.o", object)
}

fn run(tool: &Path, flags: &[&str], input_name: &str, input: &[u8]) -> Result<Vec<u8>, Error> {
    let attempt = || -> io::Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join(input_name), input)?;
        let mut command = Command::new(std::path::absolute(tool)?);
        let done = command.current_dir(&folder).args(flags).args([input_name, "-o", "out"]).output()?;
        if !done.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&done.stderr).trim()));
        }
        fs::read(folder.path().join("out"))
    };
    attempt().map_err(|error| Error::Backend(format!("{} failed: {error}", tool.display())))
}
