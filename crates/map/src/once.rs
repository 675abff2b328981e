//! Code that one thread runs for its whole unit.

use crate::{Kernel, buffers::workgroup_space};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Builder, Diagnostic, Op, Value};

/// Neighbouring ops from a write to a write.
pub struct Once<'a> {
    pub ops: Vec<Op<'a>>,
    /// The pure ones whose results later code needs. Every thread computes those again.
    repeated: Vec<Op<'a>>,
    /// The other results that it needs, which go through shared memory.
    shared: Vec<Value<'a>>,
    pub shared_bytes: u64,
}

impl<'a> Once<'a> {
    pub fn new(ops: Vec<Op<'a>>) -> Result<Self, Diagnostic<'a>> {
        let inside: FxHashSet<_> = ops.iter().flat_map(|op| op.find(|_| true)).collect();
        let (mut repeated, mut again, mut shared, mut shared_bytes) =
            (Vec::new(), FxHashSet::default(), Vec::new(), 0u64);
        for &op in ops.iter().rev() {
            let is_needed = |value: &Value<'a>| {
                value.uses().iter().any(|(user, _)| !inside.contains(user) || again.contains(user))
            };
            let needed: Vec<_> = op.results().into_iter().filter(is_needed).collect();
            if !needed.is_empty() && !op.any(|op| op.effects().is_none_or(|effects| !effects.is_empty())) {
                repeated.push(op);
                again.extend(op.find(|_| true));
                continue;
            }
            for value in needed {
                let layout = value.ty().layout().filter(|_| !value.ty().to_string().starts_with('!'));
                let message = || {
                    format!(
                        "this runs once for its unit, but its result of type {} cannot be handed to the other threads",
                        value.ty()
                    )
                };
                shared_bytes += layout.ok_or_else(|| op.error(message()))?.0;
                shared.push(value);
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
            for &value in &self.shared {
                let ty = value.ty().buffer(&[teams as i64], Some(workgroup_space(guard)));
                let slots =
                    kernel.add_shared(ty, value.location(), value.ty().layout().map_or(1, |layout| layout.1));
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
            old.uses()
                .into_iter()
                .filter(|(user, _)| !guard.contains(*user))
                .for_each(|(user, position)| user.set_operand(position, new));
        }
    }
}
