//! What a mapping decided, as data that outlives the IR.

use crate::{read::Item, site::Planned};
use warpbound_ir::Position;
use warpbound_plan::{BarrierKind, Layout, Mapping, NodeId, Team, Unit};

/// On a launch, and then its kernel: the position of its [`Report`].
pub const REPORT_INDEX: &str = "wb.report";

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
    /// The code that must finish, and the code that waits.
    pub between: [Option<Position>; 2],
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

/// One kernel.
pub struct Report {
    /// Why the grid and the block are what they are.
    pub reasons: [&'static str; 2],
    /// Its loops, in source order.
    pub loops: Vec<LoopReport>,
    /// Its barriers.
    pub barriers: Vec<BarrierReport>,
    /// Its shared buffers.
    pub buffers: Vec<BufferReport>,
}

impl Report {
    pub(crate) fn of(planned: &Planned<'_>) -> Self {
        let mut report =
            Self { reasons: planned.reasons, loops: Vec::new(), barriers: Vec::new(), buffers: Vec::new() };
        let Some(plan) = &planned.block else { return report };
        let position = |id: NodeId| planned.nest.items[id.0 as usize].0.location().position();
        for (id, (_, item)) in planned.nest.items.iter().enumerate().map(|(i, item)| (NodeId(i as u32), item))
        {
            let Some(placement) = plan.placements.get(&id) else { continue };
            let team = placement.team;
            let buffer = |bytes, holds_results| BufferReport {
                position: position(id),
                holds_results,
                unit: team.unit,
                bytes,
                copies: team.copies,
            };
            report.barriers.extend(plan.barriers.get(&id).map(|barrier| BarrierReport {
                kind: barrier.kind,
                reason: barrier.reason.to_string(),
                between: [barrier.reason.from, barrier.reason.to].map(position),
            }));
            match (item, placement.meeting) {
                (Item::Buffer(found), _) => report.buffers.push(buffer(found.bytes, false)),
                (Item::Once(once), Some(kind)) if once.shared_bytes > 0 => {
                    report.buffers.push(buffer(once.shared_bytes, true));
                    let reason = "one thread's result is handed to the others".into();
                    report.barriers.push(BarrierReport {
                        kind,
                        reason,
                        between: [position(id), position(id)],
                    });
                }
                (Item::Loop(found), _) => {
                    let grid = planned.grids.iter().find(|grid| grid.0 == id);
                    report.loops.extend(found.mapping.clone().map(|mapping| LoopReport {
                        position: position(id),
                        mapping,
                        layout:
                            grid.map(|grid| grid.1.layout.clone()).or_else(|| plan.loops.get(&id)?.clone()),
                        parent: grid.is_none().then_some(team),
                        is_narrowed: plan.narrowed.contains(&id),
                    }));
                }
                _ => {}
            }
        }
        report.loops.sort_by_key(|found| {
            (found.position.as_ref().map(|at| (at.line, at.column)), std::cmp::Reverse(found.mapping.unit))
        });
        report
    }
}
