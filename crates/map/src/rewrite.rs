//! Carries out a plan. Nothing here can fail.

use crate::{
    Hardware, Kernel, Options, WARP_SIZE, create_launch,
    forall::{self, PARALLEL, value},
    ids::total,
    launch::POSTPONED_BLOCK,
    read::Item,
    sequentialize_all,
    site::Planned,
};
use warpbound_ir::{Builder, Op};
use warpbound_ops::IdKind;
use warpbound_ops::{Predicate, prelude::*};
use warpbound_plan::{BarrierKind, BlockPlan, GridPlan, NodeId, Team, Unit};

/// Rewrites one site. Returns its launch or kernel, unless it was an empty loop.
pub fn apply<'a>(mut planned: Planned<'a>, options: &Options) -> Option<Op<'a>> {
    planned.warning.take().into_iter().for_each(|warning| warning.warn());
    let (site, nest) = (planned.site, &planned.nest);
    if nest.empty_loops.contains(&site) {
        site.erase();
        return None;
    }
    let block = planned.block.as_ref().map(|plan| plan.shape);
    let kernel =
        if forall::is_forall(site) { launch_around(&planned, block.unwrap_or([1; 3])) } else { Kernel(site) };
    if !forall::is_forall(site) && kernel.is_launch() {
        kernel.set_sizes(planned.grid, planned.postponed_block.map(|_| [1; 3]).or(block));
        if let Some(shape) = planned.postponed_block {
            site.set_attr(POSTPONED_BLOCK, site.context().i64s(&shape.map(|size| size as i64)));
        } else if block.is_some() {
            site.remove_attr(POSTPONED_BLOCK);
        }
    }

    let threads = planned.block.as_ref().map(|plan| Threads::new(kernel, plan, options.lanes()));
    if let Some(threads) = &threads {
        // Barriers first, while each node's first op is still in its place.
        for (id, (op, _)) in nest.items.iter().enumerate().map(|(i, item)| (NodeId(i as u32), item)) {
            if let Some(barrier) = threads.plan.barriers.get(&id) {
                threads.meet(Builder::before(*op), barrier.kind);
            }
        }
        kernel.0.find(|op| op.name() == "memref.dealloc").into_iter().for_each(Op::erase);
        nest.items.iter().enumerate().for_each(|(i, (_, item))| threads.rewrite(NodeId(i as u32), item));
        nest.private.iter().for_each(|buffer| buffer.privatize(kernel.0));
    }
    for (id, plan) in &planned.grids {
        let Item::Loop(found) = &nest.items[id.0 as usize].1 else { continue };
        let (found, at) = (found.refreshed(), Builder::before(found.op));
        let blocks = Hardware {
            shape: plan.sizes.map(|size| size.most),
            is_dynamic: plan.sizes.map(|size| size.is_dynamic),
            kind: IdKind::Block,
            relied_warp_size: None,
        };
        let (inside, positions) = blocks.distribute(at, &plan.layout, None, &found.counts(at), None);
        found.inline_iteration(inside, &positions);
    }
    nest.empty_loops.iter().for_each(|op| op.erase());
    // The grid is taken, so a later step must not spread the block loops that were inside.
    kernel.0.find(|op| forall::unit_of(op) == Some(Unit::Block)).into_iter().for_each(|op| {
        op.remove_attr("mapping");
        op.set_attr(PARALLEL, op.context().unit());
    });
    if threads.is_some() {
        sequentialize_all(kernel.0);
        kernel.0.find(|op| op.old_dialect() == "scf").into_iter().for_each(|op| op.remove_attr(PARALLEL));
    }
    Some(kernel.0)
}

/// Moves a loop from the host into a new launch.
fn launch_around<'a>(planned: &Planned<'a>, block: [u64; 3]) -> Kernel<'a> {
    let mut at = Builder::before(planned.site);
    let mut grid = [Ok(1); 3];
    if let Some((id, GridPlan { sizes, layout })) = planned.grids.first()
        && let Item::Loop(found) = &planned.nest.items[id.0 as usize].1
    {
        grid = sizes.map(|size| Ok(size.most as i64));
        let counts = if sizes.iter().any(|size| size.is_dynamic) { found.counts(at) } else { Vec::new() };
        let mut has_work = Vec::new();
        for (d, axis) in layout.axes.iter().enumerate().filter(|&(d, _)| sizes[d].is_dynamic) {
            let count = value(at, total(at, axis, &counts));
            has_work.extend((axis.count.min == 0).then(|| at.compare(Predicate::Ne, count, at.index(0))));
            grid[d] = Err(if axis.count.max > sizes[d].most {
                at.old_with_constant("arith.minui", count, sizes[d].most as i64)
            } else {
                count
            });
        }
        at = has_work
            .into_iter()
            .reduce(|a, b| at.old_binary("arith.andi", a, b))
            .map_or(at, |condition| at.when(condition));
    }
    let launch = create_launch(at, grid.map(|size| value(at, size)), block.map(|size| at.index(size as i64)));
    Builder::at_start(launch.body(), at.location).take(planned.site);
    Kernel(launch)
}

struct Threads<'a, 'p> {
    kernel: Kernel<'a>,
    plan: &'p BlockPlan,
    ids: Hardware,
    warp_size: u64,
}

impl<'a, 'p> Threads<'a, 'p> {
    fn new(kernel: Kernel<'a>, plan: &'p BlockPlan, warp_size: u64) -> Self {
        let relied_warp_size = plan.relies_on_warp_size.then_some(warp_size);
        if plan.relies_on_warp_size {
            kernel.0.set_attr(WARP_SIZE, kernel.0.context().i64(warp_size as i64));
        }
        Self {
            kernel,
            plan,
            warp_size,
            ids: Hardware {
                shape: plan.shape,
                is_dynamic: [false; 3],
                kind: IdKind::Thread,
                relied_warp_size,
            },
        }
    }

    /// How many threads apart the teams are; `None` for the block.
    fn width(&self, team: Team) -> Option<u64> {
        (team.unit != Unit::Block).then(|| team.unit.width(self.warp_size))
    }

    fn meet(&self, at: Builder<'a>, kind: BarrierKind) {
        let (i32, i64) = (at.context.int(32), at.context.int(64));
        let barrier = match kind {
            BarrierKind::Block => at.op("gpu.barrier", &[]),
            BarrierKind::Warp => {
                at.op("simt.sync_lanes", &[at.int(i64, (u64::MAX >> (64 - self.warp_size)) as i64)])
            }
            BarrierKind::Named => {
                // Barrier 0 is the block's.
                let width = Unit::Warpgroup.width(self.warp_size);
                let name =
                    at.resize_unsigned(at.old_with_constant("arith.addi", self.ids.unit(at, width), 1), i32);
                at.old_grouped("nvvm.barrier", &[&[name], &[at.int(i32, width as i64)], &[]])
            }
        };
        barrier.build();
    }

    fn rewrite(&self, id: NodeId, item: &Item<'a>) {
        let Some(placement) = self.plan.placements.get(&id) else { return };
        let team = placement.team;
        let team_number =
            |at: Builder<'a>| self.width(team).map_or_else(|| at.index(0), |width| self.ids.unit(at, width));
        match (item, placement.meeting) {
            (Item::Buffer(buffer), _) => {
                buffer.share(self.kernel, team.copies, || team_number(Builder::before(buffer.op)))
            }
            (Item::Once(once), Some(meeting)) => {
                let at = Builder::before(once.ops[0]);
                let is_leader = at.compare(Predicate::Eq, self.ids.within(at, self.width(team)), at.index(0));
                once.guard(
                    self.kernel,
                    is_leader,
                    || team_number(at),
                    team.copies,
                    |at| self.meet(at, meeting),
                );
            }
            (Item::Loop(found), _) => {
                let Some(Some(layout)) = self.plan.loops.get(&id) else { return };
                let (found, at) = (found.refreshed(), Builder::before(found.op));
                let narrowed = self
                    .plan
                    .narrowed
                    .contains(&id)
                    .then(|| (self.warp_size, layout.unit.width(self.warp_size)));
                let (inside, positions) =
                    self.ids.distribute(at, layout, self.width(team), &found.counts(at), narrowed);
                found.inline_iteration(inside, &positions);
            }
            _ => {}
        }
    }
}
