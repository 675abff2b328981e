//! Writing a command's files, all or none.

use crate::common::{Output, files::is_standard_stream};
use anyhow::{Result, ensure};
use std::{
    fs,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// Bytes to write.
pub struct File {
    /// `-` is standard output.
    path: PathBuf,
    bytes: Vec<u8>,
}

impl File {
    pub fn new(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), bytes: bytes.into() }
    }
}

/// No file changes unless all can be written.
pub fn write_all(files: &[File]) -> Result<()> {
    let mut outputs = Vec::new();
    for file in files {
        outputs.push(Output::new(&file.path)?);
    }
    for (output, file) in outputs.iter().zip(files) {
        output.fill(|path| write(path, &file.bytes))?;
    }
    let staged = outputs.into_iter().map(Output::stage).collect::<Result<Vec<_>>>()?;
    for output in staged {
        output.keep()?;
    }
    Ok(())
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if !is_standard_stream(path) {
        return fs::write(path, bytes);
    }
    let mut out = io::stdout().lock();
    out.write_all(bytes)?;
    out.flush()
}

/// Refuses an output that would replace the input, by whatever names the two go.
pub fn protect(input: &Path, output: &Path) -> Result<()> {
    let input = if is_standard_stream(input) { Path::new("/dev/stdin") } else { input };
    if !is_standard_stream(output)
        && let Ok(read) = fs::metadata(input)
        && let Ok(written) = fs::metadata(output)
    {
        let is_same = read.is_file() && read.dev() == written.dev() && read.ino() == written.ino();
        ensure!(!is_same, "{} is the input, which would be lost", output.display());
    }
    Ok(())
}
