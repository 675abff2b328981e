//! The state of a device thread, or of the host's one thread.

use super::task::Suspender;
use crate::{
    memory::AllocationId,
    tables::{Disclaimed, LaneOp, MEETING_OPERANDS, Meeting, SiteId},
};

/// Registers have this many bytes more than they hold, so that a word can be read at any of those.
pub const SPARE_BYTES: usize = size_of::<u64>();

/// Whether a thread can run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Ready,
    Waiting(Meeting),
    /// It has reached the end of the kernel. A barrier that it missed is divergent.
    Returned,
    /// It has left by an intrinsic, so barriers go on without it.
    Exited,
}

/// A call that has not yet returned.
pub struct Frame {
    call_site: SiteId,
    /// How many of the thread's buffers the callers own.
    pub callers_buffers: usize,
    /// What this function or a caller does without.
    disclaimed: Disclaimed,
}

/// One thread of control.
#[derive(Default)]
pub struct Thread {
    pub state: State,
    /// Where it last waited.
    pub site: SiteId,
    /// What it brought to that meeting.
    pub operands: [u64; MEETING_OPERANDS],
    /// What it takes away.
    pub answer: u64,
    /// The arguments and the result of a call that are too large for words.
    pub registers: Vec<u8>,
    /// Outermost first.
    pub frames: Vec<Frame>,
    /// Its stack buffers, oldest first.
    pub buffers: Vec<AllocationId>,
    /// Their size together.
    pub buffer_bytes: u64,
    /// Hands control from its task back to the scheduler, once the task has started.
    pub suspender: Option<Suspender>,
    /// No call may start below this address of its native stack.
    pub stack_floor: usize,
}

/// Which barrier a thread waits at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Barrier {
    pub id: u64,
    /// How many threads it waits for; 0 for the whole block.
    pub count: u64,
}

impl Barrier {
    pub fn is_for_whole_block(self) -> bool {
        self.count == 0
    }
}

impl Thread {
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.state == State::Ready
    }

    #[inline]
    pub fn is_live(&self) -> bool {
        !matches!(self.state, State::Returned | State::Exited)
    }

    #[inline]
    pub fn has_exited(&self) -> bool {
        self.state == State::Exited
    }

    /// Its place in the program: each call that it is in, then where it waits. Earlier places
    /// compare lower.
    #[inline]
    pub fn place(&self) -> impl Iterator<Item = SiteId> {
        self.call_sites().chain([self.site])
    }

    /// Of each call that it is in, outermost first.
    #[inline]
    pub fn call_sites(&self) -> impl Iterator<Item = SiteId> {
        self.frames.iter().map(|frame| frame.call_site)
    }

    /// Enters a function that does without `disclaimed`.
    #[inline]
    pub fn push_frame(&mut self, call_site: SiteId, disclaimed: Disclaimed) {
        let disclaimed = disclaimed.union(self.disclaimed());
        self.frames.push(Frame { call_site, callers_buffers: self.buffers.len(), disclaimed });
    }

    /// What the function that it is in, or a caller, does without.
    #[inline]
    pub fn disclaimed(&self) -> Disclaimed {
        self.frames.last().map_or(Disclaimed::default(), |frame| frame.disclaimed)
    }

    /// The real address of its registers, which then have room for this many bytes.
    #[inline]
    pub fn reserve_registers(&mut self, bytes: usize) -> u64 {
        if self.registers.len() < bytes + SPARE_BYTES {
            self.registers.resize(bytes + SPARE_BYTES, 0);
        }
        self.registers.as_mut_ptr() as u64
    }

    /// Ends its wait.
    #[inline]
    pub fn wake(&mut self, answer: u64) {
        self.state = State::Ready;
        self.answer = answer;
    }

    /// The barrier at which it waits, if any.
    #[inline]
    pub fn barrier(&self) -> Option<Barrier> {
        let [id, count, ..] = self.operands;
        matches!(self.state, State::Waiting(Meeting::Barrier(_))).then_some(Barrier { id, count })
    }

    /// Its vote at that barrier.
    #[inline]
    pub fn barrier_predicate(&self) -> bool {
        let [_id, _count, predicate, ..] = self.operands;
        predicate != 0
    }

    /// Whether both are at the same barrier, and at the same place.
    #[inline]
    pub fn waits_with(&self, other: &Self) -> bool {
        self.barrier() == other.barrier() && self.place().eq(other.place())
    }

    /// The lanes that it expects at a [`Meeting::Masked`].
    #[inline]
    pub fn lane_mask(&self) -> u64 {
        let [mask, ..] = self.operands;
        mask
    }

    /// Whether a thread at a masked operation waits for it, if its mask has this lane. An election needs
    /// even the lanes that have returned, since they have gone round it.
    #[inline]
    pub fn is_awaited_by(&self, waiter: &Self) -> bool {
        let elects = waiter.state == State::Waiting(Meeting::Masked(LaneOp::Elect));
        self.is_live() || (elects && !self.has_exited())
    }

    /// Whether both are at the same kind of masked operation with the same mask. Their places
    /// may differ.
    #[inline]
    pub fn matches_masked(&self, other: &Self) -> bool {
        self.state == other.state && self.lane_mask() == other.lane_mask()
    }
}
