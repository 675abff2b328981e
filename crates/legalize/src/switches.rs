//! `scf.index_switch` on all 64 bits of an index.

use warpbound_ir::Builder;
use warpbound_ops::{OpKind, Predicate, prelude::*, scf};

/// Stock compares only the low 32 bits of a switch's selector and cases. This makes them fit.
pub fn narrow(switch: scf::IndexSwitch<'_>) {
    let cases = switch.cases();
    let least = cases.iter().copied().min().unwrap_or(0);
    let most = cases.iter().copied().max().unwrap_or(0);
    if least > i32::MIN.into() && most < i32::MAX.into() {
        // One step past the cases, the selector still takes the default.
        clamp_selector(switch, least - 1, most + 1);
    } else {
        renumber_cases(switch, &cases);
    }
}

/// The index optimizer later drops each end that the selector cannot pass.
fn clamp_selector(switch: scf::IndexSwitch<'_>, lowest: i64, highest: i64) {
    let at = Builder::before(*switch);
    let raised = at.with_constant(OpKind::ArithMaxsi, switch.arg(), lowest);
    let clamped = at.with_constant(OpKind::ArithMinsi, raised, highest);
    switch.arg_use().set(clamped);
}

/// Switches on the position of the matching case, instead of on its value.
fn renumber_cases(switch: scf::IndexSwitch<'_>, cases: &[i64]) {
    const NO_CASE: i64 = -1;
    let at = Builder::before(*switch);
    let positions: Vec<_> = (0..cases.len() as i64).collect();
    let mut selected = at.index(NO_CASE);
    for (&case, &position) in cases.iter().zip(&positions) {
        let is_match = at.compare(Predicate::Eq, switch.arg(), at.index(case));
        selected = at.select(is_match, at.index(position), selected);
    }
    switch.arg_use().set(selected);
    switch.set_cases(&positions);
}
