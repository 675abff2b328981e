//! Joins the passes' reports into an explanation.

use super::{Barrier, IdRange, Kernel, Loop, Product, SharedBuffer, SourceLoop, WideMath, picture::Picture};
use crate::{
    Position,
    manifest::{self, Formula, Launch},
};
use warpbound_driver::{IdReport, KernelReport};
use warpbound_indices::Wide;
use warpbound_map::{BarrierReport, BufferReport, LoopReport, ProductReport, Report};
use warpbound_plan::{BarrierKind, Layout, Unit};
use warpbound_schedule::Decision;

/// `mapping` is `None` for a kernel that had no mapped loops.
pub fn kernel(
    described: &manifest::Kernel,
    report: &KernelReport,
    mapping: Option<&Report>,
    warp_size: u64,
) -> Kernel {
    let reason_without_loops = if described.launches.is_empty() {
        "as declared; this module has no launch of it"
    } else {
        "as the source launches it"
    };
    let grid_reason = mapping.map_or(reason_without_loops, |mapping| mapping.grid_reason);
    let block_reason = mapping.map_or(reason_without_loops, |mapping| mapping.block_reason);
    let mut kernel = Kernel {
        name: described.name.clone(),
        location: place(&report.position),
        fusion: None,
        grid: sizes(described.grid, &described.launches, |launch| &launch.grid),
        grid_reason: grid_reason.into(),
        block: sizes(described.block, &described.launches, |launch| &launch.block),
        block_reason: block_reason.into(),
        ids: report.ids.iter().map(id_range).collect(),
        loops: Vec::new(),
        products: Vec::new(),
        barriers: Vec::new(),
        shared_bytes: described.shared_bytes + described.arena_bytes,
        shared_buffers: Vec::new(),
        wide_math: report.wide.iter().map(wide_math).collect(),
    };
    if let Some(mapping) = mapping {
        let block = described.block.unwrap_or([1; 3]);
        kernel.loops = mapping.loops.iter().map(|report| mapped_loop(report, block, warp_size)).collect();
        kernel.products = mapping.products.iter().map(product).collect();
        kernel.barriers = mapping.barriers.iter().map(barrier).collect();
        kernel.shared_buffers = mapping.buffers.iter().map(shared_buffer).collect();
    }
    kernel
}

/// What offloading made of a loop.
pub fn source_loop(decision: &Decision) -> SourceLoop {
    SourceLoop {
        location: place(&decision.position),
        op: decision.op.clone(),
        is_spread: decision.is_spread(),
        outcome: decision.to_string(),
    }
}

/// A grid or block: the constant one, or else the formulas of the only launch.
fn sizes(
    constant: Option<[u64; 3]>,
    launches: &[Launch],
    of_launch: fn(&Launch) -> &[Formula; 3],
) -> [Formula; 3] {
    match (constant, launches) {
        (Some(sizes), _) => sizes.map(|size| Formula::Constant(size as i64)),
        (None, [only]) => of_launch(only).clone(),
        (None, _) => [const { Formula::Unknown }; 3],
    }
}

pub fn place(position: &Option<Position>) -> Option<String> {
    position.as_ref().map(ToString::to_string)
}

fn id_range(report: &IdReport) -> IdRange {
    IdRange {
        name: report.id.to_string(),
        min: report.range.lo as u64,
        max: report.range.hi as u64,
        source: report.source.to_string(),
    }
}

fn wide_math(wide: &Wide) -> WideMath {
    WideMath { location: place(&wide.position), op: wide.op.clone(), reason: wide.cause.to_string() }
}

fn product(report: &ProductReport) -> Product {
    let ProductReport { position, op, sizes, instruction, outcome } = report.clone();
    Product { location: place(&position), op, sizes, instruction, outcome }
}

fn barrier(report: &BarrierReport) -> Barrier {
    let scope = match report.kind {
        BarrierKind::Block => Unit::Block,
        BarrierKind::Named => Unit::Warpgroup,
        BarrierKind::Warp => Unit::Warp,
    };
    Barrier {
        scope: scope.to_string(),
        dependence: report.reason.clone(),
        from: place(&report.from),
        to: place(&report.to),
    }
}

fn shared_buffer(report: &BufferReport) -> SharedBuffer {
    SharedBuffer {
        location: place(&report.position),
        holds_results: report.holds_results,
        unit: report.unit.to_string(),
        bytes: report.bytes,
        copies: report.copies,
    }
}

fn mapped_loop(report: &LoopReport, block: [u64; 3], warp_size: u64) -> Loop {
    // A loop that has no layout runs in sequence, on the one unit that it is in.
    let layout = report.layout.as_ref();
    let active_units = layout.map_or(1, Layout::active_units);
    let available_units = layout.map_or(1, Layout::available_units);
    let idle_threads = match report.parent {
        None => (available_units - active_units).saturating_mul(block.iter().product()),
        Some(_) if layout.is_none() => 0,
        Some(parent) => {
            let working = if report.is_narrowed { warp_size } else { report.mapping.unit.width(warp_size) };
            parent.threads - active_units * working
        }
    };
    let is_over_grid = report.parent.is_none();
    let picture = match layout {
        Some(layout) if !is_over_grid => Picture::of(&report.mapping, layout, block),
        _ => Picture::default(),
    };
    Loop {
        location: place(&report.position),
        unit: report.mapping.unit.to_string(),
        within: report.parent.map_or("grid".into(), |parent| parent.unit.to_string()),
        counts: report.mapping.counts().map(|count| count.constant()).collect(),
        active_units,
        available_units,
        idle_threads,
        strides: layout.is_none_or(|layout| layout.strides()),
        is_narrowed: report.is_narrowed,
        is_over_grid,
        picture,
    }
}
