//! Builders that state a range in the IR, in the forms that the analysis reads back.

use super::range::Range;
use warpbound_ir::{Attr, Builder, Context, Value};
use warpbound_ops::{Id, IdKind, Predicate, prelude::*};

/// Asserts that `value` lies in `range`.
pub fn assume_range<'a>(at: Builder<'a>, value: Value<'a>, range: Range) {
    let assume = |predicate, bound: i128| {
        let bound = at.int(value.ty(), bound as i64);
        at.assume(at.compare(predicate, value, bound));
    };
    // One unsigned test bounds both ends.
    if range.lo == 0 {
        assume(Predicate::Ule, range.hi);
        return;
    }
    let all = Range::signed(value.ty().int_bits().unwrap_or(64));
    if range.lo > all.lo {
        assume(Predicate::Sge, range.lo);
    }
    if range.hi < all.hi {
        assume(Predicate::Sle, range.hi);
    }
}

/// Writing a range onto an id op.
pub trait IdExt {
    /// Creates the `gpu` op, with the `upper_bound` that keeps it in `range`.
    fn build_within(self, at: Builder<'_>, range: Option<Range>) -> Value<'_>;

    /// The `upper_bound` that says as much of `range` as one can.
    fn upper_bound(self, context: Context<'_>, range: Range) -> Attr<'_>;
}

impl IdExt for Id {
    fn build_within(self, at: Builder<'_>, range: Option<Range>) -> Value<'_> {
        self.build(at, range.map(|range| upper_bound(self.kind, range)))
    }

    fn upper_bound(self, context: Context<'_>, range: Range) -> Attr<'_> {
        context.index().attr(upper_bound(self.kind, range))
    }
}

/// The bound of a size includes itself, and that of an id does not.
fn upper_bound(kind: IdKind, range: Range) -> i64 {
    let bound = if kind.is_size() { range.hi } else { range.hi + 1 };
    bound as i64
}
