//! How control passes between compiled code and the machine.
//!
//! A fault parks its task for good, which is how control leaves compiled code without unwinding
//! through it. Nothing on a parked stack has a destructor.

use super::{
    machine::{Machine, Step},
    task::Task,
};
use crate::error::Error;
use std::{
    cell::{Cell, RefCell},
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
};

/// The size of a task's native stack.
struct StackPlan {
    /// Enough unless the program has very large frames.
    least_bytes: usize,
    /// Room for the runtime's own frames, below the deepest of the program's.
    reserved_bytes: usize,
}

const THREAD_STACK: StackPlan = StackPlan { least_bytes: 512 << 10, reserved_bytes: 128 << 10 };
/// The host's reserve also holds the scheduler and the GPU driver.
const HOST_STACK: StackPlan = StackPlan { least_bytes: 32 << 20, reserved_bytes: 8 << 20 };
/// A stack is at least this many times its reserve.
const STACK_TO_RESERVE: usize = 3;

thread_local! {
    /// The machine of the innermost [`run`].
    static MACHINE: Cell<*const RefCell<Machine>> = const { Cell::new(ptr::null()) };
}

/// Runs `host` as the machine's host thread.
pub(super) fn run(machine: &RefCell<Machine>, host: impl FnOnce() + Copy + 'static) -> Step<()> {
    let mut task = spawn(&mut machine.borrow_mut(), host)?;
    let outer = MACHINE.replace(machine);
    task.resume();
    MACHINE.set(outer);
    machine.borrow_mut().error.take().map_or(Ok(()), Err)
}

/// Makes the task in which the machine's current thread does `work`.
pub(super) fn spawn(machine: &mut Machine, work: impl FnOnce() + 'static) -> Step<Task> {
    let plan = if machine.is_on_device() { THREAD_STACK } else { HOST_STACK };
    let reserved_bytes = plan.reserved_bytes + machine.tables.largest_frame;
    let stack_bytes = plan.least_bytes.max((STACK_TO_RESERVE * reserved_bytes).next_power_of_two());
    let task = Task::new(stack_bytes, move |suspender| {
        shared_machine().borrow_mut().thread().suspender = Some(suspender);
        work();
    });
    let task = task.map_err(|error| Error::Input(format!("no memory for a thread's stack: {error}")))?;
    machine.turns = 0;
    machine.thread().stack_floor = task.stack_limit + reserved_bytes;
    Ok(task)
}

/// The machine that all tasks of this run share. None may hold a borrow while another runs.
#[inline]
pub(super) fn shared_machine<'m>() -> &'m RefCell<Machine> {
    // SAFETY: this is called only under `run`, which keeps the pointer valid.
    unsafe { &*MACHINE.get() }
}

/// Gives control back to the scheduler.
#[inline]
pub(super) fn suspend() {
    let suspender = shared_machine().borrow_mut().thread().suspender;
    if let Some(suspender) = suspender {
        // SAFETY: the current thread's task is the one that is running.
        unsafe { suspender.suspend() };
    }
    shared_machine().borrow_mut().turns = 0;
}

/// Gives control back to the scheduler for good.
pub(super) fn park() -> ! {
    loop {
        suspend();
    }
}

/// Runs `work` for compiled code. If it fails or panics, the run ends and this never returns.
#[inline]
pub(super) fn or_stop<T>(work: impl FnOnce() -> Step<T>) -> T {
    let error = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => error,
        Err(_) => Error::Input("internal error in the simulator; this is a bug in Warpbound".into()),
    };
    shared_machine().borrow_mut().error = Some(error);
    park()
}

/// [`or_stop`] with the machine at hand.
#[inline]
pub(super) fn with<T>(work: impl FnOnce(&mut Machine) -> Step<T>) -> T {
    or_stop(|| work(&mut shared_machine().borrow_mut()))
}
