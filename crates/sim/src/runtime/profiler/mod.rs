//! Counts what warps do, though the simulator runs one thread at a time.
//!
//! Each thread leaves a `trace` of the marks that it passes and the bytes that it touches. The traces
//! of a warp are replayed in step, by the rule that the simulator's lanes reconverge by: those earliest
//! in the program go first. Each step is added to the `tally`, with the cost that `memories` gives it.

mod memories;
mod tally;
mod trace;

use super::{lane_ops::lanes_of, machine::Machine};
use crate::{
    memory::{Kind, Span},
    profile::{AccessKind, MemoryKind, Profile},
    tables::{Access, AsyncOp, Mark, Role, SiteId, Tables},
};
use memories::{Memories, Piece};
use tally::{Request, Tally};
use trace::{Event, Fork, Paths, Place, Touch, Trace};
use warpbound_target::{Target, WIDEST_ACCESS};

/// The state of a profiled run.
pub struct Profiler {
    memories: Memories,
    warp_size: usize,
    /// One for each thread of the running block.
    traces: Vec<Trace>,
    paths: Paths,
    tally: Tally,
}

impl Machine {
    /// Makes the run count for a profile, which takes all blocks on one core.
    pub fn start_profiling(&mut self) {
        self.profiler = self.target.map(|target| Box::new(Profiler::new(target)));
        self.settings.uses_all_cores = false;
    }

    /// Begins to count for a launch of the kernel at an index of the tables.
    pub(super) fn profile_launch(&mut self, kernel: usize) {
        let Some(profiler) = &mut self.profiler else { return };
        let warps_per_block = self.grid.threads_per_block().div_ceil(self.warp_size);
        profiler.tally.begin_launch(kernel, self.grid.blocks().saturating_mul(warps_per_block as u64));
    }

    /// Notes that the running thread passes the mark at a site.
    pub(super) fn profile_mark(&mut self, site: SiteId) {
        if let Some(thread) = self.current {
            self.add_event(thread, site, None);
        }
    }

    /// Notes an access by a device thread.
    #[cold]
    pub(super) fn profile_access(
        &mut self,
        thread: usize,
        address: u64,
        span: Span,
        access: Access,
        site: SiteId,
    ) {
        // What a warp touches at a meeting is a tile, and no lane moves the bytes of a bulk copy.
        if !matches!(self.role(site), Role::Meeting(_) | Role::Async(AsyncOp::Bulk(_))) {
            self.add_touch(thread, address, span, access, site);
        }
    }

    /// Notes that the warp which starts at thread `first` loads or stores a tile, whose rows are at these
    /// addresses. That goes in pieces of up to 16 bytes: the first of each row, then the second, and so on.
    /// They count as if the lanes took them in turn.
    pub(super) fn profile_tile(
        &mut self,
        first: usize,
        rows: impl Iterator<Item = u64> + Clone,
        row_bytes: u64,
        access: Access,
    ) {
        if self.profiler.is_none() {
            return;
        }
        let site = self.threads[first].site;
        let bytes = row_bytes.min(WIDEST_ACCESS);
        let offsets = (0..row_bytes).step_by(bytes as usize);
        let pieces = offsets.flat_map(|offset| rows.clone().map(move |row| row + offset));
        for (address, lane) in pieces.zip((0..self.warp_size).cycle()) {
            if let Some(span) = self.memory.find(address, bytes) {
                self.add_touch(first + lane, address, span, access, site);
            }
        }
    }

    fn add_touch(&mut self, thread: usize, address: u64, span: Span, access: Access, site: SiteId) {
        let (memory, start) = match self.memory[span.id].kind {
            Kind::Packet => return,
            Kind::Private => (MemoryKind::Private, span.start as u64),
            Kind::Shared | Kind::DynamicShared => (MemoryKind::Shared, span.start as u64),
            _ => (MemoryKind::Global, address),
        };
        let kind = match *self.role(site) {
            Role::Access { signal: Some(signal), .. } if signal.reads && access.writes => AccessKind::Atomic,
            _ if access.writes => AccessKind::Store,
            _ => AccessKind::Load,
        };
        self.add_event(
            thread,
            site,
            Some(Touch { memory, kind, start, bytes: (span.end - span.start) as u64 }),
        );
    }

    fn add_event(&mut self, thread: usize, site: SiteId, touch: Option<Touch>) {
        let Some(profiler) = &mut self.profiler else { return };
        profiler.traces.resize_with(self.threads.len(), Trace::default);
        let path = profiler.paths.number(self.threads[thread].call_sites());
        profiler.traces[thread].events.push_back(Event { place: Place { path, site }, touch });
    }

    /// Replays a thread's warp, as far as all of its live lanes have come.
    #[inline]
    pub(super) fn profile_warp_of(&mut self, thread: usize) {
        let Some(profiler) = &mut self.profiler else { return };
        profiler.traces.resize_with(self.threads.len(), Trace::default);
        let first = thread - thread % self.warp_size;
        let mut live = 0;
        for (lane, thread) in self.threads[first..].iter().take(self.warp_size).enumerate() {
            live |= u64::from(thread.is_live()) << lane;
        }
        profiler.replay(first, live, &self.tables);
    }

    /// Replays what is left of a block that has ended.
    pub(super) fn profile_block(&mut self) {
        for first in (0..self.threads.len()).step_by(self.warp_size) {
            self.profile_warp_of(first);
        }
    }

    /// What has been counted, if the run is profiled.
    pub fn profile(&self) -> Option<Profile> {
        let Profiler { memories, warp_size, tally, .. } = self.profiler.as_deref()?;
        Some(Profile {
            kernels: tally.by_line(&self.tables, *warp_size as u64),
            warp_size: *warp_size as u32,
            sector_bytes: memories.sector_bytes as u32,
            banks: memories.banks as u32,
        })
    }
}

impl Profiler {
    fn new(target: Target) -> Self {
        Self {
            memories: Memories::of(target),
            warp_size: target.warp_size() as usize,
            traces: Vec::new(),
            paths: Paths::default(),
            tally: Tally::default(),
        }
    }

    /// Takes steps of the warp that starts at thread `first`, until one of its `live` lanes has no event.
    fn replay(&mut self, first: usize, live: u64, tables: &Tables) {
        let end = self.traces.len().min(first + self.warp_size);
        let mut warp =
            Warp { traces: &mut self.traces[first..end], memories: self.memories, tally: &mut self.tally };
        while lanes_of(live).all(|lane| !warp.traces[lane].events.is_empty()) {
            let heads = warp.traces.iter().filter_map(Trace::next_place);
            let Some(place) = heads.min_by(|&one, &other| self.paths.compare(one, other)) else { return };
            warp.step(place, &tables.sites[place.site as usize].role);
        }
    }
}

/// A warp that is being replayed.
struct Warp<'p> {
    /// One for each lane.
    traces: &'p mut [Trace],
    memories: Memories,
    tally: &'p mut Tally,
}

impl Warp<'_> {
    /// Lets the lanes that are at a place go on together.
    fn step(&mut self, place: Place, role: &Role) {
        let mut present = 0;
        for (lane, trace) in self.traces.iter().enumerate() {
            present |= u64::from(trace.next_place() == Some(place)) << lane;
        }
        self.judge_forks(present);
        let Role::Mark(mark) = role else { return self.count_accesses(place, present, role) };
        self.tally.add_pass(place.site, present.count_ones());
        let fork = matches!(mark, Mark::Branch).then_some(Fork { site: place.site, lanes: present });
        for lane in lanes_of(present) {
            self.traces[lane].events.pop_front();
            self.traces[lane].fork = fork;
        }
    }

    /// A branch has diverged if the first of its lanes to take another step do so without the others.
    fn judge_forks(&mut self, present: u64) {
        for lane in lanes_of(present) {
            let Some(fork) = self.traces[lane].fork else { continue };
            if fork.lanes & !present != 0 {
                self.tally.add_divergence(fork.site);
            }
            for lane in lanes_of(fork.lanes) {
                self.traces[lane].fork = None;
            }
        }
    }

    /// Each lane's bytes are cut into pieces that one instruction can take. Of each memory and kind, the
    /// first pieces of all lanes are one request, the second pieces another, and so on.
    fn count_accesses(&mut self, place: Place, present: u64, role: &Role) {
        let mut issued = Vec::new();
        for lane in lanes_of(present) {
            let touches = self.traces[lane].take_touches(place);
            for run in touches.chunk_by(|one, next| one.is_like(next)) {
                let Touch { memory, kind, .. } = run[0];
                let pieces = run.iter().flat_map(|&touch| self.cut(touch, lane, role));
                issued.extend(pieces.enumerate().map(|(turn, piece)| Issued { memory, kind, turn, piece }));
            }
        }
        issued.sort_by_key(Issued::request);
        for request in issued.chunk_by(|one, next| one.request() == next.request()) {
            let Issued { memory, kind, .. } = request[0];
            let pieces: Vec<_> = request.iter().map(|issued| issued.piece).collect();
            let width = pieces.iter().map(|piece| piece.bytes).max().unwrap_or(0);
            let transfers = self.memories.transfers(memory, kind, width, &pieces);
            self.tally.add_request(Request { site: place.site, memory, kind, width }, transfers);
        }
    }

    /// Only a plain load or store states its alignment. Any other access is as wide as its address allows.
    fn cut(&self, touch: Touch, lane: usize, role: &Role) -> impl Iterator<Item = Piece> + use<> {
        let alignment = match *role {
            Role::Access { align, .. } => align,
            _ => 1 << touch.start.trailing_zeros().min(u32::BITS),
        };
        let memories = self.memories;
        let end = touch.start + touch.bytes;
        let piece_at = move |start: u64| {
            let bytes = (start < end)
                .then(|| memories.first_piece(touch.memory, touch.kind, end - start, alignment))?;
            Some(Piece { lane, start, bytes })
        };
        std::iter::successors(piece_at(touch.start), move |last| piece_at(last.start + last.bytes))
    }
}

/// One lane's part in one of the requests of a step.
#[derive(Clone, Copy)]
struct Issued {
    memory: MemoryKind,
    kind: AccessKind,
    /// How many pieces of that memory and kind the lane has had before it.
    turn: usize,
    piece: Piece,
}

impl Issued {
    /// What all parts of one request have in common.
    fn request(&self) -> impl Ord + use<> {
        (self.memory, self.kind, self.turn)
    }
}
