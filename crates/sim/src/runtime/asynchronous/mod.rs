//! NVIDIA's asynchronous operations.
//!
//! Each moves its data at once. A right program cannot tell that from any later time, and a wrong one
//! is caught: `flights` keeps the bytes of each operation, and it is a fault to touch them until the
//! thread knows of a wait that ends it. `tracks` has those waits.

mod bulk;
mod copies;
mod factors;
mod flights;
mod mbarriers;
mod proxies;
mod tensor_maps;
mod tracks;
mod warpgroups;
mod window;

pub use tensor_maps::encode_tensor_map;

use super::{
    machine::{Machine, Step},
    races::Gate,
};
use crate::tables::{ASYNC_OPERANDS, AsyncOp, ClusterOp, Queue, Role, SiteId};
use flights::Flights;
use mbarriers::Mbarriers;
use rustc_hash::FxHashMap;
use tracks::{Track, Tracks};
use warpgroups::Warpgroup;

/// The answer with which a thread is woken to run its operation again.
pub const TRY_AGAIN: u64 = u64::MAX;

/// The asynchronous operations of the running block.
#[derive(Default)]
pub struct Asynchronous {
    flights: Flights,
    tracks: Tracks,
    mbarriers: Mbarriers,
    /// By the first thread of each.
    warpgroups: FxHashMap<usize, Warpgroup>,
    /// Each proxy fence arrives here.
    proxy_fences: Gate,
}

/// How an operation goes on.
pub enum Next {
    /// It has ended, with this answer.
    Answer(u64),
    /// The other threads get a turn, and its answer is the one that its thread is woken with.
    Suspend,
}

/// For an operation that has no answer.
const DONE: Next = Next::Answer(0);

impl Machine {
    /// Runs the operation at a site on the running thread.
    pub(super) fn run_async(&mut self, operands: [u64; ASYNC_OPERANDS], site: SiteId) -> Step<Next> {
        let (Some(thread), &Role::Async(op)) = (self.current, self.role(site)) else { return Ok(DONE) };
        self.spend(1, site)?;
        self.settle_store()?;
        let [first, second, third, ..] = operands;
        match op {
            AsyncOp::Mbarrier(op) => return self.use_mbarrier(op, first, second, site),
            AsyncOp::PendingCount => return Ok(Next::Answer(mbarriers::pending_count(first))),
            AsyncOp::Bulk(copy) => return self.start_bulk_copy(copy, operands, site),
            AsyncOp::Cluster(op) => return self.run_cluster_op(op, first, second, site),
            AsyncOp::Warpgroup(op) => return self.join_warpgroup(op, [first, second, third], site),
            AsyncOp::LatestProduct => return Ok(Next::Answer(self.latest_product(thread))),
            AsyncOp::UseProduct => self.use_product(thread, first, site)?,
            AsyncOp::Copy { bytes } => {
                self.start_copy(copies::Request { to: first, from: second, bytes, read: third }, site)?;
            }
            AsyncOp::Commit(queue) => self.commit(thread, queue),
            AsyncOp::Wait(queue) => self.wait_for_queue(thread, queue, first),
            AsyncOp::WaitForAllCopies => {
                self.commit(thread, Queue::Copies);
                self.wait_for_queue(thread, Queue::Copies, 0);
            }
            AsyncOp::ProxyFence => self.fence_proxies(thread),
            AsyncOp::ArriveAtNamedBarrier => self.arrive_at_named_barrier(thread, first, second),
            AsyncOp::Hint => {}
        }
        Ok(DONE)
    }

    fn commit(&mut self, thread: usize, queue: Queue) {
        for queue in with_parts(queue) {
            self.asynchronous.tracks.commit(Track::Queue { thread, queue });
        }
    }

    /// A thread waits for all its groups but the `latest`.
    fn wait_for_queue(&mut self, thread: usize, queue: Queue, latest: u64) {
        for queue in with_parts(queue) {
            let track = Track::Queue { thread, queue };
            let ended = self.asynchronous.tracks.close_groups(track, latest);
            self.asynchronous.tracks.see_end(track, ended, self.races.event(thread));
        }
    }

    fn run_cluster_op(&mut self, op: ClusterOp, address: u64, rank: u64, site: SiteId) -> Step<Next> {
        let thread = self.current.unwrap_or(0);
        Ok(match op {
            ClusterOp::Arrive { releases } => {
                self.arrive_in_cluster(thread, releases, site)?;
                DONE
            }
            ClusterOp::Wait => {
                self.wait_in_cluster(thread, site)?;
                Next::Suspend
            }
            ClusterOp::Map => {
                let address = self.pointer_to_shared(address, site)?;
                // An address in no block may be computed and not used, so it is only an access that faults.
                let has_block = rank < self.grid.joined_blocks as u64;
                Next::Answer(if has_block {
                    self.address_in_block(address, rank as usize, site)?
                } else {
                    window::IN_NO_BLOCK
                })
            }
            ClusterOp::RankOf => {
                let address = self.pointer_to_shared(address, site)?;
                Next::Answer(self.rank_holding(address) as u64)
            }
        })
    }
}

/// A queue, and any other whose operations are parts of its own.
fn with_parts(queue: Queue) -> impl Iterator<Item = Queue> {
    std::iter::once(queue).chain((queue == Queue::BulkStores).then_some(Queue::BulkReads))
}
