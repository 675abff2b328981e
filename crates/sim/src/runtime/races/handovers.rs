//! Follows the accesses that threads hand to each other through atomic flags.
//!
//! A handover has four steps: a release fence, an atomic write of a flag, an atomic read of it, and
//! an acquire fence. An ordered atomic is two of them in one. A barrier pools its members' progress,
//! so one thread may fence and another touch the flag.

use super::{
    graph::{Graph, Moment, Own, Released},
    record::Record,
};
use crate::{
    memory::{AllocationId, Span},
    tables::{Fence, Scope},
};
use rustc_hash::FxHashMap;

/// How many flags are followed at most.
const MOST_FLAGS: usize = 1 << 21;

/// Released accesses, by the scope that an acquire must have to take them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Scoped {
    block: Released,
    device: Released,
}

/// Where a flag is.
#[derive(PartialEq, Eq, Hash)]
struct Place {
    id: AllocationId,
    offset: usize,
}

/// What has been released to a flag.
#[derive(Default)]
struct Flag {
    /// The time at which the block of the last release began.
    block_start: u32,
    /// For that block alone.
    to_block: Released,
    /// For every block.
    to_device: Released,
}

/// How far a thread has come in its handovers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    /// What fences of the device's scope have made ready for its next atomic write.
    prepared: Released,
    /// What its atomic reads have found, for its next acquire fence.
    seen: Scoped,
    /// What is ordered before its present.
    acquired: Released,
}

/// A release fence of the block's scope. It enters the graph only if an atomic write follows,
/// since on some chips every barrier has one.
#[derive(Clone)]
struct BlockFence {
    moment: Moment,
    acquired: Released,
}

/// The handovers of a launch.
#[derive(Default)]
pub struct Handovers {
    graph: Graph,
    flags: FxHashMap<Place, Flag>,
    /// For each thread of the running block.
    progress: Vec<Progress>,
    /// The last one of each.
    block_fences: Vec<Option<BlockFence>>,
}

impl Handovers {
    /// For blocks of this many threads.
    pub fn new(threads: usize) -> Self {
        Self {
            progress: vec![Progress::default(); threads],
            block_fences: vec![None; threads],
            ..Self::default()
        }
    }

    /// Whether it has used up its share of memory or of time.
    pub fn is_full(&self) -> bool {
        self.graph.is_full() || self.flags.len() > MOST_FLAGS
    }

    pub fn begin_block(&mut self) {
        self.progress.fill(Progress::default());
    }

    /// Whether a thread has acquired an earlier access.
    pub fn orders(&mut self, earlier: Record, thread: usize) -> bool {
        self.graph.contains(self.progress[thread].acquired, earlier)
    }

    /// These threads meet at a barrier.
    pub fn meet(&mut self, threads: impl Iterator<Item = usize> + Clone) {
        if self.graph.is_empty() {
            return;
        }
        let mut pooled = Progress::default();
        let mut previous = pooled;
        for thread in threads.clone() {
            let own = self.progress[thread];
            // Neighbours have mostly come equally far.
            if own == previous {
                continue;
            }
            previous = own;
            pooled = self.pooled_with(pooled, thread);
        }
        for thread in threads {
            self.progress[thread] = pooled;
        }
    }

    /// The progress of some threads, with that of one more.
    pub fn pooled_with(&mut self, pooled: Progress, thread: usize) -> Progress {
        let own = self.progress[thread];
        Progress {
            prepared: self.graph.union(pooled.prepared, own.prepared),
            seen: pooled.seen.union(own.seen, &mut self.graph),
            acquired: self.graph.union(pooled.acquired, own.acquired),
        }
    }

    /// A thread has waited for those whose progress this is.
    pub fn take_over(&mut self, pooled: Progress, thread: usize) {
        self.progress[thread] = self.pooled_with(pooled, thread);
    }

    /// A release fence.
    pub fn prepare_release(&mut self, moment: Moment, scope: Scope) {
        let thread = moment.thread;
        let Progress { prepared, acquired, .. } = &mut self.progress[thread];
        match scope {
            Scope::Block => self.block_fences[thread] = Some(BlockFence { moment, acquired: *acquired }),
            Scope::Device => *prepared = self.graph.add(Own::Before(moment), [*acquired, *prepared]),
        }
    }

    /// Whether a relaxed write of a flag would release anything.
    pub fn has_prepared(&self, thread: usize, last_block_barrier: u32) -> bool {
        self.progress[thread].prepared.is_some() || self.block_fence(thread, last_block_barrier).is_some()
    }

    /// A thread's last fence of the block's scope, unless a barrier has since done all that it could.
    fn block_fence(&self, thread: usize, last_block_barrier: u32) -> Option<&BlockFence> {
        self.block_fences[thread].as_ref().filter(|fence| fence.moment.time > last_block_barrier)
    }

    /// An atomic write with this `ordering`, of a flag that the threads of `reach` can read.
    pub fn write_flag(&mut self, moment: Moment, span: Span, reach: Scope, ordering: Fence) {
        let Progress { prepared, acquired, .. } = self.progress[moment.thread];
        let block_fence = self.block_fence(moment.thread, moment.last_block_barrier).cloned();
        let flag = self.flags.entry(Place { id: span.id, offset: span.start }).or_default();
        if flag.block_start != moment.block_start {
            flag.block_start = moment.block_start;
            flag.to_block = None;
        }
        let mut release = |scope, own, inherited| {
            let is_for_device = scope == Scope::Device && reach == Scope::Device;
            let released = if is_for_device { &mut flag.to_device } else { &mut flag.to_block };
            *released = self.graph.add(own, [inherited, *released]);
        };

        // The write itself goes with what a fence releases, so that its last reader may reset the flag.
        if prepared.is_some() {
            release(Scope::Device, Own::AtomicsBefore(moment.clone()), prepared);
        }
        if let Some(fence) = block_fence {
            release(Scope::Block, Own::Before(fence.moment), fence.acquired);
            release(Scope::Block, Own::AtomicsBefore(moment.clone()), None);
        }
        if ordering.releases {
            release(ordering.scope, Own::Before(moment), acquired);
        }
    }

    /// An atomic read with this `ordering`, in the block that began at `block_start`.
    pub fn read_flag(&mut self, thread: usize, span: Span, ordering: Fence, block_start: u32) {
        let Some(flag) = self.flags.get(&Place { id: span.id, offset: span.start }) else { return };
        let found = if flag.block_start == block_start {
            Scoped { block: self.graph.union(flag.to_block, flag.to_device), device: None }
        } else {
            Scoped { block: None, device: flag.to_device }
        };
        if ordering.acquires {
            self.acquire(thread, found, ordering.scope);
        }
        if !ordering.acquires || ordering.scope == Scope::Block {
            let seen = &mut self.progress[thread].seen;
            *seen = seen.union(found, &mut self.graph);
        }
    }

    /// An acquire fence.
    pub fn acquire_seen(&mut self, thread: usize, scope: Scope) {
        let seen = self.progress[thread].seen;
        self.acquire(thread, seen, scope);
        let device = if scope == Scope::Device { None } else { seen.device };
        self.progress[thread].seen = Scoped { block: None, device };
    }

    fn acquire(&mut self, thread: usize, found: Scoped, scope: Scope) {
        let acquired = &mut self.progress[thread].acquired;
        *acquired = self.graph.union(*acquired, found.block);
        if scope == Scope::Device {
            *acquired = self.graph.union(*acquired, found.device);
        }
    }
}

impl Scoped {
    fn union(self, other: Self, graph: &mut Graph) -> Self {
        Self { block: graph.union(self.block, other.block), device: graph.union(self.device, other.device) }
    }
}
