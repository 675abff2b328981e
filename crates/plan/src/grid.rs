//! Spreading a block loop over a grid.

use crate::{
    Coverage, Layout, Mapping, Memory, Node, NodeId, NodeKind, Source, Unit,
    hazards::Accesses,
    shape::{fold_counts, static_counts},
};

/// One dimension of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridSize {
    /// The size, or the most that it can be.
    pub most: u64,
    /// Whether it is the axis's run-time count, clamped to `most`.
    pub is_dynamic: bool,
}

/// A grid and the layout of a block loop on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GridPlan {
    /// The grid along x, y and z.
    pub sizes: [GridSize; 3],
    /// The loop. Axis `d` gives the count of a dynamic size `d`.
    pub layout: Layout,
}

/// Plans a block loop on the grid that is `given`, or on the best one within `limits`.
pub fn plan_grid(
    mapping: &Mapping,
    given: Option<[u64; 3]>,
    limits: [u64; 3],
    may_fold: bool,
) -> Result<GridPlan, String> {
    let fit = |count: crate::Count, limit: u64| GridSize {
        most: count.max.clamp(1, limit),
        is_dynamic: count.min < limit && count.max > 1 && count.constant().is_none(),
    };
    let fixed = |shape: [u64; 3]| shape.map(|most| GridSize { most, is_dynamic: false });
    let sizes = match (given, mapping.units_under_mask()) {
        (Some(shape), _) => fixed(shape),
        (None, Some(units)) => fixed([units, 1, 1]),
        (None, None) if !mapping.is_linear => [0, 1, 2].map(|d| fit(mapping.along(d), limits[d])),
        (None, None) => {
            match static_counts(mapping).filter(|_| may_fold).and_then(|counts| fold_counts(&counts, limits))
            {
                Some(shape) => fixed(shape),
                None => [fit(mapping.total(), limits[0]), fixed([1; 3])[1], fixed([1; 3])[2]],
            }
        }
    };
    let layout = Layout::new(
        &Mapping { unit: Unit::Block, ..mapping.clone() },
        sizes.map(|size| size.most),
        1,
        false,
    )?;
    let mut layout = layout.ok_or("the grid is empty")?;
    for axis in &mut layout.axes {
        let size = sizes[if let Source::Hardware(d) = axis.source { d } else { 0 }];
        // A grid that follows the count needs no guard.
        if size.is_dynamic && axis.coverage == Coverage::Guarded {
            axis.coverage = Coverage::Exact;
        }
    }
    Ok(GridPlan { sizes, layout })
}

/// A node that would have to wait for the other blocks of the grid, if `block_loops` were spread.
/// Unless it `is_sequential`, the code around them orders its own accesses.
pub fn order_between_blocks(body: &[Node], block_loops: &[NodeId], is_sequential: bool) -> Option<NodeId> {
    let (earlier, outer_buffers) = Default::default();
    Search { block_loops, is_sequential, earlier, outer_buffers }.find(body, false)
}

fn accesses(node: &Node) -> Accesses {
    let mut all = Accesses::default();
    match &node.kind {
        NodeKind::Repeated(found)
        | NodeKind::Cooperative { accesses: found, .. }
        | NodeKind::Once { accesses: found, .. } => {
            all = Accesses::of(node.id, found);
        }
        NodeKind::Loop(found) => found.body.iter().for_each(|node| all.extend(&accesses(node))),
        NodeKind::Control { arms, .. } => arms.iter().flatten().for_each(|node| all.extend(&accesses(node))),
        NodeKind::Barrier | NodeKind::Buffer { .. } => {}
    }
    all.seen_from_outside()
}

struct Search<'s> {
    block_loops: &'s [NodeId],
    is_sequential: bool,
    /// By code that every block runs, and by code that must run once.
    earlier: [Accesses; 2],
    /// Those that are made outside the block loops.
    outer_buffers: Vec<NodeId>,
}

impl Search<'_> {
    /// Each block has its own shared memory, but sequential code means one copy for all iterations.
    fn is_common(&self, memory: Memory) -> bool {
        match memory {
            Memory::Made(id) => self.is_sequential && self.outer_buffers.contains(&id),
            Memory::Scratch(_) => self.is_sequential,
            _ => true,
        }
    }

    fn find(&mut self, nodes: &[Node], in_loop: bool) -> Option<NodeId> {
        nodes.iter().find_map(|node| {
            let is_block_loop = self.block_loops.contains(&node.id);
            match &node.kind {
                NodeKind::Buffer { .. } => {
                    self.outer_buffers.push(node.id);
                    None
                }
                NodeKind::Control { arms, repeats, is_parallel } if !is_block_loop => {
                    arms.iter().find_map(|arm| self.find(arm, in_loop || (*repeats && !is_parallel)))
                }
                _ => {
                    let own = accesses(node).retain(|memory| self.is_common(memory));
                    let side = usize::from(is_block_loop || self.is_sequential);
                    let mut earlier =
                        self.earlier[1 - side..].iter().chain((in_loop && side == 1).then_some(&own));
                    let waits = earlier.any(|earlier| earlier.conflict(&own).is_some());
                    self.earlier[side].extend(&own);
                    waits.then_some(node.id)
                }
            }
        })
    }
}
