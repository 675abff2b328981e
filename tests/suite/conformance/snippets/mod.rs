//! The ops of `vector`, `memref` and `gpu`, each in a few lines of MLIR with its inputs and right results.

mod accesses;
mod atomics;
mod batch;
mod buffers;
mod grid;
mod lanes;
mod launches;
mod moves;
mod snippet;
mod sums;
mod views;

use super::{
    CHIPS, exhaustive,
    numbers::{BF16, E4M3FN, F16, F32, F64, Type},
    sieve::{Verdict, sift},
    table::{Depth, Table},
};
use crate::support::{target, trial};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use snippet::Snippet;
use std::collections::HashSet;
use warpbound::{Target, run::Runner};
use warpbound_ops::Dialect;

const BOOL: Type = Type::Int(1);
const I8: Type = Type::Int(8);
const I32: Type = Type::Int(32);
const I64: Type = Type::Int(64);
const SINGLE: Type = Type::Float(F32);

/// The usual types of elements.
const TYPES: [Type; 10] = [
    BOOL,
    I8,
    I32,
    I64,
    Type::Index,
    Type::Float(E4M3FN),
    Type::Float(F16),
    Type::Float(BF16),
    SINGLE,
    Type::Float(F64),
];

/// The share that each chip gets when the test is not exhaustive.
const USUAL_SHARES: [usize; CHIPS.len()] = [0, 3, 7];

/// More in one kernel would cost LLVM more time for each.
const SNIPPETS_IN_MODULE: usize = 32;

/// Snippets that are written for one type of elements.
type ForType = fn(Type, Target) -> Vec<Snippet>;

/// The snippets of a dialect.
#[derive(Clone, Copy)]
struct Suite {
    dialect: Dialect,
    /// Each of these is tried on every chip: at one type, or by the exhaustive tests at all.
    for_each_type: &'static [ForType],
    /// Each of these is tried on every chip.
    once: &'static [fn(Target) -> Vec<Snippet>],
}

const SUITES: [Suite; 3] = [
    Suite {
        dialect: Dialect::Vector,
        for_each_type: &[moves::at_type, sums::at_type, accesses::at_type],
        once: &[moves::others, sums::others, accesses::others],
    },
    Suite {
        dialect: Dialect::Memref,
        for_each_type: &[buffers::at_type, atomics::at_type],
        once: &[views::all, buffers::others, atomics::others],
    },
    Suite { dialect: Dialect::Gpu, for_each_type: &[lanes::at_type], once: &[lanes::others, launches::all] },
];

pub fn tests() -> Vec<Trial> {
    let mut trials = Vec::new();
    for suite in SUITES {
        let dialect = suite.dialect.name();
        trials.push(trial(format!("conformance::{dialect}"), move || suite.check()));
        for (position, chip) in CHIPS.into_iter().enumerate() {
            trials.push(exhaustive(&format!("{dialect}_on_{chip}"), move || suite.check_the_rest(position)));
        }
    }
    trials
}

impl Suite {
    fn check(self) -> Result<()> {
        let mut table = Table::new(self.dialect, &CHIPS);
        table.leave_untested(launches::why_untested);
        let mut problems = Vec::new();
        for (position, chip) in CHIPS.into_iter().enumerate() {
            problems.extend(self.try_on(chip, &self.usual_snippets(position), &mut table));
        }
        ensure!(problems.is_empty(), "{}", problems.join("\n"));
        table.compare_with_page()
    }

    /// Those for the chip at this position: its share, and one for each op that only other shares have.
    fn usual_snippets(self, position: usize) -> Vec<Snippet> {
        let target = target(CHIPS[position]);
        let mut snippets = self.share(USUAL_SHARES[position], target);
        snippets.extend(self.once.iter().flat_map(|make| make(target)));
        let mut covered: HashSet<_> = snippets.iter().flat_map(Snippet::ops).collect();
        for snippet in (0..TYPES.len()).flat_map(|share| self.share(share, target)) {
            let ops = snippet.ops();
            if ops.iter().any(|kind| !covered.contains(kind)) {
                covered.extend(ops);
                snippets.push(snippet);
            }
        }
        snippets
    }

    /// Gives the chip at this position all shares but its usual one.
    fn check_the_rest(self, position: usize) -> Result<()> {
        let chip = CHIPS[position];
        let others = (0..TYPES.len()).filter(|&other| other != USUAL_SHARES[position]);
        let snippets: Vec<_> = others.flat_map(|other| self.share(other, target(chip))).collect();
        let problems = self.try_on(chip, &snippets, &mut Table::new(self.dialect, &CHIPS));
        ensure!(problems.is_empty(), "{}", problems.join("\n"));
        Ok(())
    }

    /// A part of `for_each_type` that has each snippet at one type. There are as many as types.
    fn share(self, share: usize, target: Target) -> Vec<Snippet> {
        let mut snippets = Vec::new();
        for make in self.for_each_type {
            for (number, ty) in TYPES.into_iter().enumerate() {
                let first = (number + share) % TYPES.len();
                snippets.extend(make(ty, target).into_iter().skip(first).step_by(TYPES.len()));
            }
        }
        snippets
    }

    /// Enters what a chip accepts and refuses, and returns all other outcomes.
    fn try_on(self, chip: &'static str, snippets: &[Snippet], table: &mut Table) -> Vec<String> {
        let mut problems = Vec::new();
        for group in snippets.chunks(SNIPPETS_IN_MODULE) {
            let verdicts = judge(group, target(chip), chip == CHIPS[0]);
            for (snippet, verdict) in group.iter().zip(verdicts) {
                if let Err(problem) = self.record(table, snippet, verdict, chip) {
                    problems.push(format!("on {chip}: {problem}\n    {}", snippet.spell()));
                }
            }
        }
        problems
    }

    /// A snippet may be refused only if it has words for that in the table.
    fn record(
        self,
        table: &mut Table,
        snippet: &Snippet,
        verdict: Verdict,
        chip: &'static str,
    ) -> Result<(), String> {
        let ops = snippet.ops().into_iter().filter(|kind| kind.dialect() == self.dialect);
        match (verdict, snippet.form) {
            (Verdict::Accepted | Verdict::NeedsLibrary, _) => {
                ops.for_each(|kind| table.accept(kind, snippet.depth, chip))
            }
            (Verdict::Refused(_), Some(form)) => {
                ops.for_each(|kind| table.note(kind, snippet.depth));
                table.refuse_form(form, chip);
            }
            (Verdict::Refused(message) | Verdict::Failed(message), _) => return Err(message),
        }
        Ok(())
    }
}

/// Compiles snippets, runs those that are not refused, and perhaps runs their sequential meaning too.
fn judge(snippets: &[Snippet], target: Target, in_sequence_too: bool) -> Vec<Verdict> {
    let all: Vec<_> = snippets.iter().collect();
    let mut verdicts = sift(&all, batch::write, |group, module| {
        warpbound::compile(module, target)?;
        Ok(vec![Verdict::Accepted; group.len()])
    });

    let runner = |group: &[&Snippet]| Runner::new(target).strict(true).argument(batch::heap(group));
    go_on(
        &all,
        &mut verdicts,
        |snippet| snippet.depth == Depth::Runs,
        |chosen| {
            sift(chosen, batch::write, |group, module| Ok(batch::judge(group, &runner(group).run(module)?)))
        },
    );
    if in_sequence_too {
        go_on(&all, &mut verdicts, Snippet::is_sequential, |chosen| {
            let found = sift(chosen, batch::write, |group, module| {
                Ok(batch::judge(group, &runner(group).run_sequential(module)?))
            });
            found.into_iter().map(mark_as_sequential).collect()
        });
    }
    verdicts
}

/// Has `step` judge anew those of the `wanted` snippets that have come this far.
fn go_on(
    snippets: &[&Snippet],
    verdicts: &mut [Verdict],
    wanted: fn(&Snippet) -> bool,
    step: impl Fn(&[&Snippet]) -> Vec<Verdict>,
) {
    let has_passed =
        |position: usize| matches!(verdicts[position], Verdict::Accepted | Verdict::NeedsLibrary);
    let positions: Vec<_> =
        (0..snippets.len()).filter(|&each| has_passed(each) && wanted(snippets[each])).collect();
    let chosen: Vec<_> = positions.iter().map(|&position| snippets[position]).collect();
    for (position, verdict) in positions.into_iter().zip(step(&chosen)) {
        verdicts[position] = verdict;
    }
}

/// What runs on a chip must not be refused by `--check`.
fn mark_as_sequential(verdict: Verdict) -> Verdict {
    match verdict {
        Verdict::Refused(message) | Verdict::Failed(message) => {
            Verdict::Failed(format!("in sequence, {message}"))
        }
        other => other,
    }
}
