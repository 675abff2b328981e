//! Keeps the order that atomics promise. LLVM makes a plain `atom`, which is relaxed, of any update,
//! and before sm_70 no access has an ordering of its own. Fences around the access give it one.

use crate::types::SHARED_SPACE;
use warpbound_ir::{Builder, Diagnostic, Failed, Op, report};
use warpbound_ops::{
    OpKind, Typed,
    llvm::{self, AtomicOrdering, AtomicOrdering::*},
    prelude::*,
};
use warpbound_target::{Target, sync_scope};

/// The first chip whose loads, stores and swaps take an ordering.
const FIRST_WITH_ORDERINGS: u32 = 70;

/// The attribute that holds the scope of any atomic op.
const SCOPE: &str = llvm::Fence::SYNCSCOPE;

/// The scopes as NVIDIA's back end names them.
mod scope {
    pub const BLOCK: &str = "block";
    pub const DEVICE: &str = "device";
}

/// Mends the atomics that the input has in the LLVM dialect.
pub fn keep_as_written(device: Op<'_>, target: Target) -> Result<(), Failed> {
    let mut errors = Vec::new();
    for op in device.find(is_atomic) {
        errors.extend(rename_scope(op, target).err());
        if op.is::<llvm::Atomicrmw>() || target.generation() < FIRST_WITH_ORDERINGS {
            move_ordering_to_fences(op);
        }
    }
    report(errors)
}

/// Mends the updates that were lowered from `memref`'s, which name no ordering and are given `acq_rel`.
///
/// Threads can only order their accesses through an atomic whose value one of them looks at. So in a
/// module that looks at none, such as a histogram, the updates are relaxed and cost no fence.
pub fn keep_for_memrefs(device: Op<'_>, target: Target) {
    let atomics = device.find(is_atomic);
    let is_any_observed = atomics.iter().any(|op| op.is_used());
    for op in atomics {
        match op.typed() {
            Typed::LlvmAtomicrmw(update) if !is_any_observed => update.set_ordering(Monotonic),
            Typed::LlvmAtomicrmw(update) if update.ordering() != Monotonic => {
                let is_shared = update.ptr().ty().pointer_space() == Some(SHARED_SPACE);
                update.set_syncscope(if is_shared { scope::BLOCK } else { scope::DEVICE });
                move_ordering_to_fences(op);
            }
            _ if target.generation() < FIRST_WITH_ORDERINGS => move_ordering_to_fences(op),
            _ => {}
        }
    }
}

fn is_atomic(op: Op<'_>) -> bool {
    let has_ordering = |ordering: Option<_>| ordering.is_some_and(|ordering| ordering != NotAtomic);
    match op.typed() {
        Typed::LlvmLoad(load) => has_ordering(load.ordering()),
        Typed::LlvmStore(store) => has_ordering(store.ordering()),
        _ => matches!(op.kind(), OpKind::LlvmAtomicrmw | OpKind::LlvmCmpxchg | OpKind::LlvmFence),
    }
}

/// Gives an op the narrowest scope of the chip that holds its own, which may have AMD's name.
fn rename_scope(op: Op<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    let Some(written) = op.string(SCOPE) else { return Ok(()) };
    let unknown = || op.error(format!("{target} has no scope \"{written}\": use block, cluster or device"));
    let renamed = sync_scope(target, written).ok_or_else(unknown)?;
    op.set_attr(SCOPE, op.context().string(renamed));
    Ok(())
}

/// Makes an access relaxed, with a fence before it if it releases and one after it if it acquires.
fn move_ordering_to_fences(access: Op<'_>) {
    let orderings = relax(access);
    let has_any = |wanted: &[AtomicOrdering]| orderings.iter().any(|ordering| wanted.contains(ordering));
    let fence = |at, ordering| llvm::Fence::new(at, ordering).syncscope(access.string(SCOPE)).build();
    if has_any(&[SeqCst]) {
        fence(Builder::before(access), SeqCst);
    } else if has_any(&[Release, AcqRel]) {
        fence(Builder::before(access), Release);
    }
    if access.result_count() > 0 && has_any(&[Acquire, AcqRel, SeqCst]) {
        fence(Builder::after(access), Acquire);
    }
}

/// Takes the orderings off an access, and gives them. A fence keeps its own.
fn relax(access: Op<'_>) -> Vec<AtomicOrdering> {
    let mut orderings = Vec::new();
    match access.typed() {
        Typed::LlvmLoad(load) => {
            orderings.extend(load.ordering());
            load.set_ordering(Monotonic);
        }
        Typed::LlvmStore(store) => {
            orderings.extend(store.ordering());
            store.set_ordering(Monotonic);
        }
        Typed::LlvmAtomicrmw(update) => {
            orderings.push(update.ordering());
            update.set_ordering(Monotonic);
        }
        Typed::LlvmCmpxchg(swap) => {
            orderings.extend([swap.success_ordering(), swap.failure_ordering()]);
            swap.set_success_ordering(Monotonic);
            swap.set_failure_ordering(Monotonic);
        }
        _ => {}
    }
    orderings
}
