//! The id ops of one function or `gpu.launch`, held against its bounds.

use crate::bounds::Bounds;
use warpbound_analysis::ranges::{Range, WARP_SIZE, written_range};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{Id, ids::UPPER_BOUND, prelude::*};
use warpbound_target::Target;

/// A function or `gpu.launch` with its bounds.
pub struct Scope<'a> {
    /// The op.
    pub op: Op<'a>,
    /// Whether it is an entry point.
    pub is_kernel: bool,
    /// Its bounds.
    pub bounds: Bounds,
    /// Its id ops, in order.
    pub reads: Vec<IdRead<'a>>,
}

/// An op that reads an id or a size.
#[derive(Clone, Copy)]
pub struct IdRead<'a> {
    /// The op, of any dialect.
    pub op: Op<'a>,
    /// What it reads.
    pub id: Id,
    /// The tightest true range: what both its scope's bounds and the op itself allow.
    pub range: Range,
}

impl<'a> Scope<'a> {
    /// Finds the id ops in `op`, and adds an error for each that the chip or the bounds rule out.
    pub(crate) fn new(op: Op<'a>, bounds: Bounds, target: Target, errors: &mut Vec<Diagnostic<'a>>) -> Self {
        let reads = find_reads(op, &bounds);
        for read in &reads {
            if read.id.kind.needs_clusters() && target.limits().cluster_total.is_none() {
                errors.push(read.op.error(format!(
                    "{} needs clusters, which {target} lacks; sm_90 and gfx1250 have them",
                    read.id
                )));
            } else if let Some(message) = read.contradiction(&bounds) {
                errors.push(read.op.error(message).note(op.location(), "the size holds for this code"));
            }
        }
        // One error about the warp size is enough for a scope.
        let mut may_rely_on_warp = std::iter::once(op).chain(reads.iter().map(|read| read.op));
        errors.extend(may_rely_on_warp.find_map(|op| wrong_warp_size(op, target)));

        Self { op, is_kernel: op.is_function() && op.is_kernel(), bounds, reads }
    }
}

impl IdRead<'_> {
    /// Whether the op has an `upper_bound` or a range of its own.
    pub(crate) fn states_bound(&self) -> bool {
        written_range(self.op, self.id).is_some()
    }

    /// A message, if the op's own bound says what `bounds` rule out.
    pub(crate) fn contradiction(&self, bounds: &Bounds) -> Option<String> {
        let id = self.id;
        let written = written_range(self.op, id)?;
        let claim = || match self.op.int(UPPER_BOUND) {
            Some(bound) => format!("upper_bound {bound}"),
            None => format!("range {written}"),
        };
        if written.is_empty() {
            return Some(format!("{} leaves {id} no value; the least bound is 1", claim()));
        }
        let size = bounds.size_of(id);
        let is_possible = if id.kind.is_size() {
            !written.meet(size.range).is_empty()
        } else {
            // Every value below the size is some thread's, so the bound must reach the last of them.
            written.hi >= size.range.lo - 1 && !written.meet(bounds.range(id)).is_empty()
        };
        if is_possible {
            return None;
        }
        Some(format!("{} on {id} contradicts the size {} from {}", claim(), size.range, size.source))
    }
}

/// An error, if `op` is marked as relying on a warp size other than the target's.
pub fn wrong_warp_size(op: Op<'_>, target: Target) -> Option<Diagnostic<'_>> {
    let actual = i64::from(target.warp_size());
    let relied = op.int(WARP_SIZE).filter(|&size| size != actual)?;
    Some(op.error(format!(
        "this code relies on warp size {relied}, but {target} has {actual}: map it with the chip given"
    )))
}

fn find_reads<'a>(scope: Op<'a>, bounds: &Bounds) -> Vec<IdRead<'a>> {
    let mut reads = Vec::new();
    scope.walk_while(&mut |op| {
        if let Some(id) = Id::of(op) {
            let written = written_range(op, id).unwrap_or(Range::ANY);
            reads.push(IdRead { op, id, range: bounds.range(id).refined(written) });
        }
        true
    });
    reads
}
