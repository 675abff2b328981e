//! Code that one thread runs for its whole unit.
//!
//! In a block, warpgroup or warp body, writes and ops with unknown effects happen once. The unit's
//! first thread, its *leader*, runs them and hands their results to the others.

use crate::{
    buffers::{Copies, workgroup_space},
    launch::Kernel,
};
use rustc_hash::FxHashSet;
use warpbound_analysis::{
    effects::is_allocation,
    parts::{holds_address, join, part_types, split},
};
use warpbound_ir::{Builder, Diagnostic, Layout, Op, Type, Value};
use warpbound_ops::{Space, memref, prelude::*};

/// The most that a field of a memref's descriptor takes.
const DESCRIPTOR_FIELD_BYTES: u64 = 8;

/// Neighbouring ops that the leader runs.
pub struct Once<'a> {
    /// The ops, in order. There is at least one.
    ops: Vec<Op<'a>>,
    /// The pure ones whose results later code needs. Every thread computes those again.
    repeated: Vec<Op<'a>>,
    /// The other results that it needs, which go through shared memory.
    shared: Vec<SharedResult<'a>>,
}

/// A result that the leader hands on.
struct SharedResult<'a> {
    value: Value<'a>,
    /// One for each of its parts.
    slots: Vec<Slot<'a>>,
}

/// Room in shared memory for a value that a memref can hold.
struct Slot<'a> {
    ty: Type<'a>,
    layout: Layout,
}

impl<'a> Once<'a> {
    /// Decides how each result that later code needs reaches the other threads.
    pub fn new(ops: Vec<Op<'a>>) -> Result<Self, Diagnostic<'a>> {
        // The ops that the leader alone runs, at any depth.
        let mut leader_only: FxHashSet<_> = ops.iter().flat_map(|op| op.all()).collect();
        let makes_buffers = leader_only.iter().any(|&op| is_allocation(op));
        let mut repeated = Vec::new();
        let mut shared = Vec::new();
        // Backwards, because an op that all threads repeat needs its operands on all threads.
        for &op in ops.iter().rev() {
            let mut needed = op.results();
            needed.retain(|result| result.users().iter().any(|user| !leader_only.contains(user)));
            if needed.is_empty() {
                continue;
            }
            if has_no_effects(op) {
                repeated.push(op);
                for inner in op.all() {
                    leader_only.remove(&inner);
                }
                continue;
            }
            for value in needed {
                // An address may be of a buffer made here, which is in the leader's own memory.
                let may_be_private = makes_buffers && holds_address(value.ty());
                match slots_for(value.ty()) {
                    Some(slots) if !may_be_private => shared.push(SharedResult { value, slots }),
                    _ => return Err(cannot_hand_on(op, value)),
                }
            }
        }
        repeated.reverse();
        Ok(Self { ops, repeated, shared })
    }

    /// The op at which it starts.
    pub fn first_op(&self) -> Op<'a> {
        self.ops[0]
    }

    /// Whether any result goes through shared memory.
    pub fn shares_results(&self) -> bool {
        !self.shared.is_empty()
    }

    /// The shared memory that one team needs for those.
    pub fn shared_bytes(&self) -> u64 {
        self.shared.iter().flat_map(|result| &result.slots).map(|slot| slot.layout.bytes).sum()
    }

    /// Moves the ops under a guard. The IR is invalid until [`Guarded::finish`].
    pub fn guard(&self, is_leader: Value<'a>) -> Guarded<'a, '_> {
        let inside = Builder::before(self.first_op()).when(is_leader);
        let guard = inside.parent().expect("a builder inside the guard");
        for &op in &self.ops {
            inside.take(op);
        }
        Guarded { once: self, guard, inside, after: Builder::after(guard), stand_ins: Vec::new() }
    }
}

/// Once-only code under its guard, whose results the code after it cannot see yet.
pub struct Guarded<'a, 'o> {
    once: &'o Once<'a>,
    guard: Op<'a>,
    /// Inserts at the end of the leader's code.
    inside: Builder<'a>,
    /// Inserts between the guard and the code that followed it.
    pub after: Builder<'a>,
    stand_ins: Vec<StandIn<'a>>,
}

/// What every thread has in place of a result of the leader's.
struct StandIn<'a> {
    of_leader: Value<'a>,
    of_all: Value<'a>,
}

impl<'a> Guarded<'a, '_> {
    /// Has the leader store each shared result, and all threads load it. The caller has put the
    /// barrier between the two at [`Self::after`].
    pub fn share_results(&mut self, kernel: Kernel<'a>, copies: Copies<'a>) {
        for result in &self.once.shared {
            let value = result.value;
            let before = Builder::before(self.guard).located(value.location());
            let inside = self.inside.located(value.location());
            let after = self.after.located(value.location());
            let mut loaded_parts = Vec::new();
            for (slot, part) in result.slots.iter().zip(split(inside, value)) {
                let storage = slot.reserve(kernel, copies.count, before);
                memref::Store::new(inside, part, storage, &[copies.own]).build();
                loaded_parts.push(memref::Load::new(after, slot.ty, storage, &[copies.own]).value());
            }
            let loaded = join(after, value.ty(), &mut loaded_parts.into_iter());
            self.stand_ins.push(StandIn { of_leader: value, of_all: loaded });
        }
    }

    /// Repeats the pure ops on every thread, and makes the code outside the guard use what all have.
    pub fn finish(mut self) {
        for &op in &self.once.repeated {
            let copy = self.after.copy(op);
            for (of_leader, of_all) in op.results().into_iter().zip(copy.results()) {
                self.stand_ins.push(StandIn { of_leader, of_all });
            }
        }
        for StandIn { of_leader, of_all } in self.stand_ins {
            for operand in of_leader.uses() {
                if !self.guard.contains(operand.user) {
                    operand.set(of_all);
                }
            }
        }
    }
}

impl<'a> Slot<'a> {
    /// Adds shared memory for one such value for each of `teams`.
    fn reserve(&self, kernel: Kernel<'a>, teams: u64, at: Builder<'a>) -> Value<'a> {
        let space = Some(workgroup_space(at.context));
        let slots_type = self.ty.buffer(&[teams as i64], space);
        if !self.ty.is_memref() {
            return kernel.add_shared(slots_type, at.location, self.layout.alignment);
        }
        // A descriptor's size depends on the target, so its room is counted in bytes.
        let bytes_type = at.context.int(u8::BITS).buffer(&[(self.layout.bytes * teams) as i64], space);
        let storage = kernel.add_shared(bytes_type, at.location, self.layout.alignment);
        memref::View::new(at, slots_type, storage, at.index(0), &[]).value()
    }
}

/// Whether `op`, if the leader ran it, would have a result that the other threads cannot get.
pub fn keeps_a_result(op: Op<'_>) -> bool {
    op.results().iter().any(|result| slots_for(result.ty()).is_none()) && !has_no_effects(op)
}

/// The slots for the parts of a value of this type, if another thread can use it from there.
fn slots_for(ty: Type<'_>) -> Option<Vec<Slot<'_>>> {
    part_types(ty)?.into_iter().map(|ty| Some(Slot { ty, layout: room_for(ty)? })).collect()
}

/// The room for one part.
fn room_for(ty: Type<'_>) -> Option<Layout> {
    match ty.memref() {
        Some(memref) if memref.space() == Space::Private => None,
        Some(memref) => {
            // Two pointers, an offset, and a size and a stride for each dimension.
            let fields = 3 + 2 * memref.shape.len() as u64;
            Some(Layout { bytes: fields * DESCRIPTOR_FIELD_BYTES, alignment: DESCRIPTOR_FIELD_BYTES })
        }
        None => ty.layout(),
    }
}

/// Whether `op` and all inside it are known to leave memory alone.
fn has_no_effects(op: Op<'_>) -> bool {
    !op.any(|inner| inner.effects().is_none_or(|effects| !effects.is_empty()))
}

fn cannot_hand_on<'a>(op: Op<'a>, result: Value<'a>) -> Diagnostic<'a> {
    op.error(format!(
        "this runs once for its unit, but its result of type {} cannot be handed to the other threads",
        result.ty()
    ))
}
