//! What a profiled run has counted, for each kernel and source line.

mod text;

use std::fmt;
use warpbound_ir::Position;

/// A multiprocessor issues about this many instructions while it moves a sector of 32 bytes, or makes
/// one pass over the banks. That is the only weighting in [`Profile::worst`].
const INSTRUCTIONS_PER_TRANSFER: u64 = 4;
const BYTES_PER_TRANSFER: u64 = 32;

/// What the warps of a run did. These are counts, not times. It displays as a table for each kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// Those that were launched, in the order of their first launches.
    pub kernels: Vec<KernelProfile>,
    /// The lanes of the chip's warps.
    pub warp_size: u32,
    /// The unit in which the chip moves global memory.
    pub sector_bytes: u32,
    /// The banks of its shared memory, of four bytes each.
    pub banks: u32,
}

/// The counts of all launches of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelProfile {
    /// The kernel's name.
    pub name: String,
    /// How often it was launched.
    pub launches: u64,
    /// The warps of all those launches.
    pub warps: u64,
    /// The lines that ran, in order.
    pub lines: Vec<LineProfile>,
}

/// The counts of one source line in one kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineProfile {
    /// The first place on the line that ran. `None` stands for all code that has no location.
    pub position: Option<Position>,
    /// The instructions that warps ran, as estimated from optimized LLVM IR.
    pub instructions: u64,
    /// The lanes that took no part, summed over those instructions.
    pub idle_lanes: u64,
    /// How often a warp came to a conditional branch.
    pub branches: u64,
    /// How often its lanes then went different ways.
    pub divergent_branches: u64,
    /// One for each memory, kind and width.
    pub accesses: Vec<AccessProfile>,
}

/// A line's accesses of one memory, kind and width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessProfile {
    /// Where they go.
    pub memory: MemoryKind,
    /// What they do there.
    pub kind: AccessKind,
    /// The bytes of each lane.
    pub width: u32,
    /// How often a warp made one.
    pub requests: u64,
    /// The sectors that those touched, or in shared memory their passes over the banks.
    pub transfers: u64,
    /// The fewest transfers that as many bytes could have taken.
    pub fewest_transfers: u64,
}

/// One of a GPU's memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// Of the whole device.
    Global,
    /// Of a block. AMD calls it LDS.
    Shared,
    /// A thread's stack, where the optimizer could not keep that in registers.
    Private,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum AccessKind {
    /// It reads.
    Load,
    /// It writes.
    Store,
    /// It reads and writes in one step.
    Atomic,
}

/// A way to waste a multiprocessor's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Waste {
    /// Accesses touch more sectors than their bytes fill.
    Uncoalesced,
    /// Lanes want different words of one bank at once.
    BankConflicts,
    /// Instructions run for only some of a warp's lanes.
    IdleLanes,
}

/// The line that wastes the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorstLine<'p> {
    /// The kernel that has it.
    pub kernel: &'p KernelProfile,
    /// Its counts.
    pub line: &'p LineProfile,
    /// The largest part of what it wastes.
    pub waste: Waste,
}

impl Profile {
    /// The line whose needless sectors, needless passes and idle lanes cost the most, if any has some.
    pub fn worst(&self) -> Option<WorstLine<'_>> {
        const WASTES: [Waste; 3] = [Waste::IdleLanes, Waste::BankConflicts, Waste::Uncoalesced];
        let mut worst = None;
        let mut highest_cost = 0;
        for kernel in &self.kernels {
            for line in &kernel.lines {
                let cost: u64 = WASTES.iter().map(|&waste| self.cost(line, waste)).sum();
                if cost > highest_cost {
                    highest_cost = cost;
                    let waste = WASTES.into_iter().max_by_key(|&waste| self.cost(line, waste))?;
                    worst = Some(WorstLine { kernel, line, waste });
                }
            }
        }
        worst
    }

    /// In the time that one instruction takes for one lane.
    fn cost(&self, line: &LineProfile, waste: Waste) -> u64 {
        let needless: u64 = line.accesses_prone_to(waste).map(AccessProfile::needless_transfers).sum();
        let per_transfer = INSTRUCTIONS_PER_TRANSFER * u64::from(self.warp_size);
        match waste {
            Waste::Uncoalesced => needless * per_transfer * u64::from(self.sector_bytes) / BYTES_PER_TRANSFER,
            Waste::BankConflicts => needless * per_transfer,
            Waste::IdleLanes => line.idle_lanes,
        }
    }
}

impl LineProfile {
    fn accesses_prone_to(&self, waste: Waste) -> impl Iterator<Item = &AccessProfile> {
        self.accesses.iter().filter(move |access| match access.memory {
            MemoryKind::Global | MemoryKind::Private => waste == Waste::Uncoalesced,
            MemoryKind::Shared => waste == Waste::BankConflicts,
        })
    }
}

impl AccessProfile {
    fn needless_transfers(&self) -> u64 {
        self.transfers - self.fewest_transfers
    }
}

impl fmt::Display for MemoryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Private => "private",
        })
    }
}

impl fmt::Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Atomic => "atomic",
        })
    }
}

impl fmt::Display for Waste {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Uncoalesced => "uncoalesced accesses",
            Self::BankConflicts => "bank conflicts",
            Self::IdleLanes => "idle lanes",
        })
    }
}
