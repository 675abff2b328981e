//! Spreading a block loop over a grid.
//!
//! The grid has a block for each iteration. Past the chip's limit it is clamped, and blocks stride.

use crate::{
    fold::folded_shape,
    layout::{Coverage, Layout, Source},
    mapping::{Count, Mapping, Unit},
};

/// What the caller fixes.
#[derive(Clone, Copy, Debug)]
pub struct GridRequest {
    /// The grid's shape, unless it is ours to choose.
    pub shape: Option<[u64; 3]>,
    /// The most blocks along x, y and z.
    pub limits: [u64; 3],
    /// Whether a linear loop may be folded over x, y and z: no one else reads the ids.
    pub may_fold: bool,
}

/// A grid and the layout of a block loop on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GridPlan {
    /// The grid along x, y and z.
    pub sizes: [GridSize; 3],
    /// The loop. Axis `d` gives the count of a dynamic size `d`.
    pub layout: Layout,
}

/// One dimension of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridSize {
    /// The size, or the most that it can be.
    pub most: u64,
    /// Whether it is the axis's run-time count, clamped to `most`.
    pub is_dynamic: bool,
}

/// Plans a block loop on the requested grid, or on the best one within the limits.
pub fn plan_grid(mapping: &Mapping, request: &GridRequest) -> Result<GridPlan, String> {
    let sizes = choose_sizes(mapping, request);
    let over_blocks = Mapping { unit: Unit::Block, ..mapping.clone() };
    // A block's width does not depend on the warp size.
    let any_warp_size = 1;
    let layout = Layout::over_shape(&over_blocks, sizes.map(|size| size.most), any_warp_size)?;
    let mut layout = layout.ok_or("the grid is empty")?;
    for axis in &mut layout.axes {
        let size = match axis.source {
            Source::Hardware(along) => sizes[along],
            Source::Flat => sizes[0],
        };
        // A grid that follows the count needs no guard.
        if size.is_dynamic && axis.coverage == Coverage::Guarded {
            axis.coverage = Coverage::Exact;
        }
    }
    Ok(GridPlan { sizes, layout })
}

fn choose_sizes(mapping: &Mapping, request: &GridRequest) -> [GridSize; 3] {
    let limits = request.limits;
    if let Some(shape) = request.shape {
        shape.map(GridSize::fixed)
    } else if let Some(blocks) = mapping.units_under_mask() {
        [blocks, 1, 1].map(GridSize::fixed)
    } else if !mapping.is_linear {
        std::array::from_fn(|axis| GridSize::following(mapping.along(axis), limits[axis]))
    } else if request.may_fold
        && let Some(shape) = folded_shape(mapping, limits)
    {
        shape.map(GridSize::fixed)
    } else {
        [GridSize::following(mapping.total(), limits[0]), GridSize::fixed(1), GridSize::fixed(1)]
    }
}

impl GridSize {
    fn fixed(size: u64) -> Self {
        Self { most: size, is_dynamic: false }
    }

    /// A block for each of `count` iterations, but at least one and at most `limit`.
    fn following(count: Count, limit: u64) -> Self {
        let is_always_clamped = count.min >= limit || count.max <= 1;
        Self { most: count.max.clamp(1, limit), is_dynamic: count.constant().is_none() && !is_always_clamped }
    }
}
