//! Intervals on launch sizes, and the id ranges that follow.

use warpbound_analysis::ranges::Range;
use warpbound_analysis::ranges::{IdExt, IdKindExt};
use warpbound_ops::{Id, IdKind};
use warpbound_target::Target;

/// A bound on one size, and where its upper end comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub range: Range,
    pub source: &'static str,
}

impl Size {
    pub(crate) fn narrow(&mut self, range: Range, source: &'static str) {
        let both = self.range.refined(range);
        if both != self.range {
            *self = Self { range: both, source };
        }
    }
}

/// What is known of every launch that can run a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The nominal block along x, y and z, then in all.
    pub(crate) block: [Size; 4],
    pub(crate) grid: [Size; 3],
    pub(crate) cluster: [Size; 3],
    /// Whether every block is whole. On AMD the last ones may be cut short.
    pub is_uniform: bool,
    warp_size: i128,
    work_items: Option<u64>,
}

impl Bounds {
    /// All that the chip allows.
    pub fn of_chip(target: Target) -> Self {
        let (limits, size) =
            (target.limits(), |most: u64| Size { range: Range::new(1, most.into()), source: "the chip" });
        let [x, y, z] = limits.block;
        Self {
            block: [x, y, z, limits.block_total].map(size),
            grid: limits.grid.map(size),
            cluster: limits.grid.map(size),
            is_uniform: true,
            warp_size: target.warp_size().into(),
            work_items: limits.work_items,
        }
    }

    /// Lets the sizes bound each other.
    pub(crate) fn settle(&mut self) {
        let product = self.block[..3].iter().fold(Range::exactly(1), |all, size| all.times(size.range));
        let source = self.block[0].source;
        self.block[3].narrow(product, source);
        let total = self.block[3];
        for d in 0..3 {
            let others = product.lo / self.block[d].range.lo;
            self.block[d].narrow(Range::new(1, total.range.hi / others), total.source);
            if let Some(items) = self.work_items {
                let (items, block) = (i128::from(items), self.block[d].range.lo);
                self.grid[d].narrow(
                    Range::new(1, if self.is_uniform { items / block } else { (items - 1) / block + 1 }),
                    "the chip",
                );
            }
            self.cluster[d].narrow(Range::new(1, self.grid[d].range.hi), self.grid[d].source);
        }
    }

    /// Widens to cover `other` too.
    pub(crate) fn cover(&mut self, other: &Self) {
        let ours = self.block.iter_mut().chain(&mut self.grid).chain(&mut self.cluster);
        for (size, other) in ours.zip(other.block.iter().chain(&other.grid).chain(&other.cluster)) {
            *size = Size {
                range: size.range.hull(other.range),
                source: if other.range.hi > size.range.hi { other.source } else { size.source },
            };
        }
        self.is_uniform &= other.is_uniform;
    }

    /// The block's nominal size along an axis.
    pub fn nominal_block(&self, axis: usize) -> Range {
        self.block[axis].range
    }

    /// The threads in a block.
    pub fn block_total(&self) -> Range {
        self.block[3].range
    }

    fn exact(sizes: &[Size]) -> Option<[i32; 3]> {
        let size = |d: usize| i32::try_from(sizes[d].range.constant()?).ok();
        Some([size(0)?, size(1)?, size(2)?])
    }

    /// The block's shape, if there is only one.
    pub fn exact_block(&self) -> Option<[i32; 3]> {
        Self::exact(&self.block)
    }

    /// The size that `id` reads or counts up to.
    pub(crate) fn size_of(&self, id: Id) -> Size {
        use IdKind::*;
        let actual = |size: Size| {
            if self.is_uniform { size } else { Size { range: Range::new(1, size.range.hi), ..size } }
        };
        let (block, grid, cluster, total) =
            (self.block[id.axis], self.grid[id.axis], self.cluster[id.axis], actual(self.block[3]));
        let ceil = |a: i128, b: i128| (a + b - 1) / b;
        match id.kind {
            Thread | BlockDim => actual(block),
            Block | GridDim => grid,
            Global => {
                let items = Range::new(1, self.work_items.map_or(Range::ANY.hi, i128::from));
                Size { range: grid.range.times(actual(block).range).refined(items), ..grid }
            }
            Lane | SubgroupSize => Size { range: Range::exactly(self.warp_size), source: "the chip" },
            Subgroup | SubgroupCount => Size {
                range: Range::new(ceil(total.range.lo, self.warp_size), ceil(total.range.hi, self.warp_size)),
                ..total
            },
            Cluster | ClusterCount => Size {
                range: Range::new(
                    ceil(grid.range.lo, cluster.range.hi),
                    ceil(grid.range.hi, cluster.range.lo),
                ),
                ..grid
            },
            ClusterBlock | ClusterSize => cluster,
        }
    }

    /// The values that `id` can have.
    pub fn range(&self, id: Id) -> Range {
        let range = id.kind.given_size(self.size_of(id).range);
        if id.kind == IdKind::Lane { range.meet(Range::new(0, self.block_total().hi - 1)) } else { range }
    }

    /// Where the bound on `id` comes from.
    pub fn source(&self, id: Id) -> &'static str {
        self.size_of(id).source
    }
}
