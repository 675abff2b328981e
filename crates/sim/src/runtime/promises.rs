//! Checks of what the code promises about its own values. Each value comes zero-extended.

use super::machine::{Machine, Step};
use crate::{
    error::FaultKind,
    tables::{Arithmetic, FlaggedOp, Role, SiteId, ValueRange},
};

impl Machine {
    /// Checks a value against its site's range.
    pub(super) fn check_range(&self, value: u64, site: SiteId) -> Step<()> {
        let Role::Range(ValueRange { name, first, count, bits }) = self.role(site) else { return Ok(()) };
        let mask = u64::MAX >> (u64::BITS - bits);
        let first = *first as u64 & mask;
        let distance = value.wrapping_sub(first) & mask;
        if distance < *count {
            return Ok(());
        }
        let end = u128::from(first) + u128::from(*count);
        let message = format!("{name} is {value}, outside its annotated range [{first}, {end})");
        Err(self.fault(FaultKind::Range, site, message))
    }

    /// Checks the flags of a `getelementptr` that leads from one address to another.
    pub(super) fn check_step(&self, from: u64, to: u64, site: SiteId) -> Step<()> {
        let &Role::PointerStep(flags) = self.role(site) else { return Ok(()) };
        // The address just past a buffer's end counts as inside it.
        let is_inside = |address| self.memory.find(address, 0).is_some();
        // A step that ends outside its buffer is left for the access, or the next step, to report.
        if !is_inside(to) {
            return Ok(());
        }
        let flag = if flags.in_bounds && !is_inside(from) {
            "inbounds"
        } else if flags.nuw && to < from {
            "nuw"
        } else {
            return Ok(());
        };
        let from = self.memory.offset_of(from);
        let to = self.memory.offset_of(to);
        let message = format!("'getelementptr {flag}' from byte {from} to byte {to} breaks its flag");
        Err(self.fault(FaultKind::BrokenPromise, site, message))
    }

    /// Checks the flags of an integer instruction against its operands.
    pub(super) fn check_flags(&self, left: u64, right: u64, site: SiteId) -> Step<()> {
        let &Role::Flags(flagged) = self.role(site) else { return Ok(()) };
        let Some(flag) = broken_flag(flagged, left, right) else { return Ok(()) };
        let FlaggedOp { op, bits, result_bits, .. } = flagged;
        let operands = if op.is_cast() {
            format!("{} to i{result_bits}", signed(left, bits))
        } else {
            format!("{}, {}", signed(left, bits), signed(right, bits))
        };
        let message = format!("'{} {flag} i{bits} {operands}' breaks its flag", op.name());
        Err(self.fault(FaultKind::BrokenPromise, site, message))
    }
}

/// The name of the first flag that these operands break.
fn broken_flag(flagged: FlaggedOp, left: u64, right: u64) -> Option<&'static str> {
    let FlaggedOp { op, wrap, bits, result_bits } = flagged;
    let half = 1i128 << (result_bits - 1);
    let fits_unsigned = || {
        let result = exact_result(flagged, left.into(), right.into());
        result.is_some_and(|result| (0..2 * half).contains(&result))
    };
    let fits_signed = || {
        let result = exact_result(flagged, signed(left, bits).into(), signed(right, bits).into());
        result.is_some_and(|result| (-half..half).contains(&result))
    };
    match op {
        Arithmetic::Zext if signed(left, bits) < 0 => Some("nneg"),
        Arithmetic::Or if left & right != 0 => Some("disjoint"),
        _ if wrap.nuw && !fits_unsigned() => Some("nuw"),
        _ if wrap.nsw && !fits_signed() => Some("nsw"),
        _ => None,
    }
}

/// The result if nothing wrapped. `None` stands for one that fits no type.
fn exact_result(flagged: FlaggedOp, left: i128, right: i128) -> Option<i128> {
    match flagged.op {
        Arithmetic::Add => Some(left + right),
        Arithmetic::Sub => Some(left - right),
        Arithmetic::Mul => left.checked_mul(right),
        Arithmetic::Shl => (0..flagged.bits.into()).contains(&right).then(|| left << right),
        Arithmetic::Trunc | Arithmetic::Zext => Some(left),
        Arithmetic::Or => Some(left | right),
    }
}

fn signed(value: u64, bits: u32) -> i64 {
    let spare_bits = u64::BITS - bits;
    ((value as i64) << spare_bits) >> spare_bits
}
