//! Keeps the order that atomics promise, as lowering does for those of the LLVM dialect.

use super::{
    Checked, Foreign,
    ir::{Builder, Value},
    places,
};
use llvm_sys::{
    LLVMAtomicOrdering::{
        self, LLVMAtomicOrderingAcquire as Acquire, LLVMAtomicOrderingAcquireRelease as AcquireRelease,
        LLVMAtomicOrderingRelease as Release, LLVMAtomicOrderingSequentiallyConsistent as Sequential,
    },
    LLVMOpcode::{LLVMAtomicRMW, LLVMFence, LLVMStore},
};
use rustc_hash::FxHashMap;
use warpbound_target::{Target, Vendor, sync_scope};

/// NVIDIA's first chip whose loads, stores and swaps take an ordering.
const FIRST_WITH_ORDERINGS: u32 = 70;

impl Foreign {
    /// Gives each scope the vendor's name, and puts fences where NVIDIA's back end would drop an ordering.
    pub(super) fn mend_atomics(&self, target: Target) -> Checked {
        let atomics: Vec<_> =
            self.module.instructions().into_iter().filter(|value| value.is_atomic()).collect();
        self.rename_scopes(&atomics, target)?;
        if target.vendor() != Vendor::Nvidia {
            return Ok(());
        }
        // Clang writes CUDA's relaxed atomics as `seq_cst`. Threads can only order their accesses through an atomic
        // whose value one of them looks at, so in a module that looks at none, those cost no fence.
        let is_any_observed = atomics.iter().any(|atomic| atomic.is_used());
        for access in atomics.into_iter().filter(|atomic| !atomic.is(LLVMFence)) {
            let is_update = access.is(LLVMAtomicRMW);
            let is_needless = is_update && !is_any_observed && access.orderings() == [Sequential];
            if (is_update || target.generation() < FIRST_WITH_ORDERINGS) && !is_needless {
                move_ordering_to_fences(access);
            }
        }
        Ok(())
    }

    fn rename_scopes(&self, atomics: &[Value], target: Target) -> Checked {
        let mut names = FxHashMap::default();
        for &atomic in atomics {
            let written = names.entry(atomic.scope_id()).or_insert_with(|| atomic.scope());
            let unknown = || self.refusal(Some(atomic), format!("{target} has no scope \"{written}\""));
            atomic.set_scope(sync_scope(target, written).ok_or_else(unknown)?);
        }
        Ok(())
    }
}

/// Makes an access relaxed, with a fence before it if it releases and one after it if it acquires.
fn move_ordering_to_fences(access: Value) {
    let orderings = access.orderings();
    let has_any = |wanted: &[LLVMAtomicOrdering]| orderings.iter().any(|ordering| wanted.contains(ordering));
    let fence =
        |next, ordering| places::inherit(Builder::before(next).fence(ordering, access.scope_id()), access);
    if has_any(&[Sequential]) {
        fence(access, Sequential);
    } else if has_any(&[Release, AcquireRelease]) {
        fence(access, Release);
    }
    if let Some(next) = access.next()
        && !access.is(LLVMStore)
        && has_any(&[Acquire, AcquireRelease, Sequential])
    {
        fence(next, Acquire);
    }
    access.make_relaxed();
}
