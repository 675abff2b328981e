//! Finding files and running tools on this machine.

use crate::Error;
use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

/// The folder that each of these environment variables names, if it is set.
pub fn folders_from_env(variables: &[&str]) -> impl Iterator<Item = PathBuf> {
    variables.iter().filter_map(env::var_os).map(PathBuf::from)
}

/// The folders of `PATH`.
pub fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// The path of `file` in the first of `folders` that has it.
pub fn find_file(folders: impl IntoIterator<Item: AsRef<Path>>, file: &str) -> Option<PathBuf> {
    folders.into_iter().map(|folder| folder.as_ref().join(file)).find(|path| path.is_file())
}

/// Runs `tool FLAGS INPUT_NAME -o OUTPUT` in a temporary folder, and gives the output.
pub fn run(tool: &Path, flags: &[&str], input_name: &str, input: &[u8]) -> Result<Vec<u8>, Error> {
    try_run(tool, flags, input_name, input)
        .map_err(|error| Error::backend(format!("{} failed: {error}", tool.display())))
}

fn try_run(tool: &Path, flags: &[&str], input_name: &str, input: &[u8]) -> io::Result<Vec<u8>> {
    const OUTPUT_NAME: &str = "out";
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join(input_name), input)?;
    let mut command = Command::new(std::path::absolute(tool)?);
    command.current_dir(&folder).args(flags).args([input_name, "-o", OUTPUT_NAME]);
    let done = command.output()?;
    if !done.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&done.stderr).trim()));
    }
    fs::read(folder.path().join(OUTPUT_NAME))
}
