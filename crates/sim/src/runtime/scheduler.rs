//! Runs host code and device threads as coroutines.
//!
//! A fault parks its coroutine for good, which is how control leaves compiled code without
//! unwinding through it. Nothing on a parked stack has a destructor.

use super::{Device, Frame, Machine, Shape, State, Step, Thread, Thunk};
use crate::{Error, tables::Slot};
use corosensei::{
    Coroutine, CoroutineResult, Yielder,
    stack::{DefaultStack, Stack},
};
use std::{
    cell::{Cell, RefCell},
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
};

const THREAD_STACK_BYTES: usize = 512 << 10;
const HOST_STACK_BYTES: usize = 32 << 20;
/// Room for the runtime's own frames. The host's also holds the scheduler and the GPU driver.
const THREAD_RESERVE: usize = 128 << 10;
const HOST_RESERVE: usize = 8 << 20;

thread_local! {
    static MACHINE: Cell<*const RefCell<Machine>> = const { Cell::new(ptr::null()) };
    /// Idle stacks, by size.
    static STACKS: RefCell<Vec<(usize, Vec<DefaultStack>)>> = const { RefCell::new(Vec::new()) };
}

/// What a thread needs to know about its own coroutine.
#[derive(Default)]
pub struct Fiber {
    yielder: Option<ptr::NonNull<Yielder<(), ()>>>,
    /// No call may start below this address.
    pub stack_floor: usize,
}

/// A coroutine whose stack goes back to the pool, finished or not.
struct Task {
    coroutine: Option<Coroutine<(), (), ()>>,
    stack_bytes: usize,
}

impl Task {
    fn new(machine: &mut Machine, work: impl FnOnce() + 'static) -> Step<Self> {
        let (least, reserve) = match machine.current {
            Some(_) => (THREAD_STACK_BYTES, THREAD_RESERVE),
            None => (HOST_STACK_BYTES, HOST_RESERVE),
        };
        let reserve = reserve + machine.tables.largest_frame;
        let stack_bytes = least.max((3 * reserve).next_power_of_two());
        let idle =
            STACKS.with_borrow_mut(|pools| pools.iter_mut().find(|pool| pool.0 == stack_bytes)?.1.pop());
        let stack = idle.map_or_else(|| DefaultStack::new(stack_bytes), Ok);
        let stack =
            stack.map_err(|error| Error::Input(format!("no memory for a thread's stack: {error}")))?;
        machine.thread().fiber.stack_floor = stack.limit().get() + reserve;
        let coroutine = Coroutine::with_stack(stack, move |yielder: &Yielder<(), ()>, ()| {
            self::machine().borrow_mut().thread().fiber.yielder = Some(yielder.into());
            work();
        });
        Ok(Self { coroutine: Some(coroutine), stack_bytes })
    }

    /// Runs it until it waits, or has finished, which gives true.
    fn resume(&mut self) -> bool {
        self.coroutine.as_mut().is_none_or(|coroutine| coroutine.resume(()) == CoroutineResult::Return(()))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        let Some(mut coroutine) = self.coroutine.take() else { return };
        // SAFETY: only compiled code and hooks that own nothing are on a suspended stack.
        unsafe { coroutine.force_reset() };
        let stack = coroutine.into_stack();
        STACKS.with_borrow_mut(|pools| match pools.iter_mut().find(|pool| pool.0 == self.stack_bytes) {
            Some(pool) => pool.1.push(stack),
            None => pools.push((self.stack_bytes, vec![stack])),
        });
    }
}

fn machine<'m>() -> &'m RefCell<Machine> {
    // SAFETY: this is called only under `run`, which keeps the pointer valid.
    unsafe { &*MACHINE.get() }
}

/// Gives control back to the scheduler.
pub(super) fn suspend() {
    let yielder = machine().borrow_mut().thread().fiber.yielder;
    if let Some(yielder) = yielder {
        // SAFETY: it belongs to the coroutine that is running, and lives as long.
        unsafe { yielder.as_ref() }.suspend(());
    }
}

/// Runs `work` for compiled code. If it fails or panics, the run ends and this never returns.
fn or_stop<T>(work: impl FnOnce() -> Step<T>) -> T {
    let error = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => error,
        Err(_) => Error::Input("internal error in the simulator; this is a bug in Warpbound".into()),
    };
    machine().borrow_mut().error = Some(error);
    loop {
        suspend();
    }
}

/// [`or_stop`] with the machine at hand.
pub(super) fn with<T>(work: impl FnOnce(&mut Machine) -> Step<T>) -> T {
    or_stop(|| work(&mut machine().borrow_mut()))
}

/// Runs `host`, which calls compiled code or [`launch`], on this machine.
pub fn run(machine: Machine, host: impl FnOnce() + Copy + 'static) -> Step<Machine> {
    let cell = RefCell::new(machine);
    let mut task = Task::new(&mut cell.borrow_mut(), host)?;
    let outer = MACHINE.replace(&raw const cell);
    task.resume();
    MACHINE.set(outer);
    let mut machine = cell.into_inner();
    machine.error.take().map_or(Ok(machine), Err)
}

/// Runs a kernel to its end.
///
/// # Safety
/// This must be called under [`run`], with a slot for each of the kernel's parameters.
pub unsafe fn launch(kernel: usize, shape: Shape, arguments: *mut Slot, site: u32) {
    let thunk = with(|machine| {
        machine.begin_launch(kernel, shape, site)?;
        match &mut machine.device {
            Device::Absent => Ok(None),
            Device::Simulated { kernels, .. } => Ok(Some(kernels[kernel])),
            Device::Cuda(gpu) => {
                let parameters = &machine.tables.kernels[kernel].parameters;
                // SAFETY: the caller's promise.
                let arguments = unsafe { std::slice::from_raw_parts(arguments, parameters.len()) };
                let time = gpu.launch(kernel, shape, (parameters, arguments), &mut machine.memory)?;
                machine.launches.last_mut().into_iter().for_each(|launch| launch.time = time);
                Ok(None)
            }
        }
    });
    if let Some(thunk) = thunk {
        or_stop(|| {
            let outcome = catch_unwind(AssertUnwindSafe(|| run_grid(thunk, arguments, site)));
            machine().borrow_mut().current = None;
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
    }
}

fn run_grid(thunk: Thunk, arguments: *mut Slot, site: u32) -> Step<()> {
    let cell = machine();
    let (grid, block) = (cell.borrow().launch.grid, cell.borrow().launch.block);
    let threads = block.iter().product::<u32>() as usize;
    let mut tasks: Vec<Option<Task>> = (0..threads).map(|_| None).collect();
    cell.borrow_mut().threads.resize_with(threads, Thread::default);
    for z in 0..grid[2] {
        for y in 0..grid[1] {
            for x in 0..grid[0] {
                cell.borrow_mut().begin_block([x, y, z], site)?;
                run_block(&mut tasks, thunk, arguments)?;
                tasks.fill_with(|| None);
                cell.borrow_mut().end_block();
            }
        }
    }
    Ok(())
}

fn run_block(tasks: &mut [Option<Task>], thunk: Thunk, arguments: *mut Slot) -> Step<()> {
    let cell = machine();
    // SAFETY: the thunk only reads the slots, which the launch's caller provides.
    let work = move || unsafe { thunk(arguments) };
    loop {
        for (index, slot) in tasks.iter_mut().enumerate() {
            let mut machine = cell.borrow_mut();
            if machine.threads[index].state != State::Ready {
                continue;
            }
            machine.current = Some(index);
            let task = match slot {
                Some(task) => task,
                None => slot.insert(Task::new(&mut machine, work)?),
            };
            drop(machine);
            let finished = task.resume();
            let mut machine = cell.borrow_mut();
            if finished {
                (*slot, machine.threads[index].state) = (None, State::Returned);
            } else if let Some(error) = machine.error.take() {
                return Err(error);
            }
        }
        if !cell.borrow_mut().release()? {
            return Ok(());
        }
    }
}

impl Machine {
    fn begin_block(&mut self, id: [u32; 3], site: u32) -> Step<()> {
        self.current = None;
        self.spend(4 * self.threads.len() as u64, site)?;
        self.launch.block_id = id;
        self.launch.block_serial += 1;
        self.launch.static_shared_bytes = 0;
        self.races.begin_block(&mut self.memory, self.threads.len());
        self.threads.iter_mut().for_each(|thread| thread.state = State::Ready);
        Ok(())
    }

    fn end_block(&mut self) {
        self.launch.blocks_done += 1;
        // A thread that exits leaves its frames behind.
        for index in 0..self.threads.len() {
            self.current = Some(index);
            self.thread().frames.clear();
            self.pop_buffers(0);
        }
    }

    pub(super) fn push_frame(&mut self, call_site: u32, disclaimed: u64) {
        let thread = self.thread();
        let disclaimed = disclaimed | thread.frames.last().map_or(0, |frame| frame.disclaimed);
        thread.frames.push(Frame { call_site, buffers: thread.buffers.len(), disclaimed });
    }
}
