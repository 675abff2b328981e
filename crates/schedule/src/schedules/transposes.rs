//! The schedules of an elementwise kernel that reads in another direction than it writes.

use super::{ENOUGH_THREADS, MOST_UNROLLED_WEIGHT, power_of_two};
use crate::{
    fusion::{Kernel, Leaf, Member},
    graph::{Graph, Index, Layout, Size},
};
use std::fmt;
use warpbound_target::WIDEST_ACCESS;

/// In a plane with a shorter side or fewer elements than these, the cache already holds what neighbours need.
const LEAST_SIDE: i64 = 8;
const LEAST_PLANE: i64 = 1024;
/// The side of a thread's patch, and that side where there are enough elements for patches so large.
const PATCH: i64 = 4;
const LARGE_PATCH: i64 = 8;
/// With this many threads across, a warp writes whole lines and reads whole sectors.
const THREADS_ACROSS: i64 = 8;
const PATCH_THREADS: i64 = 128;
/// The elements of a tile in shared memory, and its usual side.
const TILE: i64 = 1024;
const TILE_SIDE: i64 = 32;

/// A kernel's elements, as `outer x down x middle x across` in row-major order. Some tensors have their
/// neighbours across, and others down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Planes {
    /// The dimensions before `down`, together.
    pub outer: Size,
    /// The dimension along which a transposed tensor has its neighbours.
    pub down: Size,
    /// Those between the two, together.
    pub middle: Size,
    /// The last dimension.
    pub across: Size,
}

/// A block has a tile of one plane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transposes {
    /// What is tiled.
    pub planes: Planes,
    /// The elements of a tile, down.
    pub height: i64,
    /// And across.
    pub width: i64,
    /// Where the direction changes.
    pub turn: Turn,
}

/// Where elements that were read down wait to be written across.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// A thread has a square patch. Each of its lines, in either direction, is one wide access.
    InRegisters {
        /// Of the patch.
        side: i64,
    },
    /// The block stores the tile in shared memory, with a gap after each line that keeps the banks apart.
    InSharedMemory,
}

impl Transposes {
    /// `None` if the kernel transposes nothing large.
    pub(super) fn of(graph: &Graph, kernel: &Kernel) -> Option<Self> {
        let planes = kernel.members.iter().find_map(|member| Planes::of(graph, kernel, member))?;
        let [down, across] = [&planes.down, &planes.across].map(Size::estimate);
        let Some(side) = patch_side(graph, kernel, &planes) else {
            let height = power_of_two(down).min(TILE / power_of_two(across).min(TILE_SIDE));
            return Some(Self { planes, height, width: TILE / height, turn: Turn::InSharedMemory });
        };
        let threads_down =
            power_of_two(down / side).min(PATCH_THREADS / power_of_two(across / side).min(THREADS_ACROSS));
        let threads_across = power_of_two(across / side).min(PATCH_THREADS / threads_down);
        let turn = Turn::InRegisters { side };
        Some(Self { planes, height: threads_down * side, width: threads_across * side, turn })
    }
}

/// `None` unless each line of a patch would be one aligned access.
fn patch_side(graph: &Graph, kernel: &Kernel, planes: &Planes) -> Option<i64> {
    let tensors = kernel.inputs.iter().chain(&kernel.outputs).map(|&tensor| &graph.tensors[tensor]);
    if tensors.clone().any(|tensor| tensor.layout != Layout::Dense) {
        return None;
    }
    let widest = tensors.map(|tensor| tensor.element_bytes).max()?;
    let has_many = kernel.rows.estimate() >= ENOUGH_THREADS / 2 * LARGE_PATCH * LARGE_PATCH;
    let longest = ((WIDEST_ACCESS / widest.max(1)) as i64).min(if has_many { LARGE_PATCH } else { PATCH });
    let fits = |side: &i64| {
        let divides = [&planes.down, &planes.across].iter().all(|size| size.factor() % side == 0);
        // A warp's four lines of patches must fill a sector.
        let fills_sector = *side as u64 * widest >= 8;
        *side <= longest && divides && fills_sector && side * side * kernel.weight() <= MOST_UNROLLED_WEIGHT
    };
    [LARGE_PATCH, PATCH, 2].into_iter().find(fits)
}

impl Planes {
    /// Those of the first tensor that a member reads or writes whole, and not along its own last dimension.
    fn of(graph: &Graph, kernel: &Kernel, member: &Member) -> Option<Self> {
        let node = &graph.nodes[member.node];
        let shape = member.ordered_shape(graph);
        let last = shape.iter().rposition(|size| !size.is(1))?;
        let stored = node.results.first().filter(|result| kernel.outputs.contains(result));
        let store = stored.map(|&tensor| Leaf { tensor, subscripts: Index::counters(&node.shape) });
        let loads = member.cone.leaves.iter().filter(|leaf| kernel.inputs.contains(&leaf.tensor));
        loads.chain(&store).filter(|_| !node.results.is_empty()).find_map(|stream| {
            let fastest = stream.fastest(graph)?;
            let is_last = |id: usize| id == member.order[last];
            if fastest.mentions(&is_last) || !stream.mentions(is_last) {
                return None;
            }
            let down = (0..last).rfind(|&place| fastest.mentions(&|id| id == member.order[place]))?;
            let planes = Self {
                outer: shape[..down].iter().product(),
                down: shape[down].clone(),
                middle: shape[down + 1..last].iter().product(),
                across: shape[last].clone(),
            };
            planes.are_large().then_some(planes)
        })
    }

    fn are_large(&self) -> bool {
        let [down, across] = [&self.down, &self.across].map(Size::estimate);
        down.min(across) >= LEAST_SIDE && down.saturating_mul(across) >= LEAST_PLANE
    }
}

impl fmt::Display for Transposes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a block transposes a tile of {} x {} ", self.height, self.width)?;
        match self.turn {
            Turn::InRegisters { side } => write!(f, "in registers, {side} x {side} for each thread"),
            Turn::InSharedMemory => f.write_str("through shared memory"),
        }
    }
}
