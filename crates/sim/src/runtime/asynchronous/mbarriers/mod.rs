//! Mbarriers. A *phase* of one ends when all its arrivals and all the bytes that it expects have come.
//!
//! The state is kept here. The eight bytes in shared memory only hold a mark, which shows if they are overwritten.

mod waits;

use super::{
    DONE, Next,
    tracks::{Ticket, Track},
};
use crate::{
    error::{Error, FaultKind},
    memory,
    runtime::{
        machine::{Culprit, Machine, Step},
        races::{Event, Gate, Passage},
    },
    tables::{Access, Arrival, Awaited, MbarrierOp, Queue, SiteId},
};
use rustc_hash::FxHashMap;
use warpbound_ops::Space;

const MARK: [u8; 8] = *b"mbarrier";
const BYTES: u64 = MARK.len() as u64;
/// The hardware counts arrivals and bytes in 20 bits each.
const MOST_COUNT: i64 = (1 << 20) - 1;
const ATOMIC_READ: Access = Access { writes: false, atomic: true };

/// Those of a block.
#[derive(Default)]
pub struct Mbarriers {
    by_address: FxHashMap<u64, Mbarrier>,
    /// How many have been set up, which tells their tracks apart.
    set_ups: usize,
    /// How often no thread could go on but to ask again, since any of them changed.
    idle_rounds: u32,
    /// Whether a thread has come to wait at any since the last round.
    is_asked: bool,
}

struct Mbarrier {
    /// Its `init`, and where that is.
    set_up: Event,
    site: SiteId,
    /// Has a ticket for each phase.
    track: Track,
    /// How many phases have ended.
    phase: u64,
    /// The arrivals that the next phase takes.
    count: i64,
    /// The arrivals that this one still takes.
    pending: i64,
    /// The bytes that it expects, less those that have come.
    bytes: i64,
    gate: Gate,
    /// Of the phase that ended last.
    passage: Passage,
}

/// An mbarrier that is known to be set up.
#[derive(Clone, Copy)]
pub struct Ready {
    pub address: u64,
}

/// The arrivals that were missing at the arrival which gave this state. Its lowest bit is the phase's parity.
pub fn pending_count(state: u64) -> u64 {
    state >> 1
}

impl Machine {
    /// Runs an operation on the mbarrier at an address.
    pub(super) fn use_mbarrier(
        &mut self,
        op: MbarrierOp,
        address: u64,
        number: u64,
        site: SiteId,
    ) -> Step<Next> {
        let thread = self.current.unwrap_or(0);
        let address = self.shared_address(address, site)?;
        let may_be_remote = matches!(op, MbarrierOp::Arrive(_) | MbarrierOp::Expect | MbarrierOp::Complete);
        if self.is_remote(address) && !may_be_remote {
            return Err(self.misuse(
                address,
                site,
                "is in another block, so this thread can only arrive there",
            ));
        }
        let count = i64::from(number as u32);
        if op == MbarrierOp::Init {
            return self.set_up(address, count, site);
        }
        let only_asks = matches!(op, MbarrierOp::Test | MbarrierOp::Wait);
        let access = if only_asks { ATOMIC_READ } else { Access::ATOMIC_UPDATE };
        let Some(barrier) = self.find_mbarrier(address, access, site)? else { return Ok(Next::Suspend) };
        match op {
            MbarrierOp::Test => return self.await_phase(barrier, number, Awaited::PhaseForATurn, site),
            MbarrierOp::Wait => return self.await_phase(barrier, number, Awaited::Phase, site),
            MbarrierOp::Arrive(arrival) => {
                return self.arrive(barrier, arrival, count, site).map(Next::Answer);
            }
            MbarrierOp::Init | MbarrierOp::Invalidate => {
                self.access(address, BYTES, Access::WRITE, site)?.fill(0)
            }
            MbarrierOp::Expect => self.count_down(barrier, 0, -count, site)?,
            MbarrierOp::Complete => self.count_down(barrier, 0, count, site)?,
            MbarrierOp::AwaitCopies { counts_as_arrival } => {
                let phase = self.phase_of(barrier);
                self.asynchronous.tracks.end_with(Track::Queue { thread, queue: Queue::Copies }, phase);
                self.release_to(barrier, true);
                self.count_down(barrier, counts_as_arrival.into(), 0, site)?;
            }
        }
        Ok(DONE)
    }

    fn set_up(&mut self, address: u64, count: i64, site: SiteId) -> Step<Next> {
        if !(1..=MOST_COUNT).contains(&count) {
            return Err(self.misuse(
                address,
                site,
                &format!("is given a count of {count}, outside 1 to {MOST_COUNT}"),
            ));
        }
        self.access(address, BYTES, Access::WRITE, site)?.copy_from_slice(&MARK);
        self.check_pointer(address, Space::Workgroup, BYTES, Access::WRITE, site)?;
        let all = &mut self.asynchronous.mbarriers;
        all.set_ups += 1;
        all.idle_rounds = 0;
        let barrier = Mbarrier {
            set_up: self.races.event(self.current.unwrap_or(0)),
            site,
            track: Track::Phases { set_up: all.set_ups },
            phase: 0,
            count,
            pending: count,
            bytes: 0,
            gate: Gate::default(),
            passage: Passage::default(),
        };
        all.by_address.insert(address, barrier);
        // Threads that all set one up, with no barrier after that, do so at about the same time on a GPU.
        self.thread().answer = 0;
        Ok(Next::Suspend)
    }

    /// The mbarrier at an address. Where races are not looked for, a thread waits for one that is not set up
    /// yet, as it would be late enough on a GPU: it gets `None`, and must suspend.
    pub(super) fn find_mbarrier(
        &mut self,
        address: u64,
        access: Access,
        site: SiteId,
    ) -> Step<Option<Ready>> {
        let thread = self.current.unwrap_or(0);
        self.check_pointer(address, Space::Workgroup, BYTES, access, site)?;
        let Some(span) = self.memory.find(address, BYTES) else {
            return Err(self.out_of_bounds(address, BYTES, access.name(), site));
        };
        let barrier = self.asynchronous.mbarriers.by_address.get(&address);
        let Some(&Mbarrier { set_up, site: set_up_at, .. }) =
            barrier.filter(|_| self.memory.bytes(span) == Some(&MARK))
        else {
            if self.settings.finds_races {
                let has_been = barrier.is_some();
                let problem = if has_been {
                    "has been invalidated or overwritten"
                } else {
                    "is used before it is set up"
                };
                return Err(self.misuse(address, site, problem));
            }
            self.wait_at(address, Awaited::SetUp, site)?;
            return Ok(None);
        };
        if self.settings.finds_races && !self.races.knows(thread, set_up) {
            let message = format!(
                "{} is used before its set-up is visible: no barrier separates this from its init by {}",
                self.name_mbarrier(address),
                self.name_thread(set_up.thread(), self.current)
            );
            let culprit = Culprit { thread: self.current, site, other_site: Some(set_up_at) };
            return Err(self.blame(culprit, FaultKind::Mbarrier, message));
        }
        self.access(address, BYTES, access, site)?;
        Ok(Some(Ready { address }))
    }

    fn mbarrier(&mut self, barrier: Ready) -> &mut Mbarrier {
        self.asynchronous.mbarriers.get(barrier)
    }

    /// Stands for the phase that has not ended.
    pub(super) fn phase_of(&mut self, barrier: Ready) -> Ticket {
        let &mut Mbarrier { track, phase, .. } = self.mbarrier(barrier);
        Ticket { track, number: phase }
    }

    /// Orders what the running thread has done before the end of the phase.
    pub(super) fn release_to(&mut self, barrier: Ready, releases: bool) {
        if self.settings.finds_races {
            let gate = &mut self.asynchronous.mbarriers.get(barrier).gate;
            self.races.arrive(gate, self.current.unwrap_or(0), releases);
        }
    }

    /// Gives the state before the arrival.
    fn arrive(&mut self, barrier: Ready, arrival: Arrival, number: i64, site: SiteId) -> Step<u64> {
        let (arrivals, expected_bytes) = if arrival.expects_bytes { (1, number) } else { (number, 0) };
        let before = self.mbarrier(barrier);
        let (phase, pending) = (before.phase, before.pending);
        if arrival.drops_out {
            before.count -= arrivals;
        }
        self.release_to(barrier, arrival.releases);
        self.count_down(barrier, arrivals, -expected_bytes, site)?;
        if arrival.never_completes && self.mbarrier(barrier).phase != phase {
            return Err(self.misuse(
                barrier.address,
                site,
                "ends its phase by an arrival that promises not to",
            ));
        }
        Ok(((pending as u64) << 1) | (phase & 1))
    }

    /// Counts what has come, and ends the phase if that was all.
    pub(super) fn count_down(&mut self, barrier: Ready, arrivals: i64, bytes: i64, site: SiteId) -> Step<()> {
        self.asynchronous.mbarriers.idle_rounds = 0;
        let state = self.mbarrier(barrier);
        let (pending, missing_bytes) = (state.pending - arrivals, state.bytes - bytes);
        if pending < 0 {
            let problem =
                format!("gets {arrivals} arrivals, but its phase takes only {} more", state.pending);
            return Err(self.misuse(barrier.address, site, &problem));
        }
        if missing_bytes.abs() > MOST_COUNT {
            let problem = format!("would wait for {missing_bytes} bytes, but can count only to {MOST_COUNT}");
            return Err(self.misuse(barrier.address, site, &problem));
        }
        state.pending = pending;
        state.bytes = missing_bytes;
        if pending == 0 && missing_bytes == 0 {
            state.phase += 1;
            state.pending = state.count;
            state.passage = state.gate.open();
            self.wake_waiters(barrier);
        }
        Ok(())
    }

    fn name_mbarrier(&self, address: u64) -> String {
        let buffer = self.describe(memory::allocation_of(address));
        format!("the mbarrier at byte {} of {buffer}", self.memory.offset_of(address))
    }

    #[cold]
    fn misuse(&self, address: u64, site: SiteId, problem: &str) -> Error {
        self.fault(FaultKind::Mbarrier, site, format!("{} {problem}", self.name_mbarrier(address)))
    }
}

impl Mbarriers {
    fn get(&mut self, barrier: Ready) -> &mut Mbarrier {
        self.by_address.get_mut(&barrier.address).expect("an mbarrier that is set up stays")
    }
}
