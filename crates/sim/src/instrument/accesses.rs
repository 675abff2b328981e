//! Makes each load, store and atomic ask the runtime for its real address, and tells it of each fence.

use super::{
    instrumenter::Instrumenter,
    ir::{Type, Value},
};
use crate::{
    runtime::hooks,
    tables::{Access, Role, Signal},
};
use llvm_sys::LLVMOpcode::{LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMGetElementPtr, LLVMPHI, LLVMStore};
use warpbound_ops::Space;

/// The positions of operands, for which the C API has no names.
const LOAD_POINTER: u32 = 0;
const STORE_VALUE: u32 = 0;
const STORE_POINTER: u32 = 1;
const UPDATE_POINTER: u32 = 0;
const UPDATE_VALUE: u32 = 1;
const STEP_BASE: u32 = 0;

/// Keeps a long chain of pointers, or a cycle in unreachable code, from taking quadratic time.
const MOST_STEPS: usize = 8;

impl Instrumenter<'_> {
    pub fn visit_load(&mut self, load: Value) {
        let access = Access { writes: false, atomic: load.is_atomic() || is_guess_for_swap(load) };
        self.redirect(load, LOAD_POINTER, load.ty(), access);
        make_plain(load);
    }

    pub fn visit_store(&mut self, store: Value) {
        let access = Access { writes: true, atomic: store.is_atomic() };
        self.redirect(store, STORE_POINTER, store.operand(STORE_VALUE).ty(), access);
        make_plain(store);
    }

    /// An `atomicrmw` or a `cmpxchg`.
    pub fn visit_atomic_update(&mut self, update: Value) {
        self.redirect(update, UPDATE_POINTER, update.operand(UPDATE_VALUE).ty(), Access::ATOMIC_UPDATE);
    }

    pub fn visit_fence(&mut self, fence: Value) {
        self.replace_by_hook(fence, hooks::FENCE, Role::Fence(fence.fence()), &[]);
    }

    /// The skew that gives a buffer exactly this alignment. Only a GPU insists on alignment.
    pub fn skew_for(&self, alignment: u32) -> u64 {
        if self.side.is_host() { 0 } else { alignment.into() }
    }

    /// Replaces the pointer through which an instruction touches a value of type `data`.
    fn redirect(&mut self, instruction: Value, pointer_operand: u32, data: Type, access: Access) {
        let pointer = instruction.operand(pointer_operand);
        let is_fat = self.is_fat(pointer);
        if self.side.checks_flags() && !is_fat {
            self.check_steps(pointer);
        }
        // Only a GPU insists on alignment.
        let align = if self.side.is_host() { 1 } else { instruction.alignment().into() };
        let space = if is_fat { Space::Global } else { Space::numbered(pointer.ty().address_space()) };
        let size = self.word(self.module.stored_size_of(data));
        let signal = signal_of(instruction);
        let role = Role::Access { access, align, space, signal };
        let real = if !is_fat {
            self.hook(hooks::ACCESS, role, &[pointer, size])
        } else if access != Access::WRITE {
            self.hook(hooks::RESOURCE_ACCESS, role, &[pointer, size])
        } else {
            // Only a part of the value may be within bounds, so it goes through the registers.
            self.builder.move_before(instruction.next());
            self.hook(hooks::RESOURCE_STORE, role, &[pointer, size]);
            self.builder.move_before(instruction);
            self.hook(hooks::REGISTERS, Role::Plain, &[size])
        };
        instruction.set_operand(pointer_operand, self.word_as(real, self.module.pointer()));
    }

    /// Checks the flags of the steps that made a pointer. They bind only once it is used.
    fn check_steps(&mut self, mut pointer: Value) {
        for _ in 0..MOST_STEPS {
            if !pointer.is(LLVMGetElementPtr) {
                return;
            }
            let flags = pointer.step_flags();
            let base = pointer.operand(STEP_BASE);
            if flags.in_bounds || flags.nuw {
                self.hook(hooks::POINTER_STEP, Role::PointerStep(flags), &[base, pointer]);
            }
            pointer = base;
        }
    }
}

/// `None` for a plain load or store.
fn signal_of(access: Value) -> Option<Signal> {
    let is_atomic = access.is(LLVMAtomicRMW) || access.is(LLVMAtomicCmpXchg) || access.is_atomic();
    is_atomic.then(|| Signal { reads: !access.is(LLVMStore), fence: access.fence() })
}

/// A compare-and-swap loop starts with a plain load, whose value is only a guess and races with
/// no atomic.
fn is_guess_for_swap(load: Value) -> bool {
    let feeds_swap = |phi: Value| phi.users().into_iter().any(|user| user.is(LLVMAtomicCmpXchg));
    load.users().into_iter().any(|user| user.is(LLVMPHI) && feeds_swap(user))
}

/// The bytes behind a simulated address are not aligned as it is. Only one thread runs at a time,
/// so nothing needs to be ordered.
fn make_plain(load_or_store: Value) {
    load_or_store.make_non_atomic();
    load_or_store.set_alignment(1);
}
