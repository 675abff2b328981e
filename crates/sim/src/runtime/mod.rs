//! The machine that instrumented code runs on.

mod access;
mod barriers;
pub mod hooks;
mod lanes;
mod launch;
pub mod memory;
mod printf;
mod promises;
mod races;
pub mod scheduler;

pub use launch::{Launch, Shape};

use crate::{
    Error, Fault, FaultKind, Progress, Settings,
    cuda::Gpu,
    tables::{Meeting, Role, Tables},
};
use memory::Memory;
use races::Races;
use scheduler::Fiber;
use std::rc::Rc;
use warpbound_target::Target;

pub use crate::abi::Thunk;
/// The result of a step that may end the run.
pub type Step<T> = Result<T, Error>;

/// Where kernels run.
pub enum Device {
    /// Sequential code launches nothing.
    Absent,
    Simulated {
        target: Target,
        kernels: Vec<Thunk>,
    },
    Cuda(Gpu),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Ready,
    Waiting(Meeting),
    Returned,
    Exited,
}

struct Frame {
    call_site: u32,
    /// How many buffers the callers own.
    buffers: usize,
    /// A bit for each of `AMD_INPUTS` that this function or a caller does without.
    disclaimed: u64,
}

#[derive(Default)]
struct Thread {
    state: State,
    /// Where it last waited, and with what.
    site: u32,
    operands: [u64; 4],
    answer: u64,
    frames: Vec<Frame>,
    buffers: Vec<u32>,
    buffer_bytes: u64,
    fiber: Fiber,
}

impl Thread {
    /// Its place in the program. Earlier places compare lower.
    fn place(&self) -> impl Iterator<Item = u32> {
        self.frames.iter().map(|frame| frame.call_site).chain([self.site])
    }

    fn is_live(&self) -> bool {
        !matches!(self.state, State::Returned | State::Exited)
    }
}

pub struct Machine {
    tables: Rc<Tables>,
    settings: Settings,
    pub device: Device,
    pub memory: Memory,
    races: Races,
    host: Thread,
    threads: Vec<Thread>,
    /// The device thread that runs now, if host code does not.
    current: Option<usize>,
    launch: launch::Running,
    steps: u64,
    turns: u64,
    pub launches: Vec<Launch>,
    pub printed: String,
    error: Option<Error>,
}

/// Steps between two reports of progress.
const REPORT_INTERVAL: u64 = 1 << 18;

impl Machine {
    pub fn new(tables: Rc<Tables>, settings: Settings, device: Device, memory: Memory) -> Self {
        let mut machine = Self {
            tables,
            settings,
            device,
            memory,
            races: Races::new(32),
            host: Thread::default(),
            threads: Vec::new(),
            current: None,
            launch: launch::Running::default(),
            steps: 0,
            turns: 0,
            launches: Vec::new(),
            printed: String::new(),
            error: None,
        };
        machine.races = Races::new(machine.warp_size() as u32);
        machine
    }

    fn target(&self) -> Option<Target> {
        match &self.device {
            Device::Absent => None,
            Device::Simulated { target, .. } => Some(*target),
            Device::Cuda(gpu) => Some(gpu.target),
        }
    }

    fn warp_size(&self) -> usize {
        self.target().map_or(32, Target::warp_size) as usize
    }

    fn thread(&mut self) -> &mut Thread {
        match self.current {
            Some(index) => &mut self.threads[index],
            None => &mut self.host,
        }
    }

    fn role(&self, site: u32) -> &Role {
        &self.tables.sites[site as usize].role
    }

    #[cold]
    fn fault(&self, kind: FaultKind, site: u32, message: impl Into<String>) -> Error {
        self.fault_of(self.current, kind, (site, None), message.into())
    }

    #[cold]
    fn fault_of(
        &self,
        thread: Option<usize>,
        kind: FaultKind,
        (site, other_site): (u32, Option<u32>),
        message: String,
    ) -> Error {
        Error::Fault(Box::new(Fault {
            kind,
            message,
            position: self.tables.position(site),
            other_position: other_site.and_then(|site| self.tables.position(site)),
            block: thread.map(|_| self.launch.block_id),
            thread: thread.map(|index| self.thread_id(index)),
        }))
    }

    /// Counts work against the limit.
    fn spend(&mut self, steps: u64, site: u32) -> Step<()> {
        let before = self.steps;
        self.steps = before.saturating_add(steps);
        if self.steps > self.settings.max_steps {
            let limit = self.settings.max_steps;
            let message = format!("the run has not ended within the limit of {limit} steps");
            return Err(self.fault(FaultKind::StepLimit, site, message));
        }
        if before / REPORT_INTERVAL != self.steps / REPORT_INTERVAL
            && let Some(report) = &self.settings.progress
        {
            let (blocks_done, blocks) = (self.launch.blocks_done, self.launch.blocks);
            report(Progress { steps: self.steps, launches: self.launches.len(), blocks_done, blocks });
        }
        Ok(())
    }
}
