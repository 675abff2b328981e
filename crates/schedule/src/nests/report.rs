//! Says what became of each loop, and warns of those that stay on the host.

use super::{draft::Draft, read::Source};
use rustc_hash::FxHashSet;
use std::{collections::BTreeSet, fmt};
use warpbound_ir::{Diagnostic, Location, Op, Position};
use warpbound_nests::{Conflict, Hindrance, LoopId, Nest, Order, Place, Schedule, Units};

/// What became of one loop of the source. It displays as the outcome, in a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// Where the loop is.
    pub position: Option<Position>,
    /// The name of its op.
    pub op: String,
    /// Several, if it was split or has several dimensions.
    places: BTreeSet<Place>,
    /// Why it runs in sequence, if it must.
    reason: Option<String>,
    /// Whether it is the outermost loop of a nest that has a test at run time.
    is_tested: bool,
}

impl Decision {
    /// Whether any of it runs in parallel.
    pub fn is_spread(&self) -> bool {
        self.places.iter().any(|place| matches!(place, Place::Spread(_) | Place::Reduced(_)))
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places: Vec<_> = self.places.iter().map(|&place| describe(place)).collect();
        f.write_str(&places.join(", and partly "))?;
        if let Some(reason) = &self.reason {
            write!(f, ": {reason}")?;
        }
        if self.is_tested {
            f.write_str("; all in sequence on the host if a test finds that its buffers overlap")?;
        }
        Ok(())
    }
}

fn describe(place: Place) -> &'static str {
    match place {
        Place::Spread(Units::Grid) => "spread over all threads",
        Place::Spread(Units::Blocks) => "spread over blocks",
        Place::Spread(Units::Threads) => "spread over a block's threads",
        Place::Reduced(Units::Grid) => "reduced by all threads",
        Place::Reduced(Units::Blocks) => "reduced by blocks",
        Place::Reduced(Units::Threads) => "reduced by a block's threads",
        Place::InKernel => "in sequence within a kernel",
        Place::AroundKernels => "in sequence around launches",
        Place::OnHost => "in sequence on the host",
    }
}

/// Why a nest cannot be read.
#[derive(Clone, Copy)]
pub(super) enum Unread {
    Form,
    TooDeep,
}

/// Why a loop runs in sequence.
struct Reason<'a> {
    text: String,
    notes: Vec<Note<'a>>,
}

/// An op that has a part in a reason.
struct Note<'a> {
    op: Op<'a>,
    text: &'static str,
}

/// Collects the decisions of one module.
#[derive(Default)]
pub(super) struct Reporter<'a> {
    pub decisions: Vec<Decision>,
    /// A loop of a callee may be scheduled several times.
    warned: FxHashSet<Location<'a>>,
}

impl<'a> Reporter<'a> {
    /// Reports on a nest before it is rewritten.
    pub fn nest(&mut self, draft: &Draft<'a>, nest: &Nest, source: &Source<'a>, schedule: &Schedule) {
        // Inner loops are part of what a warning says stays on the host.
        let mut covered = None::<Op<'a>>;
        let has_code: FxHashSet<_> = nest.statements.iter().flat_map(|statement| &statement.loops).collect();
        let mut loops: Vec<LoopId> = (0..nest.loops.len()).collect();
        loops.retain(|id| nest.loops[*id].order != Order::Fixed && has_code.contains(id));
        let op_of = |id: LoopId| source.loops[id].expect("a loop that counts").op;

        for axes in loops.chunk_by(|&one, &other| op_of(one) == op_of(other)) {
            let op = op_of(axes[0]);
            let each = &nest.loops[axes[0]];
            let name = draft.written_as.get(&op).copied().unwrap_or(op.name());
            let places: BTreeSet<_> = axes.iter().flat_map(|&id| &schedule.places[id]).copied().collect();
            let is_whole = places.iter().all(|place| matches!(place, Place::Spread(_) | Place::Reduced(_)));
            let hindrance = schedule.hindrances[axes[0]].filter(|_| !is_whole);
            let reason = hindrance.map(|hindrance| Reason::of(hindrance, nest, source));

            let is_stranded =
                places.contains(&Place::OnHost) && (each.order == Order::Free || !each.is_trivial);
            let is_held_back = places.contains(&Place::AroundKernels) && each.order == Order::Free;
            if (is_stranded || is_held_back)
                && !covered.is_some_and(|outer| outer.contains(op))
                && let Some(reason) = &reason
            {
                let part = if places.len() > 1 { "part of " } else { "" };
                self.warn(op, reason.warning(op, &format!("{part}this {name}")));
                covered = Some(op);
            }
            self.decisions.push(Decision {
                position: op.location().position(),
                op: name.to_owned(),
                places,
                reason: reason.map(|reason| reason.with_lines()),
                is_tested: axes[0] == 0 && schedule.has_kernel && !schedule.assumptions.is_empty(),
            });
        }
    }

    /// Reports on a loop that could not be read.
    pub fn unread(&mut self, op: Op<'a>, unread: Unread) {
        let text = match unread {
            Unread::Form => {
                "it has no dimension or a step below 1, or holds an affine op with no equal in scf"
            }
            Unread::TooDeep => "it holds too many loops within one another",
        };
        let reason = Reason { text: text.to_owned(), notes: Vec::new() };
        self.warn(op, reason.warning(op, &format!("this {}", op.name())));
        self.decisions.push(Decision {
            position: op.location().position(),
            op: op.name().to_owned(),
            places: BTreeSet::from([Place::OnHost]),
            reason: Some(reason.text),
            is_tested: false,
        });
    }

    fn warn(&mut self, op: Op<'a>, warning: Diagnostic<'a>) {
        if op.location().position().is_none() || self.warned.insert(op.location()) {
            warning.warn();
        }
    }
}

impl<'a> Reason<'a> {
    fn of(hindrance: Hindrance, nest: &Nest, source: &Source<'a>) -> Self {
        let plain = |text: &str| Self { text: text.to_owned(), notes: Vec::new() };
        match hindrance {
            Hindrance::Dependence(Conflict::Accesses { earlier, later }) => {
                if let Some(unknown) =
                    [earlier, later].into_iter().find(|&id| nest.accesses[id].buffer.is_none())
                {
                    let notes = vec![Note { op: source.accesses[unknown], text: "that op" }];
                    return Self {
                        text: "it is not known what memory an op in it touches".to_owned(),
                        notes,
                    };
                }
                let text = match [earlier, later].map(|id| nest.accesses[id].writes) {
                    [true, true] => "an iteration may overwrite what an earlier one wrote",
                    [true, false] => "an iteration may read what an earlier one wrote",
                    [false, _] => "an iteration may overwrite what an earlier one read",
                };
                let notes = vec![
                    Note { op: source.accesses[earlier], text: "the earlier access" },
                    Note { op: source.accesses[later], text: "the later access" },
                ];
                Self { text: text.to_owned(), notes }
            }
            Hindrance::Dependence(Conflict::TooLarge) => plain("it has too many accesses to compare"),
            Hindrance::CarriedValue => {
                plain("the values that it carries cannot be combined in another order")
            }
            Hindrance::Statement(statement) => {
                let obstacle =
                    source.statements[statement].obstacle.expect("a statement that suits no kernel");
                Self { text: obstacle.to_string(), notes: vec![Note { op: obstacle.op, text: "the cause" }] }
            }
            Hindrance::Scratch => plain("the buffers that an iteration makes may be too large for a thread"),
            Hindrance::Parameters => plain("it touches more buffers than a kernel can take"),
        }
    }

    fn warning(&self, op: Op<'a>, subject: &str) -> Diagnostic<'a> {
        let warning = op.error(format!("{subject} runs on the host, in sequence: {}", self.text));
        self.notes
            .iter()
            .fold(warning, |warning, note| warning.note(note.op.location(), format!("{} is here", note.text)))
    }

    fn with_lines(&self) -> String {
        let place = |note: &Note<'a>| {
            Some(format!("{} is at line {}", note.text, note.op.location().position()?.line))
        };
        let places: Vec<_> = self.notes.iter().filter_map(place).collect();
        if places.is_empty() { self.text.clone() } else { format!("{} ({})", self.text, places.join(", ")) }
    }
}
