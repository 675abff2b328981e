//! Tries many cases in one module, and tells from the places of the errors which of them are refused.

use anyhow::Result;
use std::ops::Range;
use warpbound::{ErrorKind, Severity, melior::ir::Module, run};

/// What became of a case.
#[derive(Clone, PartialEq)]
pub enum Verdict {
    Accepted,
    /// With this message, at one of its own lines.
    Refused(String),
    /// It calls a vendor's library that is not installed.
    NeedsLibrary,
    /// It gave a wrong result, or an error that is no located refusal.
    Failed(String),
}

/// The text of a module, and whose each line is.
#[derive(Default)]
pub struct Source {
    pub text: String,
    /// For each line, the positions of the cases that an error there is about.
    owners: Vec<Range<usize>>,
}

impl Source {
    /// Adds lines that no error should point at.
    pub fn add(&mut self, lines: &str) {
        self.add_for(0..0, lines);
    }

    /// Adds lines at which the cases at these positions may be refused.
    pub fn add_for(&mut self, cases: Range<usize>, lines: &str) {
        for line in lines.lines() {
            self.text += line;
            self.text.push('\n');
            self.owners.push(cases.clone());
        }
    }

    /// What an error says of each of `count` cases.
    fn blame(&self, error: &anyhow::Error, count: usize) -> Vec<Option<Verdict>> {
        let mut verdicts = vec![None; count];
        let error = match error.downcast_ref() {
            Some(run::Error::Compile(error)) => Some(error),
            _ => error.downcast_ref::<warpbound::Error>(),
        };
        let Some(error) = error else { return verdicts };
        for diagnostic in error.diagnostics().iter().filter(|each| each.severity == Severity::Error) {
            let line = diagnostic.position.as_ref().and_then(|place| (place.line as usize).checked_sub(1));
            for owner in line.and_then(|line| self.owners.get(line)).cloned().unwrap_or_default() {
                verdicts[owner].get_or_insert_with(|| match error.kind() {
                    ErrorKind::Refused => Verdict::Refused(diagnostic.message.clone()),
                    // The back end has failed, and the op to blame was found.
                    ErrorKind::Backend if diagnostic.message.contains(" cannot be compiled for ") => {
                        Verdict::Refused(diagnostic.message.clone())
                    }
                    ErrorKind::Missing => Verdict::NeedsLibrary,
                    _ => Verdict::Failed(diagnostic.message.clone()),
                });
            }
        }
        verdicts
    }
}

/// The verdict on each case. `write` puts some into a module, and `attempt` judges those or fails. The cases
/// that a failure points at are taken out, and if it points at none, the others are tried in halves.
pub fn sift<C>(
    cases: &[&C],
    write: impl Fn(&[&C]) -> Source,
    attempt: impl Fn(&[&C], &Module<'_>) -> Result<Vec<Verdict>>,
) -> Vec<Verdict> {
    let context = warpbound::context();
    let mut verdicts = vec![None; cases.len()];
    let mut pending = vec![(0..cases.len()).collect::<Vec<_>>()];
    while let Some(mut positions) = pending.pop() {
        if positions.is_empty() {
            continue;
        }
        let group: Vec<_> = positions.iter().map(|&position| cases[position]).collect();
        let source = write(&group);
        let module = warpbound::parse(&context, &source.text, "conformance.mlir");
        let found = match module.map_err(Into::into).and_then(|module| attempt(&group, &module)) {
            Ok(all) => all.into_iter().map(Some).collect(),
            Err(error) => match source.blame(&error, group.len()) {
                blamed if blamed.iter().any(Option::is_some) => blamed,
                _ if group.len() == 1 => vec![Some(Verdict::Failed(format!("{error:#}")))],
                _ => {
                    let second_half = positions.split_off(group.len() / 2);
                    pending.extend([second_half, positions]);
                    continue;
                }
            },
        };
        for (&position, verdict) in positions.iter().zip(found) {
            verdicts[position] = verdict;
        }
        positions.retain(|&position| verdicts[position].is_none());
        pending.push(positions);
    }
    verdicts.into_iter().flatten().collect()
}
