//! The device that runs kernels on this CPU: one block after another, and in a block each thread
//! in turn, until it waits for others or ends.

use super::{
    control::{shared_machine, spawn},
    machine::{Machine, Step, cost},
    task::{Paused, Task},
    thread::{State, Thread},
};
use crate::{
    abi::Thunk,
    device::{Device, Host, Request},
    tables::SiteId,
};
use std::time::Duration;
use warpbound_target::Target;

/// Runs instrumented kernels, on the machine that launches them.
pub struct Simulator {
    /// The chip that they were lowered for.
    pub target: Target,
    /// One for each kernel of the tables.
    pub thunks: Vec<Thunk>,
}

impl Device for Simulator {
    fn target(&self) -> Target {
        self.target
    }

    /// A kernel reaches memory through the same hooks as host code does, and so needs no `Host`.
    fn launch(&mut self, request: &Request<'_>, _: &dyn Host) -> Step<Option<Duration>> {
        let thunk = self.thunks[request.index];
        let arguments = request.arguments.as_ptr().cast_mut();
        // SAFETY: a kernel's thunk only reads its slots, and the request has one for each parameter
        // and outlives the tasks.
        let run_thread = move || unsafe { thunk(arguments) };
        let _back_to_host = BackToHost;
        run_grid(run_thread, request.site)?;
        Ok(None)
    }
}

/// Makes the host's thread the current one when a launch ends, even by a panic.
struct BackToHost;

impl Drop for BackToHost {
    fn drop(&mut self) {
        shared_machine().borrow_mut().current = None;
    }
}

fn run_grid(run_thread: impl FnOnce() + Copy + 'static, site: SiteId) -> Step<()> {
    let machine = shared_machine();
    let order = machine.borrow().settings.order;
    let blocks = machine.borrow().grid.blocks();
    let threads = machine.borrow().grid.threads_per_block();
    machine.borrow_mut().begin_grid();
    // A thread has a task only from its first turn to its end, so threads that never wait share a stack.
    let mut tasks: Vec<Option<Task>> = Vec::new();
    tasks.resize_with(threads, || None);
    for earlier in 0..blocks {
        machine.borrow_mut().begin_block(order.index(earlier, blocks), site)?;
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
    Ok(())
}

impl Machine {
    fn begin_grid(&mut self) {
        let threads = self.grid.threads_per_block();
        self.threads.resize_with(threads, Thread::default);
        self.races.begin_launch(&mut self.memory, threads);
    }

    fn begin_block(&mut self, index: u64, site: SiteId) -> Step<()> {
        self.current = None;
        self.spend(cost::THREAD_START * self.threads.len() as u64, site)?;
        self.block_serial += 1;
        self.grid.block_id = self.grid.block_at(index);
        self.grid.static_shared_bytes = 0;
        self.races.begin_block(&mut self.memory, self.grid.block_id);
        for thread in &mut self.threads {
            thread.state = State::Ready;
        }
        Ok(())
    }

    fn end_block(&mut self) {
        self.grid.blocks_done += 1;
        // A thread that exits leaves its frames behind.
        for index in 0..self.threads.len() {
            self.current = Some(index);
            self.thread().frames.clear();
            self.pop_buffers(0);
        }
    }
}
