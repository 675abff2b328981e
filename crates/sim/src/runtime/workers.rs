//! Shares the blocks of a long launch among the CPU's cores, when races are not looked for.
//!
//! Each worker has a machine and a copy of memory to itself, and the bytes that they change are
//! merged at the end. That is right only for blocks that do not depend on each other. So a worker
//! gives up at an atomic on global memory, at the heap, at printing and at any fault. All their work
//! is then dropped, and the blocks run one after another as usual.

use super::{
    control::{or_stop, run},
    machine::{Machine, Step},
    simulator::{Body, run_blocks},
};
use crate::{error::Error, memory::Memory};
use std::{
    cell::RefCell,
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

/// Fewer steps than this are not worth starting threads for.
const LEAST_STEPS: u64 = 1 << 18;
/// Nor is less than a step for this many bytes that are copied.
const BYTES_PER_STEP: u64 = 4;
/// The copies of memory may take this much together.
const MOST_COPIED_BYTES: u64 = 4 << 30;

/// The turns of the blocks that no worker has taken yet.
struct Queue {
    next: AtomicU64,
    end: u64,
}

impl Queue {
    fn take(&self) -> Option<u64> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|&turn| turn < self.end)
    }

    fn close(&self) {
        self.next.store(self.end, Relaxed);
    }
}

/// What a worker has done.
struct Share {
    memory: Memory,
    steps: u64,
}

impl Machine {
    /// Runs the blocks that have these turns on several cores, if that is allowed, worth while and
    /// possible, and says whether it has. Each is expected to take `steps_per_block`.
    pub(super) fn try_workers(
        &mut self,
        body: Body<'_>,
        turns: Range<u64>,
        steps_per_block: u64,
    ) -> Step<bool> {
        let count = self.worker_count(turns.end - turns.start, steps_per_block);
        if count < 2 {
            return Ok(false);
        }
        let queue = Queue { next: turns.start.into(), end: turns.end };
        let Some(shares) = self.run_workers(count, body, &queue) else { return Ok(false) };
        self.spend(shares.iter().map(|share| share.steps).fold(0, u64::saturating_add), body.site)?;
        self.memory.merge(shares.into_iter().map(|share| share.memory));
        self.grid.blocks_done = self.grid.blocks();
        Ok(true)
    }

    /// Makes a worker give up, since what its thread is about to do concerns other blocks.
    pub(super) fn leave_workers(&self) -> Step<()> {
        if self.is_worker { Err(Error::Input("the blocks depend on each other".into())) } else { Ok(()) }
    }

    fn worker_count(&self, blocks: u64, steps_per_block: u64) -> u64 {
        let steps = blocks.saturating_mul(steps_per_block);
        if !self.settings.uses_all_cores || self.settings.finds_races || steps < LEAST_STEPS {
            return 1;
        }
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        let affordable_bytes = steps.saturating_mul(BYTES_PER_STEP).min(MOST_COPIED_BYTES);
        cores.min(blocks).min(affordable_bytes / self.memory.used_by_kernels().max(1))
    }

    /// `None` if any of them has given up, or could not start.
    fn run_workers(&self, count: u64, body: Body<'_>, queue: &Queue) -> Option<Vec<Share>> {
        thread::scope(|scope| {
            let mut workers = Vec::new();
            for _ in 0..count {
                let make_machine = self.copy_for_worker();
                let work = move || work_off(queue, make_machine(), body);
                workers.push(thread::Builder::new().spawn_scoped(scope, work));
            }
            let shares: Vec<_> = workers.into_iter().map(|worker| worker.ok()?.join().ok()?).collect();
            shares.into_iter().collect()
        })
    }
}

/// Runs blocks from the queue until it is empty, or gives up and closes it.
fn work_off(queue: &Queue, machine: Machine, body: Body<'_>) -> Option<Share> {
    let steps_before = machine.steps;
    let start = body.start();
    let site = body.site;
    let turns = &raw const *queue;
    let machine = RefCell::new(machine);
    let ended = run(&machine, move || {
        // SAFETY: the queue outlives `run`, which is the only caller of this closure.
        let turns = unsafe { &*turns };
        or_stop(|| run_blocks(start, std::iter::from_fn(|| turns.take()), site));
    });
    let machine = machine.into_inner();
    match ended {
        Ok(()) if machine.printed.is_empty() => {
            Some(Share { steps: machine.steps - steps_before, memory: machine.memory })
        }
        _ => {
            queue.close();
            None
        }
    }
}
