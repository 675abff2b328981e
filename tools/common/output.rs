//! Replacing output files only on success.

use super::files::is_standard_stream;
use anyhow::{Context, Result};
use std::{
    fs::{self, File, Metadata, Permissions},
    io,
    os::unix::fs::PermissionsExt,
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
    /// The file that will replace it; `None` if it is written in place.
    draft: Option<NamedTempFile>,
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
        let draft = draft_beside(&path)?;
        if let Some(old) = old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { path, draft: Some(draft) })
    }

    /// Lets `write` fill the file whose path it is given.
    pub fn fill<T>(&self, write: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.draft.as_ref().map_or(self.path.as_path(), NamedTempFile::path);
        write(path).with_context(|| cannot_write(&self.path))
    }

    /// Puts it in the place of the old file.
    pub fn keep(self) -> Result<()> {
        if let Some(draft) = self.draft {
            let kept = draft.persist(&self.path).map_err(|failure| failure.error);
            kept.with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }
}

/// An empty file in the same folder, from where it can be renamed. An error does not name it.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::metadata(folder)?;
    let draft = tempfile::Builder::new()
        .prefix(".warpbound")
        .permissions(Permissions::from_mode(NEW_FILE_MODE))
        .tempfile_in(folder);
    draft.map_err(|error| error.kind().into())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
