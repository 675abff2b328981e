//! How the threads of a team share a loop that reduces.
//!
//! Each thread combines some of the iterations. Shuffles join the threads of each warp, and one step
//! through shared memory joins the warps.

use super::plan::{BarrierKind, BlockRequest, Team};
use crate::{
    mapping::{Count, Dim, Mapping, Unit},
    nest::Reduction,
};

/// More threads than this make joining them cost more than it saves.
const MOST_WANTED_THREADS: u64 = 256;

/// A reduction, shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sharing {
    /// The threads that divide the iterations among them.
    pub threads: u64,
    /// How many neighbours are joined by shuffles: a warp, or 1.
    pub lanes: u64,
    /// Whether each warp of the team does all of the work for itself.
    pub is_repeated: bool,
}

impl Sharing {
    /// For a team of several threads that meets in this way.
    pub(super) fn of(
        reduction: &Reduction,
        team: Team,
        meeting: BarrierKind,
        request: &BlockRequest,
    ) -> Self {
        let warp_size = request.warp_size;
        if !reduction.can_shuffle {
            return Self { threads: team.threads, lanes: 1, is_repeated: false };
        }
        // Warps need not meet if one has a lane for each iteration, and must not if the chip has no way.
        let cannot_meet = meeting == BarrierKind::Named && !request.has_named_barriers;
        let is_repeated = reduction.is_repeatable
            && team.threads.is_multiple_of(warp_size)
            && (reduction.count.max <= warp_size || cannot_meet);
        Self { threads: if is_repeated { warp_size } else { team.threads }, lanes: warp_size, is_repeated }
    }

    /// The partial results that go through shared memory. One warp needs none.
    pub fn slots(self) -> u64 {
        if self.threads <= self.lanes { 0 } else { self.threads.div_ceil(self.lanes) }
    }
}

/// A thread loop that asks of the block's shape what a reduction does: whole warps.
pub(super) fn as_thread_loop(reduction: &Reduction, warp_size: u64) -> Mapping {
    let threads = reduction.count.max.min(MOST_WANTED_THREADS).next_multiple_of(warp_size);
    let dims = vec![Dim { place: 0, count: Count::exactly(threads) }];
    Mapping { unit: Unit::Thread, is_linear: true, dims, mask: None }
}
