//! Showing and saving what a run gave.

use crate::{
    common::files::is_standard_stream,
    files::{File, write_all},
};
use anyhow::{Result, bail, ensure};
use std::{
    collections::HashSet,
    fmt,
    io::{self, Write},
    path::{self, Path, PathBuf},
    str::FromStr,
    time::Duration,
};
use warpbound::run::{Array, Checked, Device, Launch, Outcome};

const LAUNCHES_SHOWN: usize = 12;

/// One of an outcome's two lists of arrays.
#[derive(Clone, Copy)]
enum List {
    Arguments,
    Results,
}

impl List {
    fn of(self, outcome: &Outcome) -> &[Array] {
        match self {
            Self::Arguments => &outcome.arguments,
            Self::Results => &outcome.results,
        }
    }
}

/// What one of its arrays is called.
impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Arguments => "argument",
            Self::Results => "result",
        })
    }
}

/// What to save, and where.
#[derive(Clone)]
pub struct Save {
    list: List,
    position: usize,
    pub path: PathBuf,
}

impl FromStr for Save {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a position and a file, such as 0=out.npy or r0=sum.npy";
        let (array, path) = text.split_once('=').ok_or(EXPECTED)?;
        let (list, position) = match array.strip_prefix('r') {
            Some(position) => (List::Results, position),
            None => (List::Arguments, array),
        };
        let position = position.parse().map_err(|_| EXPECTED)?;
        Ok(Self { list, position, path: path.into() })
    }
}

/// Refuses to save twice to one file, under any spelling of its path.
pub fn check_distinct(saves: &[Save]) -> Result<()> {
    let mut taken = HashSet::new();
    for Save { path, .. } in saves {
        let Some(file) = destination(path) else { continue };
        ensure!(taken.insert(file), "two arrays would be saved to {}, and one would be lost", path.display());
    }
    Ok(())
}

/// The file that writing to a path makes or replaces. `None` for a stream or a device, which loses
/// nothing, and for a path that cannot be written.
fn destination(path: &Path) -> Option<PathBuf> {
    if is_standard_stream(path) {
        return None;
    }
    if path.exists() {
        return path.canonicalize().ok().filter(|real| real.is_file());
    }
    let path = path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// Writes arrays to `.npy` files.
pub fn save(outcome: &Outcome, saves: &[Save]) -> Result<()> {
    let mut files = Vec::new();
    for Save { list, position, path } in saves {
        let arrays = list.of(outcome);
        let Some(array) = arrays.get(*position) else {
            bail!("there is no {list} {position} to save; the entry has {}", arrays.len());
        };
        files.push(File::new(path, array.to_npy()));
    }
    write_all(&files)
}

/// Writes what the program printed, its launches and its arrays.
pub fn summarize(out: &mut impl Write, outcome: &Outcome) -> io::Result<()> {
    write!(out, "{}", outcome.printed)?;
    summarize_launches(out, &outcome.launches)?;
    for list in [List::Arguments, List::Results] {
        for (position, array) in list.of(outcome).iter().enumerate() {
            writeln!(out, "{list} {position}: {array}")?;
        }
    }
    Ok(())
}

/// What a check has shown, if there was one.
pub fn verdict(outcome: &Outcome, device: Device) -> Option<String> {
    let checked = outcome.checked.as_ref()?;
    if outcome.launches.is_empty() {
        return Some("nothing was checked: the run launched no kernel, so all of it was host code".into());
    }
    let Checked::AgainstItself { reason } = checked else {
        return Some("check passed: the results agree with the sequential meaning".into());
    };
    let on_gpu = if device == Device::Cuda { "on the GPU and in the simulator, " } else { "" };
    Some(format!(
        "check passed: the results agree {on_gpu}before and after optimizing, and in two orders of threads \
         and blocks\nnote: there is no sequential meaning to compare with: {reason}"
    ))
}

fn summarize_launches(out: &mut impl Write, launches: &[Launch]) -> io::Result<()> {
    for launch in launches.iter().take(LAUNCHES_SHOWN) {
        write!(out, "launch {}: grid {}, block {}", launch.kernel, shape(launch.grid), shape(launch.block))?;
        if let Some(time) = launch.time {
            write!(out, ", {}", milliseconds(time))?;
        }
        writeln!(out)?;
    }
    if launches.len() > LAUNCHES_SHOWN {
        writeln!(out, "and {} more launches", launches.len() - LAUNCHES_SHOWN)?;
    }
    let total: Option<Duration> = launches.iter().map(|launch| launch.time).sum();
    if let Some(total) = total
        && launches.len() > 1
    {
        writeln!(out, "all kernels: {}", milliseconds(total))?;
    }
    Ok(())
}

fn shape([x, y, z]: [u64; 3]) -> String {
    format!("{x}x{y}x{z}")
}

fn milliseconds(time: Duration) -> String {
    format!("{:.4} ms", time.as_secs_f64() * 1e3)
}
