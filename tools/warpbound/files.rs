//! Writing a command's files, all or none.

use crate::common::{Output, files::is_standard_stream};
use anyhow::Result;
use std::{
    fs,
    io::{self, Write},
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
    for output in outputs {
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
