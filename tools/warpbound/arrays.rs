//! The arrays that `warpbound run` reads from files: its arguments, and what it should give.

use anyhow::{Context, Result, bail};
use std::{
    fmt, fs,
    path::{Path, PathBuf},
    str::FromStr,
};
use warpbound::run::{Archive, Argument, Array, Expectation, Outcome, Output};

/// How a zip file begins, and so a `.npz`.
const ARCHIVE_MAGIC: &[u8] = b"PK";

/// A file of arrays, or with `FILE:NAME` one array of an archive.
pub struct Source {
    pub path: PathBuf,
    name: Option<String>,
}

/// What a [`Source`] holds.
pub enum Contents {
    One(Array),
    Many(Archive),
}

impl Source {
    /// A file whose own name has a colon is taken whole. So is any other text that names no file.
    pub fn new(text: &str) -> Self {
        let mut splits = text.rmatch_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let is_archive = |path: &str| Path::new(path).exists() || is_named_as_archive(Path::new(path));
        match splits.find(|(path, _)| is_archive(path)) {
            Some((path, name)) if !Path::new(text).exists() => {
                Self { path: path.into(), name: Some(name.into()) }
            }
            _ => Self { path: text.into(), name: None },
        }
    }

    /// The file that an item of `--args` names. No number or shape has a folder, or an extension
    /// that starts with a letter other than `e`.
    pub fn of_argument(text: &str) -> Option<Self> {
        let starts_word =
            |extension: &str| extension.starts_with(|c: char| c.is_ascii_alphabetic() && !"eE".contains(c));
        let names_file = text.contains('/') || text.split('.').skip(1).any(starts_word);
        names_file.then(|| Self::new(text.trim()))
    }

    pub fn read(&self) -> Result<Contents> {
        self.try_read().with_context(|| format!("cannot read {}", self.path.display()))
    }

    fn try_read(&self) -> Result<Contents> {
        let bytes = fs::read(&self.path)?;
        Ok(match (bytes.starts_with(ARCHIVE_MAGIC), &self.name) {
            (true, Some(name)) => Contents::One(Archive::from_npz(&bytes)?.get(name)?.clone()),
            (true, None) => Contents::Many(Archive::from_npz(&bytes)?),
            (false, None) if !is_named_as_archive(&self.path) => Contents::One(Array::from_npy(&bytes)?),
            // `numpy.save` writes to an open file of any name.
            (false, None) => Contents::One(Array::from_npy(&bytes).ok().context("not a .npz archive")?),
            (false, Some(name)) => bail!("not a .npz archive, so it has no array {name:?}"),
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.name.iter().try_for_each(|name| write!(f, ":{name}"))
    }
}

/// Whether a file's name ends in `.npz`.
pub fn is_named_as_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"))
}

/// The arguments that an item of `--args` gives. The library reads every form but a file.
pub fn read_arguments(text: &str) -> Result<Vec<Argument>> {
    let Some(source) = Source::of_argument(text) else { return Ok(vec![text.into()]) };
    let arrays = match source.read()? {
        Contents::One(array) => vec![array],
        Contents::Many(archive) => archive.arguments().with_context(|| {
            format!("cannot take the arguments from {source} (one array is {source}:NAME)")
        })?,
    };
    Ok(arrays.into_iter().map(Argument::from).collect())
}

/// The value of `--save` or `--expect`: a file, after `N=` for an argument or `rN=` for a result.
#[derive(Clone)]
pub struct OutputFile {
    pub output: Option<Output>,
    pub file: String,
}

impl FromStr for OutputFile {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a file, or a position and a file, such as 0=out.npy or r0=sum.npy";
        let (output, file) = match text.split_once('=') {
            // A file whose name has `=` is given with its folder.
            Some((position, file)) if !position.contains('/') => {
                (Some(parse_output(position).ok_or(EXPECTED)?), file)
            }
            _ => (None, text),
        };
        if file.is_empty() { Err(EXPECTED) } else { Ok(Self { output, file: file.into() }) }
    }
}

fn parse_output(text: &str) -> Option<Output> {
    match text.strip_prefix('r') {
        Some(position) => position.parse().ok().map(Output::Result),
        None => text.parse().ok().map(Output::Argument),
    }
}

impl OutputFile {
    /// What one array in the file stands for. Without a position, the program must give only one.
    pub fn single_output(&self, outcome: &Outcome) -> Result<Output> {
        match (self.output, &Output::all(outcome)[..]) {
            (Some(output), _) | (None, &[output]) => Ok(output),
            (None, _) => {
                bail!("say which array is meant: 0={0} for an argument, or r0={0} for a result", self.file)
            }
        }
    }
}

/// An `--expect`, whose file is read before the run.
pub struct Expected {
    given: OutputFile,
    pub source: Source,
    contents: Contents,
}

impl Expected {
    pub fn read(given: &OutputFile) -> Result<Self> {
        let source = Source::new(&given.file);
        Ok(Self { given: given.clone(), contents: source.read()?, source })
    }

    /// What it says of each argument or result.
    pub fn expectations(&self, outcome: &Outcome) -> Result<Vec<Expectation>> {
        let array = match &self.contents {
            Contents::One(array) => array,
            Contents::Many(archive) if self.given.output.is_none() => {
                return Ok(archive.expectations(outcome)?);
            }
            Contents::Many(archive) => match archive.names()[..] {
                [only] => archive.get(only)?,
                ref names => bail!("name one of its {} arrays, as {}:NAME", names.len(), self.source),
            },
        };
        Ok(vec![Expectation::new(self.given.single_output(outcome)?, array.clone())])
    }
}
