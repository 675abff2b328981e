//! What a loop asks for: the unit that runs an iteration, and where each dimension goes.

use std::fmt;

const WARPS_IN_A_WARPGROUP: u64 = 4;

/// What runs one iteration of a loop. Units nest, and smaller ones come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unit {
    /// A thread, also when it is called a lane.
    Thread,
    /// A warp or wave.
    Warp,
    /// Four warps.
    Warpgroup,
    /// A block.
    Block,
}

impl Unit {
    /// The threads in one. A block counts as one, since it is an item of the grid.
    pub fn width(self, warp_size: u64) -> u64 {
        match self {
            Self::Thread | Self::Block => 1,
            Self::Warp => warp_size,
            Self::Warpgroup => WARPS_IN_A_WARPGROUP * warp_size,
        }
    }

    /// Its threads along x, y or z. In a 3-D mapping a unit lies along x.
    pub(crate) fn width_along(self, axis: usize, warp_size: u64) -> u64 {
        if axis == 0 { self.width(warp_size) } else { 1 }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Thread => "thread",
            Self::Warp => "warp",
            Self::Warpgroup => "warpgroup",
            Self::Block => "block",
        })
    }
}

/// Bounds on a count of iterations, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count {
    /// The fewest.
    pub min: u64,
    /// The most; `u64::MAX` if there may be more.
    pub max: u64,
}

impl Count {
    /// A count of which nothing is known.
    pub const UNKNOWN: Self = Self { min: 0, max: u64::MAX };

    /// A count that is known.
    pub fn exactly(count: u64) -> Self {
        Self { min: count, max: count }
    }

    /// The count, if it is known.
    pub fn constant(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    /// The count of a nest of loops.
    pub fn product(counts: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::exactly(1);
        for count in counts {
            all.min = all.min.saturating_mul(count.min);
            all.max = all.max.saturating_mul(count.max);
        }
        all
    }
}

/// A loop's `mapping` attribute, with its counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mapping {
    /// What runs an iteration.
    pub unit: Unit,
    /// Whether the places are `linear_dim_N` and not `x`, `y` and `z`.
    pub is_linear: bool,
    /// In the loop's order. Their places differ.
    pub dims: Vec<Dim>,
    /// Which units may work: iteration k runs on the unit of the k-th set bit.
    pub mask: Option<u64>,
}

/// One dimension of a mapped loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim {
    /// N for `linear_dim_N`, or 0 to 2 for x to z.
    pub place: usize,
    /// Its iterations.
    pub count: Count,
}

impl Mapping {
    /// The place of one dimension.
    pub fn place(&self, dim: usize) -> usize {
        self.dims[dim].place
    }

    /// The count of one dimension.
    pub fn count(&self, dim: usize) -> Count {
        self.dims[dim].count
    }

    /// Sets the count of one dimension.
    pub fn set_count(&mut self, dim: usize, count: Count) {
        self.dims[dim].count = count;
    }

    /// The count of each dimension, in the loop's order.
    pub fn counts(&self) -> impl Iterator<Item = Count> {
        self.dims.iter().map(|dim| dim.count)
    }

    /// All iterations.
    pub fn total(&self) -> Count {
        Count::product(self.counts())
    }

    /// The dimensions, fastest first.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.dims.len()).collect();
        order.sort_by_key(|&dim| self.place(dim));
        order
    }

    /// The dimension that goes to this place.
    pub fn dim_at(&self, place: usize) -> Option<usize> {
        self.dims.iter().position(|dim| dim.place == place)
    }

    /// The count along x, y or z of a 3-D mapping.
    pub fn along(&self, axis: usize) -> Count {
        self.dim_at(axis).map_or(Count::exactly(1), |dim| self.count(dim))
    }

    /// How many units it takes to reach the last set bit of the mask that an iteration may need.
    pub(crate) fn units_under_mask(&self) -> Option<u64> {
        let mask = self.mask?;
        let set_bits = (0..MASK_BITS).filter(|bit| mask >> bit & 1 == 1);
        let needed = self.total().max.min(MASK_BITS) as usize;
        Some(set_bits.take(needed).last().map_or(1, |bit| bit + 1))
    }
}

/// A mask has a bit for each of this many units.
pub(crate) const MASK_BITS: u64 = u64::BITS as u64;

/// The product of some sizes, which stops at `u64::MAX`.
pub(crate) fn saturating_product(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}
