//! Integer ranges and symbolic index expressions.
//!
//! [`Facts`] gives every integer value an [`Expr`]: a sum of atoms over the mathematical integers,
//! equal to the value's bits read as signed. A value that may have wrapped becomes an atom of its
//! own, so no rule of algebra is applied across an overflow. Ranges hold wherever a value is
//! defined: they never depend on a branch, so an expression may be computed anywhere that its
//! atoms are. Precision is lost at loop-carried values, loads and calls, which get their type's range.
//!
//! # Terms
//!
//! The examples are about this code, in a launch with blocks of 128 threads:
//!
//! ```text
//! %t    = gpu.thread_id x
//! %row  = arith.divui %t, %c32
//! %col  = arith.remui %t, %c32
//! %skip = arith.muli %row, %c40
//! %at   = arith.addi %skip, %col
//! %n    = memref.load %counts[%row] : memref<4xindex>
//! %next = arith.addi %n, %c1
//! ```
//!
//! - A **range** ([`Range`]) is an interval that holds every value that something can have. That of
//!   `%t` is 0 to 127. That of `%n` is all of `i64`.
//! - An **atom** ([`Atom`]) is what a sum cannot take apart, with a range. A **leaf** is an atom that
//!   stands for something in the IR, such as `t` for `%t`. The others are **derived** from
//!   expressions: `%row` is the atom `t / 32`, from 0 to 3, and `%col` is `t % 32`, from 0 to 31.
//! - A **sum** ([`Sum`]) is a constant plus **terms**, each an atom times a **coefficient**. `%at` is
//!   `40 * (t / 32) + t % 32`. Its range follows from its atoms': 0 to 151.
//! - An **expression** ([`Expr`]) is the name that the [`Algebra`] gives a sum. Equal sums have one
//!   name, and sums are simplified as they are made: with 32 for 40, `%at` would be `t`.
//! - An expression is **wrapped** if it may leave 64 bits. `%next` is not `n + 1` but the atom
//!   `wrapped(n + 1)`, so `%next > %n` is not taken for granted.
//! - An expression **varies** if the threads of a block may disagree on it, as on `t`. This is a
//!   guess that only guides the order of additions; nothing that must be right rests on it.
//! - An **assumption** ([`Assumption`]) is a range that an `llvm.intr.assume` gives a value. Assuming
//!   `%n ule 1000` right after the load makes it a **fact**: `n` is 0 to 1000 everywhere, and `%next` is
//!   `n + 1`. Inside an `scf.if` it is no fact, and only [`Facts::range_at`] uses it.
//! - A **definition** ([`Facts::definition`]) is the expression of a value that is made a leaf
//!   all the same, since the expression is too large or a fact gives the value a closer range.
//!
//! Only `index` arithmetic gives sums. The result of an op on `i32` or `i64` is a leaf, whose range
//! follows from its operands' ([`IntOp::range`]).

// Intervals and expressions, which know no op.
mod algebra;
mod division;
mod expr;
mod extremes;
mod range;

// What single ops say.
mod assume;
mod comparison;
mod ids;
mod intop;
mod launch;

// The analysis: its state, the walk that fills it, and the rules that the walk applies.
mod affine;
mod buffers;
mod facts;
mod local;
mod multiples;
mod transfer;
mod walk;

// Builders that state a range in the IR.
mod stating;

pub use algebra::Algebra;
pub use assume::{Assumption, SizeOf, assumptions};
pub use comparison::Comparison;
pub use division::Division;
pub use expr::{Atom, AtomId, Expr, Sum, Term};
pub use facts::Facts;
pub use ids::{IdKindExt, RANGE_ATTR, WARP_SIZE, written_range};
pub use intop::{Binary, IntOp};
pub use launch::{LaunchSizes, awaits_mapping};
pub use range::Range;
pub use stating::{IdExt, assume_range};
