//! Runs a kernel on this CPU: one block after another, and in a block each thread
//! in turn, until it waits for others or ends. Blocks that `clusters` joins count as one here.

use super::{
    asynchronous::Asynchronous,
    control::{shared_machine, spawn},
    machine::{Machine, Step, cost},
    task::{Paused, Task},
    thread::{State, Thread},
};
use crate::{
    abi::{Slot, Thunk},
    tables::SiteId,
};

/// Runs the launch that the machine has begun at a site, to its end.
pub(super) fn run_kernel(thunk: Thunk, arguments: &[Slot], site: SiteId) -> Step<()> {
    run_grid(Body { thunk, arguments, site })
}

/// What each thread of a launch runs.
#[derive(Clone, Copy)]
pub struct Body<'r> {
    thunk: Thunk,
    /// One for each of the kernel's parameters.
    arguments: &'r [Slot],
    /// Of the launch.
    pub site: SiteId,
}

impl Body<'_> {
    /// A thread's code, which may run only while the launch lasts.
    pub(super) fn start(self) -> impl FnOnce() + Copy + use<> {
        let thunk = self.thunk;
        let arguments = self.arguments.as_ptr().cast_mut();
        // SAFETY: a kernel's thunk only reads its slots, and they outlive the launch's tasks.
        move || unsafe { thunk(arguments) }
    }
}

/// Makes the host's thread the current one when its blocks end, even by a panic.
struct BackToHost;

impl Drop for BackToHost {
    fn drop(&mut self) {
        shared_machine().borrow_mut().current = None;
    }
}

fn run_grid(body: Body<'_>) -> Step<()> {
    let machine = shared_machine();
    let blocks = machine.borrow().grid.turns();
    machine.borrow_mut().begin_grid();

    // The first block tells whether the others are worth sharing out.
    let steps_before = machine.borrow().steps;
    run_blocks(body.start(), 0..1, body.site)?;
    let steps_per_block = machine.borrow().steps - steps_before;
    if machine.borrow_mut().try_workers(body, 1..blocks, steps_per_block)? {
        return Ok(());
    }
    run_blocks(body.start(), 1..blocks, body.site)
}

/// Runs the blocks that have these turns in the launch's order.
pub(super) fn run_blocks(
    run_thread: impl FnOnce() + Copy + 'static,
    turns: impl Iterator<Item = u64>,
    site: SiteId,
) -> Step<()> {
    let _back_to_host = BackToHost;
    let machine = shared_machine();
    // A thread has a task only from its first turn to its end, so threads that never wait share a stack.
    let mut tasks: Vec<Option<Task>> = Vec::new();
    tasks.resize_with(machine.borrow().threads.len(), || None);
    for turn in turns {
        machine.borrow_mut().begin_block(turn, site)?;
        run_block(&mut tasks, run_thread)?;
        tasks.fill_with(|| None);
        machine.borrow_mut().end_block();
    }
    Ok(())
}

fn run_block(tasks: &mut [Option<Task>], run_thread: impl FnOnce() + Copy + 'static) -> Step<()> {
    let machine = shared_machine();
    let order = machine.borrow().settings.order;
    let threads = tasks.len() as u64;
    while machine.borrow().threads.iter().any(Thread::is_live) {
        for earlier in 0..threads {
            let index = order.index(earlier, threads) as usize;
            if machine.borrow().threads[index].is_ready() {
                give_turn(index, &mut tasks[index], run_thread)?;
            }
        }
        machine.borrow_mut().release_waiters()?;
    }
    Ok(())
}

/// Runs a thread until it waits, ends or faults.
fn give_turn(index: usize, slot: &mut Option<Task>, run_thread: impl FnOnce() + 'static) -> Step<()> {
    let shared = shared_machine();
    let mut machine = shared.borrow_mut();
    machine.current = Some(index);
    let task = match slot {
        Some(task) => task,
        None => slot.insert(spawn(&mut machine, run_thread)?),
    };
    drop(machine);

    let paused = task.resume();

    let mut machine = shared.borrow_mut();
    machine.settle_store()?;
    if paused == Paused::Finished {
        *slot = None;
        machine.threads[index].state = State::Returned;
    } else if let Some(error) = machine.error.take() {
        return Err(error);
    }
    machine.profile_warp_of(index);
    Ok(())
}

impl Machine {
    pub(super) fn begin_grid(&mut self) {
        let threads = self.grid.threads_of(self.grid.joined_blocks - 1).end;
        self.threads.resize_with(threads, Thread::default);
        self.races.begin_launch(&mut self.memory, threads);
    }

    fn begin_block(&mut self, turn: u64, site: SiteId) -> Step<()> {
        self.current = None;
        self.spend(cost::THREAD_START * self.threads.len() as u64, site)?;
        self.block_serial += 1;
        self.grid.blocks_done = turn * self.grid.joined_blocks as u64;
        self.grid.block_id = self.grid.block_at(self.settings.order.index(turn, self.grid.turns()));
        self.grid.static_shared_bytes = 0;
        self.asynchronous = Asynchronous::default();
        self.races.begin_block(&mut self.memory, self.grid.block_id);
        self.early_arrivals.clear();
        let in_block = self.grid.threads_per_block();
        for (index, thread) in self.threads.iter_mut().enumerate() {
            thread.state =
                if self.grid.index_in_block(index) < in_block { State::Ready } else { State::Exited };
        }
        Ok(())
    }

    fn end_block(&mut self) {
        self.grid.blocks_done += self.grid.joined_blocks as u64;
        self.end_cluster();
        self.profile_block();
        // A thread that exits leaves its frames behind.
        for index in 0..self.threads.len() {
            self.current = Some(index);
            self.thread().frames.clear();
            self.pop_buffers(0);
        }
    }
}
