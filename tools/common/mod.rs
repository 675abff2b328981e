//! What both tools share: reading input, replacing output, and ending the process.

use anyhow::{Context, Result, bail};
use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::ExitCode,
    thread,
};
use warpbound::source::MOST_BYTES;

/// Reads a file, or standard input for `-`. Returns the bytes, and the name for messages.
pub fn read_input(path: &Path) -> Result<(Vec<u8>, String)> {
    let name = if path == "-" { "<stdin>".into() } else { path.display().to_string() };
    let read = || -> Result<Vec<u8>> {
        let file = File::open(if path == "-" { Path::new("/dev/stdin") } else { path });
        let size =
            file.as_ref().ok().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len());
        if size > MOST_BYTES {
            bail!("it has {size} bytes, above the limit of {MOST_BYTES} (1 GiB)");
        }
        let reader: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(file?) };
        let mut bytes = Vec::with_capacity(size as usize + 1);
        if reader.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
            bail!("it has more than the limit of {MOST_BYTES} bytes (1 GiB)");
        }
        Ok(bytes)
    };
    Ok((read().with_context(|| format!("cannot read {name}"))?, name))
}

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

/// Runs a tool, which says whether it succeeded, and prints its error.
pub fn run(tool: fn() -> Result<bool>) -> ExitCode {
    warpbound::internal::exit_on_fatal_error();
    // A panic is reported as an error where it is caught.
    std::panic::set_hook(Box::new(|panic| {
        if std::env::var_os("RUST_BACKTRACE").is_some() {
            eprintln!("{panic}\n{}", std::backtrace::Backtrace::force_capture());
        }
    }));
    // MLIR's parser and printer recurse on long affine expressions and chains of aliases.
    let outcome = thread::Builder::new()
        .stack_size(1 << 30)
        .spawn(tool)
        .map_or_else(|_| Ok(tool()), thread::JoinHandle::join);
    match outcome {
        Ok(Ok(true)) => return ExitCode::SUCCESS,
        Ok(Ok(false)) => {}
        Ok(Err(error))
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) => {}
        Ok(Err(error)) if error.to_string().contains("error: ") => eprintln!("{error:#}"),
        Ok(Err(error)) => eprintln!("error: {error:#}"),
        Err(_) => {
            eprintln!("error: internal error; this is a bug in Warpbound, and RUST_BACKTRACE=1 shows where")
        }
    }
    ExitCode::FAILURE
}
