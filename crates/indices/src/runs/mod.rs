//! Joins a thread's accesses to neighbouring elements into accesses of up to 16 bytes.
//!
//! A *run* is such a set of loads, or of stores. Its loads all happen where the first of them stood, and its
//! stores where the last did:
//!
//! ```text
//! %a = load %x[4t]    %b = load %x[4t + 1]             %v = load <4 x f32> %x[4t], align 16
//! %c = load %x[4t + 2]    %d = load %x[4t + 3]   =>    %a = %v[0]  ...  %d = %v[3]
//! ```
//!
//! NVIDIA's wide accesses must be aligned. The subscripts have to prove their part of that. What the caller
//! passes (the pointer, a run-time offset, stride or size) may stay in doubt, and is then tested by the kernel.
//! Runs that stand together form a *batch* with one test. Both arms of that test hold only the accesses, so the
//! arithmetic exists once and its results do not depend on alignment.
//!
//! - `site` says where an access lies, and what its alignment depends on.
//! - `find` plans the batches of a block, and `emit` writes them.
//! - `unroll` first opens the short loops that are runs.

mod emit;
mod find;
mod site;
mod unroll;

pub use unroll::unroll_short_loops;

use rustc_hash::FxHashMap;
use site::{Doubt, Site};
use std::rc::Rc;
use warpbound_ir::{Op, Type, Value};

/// Accesses that become one. It may also be a single access to a vector, which only gains alignment.
struct Run<'a> {
    /// By address.
    members: Vec<Site<'a>>,
    /// In bytes, if its doubts are unfounded.
    alignment: u64,
    /// All that must be a multiple of that alignment, and is not known to be.
    doubts: Vec<Doubt>,
}

/// Runs that are all written at one place.
struct Batch<'a> {
    runs: Vec<Run<'a>>,
    /// The first of its loads, or the last of its stores.
    place: Op<'a>,
}

/// The batches of the blocks that are being rewritten.
#[derive(Default)]
pub struct Runs<'a> {
    seats: FxHashMap<Op<'a>, Seat<'a>>,
    /// For a load, the vector that its run has loaded. For a store, its value.
    values: FxHashMap<Op<'a>, Value<'a>>,
    /// The vector of each run of loads so far.
    pub loaded: Vec<Value<'a>>,
}

/// Where an access is in its batch.
struct Seat<'a> {
    batch: Rc<Batch<'a>>,
    /// Its element of its run's vector; `None` if it is the whole vector.
    lane: Option<usize>,
}

impl<'a> Run<'a> {
    /// The member that comes first in the code. Its address can be computed wherever the run may go.
    fn anchor(&self) -> &Site<'a> {
        self.members.iter().min_by_key(|site| site.position).expect("a run has members")
    }

    fn vector_type(&self) -> Type<'a> {
        match &self.members[..] {
            [whole] => whole.moved,
            members => members[0].lane_type().vector_of(&[members.len() as i64]),
        }
    }

    /// How many fewer accesses it takes than its elements would.
    fn saved_accesses(&self) -> u64 {
        let bytes: u64 = self.members.iter().map(|site| site.bytes).sum();
        (bytes / self.members[0].alignment).saturating_sub(bytes / self.alignment)
    }
}
