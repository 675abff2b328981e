//! Lets neighbouring assertions share one branch, as the two that bound an index of a gather do.

use warpbound_ir::{Builder, Op};
use warpbound_ops::{OpKind, cf, prelude::*};

/// Puts each run of assertions under one test, so that only a thread that fails some looks at each.
pub fn share_branches(device: Op<'_>) {
    let mut run: Vec<cf::Assert<'_>> = Vec::new();
    for assert in device.find_all::<cf::Assert>() {
        if run.last().is_some_and(|&last| !can_move_down(*last, *assert)) {
            test_together(&std::mem::take(&mut run));
        }
        run.push(assert);
    }
    test_together(&run);
}

/// Whether `later` follows in the same block, and nothing on the way is harmful if `assert` would have failed.
fn can_move_down<'a>(assert: Op<'a>, later: Op<'a>) -> bool {
    use OpKind::*;
    let is_harmless = |op: &Op<'_>| {
        matches!(op.kind(), ArithConstant | ArithCmpi | ArithAndi | ArithOri | ArithXori | ArithSelect)
            || matches!(op.kind(), ArithIndexCast | ArithIndexCastui | ArithExtsi | ArithExtui | ArithTrunci)
    };
    std::iter::successors(assert.next(), |op| op.next()).find(|op| !is_harmless(op)) == Some(later)
}

fn test_together(run: &[cf::Assert<'_>]) {
    let [first, .., last] = run else { return };
    let at = Builder::before(**last);
    let no = at.int(first.arg().ty(), 0);
    // Unlike an `and`, this hides the poison that a later condition may be if an earlier one fails.
    let all_hold = run[1..].iter().fold(first.arg(), |all, assert| at.select(all, assert.arg(), no));
    let failing = at.when(at.with_constant(OpKind::ArithXori, all_hold, 1));
    run.iter().for_each(|assert| failing.take(**assert));
}
