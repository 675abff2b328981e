//! Finding files and running tools on this machine.

use crate::Error;
use std::{
    env,
    io::{self, Read, Seek, Write},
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

/// Prefers the `lld` of the LLVM that Warpbound was built with.
pub fn find_lld() -> Option<PathBuf> {
    let mut folders = vec![PathBuf::from(warpbound_ir::LLVM_BIN)];
    folders.extend(search_path());
    find_file(&folders, "ld.lld-22").or_else(|| find_file(&folders, "ld.lld"))
}

/// A name by which a tool opens its standard input anew.
pub const INPUT: &str = "/proc/self/fd/0";
/// Likewise, its standard output.
pub const OUTPUT: &str = "/proc/self/fd/1";

/// Runs a tool on `input`, and gives its output. Its messages call the input `input_name`.
pub fn run(tool: &Path, arguments: &[&str], input_name: &str, input: &[u8]) -> Result<Vec<u8>, Error> {
    try_run(tool, arguments, input).map_err(|error| {
        Error::backend(format!("{} failed: {}", tool.display(), error.to_string().replace(INPUT, input_name)))
    })
}

/// Both streams are files, in which the tool can seek. They have no names, so they vanish however
/// this process ends.
fn try_run(tool: &Path, arguments: &[&str], input: &[u8]) -> io::Result<Vec<u8>> {
    let mut input_file = tempfile::tempfile()?;
    input_file.write_all(input)?;
    input_file.rewind()?;
    let mut output_file = tempfile::tempfile()?;

    let mut command = Command::new(std::path::absolute(tool)?);
    let done = command.args(arguments).stdin(input_file).stdout(output_file.try_clone()?).output()?;
    if !done.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&done.stderr).trim()));
    }
    let mut output = Vec::new();
    output_file.rewind()?;
    output_file.read_to_end(&mut output)?;
    Ok(output)
}
