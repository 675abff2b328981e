//! Carrying out the plan of a block: barriers, buffers, once-only code and loops.

use crate::{
    buffers::{Buffer, Copies},
    distribute::{Distribution, Narrowing},
    forall::Forall,
    ids::Hardware,
    launch::Kernel,
    once::Once,
    read::{Item, Nest, Subject, WarpProducts},
    reductions::{SharedReduction, Threads},
};
use warpbound_analysis::ranges::WARP_SIZE;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{IdKind, OpKind, Predicate, gpu, memref, neutral::named_barrier, prelude::*, simt};
use warpbound_plan::{BarrierKind, BlockPlan, NodeId, Placement, Team, Unit};

/// Rewrites all of `kernel` but its block loops.
pub fn rewrite_threads<'a>(kernel: Kernel<'a>, nest: &Nest<'a>, plan: &BlockPlan, warp_size: u64) {
    let op = kernel.op();
    // Lowering refuses a chip with another warp size than the one recorded.
    let relied_warp_size = plan.relies_on_warp_size.then_some(warp_size);
    if let Some(size) = relied_warp_size {
        op.set_attr(WARP_SIZE, op.context().i64(size as i64));
    }
    let hardware =
        Hardware { shape: plan.shape, is_dynamic: [false; 3], kind: IdKind::Thread, relied_warp_size };
    let rewriter = Rewriter { kernel, plan, hardware, warp_size };

    // Barriers first, while each node's first op is still in its place.
    for item in nest.items() {
        if let Some(barrier) = plan.barriers.get(&item.id) {
            rewriter.meet(Builder::before(item.op), barrier.kind);
        }
    }
    // Every buffer gets a fixed place, which is never freed.
    for dealloc in op.find_all::<memref::Dealloc>() {
        dealloc.erase();
    }
    for item in nest.items() {
        let Some(&placement) = plan.placements.get(&item.id) else { continue };
        match &item.subject {
            Subject::Buffer(buffer) => rewriter.share_buffer(buffer, placement.team),
            Subject::Once(once) => rewriter.guard_once(once, placement),
            Subject::Loop(forall) => rewriter.spread_loop(item.id, forall, placement.team),
            Subject::Reduction(reduction) => rewriter.share_reduction(item, reduction, placement),
            Subject::Code | Subject::Cooperative => {}
        }
    }
    for products in &nest.products {
        rewriter.share_products(products);
    }
    for buffer in &nest.private_buffers {
        buffer.move_to_private(op);
    }
}

/// What each step of the rewrite needs.
struct Rewriter<'a, 'p> {
    kernel: Kernel<'a>,
    plan: &'p BlockPlan,
    hardware: Hardware,
    warp_size: u64,
}

impl<'a> Rewriter<'a, '_> {
    /// Creates a barrier.
    fn meet(&self, at: Builder<'a>, kind: BarrierKind) {
        match kind {
            BarrierKind::Block => {
                gpu::Barrier::new(at).build();
            }
            BarrierKind::Warp => {
                let all_lanes = u64::MAX >> (u64::from(u64::BITS) - self.warp_size);
                simt::SyncLanes::new(at, at.int(at.context.int(u64::BITS), all_lanes as i64)).build();
            }
            BarrierKind::Named => {
                let i32 = at.context.int(i32::BITS);
                let width = Unit::Warpgroup.width(self.warp_size);
                let warpgroup = self.hardware.unit_id(at, width);
                // Barrier 0 is the block's.
                let name = at.with_constant(OpKind::ArithAddi, warpgroup, 1);
                named_barrier(at, at.resize_unsigned(name, i32), at.int(i32, width as i64));
            }
        }
    }

    fn share_buffer(&self, buffer: &Buffer<'a>, team: Team) {
        let copies = (team.copies > 1).then(|| self.copies(Builder::before(buffer.op), team));
        buffer.move_to_shared(self.kernel, copies);
    }

    fn guard_once(&self, once: &Once<'a>, placement: Placement) {
        let team = placement.team;
        // A team of one thread runs the code once as it is.
        let Some(meeting) = placement.meeting else { return };
        let at = Builder::before(once.first_op());
        let is_leader = self.is_leader(at, team);
        let copies = once.shares_results().then(|| self.copies(at, team));

        let mut guarded = once.guard(is_leader);
        if let Some(copies) = copies {
            self.meet(guarded.after, meeting);
            guarded.share_results(self.kernel, copies);
        }
        guarded.finish();
    }

    fn is_leader(&self, at: Builder<'a>, team: Team) -> Value<'a> {
        at.compare(Predicate::Eq, self.hardware.id_within(at, self.width(team)), at.index(0))
    }

    /// With no whole warp, the products stay as they are, and their writes happen once.
    fn share_products(&self, found: &WarpProducts<'a>) {
        if found.have_warp(self.plan) {
            return found.products.rewrite(self.kernel.op());
        }
        let Some(placement) = self.plan.placements.get(&found.node) else { return };
        for write in found.products.writes() {
            let at = Builder::before(write);
            at.when(self.is_leader(at, placement.team)).take(write);
        }
    }

    fn share_reduction(&self, item: &Item<'a>, reduction: &SharedReduction<'a>, placement: Placement) {
        // A team of one thread runs the loop as it is.
        let (Some(&sharing), Some(meeting)) = (self.plan.sharings.get(&item.id), placement.meeting) else {
            return;
        };
        let at = Builder::before(item.op);
        let width = if sharing.is_repeated { Some(sharing.threads) } else { self.width(placement.team) };
        let copies = self.copies(at, placement.team);
        reduction.replace(&Threads {
            kernel: self.kernel,
            sharing,
            id: self.hardware.id_within(at, width),
            teams: copies.count,
            team: copies.own,
            meet: &|at| self.meet(at, meeting),
        });
    }

    fn spread_loop(&self, id: NodeId, forall: &Forall<'a>, parent: Team) {
        // A block loop has no layout here, and nor has a loop that runs in sequence.
        let Some(layout) = self.plan.layouts.get(&id) else { return };
        let first_warp = Narrowing { working: self.warp_size, width: layout.unit.width(self.warp_size) };
        let distribution = Distribution {
            hardware: self.hardware,
            layout,
            parent_width: self.width(parent),
            narrowing: self.plan.narrowed.contains(&id).then_some(first_warp),
        };
        distribution.replace(forall);
    }

    /// A copy for each such team. Computes the number of this thread's.
    fn copies(&self, at: Builder<'a>, team: Team) -> Copies<'a> {
        let own = match self.width(team) {
            Some(width) => self.hardware.unit_id(at, width),
            None => at.index(0),
        };
        Copies { count: team.copies, own }
    }

    /// How many threads apart the teams are; `None` for the block.
    fn width(&self, team: Team) -> Option<u64> {
        (team.unit != Unit::Block).then(|| team.unit.width(self.warp_size))
    }
}
