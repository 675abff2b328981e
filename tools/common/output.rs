//! Replacing output files only on success.
//!
//! An output is written to a file that has no name, which vanishes however the process ends. Only
//! when all the work is done is it copied to one that has, and renamed.

use super::files::is_standard_stream;
use anyhow::{Context, Result};
use std::{
    fs::{self, File, Metadata, Permissions},
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::{self, Path, PathBuf},
};
use tempfile::NamedTempFile;

/// Names at or under these stand for files that are open already, and must not be replaced.
const OPEN_FILES: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];

/// Reading and writing for all, less the umask, as `File::create` gives.
const NEW_FILE_MODE: u32 = 0o666;

/// An output that leaves the old file alone until it is kept.
pub struct Output {
    path: PathBuf,
    /// What it will hold; `None` if it is written in place.
    draft: Option<File>,
}

/// An output that is whole, and only waits to be renamed.
pub struct Staged {
    path: PathBuf,
    /// The file that will replace it; `None` if it was written in place.
    replacement: Option<NamedTempFile>,
}

impl Output {
    /// Fails early if `path` cannot be written. `-`, devices and pipes are written in place.
    pub fn new(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| cannot_write(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(Metadata::is_dir) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let is_open = is_standard_stream(path) || OPEN_FILES.iter().any(|open| path.starts_with(open));
        if is_open || old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self { path: path.into(), draft: None });
        }
        if old.is_some() {
            // Renaming would replace even a read-only file.
            File::options().append(true).open(path)?;
        }
        // A link keeps pointing at its file.
        let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        fs::metadata(folder_of(&path))?;
        let draft = tempfile::tempfile_in(folder_of(&path)).map_err(without_name)?;
        Ok(Self { path, draft: Some(draft) })
    }

    /// Lets `write` fill the file whose path it is given.
    pub fn fill<T>(&self, write: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let path = match &self.draft {
            Some(draft) => PathBuf::from(format!("/proc/self/fd/{}", draft.as_raw_fd())),
            None => self.path.clone(),
        };
        write(&path).with_context(|| cannot_write(&self.path))
    }

    /// Does all that is left and can fail for lack of room.
    pub fn stage(self) -> Result<Staged> {
        let replacement = self.draft.map(|draft| copy_beside(&self.path, draft)).transpose();
        Ok(Staged { replacement: replacement.with_context(|| cannot_write(&self.path))?, path: self.path })
    }
}

impl Staged {
    /// Puts it in the place of the old file.
    pub fn keep(self) -> Result<()> {
        if let Some(replacement) = self.replacement {
            let kept = replacement.persist(&self.path).map_err(|failure| failure.error);
            kept.with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }
}

/// A copy of `draft` in the same folder as `path`, from where it can be renamed, with the same permissions.
fn copy_beside(path: &Path, mut draft: File) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".warpbound").permissions(Permissions::from_mode(NEW_FILE_MODE));
    let mut copy = builder.tempfile_in(folder_of(path)).map_err(without_name)?;
    if let Ok(old) = fs::metadata(path) {
        copy.as_file().set_permissions(old.permissions())?;
    }
    io::copy(&mut draft, copy.as_file_mut())?;
    Ok(copy)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The name of a temporary file would only confuse.
fn without_name(error: io::Error) -> io::Error {
    error.kind().into()
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
