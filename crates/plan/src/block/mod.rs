//! Planning the inside of a block: its shape, each loop's layout, barriers and buffers.

mod plan;
mod scope;
mod shape;
mod sharing;
mod walk;

pub use plan::{Barrier, BarrierKind, BlockPlan, BlockRequest, Placement, Refusal, Team};
pub use sharing::Sharing;

use crate::{
    mapping::Mapping,
    nest::{Node, NodeKind},
};
use shape::infer_shape;
use walk::Planner;
use warpbound_target::Limits;

/// Plans the code that each block runs.
pub fn plan_block(body: &[Node], request: &BlockRequest) -> Result<BlockPlan, Refusal> {
    // Dynamic shared memory needs an opt-in and leaves room for fewer blocks, so static comes first.
    let Limits { static_shared_bytes, shared_bytes, .. } = request.limits;
    let total = |planner: &Planner<'_>| planner.plan.shared_bytes;
    plan_within(body, request, total, static_shared_bytes)
        .or_else(|_| plan_within(body, request, total, shared_bytes))
        // Lowering overlaps the buffers whose lives do not, and checks what they then take.
        .or_else(|refusal| {
            plan_within(body, request, |planner| planner.largest_bytes(), shared_bytes).or(Err(refusal))
        })
}

/// Plans a block whose shared memory is at most `limit` bytes, by this `measure`.
fn plan_within(
    body: &[Node],
    request: &BlockRequest,
    measure: fn(&Planner<'_>) -> u64,
    limit: u64,
) -> Result<BlockPlan, Refusal> {
    let mut mappings = Vec::new();
    // A larger block would change what cooperative code does, so beside that a reduction asks for nothing.
    let reducing_warp_size = (!body.iter().any(is_cooperative)).then_some(request.warp_size);
    collect_outermost_loops(body, reducing_warp_size, &mut mappings);
    let loops: Vec<_> = mappings.iter().collect();
    let mut most_threads = request.limits.block_total;
    loop {
        let shape = request.shape.unwrap_or_else(|| infer_shape(&loops, request, most_threads));
        let mut planner = Planner::new(request, shape);
        planner.plan_kernel(body)?;
        let bytes = measure(&planner);
        if bytes <= limit {
            return Ok(planner.plan);
        }
        // Fewer warps need fewer copies of their buffers, so a block that is ours to choose shrinks.
        let can_shrink = request.shape.is_none() && most_threads > request.warp_size;
        if !can_shrink {
            let message =
                format!("the kernel needs {bytes} bytes of shared memory, above the limit of {limit}");
            return Err(Refusal { at: planner.largest_buffer(), message });
        }
        most_threads /= 2;
    }
}

/// Finds the loops that are spread over the whole block. Reductions count if there is a `warp_size`.
fn collect_outermost_loops(nodes: &[Node], warp_size: Option<u64>, loops: &mut Vec<Mapping>) {
    for node in nodes {
        match &node.kind {
            NodeKind::Loop(mapped) => loops.push(mapped.mapping.clone()),
            NodeKind::Reduction(reduction) => {
                loops.extend(warp_size.map(|lanes| sharing::as_thread_loop(reduction, lanes)));
            }
            NodeKind::Control(control) => {
                for arm in &control.arms {
                    collect_outermost_loops(arm, warp_size, loops);
                }
            }
            _ => {}
        }
    }
}

/// Whether a node is or holds code that depends on which threads there are.
fn is_cooperative(node: &Node) -> bool {
    match &node.kind {
        NodeKind::Cooperative { .. } => true,
        NodeKind::Loop(mapped) => mapped.body.iter().any(is_cooperative),
        NodeKind::Control(control) => control.arms.iter().flatten().any(is_cooperative),
        _ => false,
    }
}
