//! Which nodes become kernels, and what each kernel computes.
//!
//! A node is either *inlined*, computed wherever it is read, or a *member* of one kernel, which computes
//! each of its elements once. Inlining saves a launch and a trip to memory, so a node is a member only for
//! a [`Cause`]. A member joins the kernel of something that it reads, or of something that reads the same
//! tensor, unless a [`Parting`] keeps it out. It goes to memory only if it is needed outside its kernel.
//!
//! One pass takes the nodes in order, and the work for each is bounded by the size of a kernel.

mod cone;
mod demand;
mod groups;
mod kernel;

pub use cone::{Cone, Leaf};
pub use kernel::{Kernel, Level, MOST_PARTIAL_BYTES, Member};

use crate::{
    graph::{Graph, Node},
    schedules::Pattern,
};
use cone::Inlined;
use demand::Demand;
use groups::Groups;
use kernel::Candidate;
use std::fmt;

/// The most arithmetic that is repeated behind a broadcast. A launch and a load cost about as much as this
/// many instructions for each element.
const MOST_REPEATED_COST: u32 = 32;

/// The most arithmetic that each of several readers does for itself.
const MOST_SHARED_COST: u32 = 8;

/// Of a kernel's code for one element, which bounds the time to compile it.
const MOST_STEPS: usize = 600;

/// Every chip takes 4 KiB of parameters. The rest of that is for run-time sizes and partial results.
const MOST_PARAMETER_BYTES: usize = 3200;

/// The part of those that one node's reads may take, and the part for its results and scalars.
pub const MOST_INPUT_BYTES: usize = 2600;
/// See [`MOST_INPUT_BYTES`].
pub const MOST_OTHER_BYTES: usize = MOST_PARAMETER_BYTES - MOST_INPUT_BYTES;

/// Why a node is not computed inside its readers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Something outside the graph needs it.
    Needed,
    /// It reduces.
    Reduces,
    /// It asserts or stores, and no reader is sure to read all of it.
    HasEffects,
    /// Several readers would each repeat its arithmetic or its loads.
    Shared,
    /// A reader would repeat its arithmetic for many elements.
    Repeated,
    /// Its readers would grow too large.
    Large,
}

/// Why a node cannot join a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parting {
    /// It has another number of elements, or of rows.
    OtherShape,
    /// It reads what other threads compute.
    OtherElements,
    /// It or the kernel is a contraction, which only takes an elementwise tail.
    Contraction,
    /// It or the kernel has a reduction that must run in order.
    Ordered,
    /// Several blocks share each row of the kernel.
    SplitRows,
    /// It also needs a kernel that must wait for this one.
    Waits,
    /// The kernel is as large as it may be.
    Full,
}

/// The kernels, each after those whose results it reads. A node that nothing needs is in none.
pub fn kernels(graph: &Graph) -> Vec<Kernel> {
    let mut groups = Groups::new(graph);
    let mut inlined = Vec::with_capacity(graph.nodes.len());
    for (id, demand) in demand::demands(graph).into_iter().enumerate() {
        if !demand.is_live {
            inlined.push(None);
            continue;
        }
        let node = &graph.nodes[id];
        let cone = Cone::of(graph, id, &inlined);
        let cause = cause_of(graph, node, &cone, demand);
        let pattern = Pattern::of(graph, node, &cone);
        let candidate = Candidate { id, node, cone, cause: cause.unwrap_or(Cause::Repeated), pattern };

        // Even a little arithmetic is better done once, if that takes no launch.
        let seat = if node.is_score {
            None
        } else if cause.is_some() {
            let beside_source = groups.seat_with_source(&candidate);
            Some(beside_source.or_else(|parting| groups.seat_with_sibling(&candidate).ok_or(parting)))
        } else if demand.is_repeated && is_worth_a_free_seat(graph, node, &candidate.cone) {
            groups.seat_with_source(&candidate).ok().map(Ok)
        } else {
            None
        };
        match seat {
            Some(seat) => {
                groups.add(candidate, seat);
                inlined.push(None);
            }
            None => {
                let heir = demand.covered_by.filter(|_| candidate.cone.owes_assertion);
                inlined.push(Some(Inlined { cone: candidate.cone, heir }));
            }
        }
    }
    groups.finish()
}

fn cause_of(graph: &Graph, node: &Node, cone: &Cone, demand: Demand) -> Option<Cause> {
    let is_cheap_to_share = cone.cost == 0 || (cone.cost <= MOST_SHARED_COST && cone.leaves.len() <= 1);
    // Each read of a reader gets an equal share of what a kernel may hold.
    let is_large = cone.steps * demand.widest_reader > MOST_STEPS
        || cone.parameter_bytes(graph) * demand.widest_reader > MOST_INPUT_BYTES;
    if node.reduces() {
        Some(Cause::Reduces)
    } else if node.results.iter().any(|&result| graph.tensors[result].is_needed) {
        Some(Cause::Needed)
    } else if cone.owes_assertion && demand.covered_by.is_none() {
        Some(Cause::HasEffects)
    } else if demand.reads > 1 && !is_cheap_to_share {
        Some(Cause::Shared)
    } else if demand.is_repeated && cone.cost > MOST_REPEATED_COST {
        Some(Cause::Repeated)
    } else {
        is_large.then_some(Cause::Large)
    }
}

/// A view saves nothing, and a widening conversion would only add to the bytes that are stored.
fn is_worth_a_free_seat(graph: &Graph, node: &Node, cone: &Cone) -> bool {
    let bytes = |tensor: usize| graph.tensors[tensor].element_bytes;
    let widens = matches!(&cone.leaves[..], [only] if bytes(only.tensor) < bytes(node.results[0]));
    cone.cost > 0 && !widens
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Needed => "other code needs it",
            Self::Reduces => "it is a reduction",
            Self::HasEffects => "each of its iterations must run",
            Self::Shared => "several ops read it",
            Self::Repeated => "each element is read many times",
            Self::Large => "its reader would grow too large",
        })
    }
}

impl fmt::Display for Parting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OtherShape => "they have different numbers of elements or rows",
            Self::OtherElements => "it reads elements that other threads compute",
            Self::Contraction => "a contraction only takes in its elementwise tail",
            Self::Ordered => "a reduction that runs in order only takes in its elementwise tail",
            Self::SplitRows => "several blocks share each row, and all must end first",
            Self::Waits => "it also needs a later kernel",
            Self::Full => "one kernel would be too large",
        })
    }
}
