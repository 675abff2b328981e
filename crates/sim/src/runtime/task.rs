//! Coroutines that can be abandoned half-way, on stacks that are used again.

use corosensei::{
    Coroutine, CoroutineResult, Yielder,
    stack::{DefaultStack, Stack},
};
use std::{cell::RefCell, io, ptr::NonNull};

thread_local! {
    static POOLS: RefCell<Vec<Pool>> = const { RefCell::new(Vec::new()) };
}

/// The idle stacks of one size.
struct Pool {
    stack_bytes: usize,
    idle: Vec<DefaultStack>,
}

/// A coroutine whose stack goes back to the pool, finished or not. No destructor on that stack
/// runs, so its code may own nothing while it is suspended.
pub struct Task {
    /// `None` only while the task is dropped.
    coroutine: Option<Coroutine<(), (), ()>>,
    stack_bytes: usize,
    /// The lowest address of its stack.
    pub stack_limit: usize,
}

/// Why a task gave control back.
#[derive(PartialEq, Eq)]
pub enum Paused {
    Suspended,
    Finished,
}

impl Task {
    /// A task that will start on `work` when it is first resumed.
    pub fn new(stack_bytes: usize, work: impl FnOnce(Suspender) + 'static) -> io::Result<Self> {
        let stack = match take_idle_stack(stack_bytes) {
            Some(stack) => stack,
            None => DefaultStack::new(stack_bytes)?,
        };
        let stack_limit = stack.limit().get();
        let coroutine = Coroutine::with_stack(stack, move |yielder: &Yielder<(), ()>, ()| {
            work(Suspender { yielder: yielder.into() });
        });
        Ok(Self { coroutine: Some(coroutine), stack_bytes, stack_limit })
    }

    /// Runs it for as long as it will go.
    #[inline]
    pub fn resume(&mut self) -> Paused {
        let Some(coroutine) = &mut self.coroutine else { return Paused::Finished };
        match coroutine.resume(()) {
            CoroutineResult::Yield(()) => Paused::Suspended,
            CoroutineResult::Return(()) => Paused::Finished,
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        let Some(mut coroutine) = self.coroutine.take() else { return };
        // SAFETY: only compiled code and hooks that own nothing are on a suspended stack.
        unsafe { coroutine.force_reset() };
        return_stack(self.stack_bytes, coroutine.into_stack());
    }
}

/// Lets a task's own code suspend it.
#[derive(Clone, Copy)]
pub struct Suspender {
    yielder: NonNull<Yielder<(), ()>>,
}

impl Suspender {
    /// Gives control back to whoever resumed the task.
    ///
    /// # Safety
    /// This must belong to the task that is running.
    #[inline]
    pub unsafe fn suspend(self) {
        // SAFETY: the yielder lives as long as its coroutine, which is running.
        unsafe { self.yielder.as_ref() }.suspend(());
    }
}

#[inline]
fn take_idle_stack(stack_bytes: usize) -> Option<DefaultStack> {
    POOLS.with_borrow_mut(|pools| pools.iter_mut().find(|pool| pool.stack_bytes == stack_bytes)?.idle.pop())
}

fn return_stack(stack_bytes: usize, stack: DefaultStack) {
    POOLS.with_borrow_mut(|pools| match pools.iter_mut().find(|pool| pool.stack_bytes == stack_bytes) {
        Some(pool) => pool.idle.push(stack),
        None => pools.push(Pool { stack_bytes, idle: vec![stack] }),
    });
}
