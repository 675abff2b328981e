//! The state of a run, its limit on steps, and the making of faults.

use super::{
    asynchronous::Asynchronous, barriers::EarlyArrivals, clusters::Cluster, grid::Grid, packets::Packets,
    profiler::Profiler, races::Races, resources::Resources, thread::Thread,
};
use crate::{
    error::{Error, Fault, FaultKind, triple},
    memory::Memory,
    outcome::{Launch, Traffic},
    settings::{DEFAULT_MAX_STEPS, Progress, Settings},
    tables::{NOWHERE, Role, SiteId, Tables},
};
use std::sync::Arc;
use warpbound_target::Target;

/// Steps between two reports of progress.
const REPORT_INTERVAL: u64 = 1 << 18;
/// The default limit on steps allows this many for each byte in use, so that a large problem has
/// the time that it needs, and a small one that never ends is soon stopped.
const STEPS_PER_BYTE: u64 = 2000;
/// It grows no further than this.
const LARGEST_DEFAULT_LIMIT: u64 = 50 * DEFAULT_MAX_STEPS;
/// Stands in where there is no device, and so no warp either.
const DEFAULT_WARP_SIZE: u32 = 32;

/// The result of a step that may end the run.
pub type Step<T> = Result<T, Error>;

/// What work costs in steps, so that the limit stands for about the same time in any program. An
/// access, a call and a loop's turn cost one each.
pub mod cost {
    pub const LAUNCH: u64 = 100;
    pub const THREAD_START: u64 = 4;
    pub const WAIT: u64 = 8;
    pub const BYTES_WRITTEN_PER_STEP: u64 = 64;
    pub const BYTES_ALLOCATED_PER_STEP: u64 = 256;
}

/// All that changes during a run.
pub struct Machine {
    /// Of the program that runs.
    pub(super) tables: Arc<Tables>,
    pub(super) settings: Settings,
    /// The device's chip. Sequential code has none.
    pub(super) target: Option<Target>,
    /// The lanes of that chip's warps.
    pub(super) warp_size: usize,
    /// Of host and device code alike.
    pub memory: Memory,
    pub(super) races: Races,
    pub(super) resources: Resources,
    pub(super) asynchronous: Asynchronous,
    pub(super) cluster: Cluster,
    pub(super) early_arrivals: EarlyArrivals,
    /// Only a profiled run has one.
    pub(super) profiler: Option<Box<Profiler>>,
    /// The thread that runs host code.
    host: Thread,
    /// Where host code last asked the runtime for something.
    pub host_site: SiteId,
    /// Those of the running block, or of all blocks of its cluster if they run together.
    pub(super) threads: Vec<Thread>,
    /// The device thread that is running, if host code is not.
    pub(super) current: Option<usize>,
    /// Of the latest launch.
    pub(super) grid: Grid,
    /// Likewise, on a chip that has them.
    pub(super) packets: Option<Packets>,
    /// Counts the blocks of all launches, from 1.
    pub(super) block_serial: u64,
    /// What has been spent of the limit.
    pub(super) steps: u64,
    /// That limit, as far as it has grown.
    max_steps: u64,
    /// Counts the turns of all loops since the running thread got control.
    pub(super) turns: u64,
    /// Those that have begun.
    pub launches: Vec<Launch>,
    pub traffic: Traffic,
    /// What host code has allocated on the device, and not yet freed.
    pub(super) device_bytes: u64,
    /// What the program has printed.
    pub printed: String,
    /// What host code has printed of that with the runner's utilities, until it reads a clock.
    pub repeatable_text: Option<String>,
    /// Whether it runs only a share of one launch's blocks, on a copy of memory.
    pub(super) is_worker: bool,
    /// Why a task has parked itself, for whoever resumed it.
    pub(super) error: Option<Error>,
}

/// Who is at fault, and where.
pub(super) struct Culprit {
    /// `None` for host code.
    pub thread: Option<usize>,
    pub site: SiteId,
    /// Where the other thread of a race or a deadlock is.
    pub other_site: Option<SiteId>,
}

impl Machine {
    /// `memory` holds the program's globals and arguments.
    pub fn new(tables: Arc<Tables>, settings: Settings, target: Option<Target>, memory: Memory) -> Self {
        let warp_size = target.map_or(DEFAULT_WARP_SIZE, Target::warp_size);
        Self {
            tables,
            max_steps: settings.max_steps.unwrap_or(DEFAULT_MAX_STEPS),
            settings,
            target,
            warp_size: warp_size as usize,
            memory,
            races: Races::new(warp_size),
            resources: Resources::default(),
            asynchronous: Asynchronous::default(),
            cluster: Cluster::default(),
            early_arrivals: EarlyArrivals::default(),
            profiler: None,
            host: Thread::default(),
            host_site: NOWHERE,
            threads: Vec::new(),
            current: None,
            grid: Grid::default(),
            packets: None,
            block_serial: 0,
            steps: 0,
            turns: 0,
            launches: Vec::new(),
            traffic: Traffic::default(),
            device_bytes: 0,
            printed: String::new(),
            repeatable_text: Some(String::new()),
            is_worker: false,
            error: None,
        }
    }

    /// What makes, on another thread, a machine that is as far in the running launch as this one.
    pub(super) fn copy_for_worker(&self) -> impl FnOnce() -> Self + Send + '_ {
        let &Self { target, packets, block_serial, steps, max_steps, .. } = self;
        let Self { tables, settings, memory, grid, launches, .. } = self;
        move || {
            let mut worker = Self {
                grid: grid.clone(),
                packets,
                block_serial,
                steps,
                max_steps,
                launches: launches.clone(),
                is_worker: true,
                ..Self::new(tables.clone(), settings.clone(), target, memory.copy_for_kernels())
            };
            worker.begin_grid();
            worker
        }
    }

    /// Whether a device thread is running, and not host code.
    #[inline]
    pub(super) fn is_on_device(&self) -> bool {
        self.current.is_some()
    }

    /// The thread that is running.
    #[inline]
    pub(super) fn thread(&mut self) -> &mut Thread {
        match self.current {
            Some(index) => &mut self.threads[index],
            None => &mut self.host,
        }
    }

    #[inline]
    pub(super) fn role(&self, site: SiteId) -> &Role {
        &self.tables.sites[site as usize].role
    }

    /// Counts work against the limit.
    #[inline]
    pub(super) fn spend(&mut self, steps: u64, site: SiteId) -> Step<()> {
        let before = self.steps;
        self.steps = before.saturating_add(steps);
        if self.steps > self.max_steps {
            self.raise_limit(site)?;
        }
        if before / REPORT_INTERVAL != self.steps / REPORT_INTERVAL {
            self.report_progress();
        }
        Ok(())
    }

    /// Lets the default limit grow, and faults if the steps are still above the limit.
    #[cold]
    fn raise_limit(&mut self, site: SiteId) -> Step<()> {
        if self.settings.max_steps.is_none() {
            let earned = self.memory.used().saturating_mul(STEPS_PER_BYTE);
            self.max_steps = earned.clamp(self.max_steps, LARGEST_DEFAULT_LIMIT);
        }
        if self.steps <= self.max_steps {
            return Ok(());
        }
        let message = format!("the run has not ended within the limit of {} steps", self.max_steps);
        Err(self.fault(FaultKind::StepLimit, site, message))
    }

    #[cold]
    fn report_progress(&self) {
        let Some(report) = &self.settings.progress else { return };
        report(Progress {
            steps: self.steps,
            launches: self.launches.len(),
            blocks_done: self.grid.blocks_done,
            blocks: self.grid.blocks(),
        });
    }

    /// How a fault of the thread `culprit` speaks of another.
    #[cold]
    pub(super) fn name_thread(&self, thread: usize, culprit: Option<usize>) -> String {
        let name = format!("thread {}", triple(self.grid.thread_id(thread)));
        if culprit.is_some_and(|culprit| self.grid.rank_of(culprit) == self.grid.rank_of(thread)) {
            return name;
        }
        format!("{name} of block {}", triple(self.grid.block_of(thread)))
    }

    /// A fault of the thread that is running.
    #[cold]
    pub(super) fn fault(&self, kind: FaultKind, site: SiteId, message: impl Into<String>) -> Error {
        self.blame(Culprit { thread: self.current, site, other_site: None }, kind, message.into())
    }

    /// A fault of a device thread, at the place where it waits.
    #[cold]
    pub(super) fn fault_of_waiter(&self, waiter: usize, kind: FaultKind, message: String) -> Error {
        let culprit = Culprit { thread: Some(waiter), site: self.threads[waiter].site, other_site: None };
        self.blame(culprit, kind, message)
    }

    /// A fault of any thread.
    #[cold]
    pub(super) fn blame(&self, culprit: Culprit, kind: FaultKind, message: String) -> Error {
        Error::Fault(Box::new(Fault {
            kind,
            message,
            position: self.tables.position(culprit.site),
            other_position: culprit.other_site.and_then(|site| self.tables.position(site)),
            block: culprit.thread.map(|index| self.grid.block_of(index)),
            thread: culprit.thread.map(|index| self.grid.thread_id(index)),
            printed: String::new(),
            is_in_optimized_code: false,
        }))
    }
}
