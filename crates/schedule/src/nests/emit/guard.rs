//! The test at run time of what a schedule assumes, and the way out if it fails.

use crate::{
    SEQUENTIAL,
    nests::read::Source,
    overlap::{Extent, promise_apart},
};
use rustc_hash::FxHashMap;
use warpbound_ir::{Block, Builder, Op, Value};
use warpbound_nests::{Assumption, Assumptions, BufferId, Nest};
use warpbound_ops::{OpKind, prelude::*};

/// Puts `scheduled` and `original` into the two arms of an `scf.if`, at the place of the first.
pub(super) fn choose_at_run_time<'a>(
    scheduled: Op<'a>,
    original: Op<'a>,
    nest: &Nest,
    source: &Source<'a>,
    assumptions: &Assumptions,
) {
    let at = Builder::after(scheduled);
    let mut tester = Tester { at, nest, source, extents: FxHashMap::default() };
    let is_implied = |assumption: &Assumption| match *assumption {
        Assumption::ApartOrSame(both) => assumptions.contains(&Assumption::Apart(both)),
        _ => false,
    };
    let tests =
        assumptions.iter().filter(|assumption| !is_implied(assumption)).map(|&each| tester.test(each));
    let all_hold = tests.reduce(|all, test| at.binary(OpKind::ArithAndi, all, test)).expect("an assumption");

    original.set_attr(SEQUENTIAL, at.context.unit());
    let users: Vec<_> = scheduled.results().into_iter().flat_map(Value::uses).collect();
    let arm_of = |op: Op<'a>| {
        move |arm: Builder<'a>| {
            arm.take(op);
            op.results()
        }
    };
    let results = at.choose_values(all_hold, arm_of(scheduled), arm_of(original));
    users.into_iter().for_each(|user| user.set(results[user.value().position()]));
}

/// Tells the kernels in the arm that holds them which buffers the test has found to be apart.
pub(super) fn pass_on_outcome<'a>(arm: Block<'a>, source: &Source<'a>, assumptions: &Assumptions) {
    let mut pairs = Vec::new();
    for &assumption in assumptions {
        let (Assumption::Apart(both) | Assumption::ApartOrSame(both)) = assumption else { continue };
        let pair = both.map(|buffer| source.buffers[buffer]);
        if !admits_sameness(assumption, source) && !pairs.contains(&pair) {
            pairs.push(pair);
        }
    }
    let ops = arm.ops();
    promise_apart(Builder::before(ops[0]), &pairs, &ops);
}

/// Whether the test lets two buffers be the same. Those of different types must always be apart.
fn admits_sameness(assumption: Assumption, source: &Source<'_>) -> bool {
    matches!(assumption, Assumption::ApartOrSame([one, other]) if source.buffers[one].ty() == source.buffers[other].ty())
}

struct Tester<'a, 's> {
    at: Builder<'a>,
    nest: &'s Nest,
    source: &'s Source<'a>,
    extents: FxHashMap<BufferId, Extent<'a>>,
}

impl<'a> Tester<'a, '_> {
    /// An `i1` that holds only if the assumption does.
    fn test(&mut self, assumption: Assumption) -> Value<'a> {
        let at = self.at;
        let [one, other] = match assumption {
            Assumption::NoRepeats(buffer) => [buffer; 2],
            Assumption::Apart(both) | Assumption::ApartOrSame(both) => both,
        };
        for buffer in [one, other] {
            let measure =
                || Extent::of(at, self.source.buffers[buffer]).expect("a buffer that can be tested");
            self.extents.entry(buffer).or_insert_with(measure);
        }
        let [first, second] = [&self.extents[&one], &self.extents[&other]];
        match assumption {
            Assumption::NoRepeats(_) => first.has_distinct_elements(at),
            Assumption::ApartOrSame(_) if admits_sameness(assumption, self.source) => {
                let mut are_same = first.has_layout_of(at, second);
                if self.nest.buffers[one].may_repeat {
                    // Either may be the larger.
                    for extent in [first, second] {
                        are_same = at.binary(OpKind::ArithAndi, are_same, extent.has_distinct_elements(at));
                    }
                }
                at.binary(OpKind::ArithOri, first.is_apart_from(at, second), are_same)
            }
            Assumption::Apart(_) | Assumption::ApartOrSame(_) => first.is_apart_from(at, second),
        }
    }
}
