//! Integer ranges and symbolic index expressions.
//!
//! [`Facts`] gives every integer value an [`Expr`]: a sum of atoms over the mathematical integers,
//! equal to the value's bits read as signed. A value that may have wrapped becomes an atom of its
//! own, so no rule of algebra is applied across an overflow. Ranges hold wherever a value is
//! defined: they never depend on a branch, so an expression may be computed anywhere that its
//! atoms are. Precision is lost at loop-carried values, loads and calls, which get their type's range.

mod affine;
mod assume;
mod division;
mod expr;
mod facts;
mod ids;
mod intop;
mod range;

pub use assume::{assume_range, localize_assumptions};
pub use expr::{Algebra, Atom, AtomId, Expr, Sum};
pub use facts::{Facts, mixed_list};
pub use ids::{
    IdExt, IdKindExt, RANGE_ATTR, WARP_SIZE, awaits_mapping, launch_arguments, launch_sizes, written_range,
};
pub use intop::{IntOp, predicate_of};
pub use range::Range;
