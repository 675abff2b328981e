//! How a loop's iterations lie on the units that run them.
//!
//! Only whole units count. Too few iterations leave units idle, and too many make them stride.

use crate::mapping::{Count, MASK_BITS, Mapping, Unit, saturating_product};

/// A message calls a count that may reach this unbounded.
const UNBOUNDED_COUNT: u64 = 1 << 32;

/// A loop, spread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// What runs an iteration.
    pub unit: Unit,
    /// One axis for a linear mapping, and three for a 3-D one.
    pub axes: Vec<Axis>,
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

impl Layout {
    /// Spreads a loop over a block or grid of this shape. `Ok(None)` means that it holds no whole unit.
    pub fn over_shape(mapping: &Mapping, shape: [u64; 3], warp_size: u64) -> Result<Option<Self>, String> {
        if mapping.is_linear {
            Self::over_flat_id(mapping, saturating_product(shape), warp_size)
        } else {
            Self::over_hardware_ids(mapping, shape, warp_size).map(Some)
        }
    }

    /// Spreads a loop over this many threads in a row, as those of a warp or warpgroup are. There
    /// x, y and z mean `linear_dim_0` to `_2`. `Ok(None)` means that they make no whole unit.
    pub fn over_flat_id(mapping: &Mapping, threads: u64, warp_size: u64) -> Result<Option<Self>, String> {
        let unit = mapping.unit;
        let width = unit.width(warp_size);
        let mut axis = Axis::new(Source::Flat, threads, width, mapping.order(), mapping.total());
        if let Some(mask) = mapping.mask {
            axis.apply_mask(mask, unit)?;
        }
        if axis.available == 0 {
            return Ok(None);
        }
        Ok(Some(Self { unit, axes: vec![axis] }))
    }

    /// Each place is that hardware dimension. x is divided by the unit's width, which must divide
    /// the size along x, or a unit would straddle two rows.
    fn over_hardware_ids(mapping: &Mapping, shape: [u64; 3], warp_size: u64) -> Result<Self, String> {
        let unit = mapping.unit;
        let width = unit.width(warp_size);
        let [row, ..] = shape;
        if !row.is_multiple_of(width) {
            return Err(format!(
                "block size x is {row}, which is not a multiple of the {width} threads of a {unit}"
            ));
        }
        let along = |axis: usize| {
            let dims = Vec::from_iter(mapping.dim_at(axis));
            let width = unit.width_along(axis, warp_size);
            Axis::new(Source::Hardware(axis), shape[axis], width, dims, mapping.along(axis))
        };
        Ok(Self { unit, axes: (0..3).map(along).collect() })
    }

    /// Whether some unit may run more than one iteration.
    pub fn strides(&self) -> bool {
        self.axes.iter().any(|axis| axis.coverage == Coverage::Strided)
    }

    /// The units that have work when the counts are largest.
    pub fn active_units(&self) -> u64 {
        saturating_product(self.axes.iter().map(Axis::active))
    }

    /// The units that there are.
    pub fn available_units(&self) -> u64 {
        saturating_product(self.axes.iter().map(|axis| axis.available))
    }

    /// Whether all threads of the parent run the same number of iterations.
    pub(crate) fn is_even(&self) -> bool {
        self.axes.iter().all(Axis::is_even)
    }

    /// Whether, in a thread loop, the threads of each warp run the same number of iterations.
    pub(crate) fn keeps_warps_whole(&self, warp_size: u64) -> bool {
        if self.is_even() {
            return true;
        }
        let row = &self.axes[0];
        let count_is_whole_warps =
            row.mask.is_none() && row.count.constant().is_some_and(|count| count.is_multiple_of(warp_size));
        if row.available.is_multiple_of(warp_size) {
            // A warp lies in one row, so its threads agree on y and z.
            count_is_whole_warps || row.is_even()
        } else {
            // Only the first row, and only on its first turn, starts where a warp does.
            count_is_whole_warps && row.coverage != Coverage::Strided && self.axes.len() == 1
        }
    }

    /// How many units, counted by flat id, it takes to include every one that works.
    pub(crate) fn reach(&self) -> u64 {
        let mut last_id = 0;
        for axis in self.axes.iter().rev() {
            last_id = last_id * axis.available + axis.last_working_unit();
        }
        last_id + 1
    }
}

impl Axis {
    fn new(source: Source, threads: u64, width: u64, dims: Vec<usize>, count: Count) -> Self {
        let available = threads / width;
        let has_spare_threads = !threads.is_multiple_of(width);
        let coverage = if count.max > available {
            Coverage::Strided
        } else if count.constant() == Some(available) && !has_spare_threads {
            Coverage::Exact
        } else {
            Coverage::Guarded
        };
        Self { source, width, available, has_spare_threads, dims, count, coverage, mask: None }
    }

    /// A masked loop cannot stride, so the mask must enable a unit for each iteration.
    fn apply_mask(&mut self, mut mask: u64, unit: Unit) -> Result<(), String> {
        let available = self.available;
        if available < MASK_BITS {
            mask &= (1 << available) - 1;
        }
        let enabled = u64::from(mask.count_ones());
        let most = self.count.max;
        if most > enabled {
            let count = if most < UNBOUNDED_COUNT { most.to_string() } else { "any number of".into() };
            return Err(format!(
                "the loop has {count} iterations, but its mask enables only {enabled} of the {available} {unit}s here"
            ));
        }
        self.mask = Some(mask);
        self.coverage = Coverage::Guarded;
        Ok(())
    }

    /// The units that have work when the count is largest.
    fn active(&self) -> u64 {
        self.count.max.min(self.available)
    }

    /// The highest unit that may have work, or 0 if none has.
    fn last_working_unit(&self) -> u64 {
        match self.mask {
            Some(mask) => mask.checked_ilog2().map_or(0, u64::from),
            None => self.active().saturating_sub(1),
        }
    }

    /// Whether every thread runs the same number of iterations.
    fn is_even(&self) -> bool {
        self.mask.is_none()
            && !self.has_spare_threads
            && self.count.constant().is_some_and(|count| count.is_multiple_of(self.available))
    }
}
