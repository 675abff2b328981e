//! Code that one thread runs for its whole unit.

use crate::{Kernel, buffers::workgroup_space, summary::is_allocation};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Builder, Diagnostic, Op, Type, Value};
use warpbound_ops::{Space, prelude::*};

/// Neighbouring ops from a write to a write.
pub struct Once<'a> {
    pub ops: Vec<Op<'a>>,
    /// The pure ones whose results later code needs. Every thread computes those again.
    repeated: Vec<Op<'a>>,
    /// The other results that it needs, which go through shared memory.
    shared: Vec<(Value<'a>, Slot)>,
    pub shared_bytes: u64,
}

/// The room for one result.
#[derive(Clone, Copy)]
struct Slot {
    bytes: u64,
    alignment: u64,
}

impl Slot {
    /// `may_be_private` says whether a memref may be of the first thread's own memory.
    fn of(ty: Type<'_>, may_be_private: bool) -> Option<Self> {
        let (bytes, alignment) = match ty.memref() {
            Some(memref) if may_be_private || memref.space() == Space::Private => return None,
            // Two pointers, an offset, and a size and a stride for each dimension.
            Some(memref) => (8 * (3 + 2 * memref.shape.len() as u64), 8),
            None => ty.old_layout().filter(|_| !ty.to_string().starts_with('!'))?,
        };
        Some(Self { bytes, alignment })
    }

    /// Adds shared memory for a value of each team.
    fn reserve<'a>(self, kernel: Kernel<'a>, value: Value<'a>, teams: u64, at: Builder<'a>) -> Value<'a> {
        let space = Some(workgroup_space(kernel.0));
        let ty = value.ty().buffer(&[teams as i64], space);
        if !value.ty().is_memref() {
            return kernel.add_shared(ty, value.location(), self.alignment);
        }
        // A descriptor's size depends on the target, so its room is counted in bytes.
        let bytes = at.context.int(8).buffer(&[(self.bytes * teams) as i64], space);
        let storage = kernel.add_shared(bytes, value.location(), self.alignment);
        at.op("memref.view", &[storage, at.index(0)]).value(ty)
    }
}

impl<'a> Once<'a> {
    pub fn new(ops: Vec<Op<'a>>) -> Result<Self, Diagnostic<'a>> {
        let inside: FxHashSet<_> = ops.iter().flat_map(|op| op.find(|_| true)).collect();
        let (mut repeated, mut again, mut shared, mut shared_bytes) =
            (Vec::new(), FxHashSet::default(), Vec::new(), 0u64);
        let makes_buffers = inside.iter().any(|&op| is_allocation(op));
        for &op in ops.iter().rev() {
            let is_needed = |value: &Value<'a>| {
                value.old_uses().iter().any(|(user, _)| !inside.contains(user) || again.contains(user))
            };
            let needed: Vec<_> = op.results().into_iter().filter(is_needed).collect();
            if !needed.is_empty() && !op.any(|op| op.effects().is_none_or(|effects| !effects.is_empty())) {
                repeated.push(op);
                again.extend(op.find(|_| true));
                continue;
            }
            for value in needed {
                let message = || {
                    format!(
                        "this runs once for its unit, but its result of type {} cannot be handed to the other threads",
                        value.ty()
                    )
                };
                let slot = Slot::of(value.ty(), makes_buffers).ok_or_else(|| op.error(message()))?;
                shared_bytes += slot.bytes;
                shared.push((value, slot));
            }
        }
        repeated.reverse();
        Ok(Self { ops, repeated, shared, shared_bytes })
    }

    /// Puts the ops under `is_leader`. Results go through slot `team` of `teams`, with `meet` between.
    pub fn guard(
        &self,
        kernel: Kernel<'a>,
        is_leader: Value<'a>,
        team: impl FnOnce() -> Value<'a>,
        teams: u64,
        meet: impl FnOnce(Builder<'a>),
    ) {
        let team = (!self.shared.is_empty()).then(team);
        let leader = Builder::before(self.ops[0]).when(is_leader);
        let Some(guard) = leader.parent() else { return };
        self.ops.iter().for_each(|&op| leader.take(op));
        let after = Builder::after(guard);

        let mut seen_by_all = FxHashMap::default();
        if let Some(team) = team {
            meet(after);
            for &(value, slot) in &self.shared {
                let slots = slot.reserve(kernel, value, teams, Builder::before(guard));
                leader.located(value.location()).op("memref.store", &[value, slots, team]).build();
                seen_by_all.insert(
                    value,
                    after.located(value.location()).op("memref.load", &[slots, team]).value(value.ty()),
                );
            }
        }
        for &op in &self.repeated {
            seen_by_all.extend(op.results().into_iter().zip(after.copy(op).results()));
        }
        for (old, new) in seen_by_all {
            old.old_uses()
                .into_iter()
                .filter(|(user, _)| !guard.contains(*user))
                .for_each(|(user, position)| user.set_operand(position, new));
        }
    }
}
