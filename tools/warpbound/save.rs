//! Saving what a run gave.

use crate::{
    arrays::{OutputFile, is_named_as_archive},
    common::files::is_standard_stream,
    files::{File, write_all},
};
use anyhow::{Context, Result, ensure};
use std::path::{self, Path, PathBuf};
use warpbound::run::{Archive, Outcome, Output};

/// One file to write, and the `--save`s that name it.
pub struct Destination {
    pub path: PathBuf,
    /// Only an archive has more than one.
    saves: Vec<OutputFile>,
}

/// Refuses to save two arrays to one `.npy` file, under any spelling of its path.
pub fn destinations(saves: &[OutputFile]) -> Result<Vec<Destination>> {
    let mut all = Vec::<Destination>::new();
    for save in saves {
        let path = PathBuf::from(&save.file);
        let real = real_file(&path);
        match all.iter_mut().find(|earlier| real.is_some() && real_file(&earlier.path) == real) {
            Some(earlier) => {
                let is_archive = is_named_as_archive(&earlier.path);
                ensure!(is_archive, "two arrays would be saved to {}, and one would be lost", save.file);
                earlier.saves.push(save.clone());
            }
            None => all.push(Destination { path, saves: vec![save.clone()] }),
        }
    }
    Ok(all)
}

/// The file that writing to a path makes or replaces. `None` for a stream or a device, which loses
/// nothing, and for a path that cannot be written.
fn real_file(path: &Path) -> Option<PathBuf> {
    if is_standard_stream(path) {
        return None;
    }
    if path.exists() {
        return path.canonicalize().ok().filter(|real| real.is_file());
    }
    let path = path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// Writes all the files, or none.
pub fn save(outcome: &Outcome, destinations: &[Destination]) -> Result<()> {
    let mut files = Vec::new();
    for destination in destinations {
        let path = &destination.path;
        let contents =
            destination.contents(outcome).with_context(|| format!("cannot save {}", path.display()))?;
        files.push(File::new(path, contents));
    }
    write_all(&files)
}

impl Destination {
    fn contents(&self, outcome: &Outcome) -> Result<Vec<u8>> {
        if !is_named_as_archive(&self.path) {
            return Ok(self.saves[0].single_output(outcome)?.of(outcome)?.to_npy());
        }
        let mut archive = Archive::default();
        for save in &self.saves {
            for output in save.output.map_or_else(|| Output::all(outcome), |output| vec![output]) {
                archive.insert_output(output, outcome)?;
            }
        }
        Ok(archive.to_npz()?)
    }
}
