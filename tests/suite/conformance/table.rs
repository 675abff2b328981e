//! The tables of `docs/ops.md`, one for each dialect. With `BLESS=1`, the tests write them.

use crate::support::root;
use anyhow::{Context, Result, ensure};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    env, fs,
    sync::Mutex,
};
use warpbound_ops::{Dialect, OpKind};

/// Fewer ops than these are not worth a `*`.
const LEAST_ABBREVIATED: usize = 3;

/// Tests that run at once write to one page.
static PAGE: Mutex<()> = Mutex::new(());

/// How far a case is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// It is compiled, and the simulator gives the right results.
    Runs,
    /// It is only compiled.
    Compiles,
}

/// What the tests have found of one op.
enum Finding {
    /// No chips means that all its cases are refused.
    Tried {
        depth: Depth,
        chips: BTreeSet<&'static str>,
    },
    Untested {
        reason: &'static str,
    },
}

/// What the tests have found of one dialect.
pub struct Table {
    dialect: Dialect,
    chips: &'static [&'static str],
    /// By the op's name.
    findings: BTreeMap<&'static str, Finding>,
    /// The chips that refuse each form of an op, by its description.
    refused_forms: BTreeMap<&'static str, BTreeSet<&'static str>>,
}

impl Table {
    pub fn new(dialect: Dialect, chips: &'static [&'static str]) -> Self {
        Self { dialect, chips, findings: BTreeMap::new(), refused_forms: BTreeMap::new() }
    }

    /// Notes that an op has a case, which so far no chip has accepted.
    pub fn note(&mut self, kind: OpKind, depth: Depth) {
        self.findings.entry(kind.name()).or_insert(Finding::Tried { depth, chips: BTreeSet::new() });
    }

    /// Notes that a chip has accepted a case of an op. One that runs outweighs one that only compiles.
    pub fn accept(&mut self, kind: OpKind, reached: Depth, chip: &'static str) {
        self.note(kind, reached);
        let Some(Finding::Tried { depth, chips }) = self.findings.get_mut(kind.name()) else { return };
        if reached == Depth::Runs && *depth == Depth::Compiles {
            *depth = reached;
            chips.clear();
        }
        if reached == *depth {
            chips.insert(chip);
        }
    }

    pub fn refuse_form(&mut self, description: &'static str, chip: &'static str) {
        self.refused_forms.entry(description).or_default().insert(chip);
    }

    /// Notes each op that has a reason to have no case.
    pub fn leave_untested(&mut self, why: fn(OpKind) -> Option<&'static str>) {
        for kind in OpKind::all().filter(|kind| kind.dialect() == self.dialect) {
            self.findings.extend(why(kind).map(|reason| (kind.name(), Finding::Untested { reason })));
        }
    }

    /// Fails if an op of the dialect has no finding, or if the page says something else.
    pub fn compare_with_page(&self) -> Result<()> {
        let missing: Vec<_> = self.all_names().filter(|name| !self.findings.contains_key(name)).collect();
        ensure!(missing.is_empty(), "these ops have no case, and no reason for that: {missing:?}");

        let _lock = PAGE.lock();
        let path = root().join("docs/ops.md");
        let page = fs::read_to_string(&path)?;
        let heading = format!("### `{}`\n\n", self.dialect.name());
        let (before, rest) = page.split_once(&heading).with_context(|| format!("no heading {heading}"))?;
        let length = rest.split_inclusive('\n').take_while(|line| line.starts_with('|')).map(str::len).sum();
        let (published, after) = rest.split_at(length);
        let found = self.render();
        if env::var_os("BLESS").is_some() {
            return Ok(fs::write(path, [before, &heading, &found, after].concat())?);
        }
        ensure!(
            published == found,
            "docs/ops.md has\n{published}but the tests find\n{found}BLESS=1 writes that"
        );
        Ok(())
    }

    fn all_names(&self) -> impl Iterator<Item = &'static str> {
        OpKind::all().filter(|kind| kind.dialect() == self.dialect).map(OpKind::name)
    }

    fn render(&self) -> String {
        // The rows with the most chips come first.
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for (&name, finding) in &self.findings {
            let (rank, outcome) = match finding {
                Finding::Untested { reason } => (None, format!("Not tested: {reason}")),
                Finding::Tried { chips, .. } if chips.is_empty() => (Some(0), "Refused".into()),
                Finding::Tried { depth, chips } => {
                    let verb = if *depth == Depth::Runs { "Run on" } else { "Compile for" };
                    (Some(chips.len()), format!("{verb} {}", self.spell(chips)))
                }
            };
            rows.entry((Reverse(rank), outcome)).or_default().push(name);
        }

        let mut text = String::from("| Outcome | Ops |\n|---|---|\n");
        for ((_, outcome), names) in rows {
            text += &format!("| {outcome} | {} |\n", self.abbreviate(&names));
        }
        for (description, chips) in &self.refused_forms {
            text += &format!("| Refused for {} | {description} |\n", self.spell(chips));
        }
        text
    }

    fn spell(&self, chips: &BTreeSet<&str>) -> String {
        let in_order: Vec<_> = self.chips.iter().copied().filter(|chip| chips.contains(chip)).collect();
        if in_order == self.chips { "all".into() } else { in_order.join(", ") }
    }

    /// A list in which `cvt.*` stands for all the dialect's ops that start so.
    fn abbreviate(&self, names: &[&str]) -> String {
        let all: Vec<_> = self.all_names().collect();
        let stands_for_some = |prefix: &&str| {
            let family: Vec<_> = all.iter().filter(|name| name.starts_with(prefix)).collect();
            family.len() >= LEAST_ABBREVIATED && family.iter().all(|name| names.contains(name))
        };
        let start = self.dialect.name().len() + 1;
        let mut items = Vec::new();
        for name in names {
            let whole_words = name.match_indices(['.', '_']).skip(1).map(|(end, _)| &name[..=end]);
            // A stem such as `envreg` counts only if it is no op itself.
            let stem = Some(name.trim_end_matches(|last: char| last.is_ascii_digit()));
            let mut prefixes = whole_words.chain(stem.filter(|stem| !all.contains(stem)));
            items.push(match prefixes.find(|prefix| prefix != name && stands_for_some(prefix)) {
                Some(prefix) => format!("`{}*`", &prefix[start..]),
                None => format!("`{}`", &name[start..]),
            });
        }
        items.dedup();
        items.join(" ")
    }
}
