//! The counts of each kernel by site, and their sums by source line.

use super::memories::Transfers;
use crate::{
    profile::{AccessKind, AccessProfile, KernelProfile, LineProfile, MemoryKind},
    tables::{Mark, Role, SiteId, Tables},
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use warpbound_ir::Position;

/// The counts of a run.
#[derive(Default)]
pub struct Tally {
    /// In the order of their first launches.
    kernels: Vec<KernelTally>,
    /// The index there of the one that is running.
    running: usize,
}

#[derive(Default)]
struct KernelTally {
    /// An index in the tables.
    kernel: usize,
    launches: u64,
    warps: u64,
    marks: FxHashMap<SiteId, Passes>,
    requests: FxHashMap<Request, Requests>,
}

/// How often a mark was passed.
#[derive(Default)]
struct Passes {
    /// By some lanes of a warp together.
    warps: u64,
    lanes: u64,
    /// By lanes that then went different ways.
    divergent: u64,
}

/// What sets the requests that are counted together apart from others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Request {
    pub site: SiteId,
    pub memory: MemoryKind,
    pub kind: AccessKind,
    pub width: u64,
}

#[derive(Default)]
struct Requests {
    count: u64,
    transfers: Transfers,
}

impl Tally {
    pub fn begin_launch(&mut self, kernel: usize, warps: u64) {
        self.running = self.kernels.iter().position(|known| known.kernel == kernel).unwrap_or_else(|| {
            self.kernels.push(KernelTally { kernel, ..KernelTally::default() });
            self.kernels.len() - 1
        });
        let tally = &mut self.kernels[self.running];
        tally.launches += 1;
        tally.warps = tally.warps.saturating_add(warps);
    }

    pub fn add_pass(&mut self, site: SiteId, lanes: u32) {
        let passes = self.kernels[self.running].marks.entry(site).or_default();
        passes.warps += 1;
        passes.lanes += u64::from(lanes);
    }

    pub fn add_divergence(&mut self, site: SiteId) {
        self.kernels[self.running].marks.entry(site).or_default().divergent += 1;
    }

    pub fn add_request(&mut self, request: Request, transfers: Transfers) {
        let requests = self.kernels[self.running].requests.entry(request).or_default();
        requests.count += 1;
        requests.transfers.taken += transfers.taken;
        requests.transfers.fewest += transfers.fewest;
    }

    pub fn by_line(&self, tables: &Tables, warp_size: u64) -> Vec<KernelProfile> {
        let profile_of = |tally: &KernelTally| {
            let mut lines = Lines { tables, by_place: BTreeMap::new() };
            for (&site, passes) in &tally.marks {
                lines.add_passes(site, passes, warp_size);
            }
            for (request, requests) in &tally.requests {
                lines.add_requests(request, requests);
            }
            KernelProfile {
                name: tables.kernels[tally.kernel].name.clone(),
                launches: tally.launches,
                warps: tally.warps,
                lines: lines.by_place.into_values().collect(),
            }
        };
        self.kernels.iter().map(profile_of).collect()
    }
}

/// The lines of one kernel.
struct Lines<'t> {
    tables: &'t Tables,
    /// By file and number.
    by_place: BTreeMap<Option<(&'t str, u32)>, LineProfile>,
}

impl Lines<'_> {
    fn add_passes(&mut self, site: SiteId, passes: &Passes, warp_size: u64) {
        let site = &self.tables.sites[site as usize];
        match &site.role {
            Role::Mark(Mark::Block(work)) => {
                for work in work {
                    let line = self.line_at(work.position);
                    line.instructions += work.instructions * passes.warps;
                    line.idle_lanes += work.instructions * (passes.warps * warp_size - passes.lanes);
                }
            }
            Role::Mark(Mark::Branch) => {
                let line = self.line_at(site.position);
                line.branches += passes.warps;
                line.divergent_branches += passes.divergent;
            }
            _ => {}
        }
    }

    fn add_requests(&mut self, request: &Request, requests: &Requests) {
        let &Request { site, memory, kind, width } = request;
        let width = width as u32;
        let accesses = &mut self.line_at(self.tables.sites[site as usize].position).accesses;
        let order = |access: &AccessProfile| (access.memory, access.kind, access.width);
        let index = accesses.binary_search_by_key(&(memory, kind, width), order).unwrap_or_else(|index| {
            let none = AccessProfile { memory, kind, width, requests: 0, transfers: 0, fewest_transfers: 0 };
            accesses.insert(index, none);
            index
        });
        accesses[index].requests += requests.count;
        accesses[index].transfers += requests.transfers.taken;
        accesses[index].fewest_transfers += requests.transfers.fewest;
    }

    /// The line of the position at an index of the tables.
    fn line_at(&mut self, index: Option<usize>) -> &mut LineProfile {
        let position = index.and_then(|index| self.tables.positions.get(index));
        let line =
            self.by_place.entry(position.map(|position| (&*position.file, position.line))).or_default();
        let column_of = |position: &Position| position.column;
        if line.position.is_none() || position.map(column_of) < line.position.as_ref().map(column_of) {
            line.position = position.cloned();
        }
        line
    }
}
