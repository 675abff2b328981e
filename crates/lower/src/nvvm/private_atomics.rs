//! NVIDIA has no atomics on private memory, and LLVM mends only the simplest uses. No other thread
//! sees that memory, so a plain update does the same.

use crate::{emit::intrinsic, types::GENERIC_SPACE};
use warpbound_indices::{Field, descriptor_type};
use warpbound_ir::{Builder, Op, Use, Value};
use warpbound_ops::{OpKind, Space, Typed, arith::AtomicRMWKind, memref, prelude::*};

/// Makes the updates of private buffers plain, and asks at run time where a buffer may be private.
pub fn avoid(device: Op<'_>) {
    let updates = device.find(is_atomic);
    if updates.is_empty() {
        return;
    }
    // Unless a private buffer escapes, one of unknown origin cannot be private.
    let any_escapes = device.any(makes_private_buffer_that_escapes);
    for update in updates.into_iter().filter_map(Update::of) {
        if is_private(update.buffer) {
            update.op.replace_with(&[update.build_plain(Builder::before(update.op))]);
        } else if any_escapes && may_be_private(update.buffer) {
            update.choose_at_run_time();
        }
    }
}

fn is_atomic(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::MemrefAtomicRmw | OpKind::MemrefGenericAtomicRmw)
}

fn space_of(buffer: Value<'_>) -> Option<Space> {
    Some(buffer.ty().memref()?.space())
}

fn is_private(buffer: Value<'_>) -> bool {
    let source = buffer.viewed();
    source.produced_by::<memref::Alloca>().is_some()
        || space_of(buffer) == Some(Space::Private)
        || space_of(source) == Some(Space::Private)
}

fn may_be_private(buffer: Value<'_>) -> bool {
    let source = buffer.viewed();
    let is_from_outside = source.produced_by::<memref::GetGlobal>().is_some() || is_kernel_argument(source);
    !is_from_outside && space_of(buffer) == Some(Space::Generic)
}

fn is_kernel_argument(value: Value<'_>) -> bool {
    let Some(block) = value.block() else { return false };
    value.producer().is_none() && block.parent().is_some_and(|op| op.is_kernel() && op.body() == block)
}

fn makes_private_buffer_that_escapes(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::MemrefAlloca | OpKind::MemrefMemorySpaceCast)
        && is_private(op.result(0))
        && escapes(op.result(0))
}

/// Whether a buffer can be reached other than through its own views.
fn escapes(buffer: Value<'_>) -> bool {
    let mut views = vec![buffer];
    while let Some(view) = views.pop() {
        for operand in view.uses() {
            if operand.user.view_source() == Some(view) {
                views.push(operand.user.result(0));
            } else if !only_accesses(operand) {
                return true;
            }
        }
    }
    false
}

/// Whether a use of a buffer reaches its elements or sizes, and does not pass the buffer on.
fn only_accesses(operand: Use<'_>) -> bool {
    match operand.user.typed() {
        Typed::MemrefLoad(_) | Typed::MemrefDim(_) | Typed::VectorLoad(_) | Typed::VectorStore(_) => true,
        Typed::MemrefStore(store) => operand == store.memref_use(),
        _ => is_atomic(operand.user),
    }
}

/// An atomic op of either kind, and the element that it updates.
struct Update<'a> {
    op: Op<'a>,
    buffer: Value<'a>,
    indices: Vec<Value<'a>>,
}

impl<'a> Update<'a> {
    fn of(op: Op<'a>) -> Option<Self> {
        match op.typed() {
            Typed::MemrefAtomicRmw(rmw) => Some(Self { op, buffer: rmw.memref(), indices: rmw.indices() }),
            Typed::MemrefGenericAtomicRmw(rmw) => {
                Some(Self { op, buffer: rmw.memref(), indices: rmw.indices() })
            }
            _ => None,
        }
    }

    /// Does what the op does with a load and a store, and gives the old value.
    fn build_plain(&self, at: Builder<'a>) -> Value<'a> {
        let old = memref::Load::new(at, self.op.result(0).ty(), self.buffer, &self.indices).value();
        let new = self.build_new_value(at, old);
        memref::Store::new(at, new, self.buffer, &self.indices).build();
        old
    }

    fn build_new_value(&self, at: Builder<'a>, old: Value<'a>) -> Value<'a> {
        if let Some(rmw) = self.op.cast::<memref::AtomicRmw>() {
            return match combiner(rmw.kind()) {
                Some(kind) => at.binary(kind, old, rmw.value()),
                None => rmw.value(),
            };
        }
        // The op may still need its own body, so the code is taken from a copy.
        let copy = at.copy(self.op);
        let new = at.inline(copy.body(), &[old]);
        copy.erase();
        new
    }

    /// LLVM folds the question wherever inlining shows the answer.
    fn choose_at_run_time(&self) {
        let at = Builder::before(self.op);
        let pointer = at.context.pointer(GENERIC_SPACE);
        let rank = self.indices.len();
        let descriptor = at.bridge(self.buffer, descriptor_type(pointer, rank));
        let start = Field::Aligned.extract(at, descriptor, pointer);
        let is_private =
            intrinsic(at, "llvm.nvvm.isspacep.local", &[start]).results_type(at.context.int(1)).value();
        let ty = self.op.result(0).ty();
        let old = at.choose(is_private, ty, |at| self.build_plain(at), |at| at.copy(self.op).result(0));
        self.op.replace_with(&[old]);
    }
}

/// The op that combines the old value with the operand. An assignment has none.
fn combiner(kind: AtomicRMWKind) -> Option<OpKind> {
    Some(match kind {
        AtomicRMWKind::Assign => return None,
        AtomicRMWKind::Addf => OpKind::ArithAddf,
        AtomicRMWKind::Addi => OpKind::ArithAddi,
        AtomicRMWKind::Andi => OpKind::ArithAndi,
        AtomicRMWKind::Maximumf => OpKind::ArithMaximumf,
        AtomicRMWKind::Maxnumf => OpKind::ArithMaxnumf,
        AtomicRMWKind::Maxs => OpKind::ArithMaxsi,
        AtomicRMWKind::Maxu => OpKind::ArithMaxui,
        AtomicRMWKind::Minimumf => OpKind::ArithMinimumf,
        AtomicRMWKind::Minnumf => OpKind::ArithMinnumf,
        AtomicRMWKind::Mins => OpKind::ArithMinsi,
        AtomicRMWKind::Minu => OpKind::ArithMinui,
        AtomicRMWKind::Mulf => OpKind::ArithMulf,
        AtomicRMWKind::Muli => OpKind::ArithMuli,
        AtomicRMWKind::Ori => OpKind::ArithOri,
        AtomicRMWKind::Xori => OpKind::ArithXori,
    })
}
