//! Plans the batches of a block.
//!
//! An access moves only within its *stretch*: ops that follow each other, and that do nothing but compute, load
//! and store. So none passes a barrier, an atomic, a call, assembly or an assertion. Nor does it pass an access
//! that may touch the same bytes, if one of the two stores.

use super::{
    Batch, Run, Seat,
    site::{Site, all_leaves},
};
use crate::{access::Access, emitter::Emitter};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{ops::Range, rc::Rc};
use warpbound_analysis::ranges::Atom;
use warpbound_ir::{Op, Value};
use warpbound_ops::{OpKind, meaning, prelude::*};
use warpbound_target::WIDEST_ACCESS;

/// Each pair of a stretch's accesses may be compared, so a longer one is cut.
const MOST_ACCESSES: usize = 256;
/// All values of a batch are in registers at once.
const MOST_RUNS: usize = 16;
/// A test takes about three instructions.
const LEAST_SAVED_ACCESSES: u64 = 3;

/// An access, and the positions in its block that it may move to.
struct Movable<'a> {
    site: Site<'a>,
    reach: Range<usize>,
}

/// A run, and the positions that all of its members may move to.
struct Found<'a> {
    run: Run<'a>,
    reach: Range<usize>,
}

impl<'a> Emitter<'a> {
    /// Finds the runs among the ops of a block, before any of them is rewritten.
    pub fn plan_runs(&mut self, ops: &[Op<'a>]) {
        if self.tuning.is_none() || !may_have_run(ops) {
            return;
        }
        let positions = ops.iter().enumerate().map(|(position, &op)| (op, position)).collect();
        let block = Planner { ops, positions };
        let mut stretch = Vec::new();
        for (position, &op) in ops.iter().enumerate() {
            let site = self.site_of(op, position);
            let ends = if site.is_some() { stretch.len() == MOST_ACCESSES } else { !is_passable(op) };
            if ends {
                block.plan_stretch(self, std::mem::take(&mut stretch));
            }
            stretch.extend(site);
        }
        block.plan_stretch(self, stretch);
    }

    /// Whether two accesses of one thread may have a byte in common.
    fn may_overlap(&mut self, first: &Site<'a>, second: &Site<'a>) -> bool {
        let distance = second.start.wrapping_sub(first.start) as u64;
        if first.line == second.line {
            return distance < first.bytes || distance.wrapping_neg() < second.bytes;
        }
        // If both lines start at multiples of a period, so does their unknown distance. The two accesses are then
        // apart if they take different bytes of a period, whichever buffers they are in.
        let period = first.line_alignment(&self.facts).min(second.line_alignment(&self.facts));
        let ahead = distance % period;
        let are_interleaved = ahead >= first.bytes && period - ahead >= second.bytes;
        !are_interleaved && first.origin.may_overlap(&second.origin)
    }
}

/// Whether some memref is accessed twice, or as a vector. It saves most blocks any more work.
fn may_have_run(ops: &[Op<'_>]) -> bool {
    let mut seen = FxHashSet::default();
    ops.iter().any(|&op| match op.kind() {
        OpKind::VectorLoad | OpKind::VectorStore => true,
        OpKind::MemrefLoad | OpKind::MemrefStore => {
            Access::of(op).is_some_and(|access| !seen.insert((op.kind(), access.memref.viewed())))
        }
        _ => false,
    })
}

/// Whether accesses may move past an op that is none itself.
fn is_passable(op: Op<'_>) -> bool {
    // Assembly may read memory without saying so.
    let computes = |op: Op<'_>| {
        op.only_computes() && op.kind() != OpKind::LlvmInlineAsm && meaning(op).together.is_none()
    };
    match op.kind() {
        OpKind::ScfIf => !op.any(|inner| inner.kind() != OpKind::ScfIf && !computes(inner)),
        _ => computes(op),
    }
}

struct Planner<'p, 'a> {
    ops: &'p [Op<'a>],
    positions: FxHashMap<Op<'a>, usize>,
}

impl<'a> Planner<'_, 'a> {
    /// The stores sink first. The loads then rise, but not past where those have ended up.
    fn plan_stretch(&self, emitter: &mut Emitter<'a>, sites: Vec<Site<'a>>) {
        let (Some(first), Some(last)) = (sites.first(), sites.last()) else { return };
        let whole = first.position..last.position + 1;

        let mut stores = Vec::new();
        for (number, site) in sites.iter().enumerate().filter(|(_, site)| site.is_store()).rev() {
            let obstacle = sites[number + 1..].iter().find(|later| emitter.may_overlap(site, later));
            let end = obstacle.map_or(whole.end, |obstacle| obstacle.position);
            stores.push(Movable { site: site.clone(), reach: site.position..end });
        }
        self.plan_batches(emitter, &stores);

        let mut loads = Vec::new();
        for site in sites.iter().filter(|site| !site.is_store()) {
            let mut start = whole.start;
            for store in stores.iter().filter(|store| store.site.position < site.position) {
                if emitter.may_overlap(&store.site, site) {
                    let place = emitter.runs.seats.get(&store.site.op).map(|seat| seat.batch.place);
                    start = start.max(self.positions[&place.unwrap_or(store.site.op)] + 1);
                }
            }
            loads.push(Movable { site: site.clone(), reach: start..site.position + 1 });
        }
        self.plan_batches(emitter, &loads);
    }

    /// `accesses` are loads from first to last, or stores from last to first. So each can move toward
    /// those before it in the list.
    fn plan_batches(&self, emitter: &mut Emitter<'a>, accesses: &[Movable<'a>]) {
        let mut is_taken = vec![false; accesses.len()];
        let mut open: Option<Batch<'a>> = None;
        for number in 0..accesses.len() {
            let Some(Found { run, reach }) = take_run(emitter, accesses, number, &mut is_taken) else {
                continue;
            };
            let place = self.ops[accesses[number].site.position];
            if run.doubts.is_empty() {
                record(emitter, Batch { runs: vec![run], place });
                continue;
            }
            match open.as_mut().filter(|batch| self.can_join(emitter, batch, &run, &reach)) {
                Some(batch) => batch.runs.push(run),
                None => {
                    let full = open.replace(Batch { runs: vec![run], place });
                    full.into_iter().for_each(|batch| record(emitter, batch));
                }
            }
        }
        open.into_iter().for_each(|batch| record(emitter, batch));
    }

    /// Whether a run can share the test of a batch. It has to move to the batch's place, and its address must be
    /// known there.
    fn can_join(
        &self,
        emitter: &Emitter<'a>,
        batch: &Batch<'a>,
        run: &Run<'a>,
        reach: &Range<usize>,
    ) -> bool {
        let place = self.positions[&batch.place];
        let exists = |value: Value<'a>| {
            let position = value.producer().and_then(|producer| self.positions.get(&producer));
            position.is_none_or(|&position| position < place)
        };
        let leaf_exists = |leaf| match leaf {
            Atom::Value(value) | Atom::Size(value, _) | Atom::Stride(value, _) | Atom::Offset(value) => {
                exists(value)
            }
            _ => false,
        };
        // The memref may be a view that brings a promise.
        let anchor = run.anchor();
        let has_address = exists(anchor.access.memref)
            && anchor.sources.iter().all(|&atom| all_leaves(&emitter.facts, atom, &leaf_exists));
        batch.runs.len() < MOST_RUNS && reach.contains(&place) && has_address
    }
}

/// The widest run that can be written where one access stands.
fn take_run<'a>(
    emitter: &mut Emitter<'a>,
    accesses: &[Movable<'a>],
    number: usize,
    is_taken: &mut [bool],
) -> Option<Found<'a>> {
    let head = &accesses[number].site;
    if is_taken[number] || head.access.is_nontemporal {
        return None;
    }
    let widths = (1..=WIDEST_ACCESS.ilog2()).rev().map(|bits| 1u64 << bits);
    for width in widths {
        let numbers = match head.moved.vector() {
            Some(_) => is_underaligned(head, width).then(|| vec![number]),
            None => neighbours(accesses, number, width, is_taken),
        };
        let Some(numbers) = numbers else { continue };
        let members: Vec<_> = numbers.iter().map(|&member| accesses[member].site.clone()).collect();
        let Some(run) = aligned_run(emitter, members, width) else { continue };
        let mut reach = accesses[number].reach.clone();
        for member in numbers {
            is_taken[member] = true;
            reach = reach.start.max(accesses[member].reach.start)..reach.end.min(accesses[member].reach.end);
        }
        return Some(Found { run, reach });
    }
    None
}

/// Whether an access to a vector could be made of accesses of `width` bytes, and does not say so.
fn is_underaligned(site: &Site<'_>, width: u64) -> bool {
    let has_several = site.moved.scalar().layout().is_some_and(|element| element.bytes < width);
    let is_whole = site.bytes.is_multiple_of(width) && (site.start as u64).is_multiple_of(width);
    has_several && site.alignment < width && is_whole
}

/// An access for each element of the aligned `width` bytes around one, by address. All can move to that one.
fn neighbours(accesses: &[Movable<'_>], number: usize, width: u64, is_taken: &[bool]) -> Option<Vec<usize>> {
    let head = &accesses[number].site;
    let is_whole_bytes = head.lane_type().scalar_bits().is_some_and(|bits| u64::from(bits) == 8 * head.bytes);
    if !is_whole_bytes || head.bytes >= width || !(head.start as u64).is_multiple_of(head.bytes) {
        return None;
    }
    let first = head.start & -(width as i64);
    let fits = |other: &Movable<'_>| {
        other.site.moved == head.moved
            && !other.site.access.is_nontemporal
            && other.reach.contains(&head.position)
            && other.site.line == head.line
    };
    let at = |element: u64| {
        let start = first + (element * head.bytes) as i64;
        (number..accesses.len())
            .find(|&other| accesses[other].site.start == start && !is_taken[other] && fits(&accesses[other]))
    };
    (0..width / head.bytes).map(at).collect()
}

/// The run of these members, unless its alignment is neither known, nor needless, nor can be tested.
fn aligned_run<'a>(emitter: &mut Emitter<'a>, members: Vec<Site<'a>>, width: u64) -> Option<Run<'a>> {
    let mut run = Run { members, alignment: width, doubts: Vec::new() };
    // Only the anchor's promises are sure to have been made by the time that the run is written.
    let mut first = run.anchor().clone();
    first.start = run.members[0].start;
    first.alignment = run.members[0].alignment;
    let known = first.known_alignment(&emitter.facts);
    if known >= width {
        return Some(run);
    }
    if !first.is_global() {
        return None;
    }
    if emitter.tuning?.has_unaligned_wide_accesses {
        run.alignment = known;
    } else {
        run.doubts = first.doubts(&mut emitter.facts, width)?;
    }
    Some(run)
}

/// Gives each member of a batch its seat, unless a test would cost more than it saves.
fn record<'a>(emitter: &mut Emitter<'a>, batch: Batch<'a>) {
    let is_tested = !batch.runs[0].doubts.is_empty();
    if is_tested && batch.runs.iter().map(Run::saved_accesses).sum::<u64>() < LEAST_SAVED_ACCESSES {
        return;
    }
    let batch = Rc::new(batch);
    for run in &batch.runs {
        for (lane, member) in run.members.iter().enumerate() {
            let lane = (run.members.len() > 1).then_some(lane);
            emitter.runs.seats.insert(member.op, Seat { batch: batch.clone(), lane });
        }
    }
}
