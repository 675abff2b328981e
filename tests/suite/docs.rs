//! Runs the `sh` blocks of the README and the docs, in a folder that has the examples and the corpus.
//! A `text` block straight after one must be what it prints, where `...` stands for any lines.
//! An `mlir` block that starts with `// NAME.mlir` is saved under that name first.

use crate::{
    plugin,
    support::{files_under, root, shell, trial},
};
use anyhow::{Context, Result};
use libtest_mimic::Trial;
use regex::Regex;
use std::{fs, os::unix::fs::symlink};

const MAKES_PLUGIN: &str = "\nmake plugin\n";

pub fn tests() -> Vec<Trial> {
    let pages = files_under("docs", "md").into_iter().chain([root().join("README.md")]);
    let pages = pages.filter_map(|path| {
        Some((path.file_stem()?.to_string_lossy().into_owned(), fs::read_to_string(&path).ok()?))
    });
    pages
        .filter(|page| page.1.contains("```sh"))
        .map(|(name, text)| {
            let cannot_run = text.contains(MAKES_PLUGIN) && !plugin::can_be_built();
            trial(format!("docs::{name}"), move || run(&text)).with_ignored_flag(cannot_run)
        })
        .collect()
}

fn run(page: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for name in ["examples", "include", "tests"] {
        symlink(root().join(name), folder.path().join(name))?;
    }
    if page.contains(MAKES_PLUGIN) {
        symlink(plugin::library()?, folder.path().join(plugin::FILE))?;
    }
    for file in Regex::new(r"(?s)```mlir\n(// (\w+\.mlir)\n.*?)```")?.captures_iter(page) {
        fs::write(folder.path().join(&file[2]), &file[1])?;
    }
    for block in Regex::new(r"(?s)```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?")?.captures_iter(page) {
        // Building and installing is what ran this test.
        let commands = block[1].lines().filter(|line| {
            !["make ", "cargo ", "pip ", "git ", "cd ", "export "].iter().any(|start| line.starts_with(start))
        });
        let printed =
            shell(&commands.collect::<Vec<_>>().join("\n").replace("target/release/", ""), folder.path())?;
        let mut lines = printed.lines().map(str::trim);
        for shown in block
            .get(2)
            .iter()
            .flat_map(|text| text.as_str().lines())
            .map(str::trim)
            .filter(|line| *line != "...")
        {
            // A line that ends in dots is the start of one.
            let is_shown = |line: &&str| {
                shown.strip_suffix(" ...").map_or(*line == shown, |start| line.starts_with(start))
            };
            lines
                .find(is_shown)
                .with_context(|| format!("`{}` does not print\n{shown}\nbut\n{printed}", block[1].trim()))?;
        }
    }
    Ok(())
}
