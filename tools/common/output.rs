//! Replacing output files only on success.

use anyhow::{Context, Result};
use std::{
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

/// An output that leaves the old file alone until it is kept.
pub struct Output {
    path: std::path::PathBuf,
    draft: Option<tempfile::NamedTempFile>,
}

impl Output {
    /// Fails early if `path` cannot be written. `-`, devices and pipes are written in place.
    pub fn new(path: &Path) -> Result<Self> {
        let open = || -> io::Result<Self> {
            let old = fs::metadata(path).ok();
            if old.as_ref().is_some_and(fs::Metadata::is_dir) {
                return Err(io::ErrorKind::IsADirectory.into());
            } else if path == "-"
                || ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
                    .iter()
                    .any(|stream| path.starts_with(stream))
                || old.as_ref().is_some_and(|old| !old.is_file())
            {
                return Ok(Self { path: path.into(), draft: None });
            } else if old.is_some() {
                File::options().append(true).open(path)?;
            }
            // A link keeps pointing at its file.
            let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = path.parent().unwrap_or(&path);
            fs::metadata(folder)?;
            let draft = tempfile::Builder::new()
                .prefix(".warpbound")
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(folder)
                .map_err(|error| error.kind())?;
            old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
            Ok(Self { path, draft: Some(draft) })
        };
        open().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Lets `write` fill the file whose path it is given.
    pub fn fill<T>(&self, write: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        write(self.draft.as_ref().map_or(&self.path, |draft| draft.path()))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Puts it in the place of the old file.
    pub fn keep(self) -> Result<()> {
        let kept = self
            .draft
            .map_or(Ok(()), |draft| draft.persist(&self.path).map(drop).map_err(|error| error.error));
        kept.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
