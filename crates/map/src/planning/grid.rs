//! Choosing a site's grid, and laying its block loops over it.

use super::sizes::{SizeReason, reads_ids, refuse_resize};
use crate::{
    forall::Forall,
    launch::Kernel,
    read::{Code, Nest},
    site::{SINGLE, Site},
};
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::IdKind;
use warpbound_plan::{GridPlan, GridRequest, NodeId, Surroundings, order_between_blocks, plan_grid};

/// The ids and sizes that depend on the shape of the grid.
const SHAPE_IDS: [IdKind; 3] = [IdKind::Block, IdKind::GridDim, IdKind::Global];

/// What becomes of a site's block loops.
pub struct GridChoice<'a> {
    /// The grid to give an existing kernel. `None` for one that has no block loop, and for a loop on
    /// the host, whose own plan gives the grid.
    pub shape: Option<[u64; 3]>,
    /// The block loops, in order.
    pub loops: Vec<GridLoop>,
    /// Why the grid has its size.
    pub reason: SizeReason,
    /// To be reported if the plan is carried out.
    pub warning: Option<Diagnostic<'a>>,
}

/// A block loop, spread.
pub struct GridLoop {
    /// Its node.
    pub id: NodeId,
    /// Its grid and layout.
    pub plan: GridPlan,
}

impl GridChoice<'_> {
    fn new(shape: Option<[u64; 3]>, reason: SizeReason) -> Self {
        Self { shape, loops: Vec::new(), reason, warning: None }
    }

    /// The plan of a node, if it is a block loop.
    pub fn plan_of(&self, node: NodeId) -> Option<&GridPlan> {
        self.loops.iter().find(|spread| spread.id == node).map(|spread| &spread.plan)
    }
}

/// Plans the block loops of a site on the `given` grid, or on the best one within `limits`.
pub fn choose_grid<'a>(
    site: Site<'a>,
    code: &Code<'a>,
    given: Option<[u64; 3]>,
    limits: [u64; 3],
    summaries: &mut Summaries<'a>,
) -> Result<GridChoice<'a>, Diagnostic<'a>> {
    if code.nest.block_loops.is_empty() {
        return grid_without_block_loops(site, given);
    }
    let mut request = GridRequest { shape: given, limits, may_fold: !reads_ids(site, &SHAPE_IDS, summaries) };
    let mut choice = match site.kernel {
        Some(kernel) => grid_of_kernel(site, kernel, code, &request, summaries)?,
        None if given.is_some() => GridChoice::new(None, SizeReason::Given),
        None => GridChoice::new(None, SizeReason::BlockForEachIteration),
    };
    request.shape = choice.shape.or(given);
    for &id in &code.nest.block_loops {
        choice.loops.push(GridLoop { id, plan: plan_loop(code.nest.block_loop(id), &request)? });
    }
    Ok(choice)
}

/// A kernel keeps its grid, and a loop on the host gets one block.
fn grid_without_block_loops(
    site: Site<'_>,
    given: Option<[u64; 3]>,
) -> Result<GridChoice<'_>, Diagnostic<'_>> {
    if site.kernel.is_some() {
        return Ok(GridChoice::new(None, SizeReason::Kept));
    }
    if let Some(shape) = given
        && shape != SINGLE
    {
        let message =
            format!("the grid is {shape:?}, but a loop with no block loop around it runs in one block");
        return Err(site.op.error(message));
    }
    Ok(GridChoice::new(None, SizeReason::NoBlockLoop))
}

/// The grid of an existing kernel that has block loops. It follows the loops, unless something
/// ties it to the size that it has.
fn grid_of_kernel<'a>(
    site: Site<'a>,
    kernel: Kernel<'a>,
    code: &Code<'a>,
    request: &GridRequest,
    summaries: &mut Summaries<'a>,
) -> Result<GridChoice<'a>, Diagnostic<'a>> {
    let existing = kernel.grid();
    let ties = Ties::of(site, kernel, code, summaries);
    if let Some(given) = request.shape
        && Some(given) != existing
        && (ties.effect.is_some() || ties.is_fixed)
    {
        return Err(refuse_resize(site, "grid", given, ties.effect.unwrap_or(site.op)));
    }
    if let Some(waiter) = ties.waiter
        && request.shape.or(existing) != Some(SINGLE)
    {
        return Err(waiter.error(
            "this must wait for all blocks of the grid, which cannot wait for each other: use separate launches",
        ));
    }
    if request.shape.is_some() {
        return Ok(GridChoice::new(request.shape, SizeReason::Given));
    }

    let tied_code = ties.effect.or(ties.waiter);
    if !ties.is_fixed && tied_code.is_none() {
        let shape = grid_for_all_loops(&code.nest, request)?;
        return Ok(GridChoice::new(Some(shape), SizeReason::BlockForEachIteration));
    }
    if existing.is_none() {
        return Err(site.op.error("mapping a block loop here needs a grid size that is a positive constant"));
    }
    let mut choice = GridChoice::new(existing, SizeReason::KeptForOtherCode);
    if let Some(cause) = tied_code
        && existing == Some(SINGLE)
    {
        let message = "the block loops of this launch run in one block, to keep their order with other code";
        choice.warning = Some(site.op.error(message).note(cause.location(), "such as this"));
    }
    Ok(choice)
}

/// What ties a kernel to the grid that it has.
struct Ties<'a> {
    /// Whether the grid is not ours to change: a function's is its callers', and a clustered one must
    /// suit its clusters.
    is_fixed: bool,
    /// A write outside the block loops, which happens once for each block.
    effect: Option<Op<'a>>,
    /// Code that depends on what other blocks did, and so only works in a grid of one block.
    waiter: Option<Op<'a>>,
}

impl<'a> Ties<'a> {
    fn of(site: Site<'a>, kernel: Kernel<'a>, code: &Code<'a>, summaries: &mut Summaries<'a>) -> Self {
        let has_one_block = kernel.grid() == Some(SINGLE);
        let surroundings = if has_one_block { Surroundings::Sequential } else { Surroundings::OnEveryBlock };
        let waiter = order_between_blocks(&code.body, &code.nest.block_loops, surroundings);
        Self {
            is_fixed: !kernel.is_launch() || kernel.has_clusters(),
            effect: site.ops_outside_block_loops().into_iter().find(|&op| summaries.of(op).writes),
            waiter: waiter.map(|id| code.nest.op(id)),
        }
    }
}

/// A constant grid that is as wide, along each axis, as any block loop of a launch wants.
fn grid_for_all_loops<'a>(nest: &Nest<'a>, request: &GridRequest) -> Result<[u64; 3], Diagnostic<'a>> {
    // A shape that is folded for one loop would not suit another.
    let request = GridRequest { may_fold: request.may_fold && nest.block_loops.len() == 1, ..*request };
    let mut widest = SINGLE;
    for &id in &nest.block_loops {
        let sizes = plan_loop(nest.block_loop(id), &request)?.sizes;
        let dynamic_axes = sizes.iter().filter(|size| size.is_dynamic).count();
        for (widest, size) in widest.iter_mut().zip(sizes) {
            let wanted = if size.is_dynamic { size.most.min(usual_blocks(dynamic_axes)) } else { size.most };
            *widest = wanted.max(*widest);
        }
    }
    Ok(widest)
}

/// A count that is computed inside a launch cannot size its grid. Each of this many such axes gets
/// a size that makes 4096 blocks in all.
fn usual_blocks(dynamic_axes: usize) -> u64 {
    match dynamic_axes {
        1 => 4096,
        2 => 64,
        _ => 16,
    }
}

fn plan_loop<'a>(forall: &Forall<'a>, request: &GridRequest) -> Result<GridPlan, Diagnostic<'a>> {
    let mapping = forall.mapping.as_ref().expect("a block loop has a mapping");
    plan_grid(mapping, request).map_err(|message| forall.op.error(message))
}
