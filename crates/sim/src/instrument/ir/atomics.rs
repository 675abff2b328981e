//! The ordering and scope of fences and atomic accesses.

use super::{ffi::llvm, value::Value};
use crate::tables::{Fence, Scope};
use llvm_sys::{LLVMAtomicOrdering::*, LLVMOpcode::LLVMAtomicCmpXchg};

/// The scopes in which no other thread is.
const THREAD_SCOPES: &[&str] = &["singlethread", "singlethread-one-as"];
/// Those that end at the block, or before.
const BLOCK_SCOPES: &[&str] = &["block", "workgroup", "workgroup-one-as", "wavefront", "wavefront-one-as"];

impl Value {
    /// Of a fence or an atomic access. A `cmpxchg` is taken to succeed.
    pub fn fence(self) -> Fence {
        let ordering = if self.has_scope_among(THREAD_SCOPES) {
            LLVMAtomicOrderingMonotonic
        } else if self.is(LLVMAtomicCmpXchg) {
            llvm!(LLVMGetCmpXchgSuccessOrdering(self.raw))
        } else {
            llvm!(LLVMGetOrdering(self.raw))
        };
        let does_both =
            matches!(ordering, LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent);
        Fence {
            acquires: does_both || ordering == LLVMAtomicOrderingAcquire,
            releases: does_both || ordering == LLVMAtomicOrderingRelease,
            scope: if self.has_scope_among(BLOCK_SCOPES) { Scope::Block } else { Scope::Device },
        }
    }

    fn has_scope_among(self, names: &[&str]) -> bool {
        let context = llvm!(LLVMGetTypeContext(self.ty().raw));
        let scope = llvm!(LLVMGetAtomicSyncScopeID(self.raw));
        names.iter().any(|name| llvm!(LLVMGetSyncScopeID(context, name.as_ptr().cast(), name.len())) == scope)
    }
}
