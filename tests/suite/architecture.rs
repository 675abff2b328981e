//! Holds the source to what `docs/architecture.md` says of it.

use crate::support::{files_under, root, trial};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use regex::Regex;
use std::{collections::BTreeSet, fs, path::PathBuf};
use warpbound_ops::OpKind;

/// `dialects` comes before `ops`, so its verifier spells two. The benchmarks write two into MLIR text.
const MOST_OP_NAMES_OUTSIDE_OPS: usize = 4;

pub fn tests() -> Vec<Trial> {
    vec![
        trial("architecture::each_crate_uses_what_the_table_says", each_crate_uses_what_the_table_says),
        trial("architecture::no_crate_names_what_it_must_not_know", no_crate_names_what_it_must_not_know),
        trial(
            "architecture::unsafe_stays_in_the_crates_that_wrap_ffi",
            unsafe_stays_in_the_crates_that_wrap_ffi,
        ),
        trial("architecture::op_names_are_spelled_only_in_ops", op_names_are_spelled_only_in_ops),
        trial("architecture::the_files_that_it_points_to_exist", the_files_that_it_points_to_exist),
    ]
}

/// One row of the table of crates.
struct Crate {
    name: String,
    uses: BTreeSet<String>,
    never_names: BTreeSet<String>,
}

/// One line of Rust, without its comment.
struct Line {
    place: String,
    code: String,
}

fn page() -> Result<String> {
    Ok(fs::read_to_string(root().join("docs/architecture.md"))?)
}

fn quoted(text: &str) -> impl Iterator<Item = String> {
    text.split('`').skip(1).step_by(2).map(String::from)
}

fn crates() -> Result<Vec<Crate>> {
    let page = page()?;
    let table = page.lines().skip_while(|line| !line.starts_with("| Crate |")).skip(2);
    let mut found = Vec::new();
    for row in table.take_while(|line| line.starts_with('|')) {
        let cells: Vec<_> = row.split('|').collect();
        let [_, name, _, uses, never_names, _] = cells[..] else { anyhow::bail!("not four cells: {row}") };
        found.push(Crate {
            name: quoted(name).next().context("a row with no crate")?,
            uses: quoted(uses).collect(),
            never_names: quoted(never_names).collect(),
        });
    }
    // `dialects` is the one crate outside that folder.
    let folders = fs::read_dir(root().join("crates"))?.count();
    ensure!(
        found.len() == folders + 1,
        "the table has {} crates, and the workspace {}",
        found.len(),
        folders + 1
    );
    Ok(found)
}

impl Crate {
    fn folder(&self) -> String {
        if self.name == "dialects" { self.name.clone() } else { format!("crates/{}", self.name) }
    }

    fn lines(&self) -> Result<Vec<Line>> {
        lines_of(files_under(&format!("{}/src", self.folder()), "rs"))
    }
}

fn lines_of(files: Vec<PathBuf>) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for path in files {
        for (number, line) in (1..).zip(fs::read_to_string(&path)?.lines()) {
            let code = line.split("//").next().unwrap_or_default().to_owned();
            lines.push(Line { place: format!("{}:{number}", path.display()), code });
        }
    }
    Ok(lines)
}

/// The internal crates among a manifest's `[dependencies]`.
fn dependencies(folder: &str) -> Result<BTreeSet<String>> {
    let manifest = fs::read_to_string(root().join(folder).join("Cargo.toml"))?;
    let section =
        manifest.lines().skip_while(|line| *line != "[dependencies]").take_while(|line| !line.is_empty());
    Ok(section
        .filter_map(|line| line.strip_prefix("warpbound-")?.split('.').next())
        .map(String::from)
        .collect())
}

fn each_crate_uses_what_the_table_says() -> Result<()> {
    for member in crates()? {
        let uses = dependencies(&member.folder())?;
        ensure!(uses == member.uses, "{} uses {uses:?}, but the table has {:?}", member.name, member.uses);
    }
    let of_tools = dependencies(".")?;
    ensure!(of_tools.is_empty(), "the tools use {of_tools:?}");
    Ok(())
}

fn no_crate_names_what_it_must_not_know() -> Result<()> {
    let mut offences = Vec::new();
    for member in crates()? {
        let mut words = member.never_names.clone();
        // A vendor is chosen once, as a table or a trait, and not asked about again and again.
        if member.name != "target" {
            words.insert("is_amd".into());
        }
        for word in words {
            // `Llvm` in `OpKind::LlvmAdd` names `llvm` too, but `erase` is not in `erased`. A
            // message may advise the user of an op such as `llvm.intr.assume`.
            let pattern = Regex::new(&format!(r"\b(?i:{word})([A-Z]|[^.\w]|$)"))?;
            let lines = member.lines()?.into_iter().filter(|line| pattern.is_match(&line.code));
            offences.extend(lines.map(|line| format!("{} names {word}", line.place)));
        }
    }
    ensure!(offences.is_empty(), "{}", offences.join("\n"));
    Ok(())
}

fn unsafe_stays_in_the_crates_that_wrap_ffi() -> Result<()> {
    let mut allowing = Vec::new();
    for member in crates()? {
        if !fs::read_to_string(root().join(member.folder()).join("src/lib.rs"))?
            .contains("#![forbid(unsafe_code)]")
        {
            allowing.push(member.name);
        }
    }
    ensure!(
        allowing == ["dialects", "ir", "runtime", "llvm", "sim", "call"],
        "these allow unsafe code: {allowing:?}"
    );
    Ok(())
}

fn op_names_are_spelled_only_in_ops() -> Result<()> {
    let mut lines = lines_of(files_under("tools", "rs"))?;
    for member in crates()?.iter().filter(|member| member.name != "ops") {
        lines.extend(member.lines()?);
    }
    let literal = Regex::new(r#""(\w+\.[\w.]+)""#)?;
    let mut spelled = Vec::new();
    for line in &lines {
        let names =
            literal.captures_iter(&line.code).filter(|found| OpKind::named(&found[1]) != OpKind::Other);
        spelled.extend(names.map(|found| format!("{}: {}", line.place, &found[1])));
    }
    ensure!(
        spelled.len() <= MOST_OP_NAMES_OUTSIDE_OPS,
        "use the views of warpbound-ops:\n{}",
        spelled.join("\n")
    );
    Ok(())
}

fn the_files_that_it_points_to_exist() -> Result<()> {
    let page = page()?;
    let is_path = |text: &String| text.starts_with("crates/") || text.starts_with("tests/");
    for path in page.lines().flat_map(quoted).filter(is_path) {
        ensure!(root().join(&path).exists(), "there is no {path}");
    }
    Ok(())
}
