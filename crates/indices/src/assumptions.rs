//! Turns assumptions that hold only from some place on into facts about a copy.
//!
//! ```text
//! scf.if %guard {                          scf.if %guard {
//!                                            %copy = arith.addi %n, %c0
//!                                            assume %copy ule 1000
//!   assume %n ule 1000           becomes     assume %n ule 1000
//!   use %n                                   use %copy
//! }                                        }
//! ```

use rustc_hash::FxHashSet;
use std::iter;
use warpbound_analysis::ranges::{Assumption, assume_range, assumptions};
use warpbound_ir::{Builder, Op};
use warpbound_ops::{OpKind, llvm, prelude::*};

/// Gives the code after each assumption that is not a fact a copy of the value for which it is.
pub fn localize(scope: Op<'_>) {
    let mut seen = FxHashSet::default();
    for assume in scope.find_all::<llvm::IntrAssume>() {
        let Some(block) = assume.block() else { continue };
        if !seen.insert(block) {
            continue;
        }
        // Last first, so that a later copy is made of an earlier one and has both ranges.
        for assumption in assumptions(block, &block.ops()).iter().rev() {
            if needs_copy(assumption) {
                use_copy_after(assumption);
            }
        }
    }
}

fn needs_copy(assumption: &Assumption<'_>) -> bool {
    let is_known_already = assumption.is_fact || assumption.size.is_some();
    !is_known_already && !assumption.range.is_empty() && assumption.value.ty().is_signless()
}

fn use_copy_after<'a>(assumption: &Assumption<'a>) {
    let later: FxHashSet<_> = iter::successors(assumption.at.next(), |op| op.next()).collect();
    let runs_later = |user: Op<'a>| iter::once(user).chain(user.ancestors()).any(|op| later.contains(&op));

    let at = Builder::before(assumption.at);
    let copy = at.with_constant(OpKind::ArithAddi, assumption.value, 0);
    assume_range(at, copy, assumption.range);
    for operand in assumption.value.uses() {
        if runs_later(operand.user) {
            operand.set(copy);
        }
    }
}
