//! Creating a launch for a loop on the host, and spreading block loops over a grid.

use crate::{
    distribute::{Distribution, all_of, build_total},
    forall::Forall,
    ids::Hardware,
    launch::{Kernel, create_launch},
    mixed::MixedExt,
    planning::{GridLoop, Planned},
    site::SINGLE,
};
use warpbound_analysis::views::Mixed;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{IdKind, OpKind, Predicate, prelude::*};
use warpbound_plan::GridPlan;

/// Moves a loop from the host into a launch of its own.
pub fn launch_around<'a>(planned: &Planned<'a>) -> Kernel<'a> {
    let mut at = Builder::before(planned.site.op);
    // A loop on the host has at most one block loop to spread: itself.
    let grid = match planned.grid.loops.first() {
        Some(GridLoop { id, plan }) => HostGrid::build(at, planned.nest.block_loop(*id), plan),
        None => HostGrid { sizes: [Mixed::ONE; 3], has_blocks: None },
    };
    // An empty grid is not launched.
    if let Some(condition) = grid.has_blocks {
        at = at.when(condition);
    }
    let grid = grid.sizes.map(|size| size.materialize(at));
    let block = planned.threads.shape().unwrap_or(SINGLE).map(|size| at.index(size as i64));
    let launch = create_launch(at, grid, block);
    Builder::at_start(launch.body(), at.location).take(planned.site.op);
    Kernel::of(launch)
}

/// A grid, as the host computes it.
struct HostGrid<'a> {
    sizes: [Mixed<'a>; 3],
    /// Whether no size is zero; `None` if none can be.
    has_blocks: Option<Value<'a>>,
}

impl<'a> HostGrid<'a> {
    /// A run-time size is the loop's count, clamped to the chip's limit.
    fn build(at: Builder<'a>, forall: &Forall<'a>, plan: &GridPlan) -> Self {
        let mut sizes = plan.sizes.map(|size| Mixed::Constant(size.most as i64));
        if plan.sizes.iter().all(|size| !size.is_dynamic) {
            return Self { sizes, has_blocks: None };
        }
        let counts = forall.build_counts(at);
        let mut conditions = Vec::new();
        for (along, axis) in plan.layout.axes.iter().enumerate() {
            let planned = plan.sizes[along];
            if !planned.is_dynamic {
                continue;
            }
            let mut size = build_total(at, axis, &counts).materialize(at);
            if axis.count.min == 0 {
                conditions.push(at.compare(Predicate::Ne, size, at.index(0)));
            }
            if axis.count.max > planned.most {
                size = at.with_constant(OpKind::ArithMinui, size, planned.most as i64);
            }
            sizes[along] = Mixed::Dynamic(size);
        }
        Self { sizes, has_blocks: all_of(at, conditions) }
    }
}

/// Replaces a block loop by the iterations of the block that runs it.
pub fn spread_block_loop(forall: &Forall<'_>, plan: &GridPlan) {
    let hardware = Hardware {
        shape: plan.sizes.map(|size| size.most),
        is_dynamic: plan.sizes.map(|size| size.is_dynamic),
        kind: IdKind::Block,
        relied_warp_size: None,
    };
    Distribution { hardware, layout: &plan.layout, parent_width: None, narrowing: None }.replace(forall);
}
