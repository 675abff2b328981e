//! Each `.mlir` file under `tests/files` is a test. Its `// RUN:` lines are bash, run in an empty
//! folder, with `%s` for the file and `%S` for its folder.
//! So is each source file in `tests/files/llvm_ir`, where LLVM IR has `; RUN:` lines.
//! A line that ends in a backslash goes on in the next.

use crate::support::{files_under, root, shell, trial};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::{fs, path::Path};

pub fn tests() -> Vec<Trial> {
    let test = |path: std::path::PathBuf| {
        trial(name_of(&path), move || shell(&script_of(&path)?, tempfile::tempdir()?.path()).map(drop))
    };
    let sources = ["ll", "cu", "c", "cl", "rs"]
        .into_iter()
        .flat_map(|extension| files_under("tests/files/llvm_ir", extension));
    files_under("tests/files", "mlir").into_iter().chain(sources).map(test).collect()
}

pub fn name_of(path: &Path) -> String {
    path.strip_prefix(root().join("tests")).unwrap_or(path).with_extension("").display().to_string()
}

/// The `RUN` lines of a file.
pub fn script_of(path: &Path) -> Result<String> {
    let source = fs::read_to_string(path)?;
    let lines: Vec<_> = source
        .lines()
        .filter_map(|line| line.strip_prefix("// RUN:").or(line.strip_prefix("; RUN:")))
        .collect();
    ensure!(!lines.is_empty(), "there is no RUN line");
    let quoted = |path: &Path| format!("'{}'", path.display());
    let script = lines.join("\n").replace("%s", &quoted(path));
    Ok(script.replace("%S", &quoted(path.parent().unwrap_or(path))))
}
