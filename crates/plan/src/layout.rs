//! How a loop's iterations lie on the units that run them.

use crate::{Count, Mapping, Unit};

/// Where an axis gets its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The flat id within the parent unit.
    Flat,
    /// Hardware x, y or z.
    Hardware(usize),
}

/// How an axis's iterations and units compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// One iteration for each unit.
    Exact,
    /// Some units may have none.
    Guarded,
    /// Some units may have several.
    Strided,
}

/// One id, and the dimensions that are split from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The id, before it is divided by `width`.
    pub source: Source,
    /// The threads of a unit along this axis.
    pub width: u64,
    /// The whole units along it.
    pub available: u64,
    /// Whether threads are left over after the last whole unit.
    pub has_spare_threads: bool,
    /// The loop's dimensions, fastest first. With none, only unit 0 works.
    pub dims: Vec<usize>,
    /// The product of their counts.
    pub count: Count,
    /// How that compares with the units.
    pub coverage: Coverage,
    /// Which units may work.
    pub mask: Option<u64>,
}

/// A loop, spread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// What runs an iteration.
    pub unit: Unit,
    /// One axis for a linear mapping, and three for a 3-D one.
    pub axes: Vec<Axis>,
}

impl Axis {
    pub(crate) fn new(source: Source, threads: u64, width: u64, dims: Vec<usize>, count: Count) -> Self {
        let (available, has_spare_threads) = (threads / width, !threads.is_multiple_of(width));
        let coverage = match count.constant() {
            _ if count.max > available => Coverage::Strided,
            Some(count) if count == available && !has_spare_threads => Coverage::Exact,
            _ => Coverage::Guarded,
        };
        Self { source, width, available, has_spare_threads, dims, count, coverage, mask: None }
    }

    /// Whether every thread runs the same number of iterations.
    fn is_even(&self) -> bool {
        self.mask.is_none()
            && !self.has_spare_threads
            && self.count.constant().is_some_and(|count| count.is_multiple_of(self.available))
    }
}

impl Layout {
    /// Spreads a loop over a parent unit of this shape. `is_flat` makes a 3-D mapping linear, as
    /// it is inside a warp or warpgroup. `Ok(None)` means that no whole unit is there.
    pub fn new(
        mapping: &Mapping,
        shape: [u64; 3],
        warp_size: u64,
        is_flat: bool,
    ) -> Result<Option<Self>, String> {
        let (unit, width) = (mapping.unit, mapping.unit.width(warp_size));
        if !(mapping.is_linear || is_flat) {
            if !shape[0].is_multiple_of(width) {
                return Err(format!(
                    "block size x is {}, which is not a multiple of the {width} threads of a {unit}",
                    shape[0]
                ));
            }
            let axis = |axis: usize| {
                let dims = mapping.dims.iter().position(|dim| dim.0 == axis).into_iter().collect();
                Axis::new(
                    Source::Hardware(axis),
                    shape[axis],
                    if axis == 0 { width } else { 1 },
                    dims,
                    mapping.along(axis),
                )
            };
            return Ok(Some(Self { unit, axes: (0..3).map(axis).collect() }));
        }
        let threads = shape.iter().fold(1u64, |all, &size| all.saturating_mul(size));
        let mut axis = Axis::new(Source::Flat, threads, width, mapping.order(), mapping.total());
        if let Some(mask) = mapping.mask {
            let mask = if axis.available < 64 { mask & ((1 << axis.available) - 1) } else { mask };
            if axis.count.max > mask.count_ones().into() {
                let count = if axis.count.max < 1 << 32 {
                    axis.count.max.to_string()
                } else {
                    "any number of".into()
                };
                return Err(format!(
                    "the loop has {count} iterations, but its mask enables only {} of the {} {unit}s here",
                    mask.count_ones(),
                    axis.available
                ));
            }
            (axis.mask, axis.coverage) = (Some(mask), Coverage::Guarded);
        }
        Ok((axis.available > 0).then(|| Self { unit, axes: vec![axis] }))
    }

    /// Whether some unit may run more than one iteration.
    pub fn strides(&self) -> bool {
        self.axes.iter().any(|axis| axis.coverage == Coverage::Strided)
    }

    /// Whether all threads of the parent run the same number of iterations.
    pub(crate) fn is_even(&self) -> bool {
        self.axes.iter().all(Axis::is_even)
    }

    /// Whether the threads of each warp run the same number of iterations.
    pub(crate) fn keeps_warps_whole(&self, warp_size: u64) -> bool {
        let by_warps = |axis: &Axis| {
            let whole = |count: u64| count.is_multiple_of(warp_size);
            axis.mask.is_none()
                && axis.count.constant().is_some_and(whole)
                && (whole(axis.available) || axis.coverage != Coverage::Strided && self.axes.len() == 1)
        };
        // Rows of whole warps agree on y and z.
        let first = &self.axes[0];
        self.is_even() || by_warps(first) || (first.is_even() && first.available.is_multiple_of(warp_size))
    }

    /// How many units, counted by flat id, it takes to include every one that works.
    pub(crate) fn reach(&self) -> u64 {
        let used = |axis: &Axis| match axis.mask {
            Some(mask) => u64::from(64 - mask.leading_zeros()),
            None => axis.count.max.min(axis.available),
        };
        self.axes.iter().rev().fold(0, |last, axis| last * axis.available + used(axis).max(1) - 1) + 1
    }

    /// The units that have work when the counts are largest, and the units there are.
    pub fn active_and_available(&self) -> (u64, u64) {
        let product = |size: fn(&Axis) -> u64| self.axes.iter().map(size).fold(1, u64::saturating_mul);
        (product(|axis| axis.count.max.min(axis.available)), product(|axis| axis.available))
    }
}
