//! What a mapping decided, as data that outlives the IR.

use crate::{
    planning::Planned,
    read::{Item, Subject},
};
use std::cmp::Reverse;
use warpbound_ir::{Op, Position};
use warpbound_matrix::ProductReport;
use warpbound_plan::{BarrierKind, BlockPlan, Dim, Layout, Mapping, Placement, Team, Unit};

/// On a launch, and then its kernel: the position of its [`Report`].
pub const REPORT_INDEX: &str = "wb.report";

/// On an outermost mapped loop: a number by which whoever wrote the loop finds its [`Report`].
pub const LABEL: &str = "wb.label";

/// One kernel.
pub struct Report {
    /// The [`LABEL`] of its nest.
    pub label: Option<usize>,
    /// Why the grid is what it is.
    pub grid_reason: &'static str,
    /// Why the block is what it is.
    pub block_reason: &'static str,
    /// Its loops, in source order.
    pub loops: Vec<LoopReport>,
    /// Its barriers.
    pub barriers: Vec<BarrierReport>,
    /// Its shared buffers.
    pub buffers: Vec<BufferReport>,
    /// The matrix products in its warps' iterations.
    pub products: Vec<ProductReport>,
}

/// One mapped loop.
pub struct LoopReport {
    /// Where it is.
    pub position: Option<Position>,
    /// Its mapping and counts.
    pub mapping: Mapping,
    /// How it is spread; `None` if it runs in sequence.
    pub layout: Option<Layout>,
    /// The threads that it is spread over; `None` for the grid.
    pub parent: Option<Team>,
    /// Whether only the first warp of each warpgroup works.
    pub is_narrowed: bool,
}

/// One barrier.
pub struct BarrierReport {
    /// Who meets.
    pub kind: BarrierKind,
    /// The kind of dependence.
    pub reason: String,
    /// The code that must finish.
    pub from: Option<Position>,
    /// The code that waits.
    pub to: Option<Position>,
}

/// One use of shared memory.
pub struct BufferReport {
    /// The allocation, or the code whose results it carries.
    pub position: Option<Position>,
    /// Whether it carries results.
    pub holds_results: bool,
    /// The unit that has one.
    pub unit: Unit,
    /// The bytes of one.
    pub bytes: u64,
    /// How many a block has.
    pub copies: u64,
}

impl Report {
    /// Describes a plan that has not been carried out yet.
    pub(crate) fn of(planned: &Planned<'_>) -> Self {
        let threads = planned.threads.mapped();
        let grid_reason = planned.grid.reason.text();
        let block_reason = threads.map_or("", |threads| threads.reason.text());
        let label = planned.site.op.int(LABEL).and_then(|label| usize::try_from(label).ok());
        let mut report = Self {
            label,
            grid_reason,
            block_reason,
            loops: Vec::new(),
            barriers: Vec::new(),
            buffers: Vec::new(),
            products: Vec::new(),
        };
        let Some(threads) = threads else { return report };
        for item in planned.nest.items() {
            report.add(item, &threads.plan, planned);
        }
        for found in &planned.nest.products {
            let reports = found.products.reports.iter().cloned();
            if found.have_warp(&threads.plan) {
                report.products.extend(reports);
            } else {
                report
                    .products
                    .extend(reports.map(|product| product.unshared("the block has no whole warp")));
            }
        }
        // Of loops that share a position, the outer comes first.
        report.loops.sort_by_key(|mapped| {
            let place = mapped.position.as_ref().map(|position| (position.line, position.column));
            (place, Reverse(mapped.mapping.unit))
        });
        report
    }

    /// Adds what the plan decided for one node.
    fn add(&mut self, item: &Item<'_>, plan: &BlockPlan, planned: &Planned<'_>) {
        let Some(placement) = plan.placements.get(&item.id) else { return };
        let team = placement.team;
        if let Some(barrier) = plan.barriers.get(&item.id) {
            let dependence = barrier.reason;
            self.barriers.push(BarrierReport {
                kind: barrier.kind,
                reason: dependence.to_string(),
                from: position(planned.nest.op(dependence.from)),
                to: position(planned.nest.op(dependence.to)),
            });
        }
        match &item.subject {
            Subject::Buffer(buffer) => self.buffers.push(BufferReport::new(item.op, team, buffer.bytes)),
            Subject::Once(once) if once.shares_results() => {
                let reason = "one thread's result is handed to the others";
                self.add_results(item.op, *placement, once.shared_bytes(), reason);
            }
            Subject::Reduction(reduction) => {
                let Some(sharing) = plan.sharings.get(&item.id) else { return };
                let dims = vec![Dim { place: 0, count: reduction.count() }];
                let mapping = Mapping { unit: Unit::Thread, is_linear: true, dims, mask: None };
                self.loops.push(LoopReport {
                    position: position(item.op),
                    layout: Layout::over_flat_id(&mapping, sharing.threads, sharing.lanes).ok().flatten(),
                    mapping,
                    parent: Some(team),
                    is_narrowed: false,
                });
                if sharing.slots() > 0 {
                    let reason = "the partial results of a reduction are joined";
                    self.add_results(item.op, *placement, sharing.slots() * reduction.bytes, reason);
                }
            }
            Subject::Loop(forall) => {
                let Some(mapping) = forall.mapping.clone() else { return };
                let on_grid = planned.grid.plan_of(item.id).map(|grid| &grid.layout);
                self.loops.push(LoopReport {
                    position: position(item.op),
                    mapping,
                    layout: on_grid.or(plan.layouts.get(&item.id)).cloned(),
                    parent: if on_grid.is_some() { None } else { Some(team) },
                    is_narrowed: plan.narrowed.contains(&item.id),
                });
            }
            Subject::Once(_) | Subject::Code | Subject::Cooperative => {}
        }
    }

    /// Adds the shared memory and the barrier through which the threads get the results of `op`.
    fn add_results(&mut self, op: Op<'_>, placement: Placement, bytes: u64, reason: &str) {
        let Some(kind) = placement.meeting else { return };
        self.buffers
            .push(BufferReport { holds_results: true, ..BufferReport::new(op, placement.team, bytes) });
        self.barriers.push(BarrierReport {
            kind,
            reason: reason.into(),
            from: position(op),
            to: position(op),
        });
    }
}

impl BufferReport {
    fn new(op: Op<'_>, team: Team, bytes: u64) -> Self {
        Self { position: position(op), holds_results: false, unit: team.unit, bytes, copies: team.copies }
    }
}

fn position(op: Op<'_>) -> Option<Position> {
    op.location().position()
}
