//! A copy of a nest in one language: `scf`, `arith` and `memref`.
//!
//! The original stays as it is. It remains if the copy gets no kernel, and is the way out if a test at
//! run time fails.

mod affine;
mod calls;
mod structured;

pub(super) use affine::can_lower;

use super::is_sealed;
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Builder, Op};
use warpbound_ops::{Dialect, func, memref, prelude::*, scf};

/// The copy, in an `scf.execute_region` before the original.
pub(super) struct Draft<'a> {
    pub original: Op<'a>,
    /// It holds the outermost loop's bounds, that loop, and a yield of its results.
    pub holder: Op<'a>,
    /// The name of the op that each new loop was written as.
    pub written_as: FxHashMap<Op<'a>, &'a str>,
    /// The `scf.for`s that were `affine.for`s.
    pub affine_loops: FxHashSet<Op<'a>>,
    /// The `scf.if`s that were `affine.if`s.
    pub affine_branches: FxHashSet<Op<'a>>,
    /// The functions whose code is in it.
    pub inlined: FxHashSet<Op<'a>>,
    /// The ops that were around the original's own calls of those.
    pub around_calls: FxHashSet<Op<'a>>,
}

/// What becomes of calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Calls {
    Inlined,
    Kept,
}

impl<'a> Draft<'a> {
    /// Copies a loop of which [`can_lower`] holds.
    pub fn of(original: Op<'a>, calls: Calls, summaries: &mut Summaries<'a>) -> Self {
        let types: Vec<_> = original.results().iter().map(|result| result.ty()).collect();
        let holder = scf::ExecuteRegion::new(Builder::before(original)).results_types(&types).build();
        let inside = Builder::at_end(holder.region().add_block(), original.location());
        scf::Yield::new(inside, &inside.copy(original).results()).build();

        let mut draft = Self {
            original,
            holder: *holder,
            written_as: FxHashMap::default(),
            affine_loops: FxHashSet::default(),
            affine_branches: FxHashSet::default(),
            inlined: FxHashSet::default(),
            around_calls: FxHashSet::default(),
        };
        draft.lower_affine_ops();
        if calls == Calls::Inlined {
            draft.inline_calls(summaries);
        }
        for op in draft.open_ops() {
            draft.expand_structured(op);
        }
        // A test of overlap needs them before the loop.
        for global in holder.find_all::<memref::GetGlobal>() {
            global.move_before(draft.root());
        }
        draft
    }

    /// The outermost loop.
    pub fn root(&self) -> Op<'a> {
        let ops = self.holder.body().ops();
        ops[ops.len() - 2]
    }

    /// Removes the copy.
    pub fn discard(self) {
        self.holder.erase();
    }

    fn lower_affine_ops(&mut self) {
        for op in self.holder.find(|op| op.dialect() == Dialect::Affine) {
            self.lower_affine(op);
        }
    }

    /// The ops that may be replaced by loops or by a callee's code.
    fn open_ops(&self) -> Vec<Op<'a>> {
        let mut found = Vec::new();
        self.holder.walk_while(&mut |op| {
            let is_wanted =
                op.dialect() == Dialect::Linalg || op.is::<memref::Copy>() || op.is::<func::Call>();
            if is_wanted && !op.has(crate::SEQUENTIAL) {
                found.push(op);
            }
            !is_sealed(op)
        });
        found
    }
}
