//! Joins the passes' reports into an explanation.

use super::{Barrier, IdRange, Kernel, Loop, SharedBuffer, WideMath, svg::Picture};
use crate::{
    Position,
    manifest::{self, Formula},
};
use warpbound_driver::{KernelReport, Lowered};
use warpbound_map::LoopReport;
use warpbound_plan::{BarrierKind, Unit};

fn place(position: &Option<Position>) -> Option<String> {
    position.as_ref().map(ToString::to_string)
}

pub fn kernel(
    described: &manifest::Kernel,
    report: &KernelReport,
    lowered: &Lowered,
    warp_size: u64,
) -> Kernel {
    let mapping = report.mapping.and_then(|i| lowered.mappings.get(i));
    let sizes = |constant: Option<[u64; 3]>, launched: fn(&manifest::Launch) -> &[Formula; 3]| match (
        constant,
        &described.launches[..],
    ) {
        (Some(sizes), _) => sizes.map(|size| Formula::Constant(size as i64)),
        (None, [only]) => launched(only).clone(),
        (None, _) => [Formula::Unknown, Formula::Unknown, Formula::Unknown],
    };
    let as_written = if described.launches.is_empty() {
        "as declared; this module has no launch of it"
    } else {
        "as the source launches it"
    };
    let [grid_reason, block_reason] =
        mapping.map_or([as_written; 2], |mapping| mapping.reasons).map(String::from);
    let block = described.block.unwrap_or([1; 3]);
    let barrier = |found: &warpbound_map::BarrierReport| Barrier {
        scope: match found.kind {
            BarrierKind::Block => Unit::Block,
            BarrierKind::Named => Unit::Warpgroup,
            BarrierKind::Warp => Unit::Warp,
        }
        .to_string(),
        dependence: found.reason.clone(),
        from: place(&found.between[0]),
        to: place(&found.between[1]),
    };
    let buffer = |found: &warpbound_map::BufferReport| SharedBuffer {
        location: place(&found.position),
        holds_results: found.holds_results,
        unit: found.unit.to_string(),
        bytes: found.bytes,
        copies: found.copies,
    };
    Kernel {
        name: described.name.clone(),
        location: place(&report.position),
        grid: sizes(described.grid, |launch| &launch.grid),
        grid_reason,
        block: sizes(described.block, |launch| &launch.block),
        block_reason,
        ids: report
            .ids
            .iter()
            .map(|id| IdRange {
                name: id.id.to_string(),
                min: id.range.lo as u64,
                max: id.range.hi as u64,
                source: id.source.into(),
            })
            .collect(),
        loops: mapping
            .iter()
            .flat_map(|mapping| &mapping.loops)
            .map(|found| mapped_loop(found, block, warp_size))
            .collect(),
        barriers: mapping.iter().flat_map(|mapping| &mapping.barriers).map(barrier).collect(),
        shared_bytes: described.shared_bytes,
        shared_buffers: mapping.iter().flat_map(|mapping| &mapping.buffers).map(buffer).collect(),
        wide_math: report
            .wide
            .iter()
            .map(|wide| WideMath {
                location: place(&wide.position),
                op: wide.op.clone(),
                reason: wide.reason.clone(),
            })
            .collect(),
    }
}

fn mapped_loop(found: &LoopReport, block: [u64; 3], warp_size: u64) -> Loop {
    let (active_units, available_units) =
        found.layout.as_ref().map_or((1, 1), |layout| layout.active_and_available());
    let idle_threads = match (found.parent, &found.layout) {
        (None, _) => (available_units - active_units).saturating_mul(block.iter().product()),
        (_, None) => 0,
        (Some(parent), _) => {
            parent.threads
                - active_units
                    * if found.is_narrowed { warp_size } else { found.mapping.unit.width(warp_size) }
        }
    };
    Loop {
        location: place(&found.position),
        unit: found.mapping.unit.to_string(),
        within: found.parent.map_or("grid".into(), |parent| parent.unit.to_string()),
        counts: found.mapping.dims.iter().map(|dim| dim.1.constant()).collect(),
        active_units,
        available_units,
        idle_threads,
        strides: found.layout.as_ref().is_none_or(|layout| layout.strides()),
        is_narrowed: found.is_narrowed,
        picture: found
            .layout
            .as_ref()
            .filter(|_| found.parent.is_some())
            .map(|layout| Picture::of(&found.mapping, layout, block))
            .unwrap_or_default(),
    }
}
