//! The operations that all four warps of a warpgroup run together: `wgmma`, with its fence and its groups.

use super::{
    Next,
    factors::Placed,
    flights::Flight,
    tracks::{Ticket, Track},
};
use crate::{
    error::{Error, FaultKind},
    runtime::{
        machine::{Culprit, Machine, Step},
        thread::{State, Thread},
    },
    tables::{LeftFactor, Meeting, SiteId, WarpgroupOp, WarpgroupProduct},
};
use std::{iter::zip, ops::Range};
use warpbound_target::matrix::warpgroup;

const THREADS: usize = warpgroup::THREADS as usize;
/// The number that stands for a product has its site above this bit, and below it one more than its ticket's.
const SITE_SHIFT: u32 = 32;

/// What a warpgroup has done so far.
#[derive(Default)]
pub struct Warpgroup {
    has_fenced: bool,
    /// The number for its latest product.
    latest: u64,
}

impl Machine {
    /// The running thread comes to an operation, and waits for the others.
    pub(super) fn join_warpgroup(&mut self, op: WarpgroupOp, operands: [u64; 3], site: SiteId) -> Step<Next> {
        self.thread().operands[..operands.len()].copy_from_slice(&operands);
        self.start_waiting(Meeting::Warpgroup(op), site)?;
        Ok(Next::Suspend)
    }

    /// The threads of a thread's warpgroup. The last of a block may have too few.
    fn warpgroup_of(&self, thread: usize) -> Range<usize> {
        let block = self.grid.threads_of(self.grid.rank_of(thread));
        let first = thread - (thread - block.start) % THREADS;
        first..block.end.min(first + THREADS)
    }

    /// A thread of a waiter's warpgroup that is not at the same place.
    fn absent_from_warpgroup(&self, waiter: usize) -> Option<usize> {
        let model = &self.threads[waiter];
        let is_there = |other: &Thread| other.state == model.state && other.place().eq(model.place());
        self.warpgroup_of(waiter).find(|&index| !is_there(&self.threads[index]))
    }

    /// Runs each operation that a whole warpgroup has reached.
    pub(in crate::runtime) fn release_warpgroups(&mut self) -> Step<()> {
        for first in (0..self.threads.len()).step_by(self.warp_size) {
            let State::Waiting(Meeting::Warpgroup(op)) = self.threads[first].state else { continue };
            let members = self.warpgroup_of(first);
            if members == (first..first + THREADS) && self.absent_from_warpgroup(first).is_none() {
                self.run_in_warpgroup(op, first)?;
                self.threads[members].iter_mut().for_each(|thread| thread.wake(0));
            }
        }
        Ok(())
    }

    fn run_in_warpgroup(&mut self, op: WarpgroupOp, first: usize) -> Step<()> {
        let track = Track::Products { first_thread: first };
        let operands = self.threads[first].operands;
        let members = first..first + THREADS;
        if let Some(other) = members.clone().find(|&index| self.threads[index].operands[..3] != operands[..3])
        {
            let message = format!(
                "the threads of a warpgroup need the same descriptors and flags here, but this one's differ from those of {}",
                self.name_thread(first, Some(other))
            );
            return Err(self.fault_of_waiter(other, FaultKind::Matrix, message));
        }
        match op {
            WarpgroupOp::Fence => self.asynchronous.warpgroups.entry(first).or_default().has_fenced = true,
            WarpgroupOp::Commit => self.asynchronous.tracks.commit(track),
            WarpgroupOp::Wait => {
                let ended = self.asynchronous.tracks.close_groups(track, operands[0]);
                for thread in members.filter(|_| self.settings.finds_races) {
                    self.asynchronous.tracks.see_end(track, ended, self.races.event(thread));
                }
            }
            WarpgroupOp::ResizeRegisters => {}
            WarpgroupOp::Multiply(index) => {
                let tables = self.tables.clone();
                let flight = self.begin_product(first)?;
                self.multiply(&tables.warpgroup_products[index], flight)?;
            }
        }
        Ok(())
    }

    fn begin_product(&mut self, first: usize) -> Step<Flight> {
        let site = self.threads[first].site;
        let ticket = self.asynchronous.tracks.start(Track::Products { first_thread: first });
        let warpgroup = self.asynchronous.warpgroups.entry(first).or_default();
        warpgroup.latest = (u64::from(site) << SITE_SHIFT) | (ticket.number + 1);
        if !warpgroup.has_fenced {
            let message = "a wgmma fence must come before the first product of a warpgroup".into();
            return Err(self.fault_of_waiter(first, FaultKind::Matrix, message));
        }
        Ok(Flight { ticket, name: "wgmma", thread: first, site })
    }

    /// Products are summed in `f64`, and rounded or wrapped once.
    fn multiply(&mut self, product: &WarpgroupProduct, flight: Flight) -> Step<()> {
        let first = flight.thread;
        let [of_a, of_b, adds, ..] = self.threads[first].operands;
        let shape = product.shape;
        self.current = Some(first);
        self.spend((shape.m * shape.n).into(), flight.site)?;
        let a = match product.a {
            LeftFactor::Registers(ref fragment) => fragment.read(&self.threads[first..]),
            LeftFactor::Shared(factor) => self.read_factor(
                Placed { factor, descriptor: of_a, rows: shape.m, is_split_among_warps: true },
                flight,
            )?,
        };
        let b = Placed { factor: product.b, descriptor: of_b, rows: shape.n, is_split_among_warps: false };
        let b = self.read_factor(b, flight)?;

        let mut sums = product.c.read(&self.threads[first..]);
        let (n, k) = (shape.n as usize, shape.k as usize);
        for (row, sums) in zip(a.chunks(k), sums.chunks_mut(n)) {
            for (column, sum) in zip(b.chunks(k), sums) {
                let start = if adds == 0 { 0.0 } else { *sum };
                *sum = zip(row, column).fold(start, |sum, (a, b)| sum + a * b);
                if product.saturates {
                    *sum = sum.clamp(i32::MIN.into(), i32::MAX.into());
                }
            }
        }
        product.d.write(&mut self.threads[first..], &sums);
        Ok(())
    }

    /// The number for the latest product of a thread's warpgroup.
    pub(super) fn latest_product(&self, thread: usize) -> u64 {
        self.asynchronous
            .warpgroups
            .get(&self.warpgroup_of(thread).start)
            .map_or(0, |warpgroup| warpgroup.latest)
    }

    /// It is a fault unless the thread has waited for the product with this number, or that is zero.
    pub(super) fn use_product(&mut self, thread: usize, product: u64, site: SiteId) -> Step<()> {
        let Some(number) = (product % (1 << SITE_SHIFT)).checked_sub(1).filter(|_| self.settings.finds_races)
        else {
            return Ok(());
        };
        let ticket =
            Ticket { track: Track::Products { first_thread: self.warpgroup_of(thread).start }, number };
        if self.asynchronous.tracks.has_ended_for(ticket, thread, &mut self.races) {
            return Ok(());
        }
        let culprit =
            Culprit { thread: Some(thread), site, other_site: Some((product >> SITE_SHIFT) as SiteId) };
        let message =
            "this uses an accumulator that a wgmma may still be writing: the warpgroup has not waited for it";
        Err(self.blame(culprit, FaultKind::InFlight, message.into()))
    }

    /// If a thread waits at such an operation when none can run: the thread that it waits for. One that is
    /// stuck at an mbarrier is no explanation.
    pub(in crate::runtime) fn explain_incomplete_warpgroup(&self) -> Option<Error> {
        const WHAT: &str = "not all threads of the warpgroup reach this operation";
        let waiter = self
            .threads
            .iter()
            .position(|thread| matches!(thread.state, State::Waiting(Meeting::Warpgroup(_))))?;
        let block_start = self.grid.threads_of(self.grid.rank_of(waiter)).start;
        let present = self.grid.threads_per_block() - (self.warpgroup_of(waiter).start - block_start);
        if present < THREADS {
            let message = format!("{WHAT}: the block fills only {present} of {THREADS}");
            return Some(self.fault_of_waiter(waiter, FaultKind::Matrix, message));
        }
        let absent = self.absent_from_warpgroup(waiter)?;
        let is_at_mbarrier = matches!(self.threads[absent].state, State::Waiting(Meeting::Mbarrier(_)));
        (!is_at_mbarrier).then(|| self.blame_absence(waiter, absent, FaultKind::Matrix, WHAT))
    }
}
