//! Unrolls the short loops that walk along aligned elements, so that their accesses can form runs.

use crate::{emitter::Emitter, tuning::Tuning};
use warpbound_analysis::ranges::{Atom, Facts};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{prelude::*, scf};
use warpbound_target::WIDEST_ACCESS;

const MOST_TURNS: i64 = 16;
/// Of all turns together.
const MOST_OPS: i64 = 600;

/// A loop with few turns, and no loop or branch in it.
struct Short<'a> {
    op: scf::For<'a>,
    first: i64,
    step: i64,
    turns: i64,
}

pub fn unroll_short_loops(function: Op<'_>, tuning: Tuning) {
    let mut loops: Vec<_> = function.find_all::<scf::For>().into_iter().filter_map(Short::of).collect();
    if loops.is_empty() {
        return;
    }
    let mut reader = Emitter::new(Facts::of(function), Some(tuning), None);
    loops.retain(|short| short.op.body().ops().into_iter().any(|op| short.makes_run_of(&mut reader, op)));
    loops.iter().for_each(Short::unroll);
}

impl<'a> Short<'a> {
    fn of(op: scf::For<'a>) -> Option<Self> {
        let first = op.lower_bound().constant().filter(|&first| first >= 0)?;
        let step = op.step().constant().filter(|&step| step > 0)?;
        let length = op.upper_bound().constant()?.checked_sub(first).filter(|&length| length > 0)?;
        let turns = (length - 1) / step + 1;
        let body = op.body().ops();
        let is_short = turns % 2 == 0 && turns <= MOST_TURNS && turns * body.len() as i64 <= MOST_OPS;
        // An attribute may be an annotation that forbids unrolling.
        let is_plain =
            op.discardable_attrs().is_empty() && body.iter().all(|inner| inner.region_count() == 0);
        (is_short && is_plain).then_some(Self { op, first, step, turns })
    }

    /// Whether an op accesses the next element on each turn, from an address that may be aligned.
    fn makes_run_of(&self, reader: &mut Emitter<'a>, op: Op<'a>) -> bool {
        let Some(mut site) = reader.site_of(op, 0).filter(|site| site.is_global()) else { return false };
        let counter = Atom::Value(self.op.body().argument(0));
        let mut atoms = site.line.terms.keys().copied();
        let atom = atoms.find(|&atom| reader.facts.algebra.atom(atom) == counter);
        let stride = atom.and_then(|atom| site.line.terms.remove(&atom));
        let width = (site.bytes << self.turns.trailing_zeros()).min(WIDEST_ACCESS);
        stride.and_then(|stride| stride.checked_mul(self.step)) == Some(site.bytes as i64)
            && site.bytes < width
            && site.doubts(&mut reader.facts, width).is_some()
    }

    fn unroll(&self) {
        let at = Builder::before(*self.op);
        let mut carried: Vec<Value<'a>> = self.op.init_args();
        for turn in 0..self.turns {
            carried.insert(0, at.int(self.op.step().ty(), self.first + turn * self.step));
            carried = at.copy_code(self.op.body(), &carried, |_| {});
        }
        self.op.replace_with(&carried);
    }
}
