//! Reading a tool's input, within the limit on its size.

use super::{bytecode, files::is_standard_stream};
use anyhow::{Context, Result, ensure};
use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};
use warpbound::source::MOST_BYTES;

/// The contents of a file.
pub struct Source {
    pub bytes: Vec<u8>,
    /// What messages call it.
    pub name: String,
}

/// Reads a file, or standard input for `-`.
pub fn read_input(path: &Path) -> Result<Source> {
    let name = if is_standard_stream(path) { "<stdin>".into() } else { path.display().to_string() };
    let bytes = read_bytes(path).with_context(|| format!("cannot read {name}"))?;
    Ok(Source { bytes, name })
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = if is_standard_stream(path) {
        read_limited(io::stdin(), Path::new("/dev/stdin"))?
    } else {
        read_limited(File::open(path)?, path)?
    };
    bytecode::try_reading(&bytes)?;
    Ok(bytes)
}

/// A file that is too large is refused unread. A pipe has no size, so it is read up to the limit.
fn read_limited(reader: impl Read, path: &Path) -> Result<Vec<u8>> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
    ensure!(size <= MOST_BYTES, "it has {size} bytes, above the limit of {MOST_BYTES} (1 GiB)");
    // The parser appends one byte.
    let mut bytes = Vec::with_capacity(size as usize + 1);
    reader.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MOST_BYTES, "it has more than the limit of {MOST_BYTES} bytes (1 GiB)");
    Ok(bytes)
}
