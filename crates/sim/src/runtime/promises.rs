//! Checks of what the code promises about its own values.

use super::{Machine, Step, memory};
use crate::{
    FaultKind,
    tables::{Arithmetic, Role},
};

fn signed(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

impl Machine {
    pub(super) fn check_range(&self, value: u64, site: u32) -> Step<()> {
        let Role::Range { name, first, count, bits } = self.role(site) else { return Ok(()) };
        let mask = u64::MAX >> (64 - bits);
        if value.wrapping_sub(*first as u64) & mask < *count {
            return Ok(());
        }
        let first = *first as u64 & mask;
        let end = u128::from(first) + u128::from(*count);
        let message = format!("{name} is {value}, outside its annotated range [{first}, {end})");
        Err(self.fault(FaultKind::Range, site, message))
    }

    /// A step that ends outside its buffer is left for the access, or the next step, to report.
    pub(super) fn check_step(&self, from: u64, to: u64, site: u32) -> Step<()> {
        let &Role::PointerStep { in_bounds, nuw } = self.role(site) else { return Ok(()) };
        let flag = match [from, to].map(|address| self.memory.find(address, 0).is_some()) {
            [false, true] if in_bounds => "inbounds",
            [_, true] if nuw && to < from => "nuw",
            _ => return Ok(()),
        };
        let [from, to] = [from, to].map(|address| memory::split(address).1);
        let message = format!("'getelementptr {flag}' from byte {from} to byte {to} breaks its flag");
        Err(self.fault(FaultKind::BrokenPromise, site, message))
    }

    /// The operands come zero-extended.
    pub(super) fn check_flags(&self, left: u64, right: u64, site: u32) -> Step<()> {
        let &Role::Flags { op, flags, bits, result_bits } = self.role(site) else { return Ok(()) };
        let exact = |left: i128, right: i128| match op {
            Arithmetic::Add => Some(left + right),
            Arithmetic::Sub => Some(left - right),
            Arithmetic::Mul => left.checked_mul(right),
            Arithmetic::Shl => (0..bits.into()).contains(&right).then(|| left << right),
            Arithmetic::Trunc | Arithmetic::Zext | Arithmetic::Or => Some(left),
        };
        let (signed_left, signed_right) = (signed(left, bits), signed(right, bits));
        let half = 1i128 << (result_bits - 1);
        let fits_unsigned =
            exact(left.into(), right.into()).is_some_and(|value| (0..2 * half).contains(&value));
        let fits_signed = exact(signed_left.into(), signed_right.into())
            .is_some_and(|value| (-half..half).contains(&value));
        let flag = match op {
            Arithmetic::Zext if signed_left < 0 => "nneg",
            Arithmetic::Or if left & right != 0 => "disjoint",
            _ if flags.nuw && !fits_unsigned => "nuw",
            _ if flags.nsw && !fits_signed => "nsw",
            _ => return Ok(()),
        };
        let operands = match op {
            Arithmetic::Trunc | Arithmetic::Zext => format!("{signed_left} to i{result_bits}"),
            _ => format!("{signed_left}, {signed_right}"),
        };
        let op = format!("{op:?}").to_lowercase();
        Err(self.fault(
            FaultKind::BrokenPromise,
            site,
            format!("'{op} {flag} i{bits} {operands}' breaks its flag"),
        ))
    }
}
