//! Whether some code may read or write the elements of a buffer that it is given.

use crate::views::View;
use rustc_hash::FxHashSet;
use std::ops::BitOr;
use warpbound_ir::{EffectKind, Use, Value};
use warpbound_ops::{Dialect, OpKind, llvm, prelude::*};

/// What may be done to a buffer's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Some may be read.
    pub reads: bool,
    /// Some may be written.
    pub writes: bool,
}

impl BitOr for Usage {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { reads: self.reads || other.reads, writes: self.writes || other.writes }
    }
}

impl Usage {
    /// They are only read.
    pub const READ: Self = Self { reads: true, writes: false };
    /// They are only written.
    pub const WRITE: Self = Self { reads: false, writes: true };
    /// All that can be said of a buffer that goes where it is not followed.
    pub const ANY: Self = Self { reads: true, writes: true };

    /// Through a memref and its views, or a pointer and those made from it. `known` answers for the uses
    /// that the caller knows better.
    pub fn of<'a>(buffer: Value<'a>, known: impl Fn(Use<'a>) -> Option<Self>) -> Self {
        let mut all = Self::default();
        let mut views = vec![buffer];
        let mut seen = FxHashSet::default();
        while let Some(view) = views.pop() {
            for operand in view.uses() {
                if let Some(derived) = derived_by(operand) {
                    views.extend(seen.insert(derived).then_some(derived));
                } else {
                    all = all | known(operand).unwrap_or_else(|| Self::by(operand));
                }
            }
        }
        all
    }

    /// By one op that makes no view.
    fn by(operand: Use<'_>) -> Self {
        use OpKind::*;
        let user = operand.user;
        match user.kind() {
            MemrefDim | MemrefRank | MemrefDealloc | GpuDealloc => return Self::default(),
            LlvmIcmp | LlvmIntrAssume => return Self::default(),
            // A descriptor's sizes are no addresses.
            LlvmExtractvalue => return Self::default(),
            LlvmStore if user.cast::<llvm::Store>().is_some_and(|store| store.value() == operand.value()) => {
                return Self::ANY;
            }
            MemrefExtractAlignedPointerAsIndex | LlvmPtrtoint if is_only_compared(user.result(0)) => {
                return Self::default();
            }
            _ => {}
        }
        let mut all = Self::default();
        for effect in user.effects().unwrap_or_default() {
            match effect.kind {
                _ if effect.on.is_some_and(|other| other != operand.value()) => {}
                EffectKind::Read if effect.on.is_some() => all.reads = true,
                EffectKind::Write if effect.on.is_some() => all.writes = true,
                _ => return Self::ANY,
            }
        }
        // An op that says nothing of the buffer, or gives a memref, hands it on.
        let hands_on = all == Self::default() || user.results().iter().any(|result| result.ty().is_memref());
        if hands_on { Self::ANY } else { all }
    }
}

/// The view, pointer or descriptor that a use makes of a buffer.
fn derived_by(operand: Use<'_>) -> Option<Value<'_>> {
    use OpKind::*;
    let user = operand.user;
    let derives = match user.kind() {
        MemrefTranspose | LlvmGetelementptr | LlvmAddrspacecast | LlvmInsertvalue | LlvmSelect => true,
        LlvmExtractvalue => user.result(0).ty().int_bits().is_none(),
        _ => user.view_source().or_else(|| Some(View::of(user)?.source)) == Some(operand.value()),
    };
    derives.then(|| user.result(0))
}

/// Whether an address only goes, through arithmetic, into comparisons.
fn is_only_compared(address: Value<'_>) -> bool {
    let mut seen = FxHashSet::default();
    let mut numbers = vec![address];
    while let Some(number) = numbers.pop() {
        for user in number.users() {
            match user.dialect() {
                _ if matches!(user.kind(), OpKind::ArithCmpi | OpKind::IndexCmp | OpKind::LlvmIcmp) => {}
                Dialect::Arith | Dialect::Index => {
                    numbers.extend(user.results().into_iter().filter(|&result| seen.insert(result)));
                }
                _ => return false,
            }
        }
    }
    true
}
