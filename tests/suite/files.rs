//! Each `.mlir` file under `tests/files` is a test. Its `// RUN:` lines are bash, run in an empty
//! folder, with `%s` for the file and `%S` for its folder.
//! A line that ends in a backslash goes on in the next.

use crate::support::{files_under, root, shell, trial};
use anyhow::ensure;
use libtest_mimic::Trial;
use std::{fs, path::Path};

pub fn tests() -> Vec<Trial> {
    let test = |path: std::path::PathBuf| {
        let name = path.strip_prefix(root().join("tests")).unwrap_or(&path).with_extension("");
        trial(name.display().to_string(), move || {
            let source = fs::read_to_string(&path)?;
            let lines: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("// RUN:")).collect();
            ensure!(!lines.is_empty(), "there is no RUN line");
            let quoted = |path: &Path| format!("'{}'", path.display());
            let script = lines.join("\n").replace("%s", &quoted(&path));
            let script = script.replace("%S", &quoted(path.parent().unwrap_or(&path)));
            shell(&script, tempfile::tempdir()?.path()).map(drop)
        })
    };
    files_under("tests/files", "mlir").into_iter().map(test).collect()
}
