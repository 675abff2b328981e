//! Intervals on launch sizes, and the id ranges that follow.

use crate::sizes::{Size, Source, product, ranges_of, up_to};
use warpbound_analysis::ranges::{IdKindExt, Range};
use warpbound_ops::{Id, IdKind};
use warpbound_target::Target;

/// What is known of every launch that can run a function.
///
/// A block's nominal size is the one that the launch asks for. On AMD a grid is counted in threads,
/// so the last block along an axis may be partial: it has fewer threads than that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The nominal block along x, y and z.
    pub(crate) block: [Size; 3],
    /// The threads of the nominal block.
    pub(crate) block_total: Size,
    /// Blocks of the grid along x, y and z.
    pub(crate) grid: [Size; 3],
    /// Blocks of a cluster along x, y and z.
    pub(crate) cluster: [Size; 3],
    /// Whether every block is whole.
    pub is_uniform: bool,
    /// The lanes in a warp.
    warp_size: i128,
    /// The most threads of the grid along one axis, where the chip limits that.
    work_items: Option<i128>,
}

impl Bounds {
    /// All that the chip allows.
    pub fn of_chip(target: Target) -> Self {
        let limits = target.limits();
        Self {
            block: limits.block.map(Size::of_chip),
            block_total: Size::of_chip(limits.block_total),
            grid: limits.grid.map(Size::of_chip),
            cluster: limits.grid.map(Size::of_chip),
            is_uniform: true,
            warp_size: target.warp_size().into(),
            work_items: limits.work_items.map(i128::from),
        }
    }

    /// The values that `id` can have.
    pub fn range(&self, id: Id) -> Range {
        let range = id.kind.given_size(self.size_of(id).range);
        match id.kind {
            // A block that is smaller than a warp has fewer lanes.
            IdKind::Lane => range.meet(Range::new(0, self.block_total().hi - 1)),
            _ => range,
        }
    }

    /// Where the bound on `id` comes from.
    pub fn source_of(&self, id: Id) -> Source {
        self.size_of(id).source
    }

    /// The block's nominal size along an axis.
    pub fn nominal_block(&self, axis: usize) -> Range {
        self.block[axis].range
    }

    /// The threads in a block.
    pub fn block_total(&self) -> Range {
        self.block_total.range
    }

    /// The block's shape, if there is only one.
    pub fn exact_block(&self) -> Option<[i32; 3]> {
        let [x, y, z] = self.block.map(|size| i32::try_from(size.range.constant()?).ok());
        Some([x?, y?, z?])
    }

    /// The size that `id` reads or counts up to.
    pub(crate) fn size_of(&self, id: Id) -> Size {
        let block = self.allowing_partial(self.block[id.axis]);
        let grid = self.grid[id.axis];
        let cluster = self.cluster[id.axis];
        let warp = Range::exactly(self.warp_size);
        match id.kind {
            IdKind::Thread | IdKind::BlockDim => block,
            IdKind::Block | IdKind::GridDim => grid,
            IdKind::Global => {
                let allowed = up_to(self.work_items.unwrap_or(Range::ANY.hi));
                grid.derive(grid.range.times(block.range).refined(allowed))
            }
            IdKind::Lane | IdKind::SubgroupSize => Size { range: warp, source: Source::Chip },
            IdKind::Subgroup | IdKind::SubgroupCount => {
                let threads = self.allowing_partial(self.block_total);
                threads.derive(groups_to_cover(threads.range, warp))
            }
            IdKind::Cluster | IdKind::ClusterCount => grid.derive(groups_to_cover(grid.range, cluster.range)),
            IdKind::ClusterBlock | IdKind::ClusterSize => cluster,
        }
    }

    /// The size that a running block can have, given its nominal one.
    fn allowing_partial(&self, nominal: Size) -> Size {
        if self.is_uniform { nominal } else { nominal.derive(up_to(nominal.range.hi)) }
    }

    /// Lets the sizes bound each other.
    pub(crate) fn settle(&mut self) {
        let threads = product(ranges_of(self.block));
        self.block_total.narrow(threads, self.block[0].source);
        for axis in 0..3 {
            let block = &mut self.block[axis];
            let grid = &mut self.grid[axis];

            // The total leaves most to this axis when the other two are at their least.
            let least_of_others = threads.lo / block.range.lo;
            block.narrow(up_to(self.block_total.range.hi / least_of_others), self.block_total.source);

            if let Some(items) = self.work_items {
                let most_blocks =
                    if self.is_uniform { items / block.range.lo } else { div_ceil(items, block.range.lo) };
                grid.narrow(up_to(most_blocks), Source::Chip);
            }

            self.cluster[axis].narrow(up_to(grid.range.hi), grid.source);
        }
    }

    /// Widens to cover `other` too.
    pub(crate) fn cover(&mut self, other: &Self) {
        for axis in 0..3 {
            self.block[axis].cover(other.block[axis]);
            self.grid[axis].cover(other.grid[axis]);
            self.cluster[axis].cover(other.cluster[axis]);
        }
        self.block_total.cover(other.block_total);
        self.is_uniform &= other.is_uniform;
    }
}

/// How many groups of `group_size` it takes to hold `members`. Both are positive.
fn groups_to_cover(members: Range, group_size: Range) -> Range {
    Range::new(div_ceil(members.lo, group_size.hi), div_ceil(members.hi, group_size.lo))
}

fn div_ceil(dividend: i128, divisor: i128) -> i128 {
    (dividend + divisor - 1) / divisor
}
