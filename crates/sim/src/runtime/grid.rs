//! The sizes of a launch, and how far it has come.

use crate::tables::Kernel;
use std::ops::Range;
use warpbound_runtime::Shape;

/// The cluster that a launch has: its own, its kernel's, or a single block.
pub fn cluster_of(shape: &Shape, kernel: &Kernel) -> [i64; 3] {
    shape.cluster.or(kernel.exact_cluster).unwrap_or([1; 3])
}

/// The state of the latest launch.
#[derive(Clone, Default)]
pub struct Grid {
    /// In blocks.
    pub size: [u32; 3],
    /// In threads.
    pub block_size: [u32; 3],
    /// In blocks.
    pub cluster_size: [u32; 3],
    /// How many blocks run at the same time: one, or a whole cluster. Each has a *rank* among those.
    pub joined_blocks: usize,
    /// How far apart their threads are. It is whole warps if there are several, and the rest have exited.
    thread_stride: usize,
    /// The block that is running, or the first of those.
    pub block_id: [u32; 3],
    /// How many blocks have ended.
    pub blocks_done: u64,
    /// Of the buffers that the running block has touched.
    pub static_shared_bytes: u64,
    /// What each block has beside those.
    pub dynamic_shared_bytes: u64,
}

impl Grid {
    /// Before the first block of a legal launch.
    pub fn new(shape: &Shape, kernel: &Kernel) -> Self {
        let narrowed = |sizes: [i64; 3]| sizes.map(|size| size as u32);
        Self {
            joined_blocks: 1,
            thread_stride: shape.block.iter().product::<i64>() as usize,
            size: narrowed(shape.grid),
            block_size: narrowed(shape.block),
            cluster_size: narrowed(cluster_of(shape, kernel)),
            dynamic_shared_bytes: shape.dynamic_shared_bytes.into(),
            ..Self::default()
        }
    }

    /// Has the blocks of each cluster run at the same time.
    pub fn join_clusters(&mut self, warp_size: usize) {
        self.joined_blocks = self.cluster_size.iter().product::<u32>() as usize;
        if self.joined_blocks > 1 {
            self.thread_stride = self.thread_stride.next_multiple_of(warp_size);
        }
    }

    /// How often blocks are begun.
    pub fn turns(&self) -> u64 {
        self.blocks() / self.joined_blocks as u64
    }

    /// How many blocks there are; none before the first launch.
    pub fn blocks(&self) -> u64 {
        self.size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }

    /// The x, y and z of the first block of the turn at this index, in which x varies fastest.
    pub fn block_at(&self, index: u64) -> [u32; 3] {
        let together = if self.joined_blocks > 1 { self.cluster_size } else { [1; 3] };
        let position = coordinates(index, [0, 1, 2].map(|axis| self.size[axis] / together[axis]));
        [0, 1, 2].map(|axis| position[axis] * together[axis])
    }

    pub fn threads_per_block(&self) -> usize {
        self.block_size.iter().product::<u32>() as usize
    }

    /// The indices of the threads of the running block with this rank.
    pub fn threads_of(&self, rank: usize) -> Range<usize> {
        rank * self.thread_stride..(rank + 1) * self.thread_stride
    }

    /// The rank of the block of the thread at this index.
    #[inline]
    pub fn rank_of(&self, index: usize) -> usize {
        if self.joined_blocks > 1 { index / self.thread_stride } else { 0 }
    }

    /// That thread's index in its block.
    #[inline]
    pub fn index_in_block(&self, index: usize) -> usize {
        index - self.rank_of(index) * self.thread_stride
    }

    /// Its x, y and z.
    #[inline]
    pub fn thread_id(&self, index: usize) -> [u32; 3] {
        let index = self.index_in_block(index) as u32;
        let [width, height, _] = self.block_size;
        [index % width, index / width % height, index / (width * height)]
    }

    /// Those of its block.
    #[inline]
    pub fn block_of(&self, index: usize) -> [u32; 3] {
        self.block_beside(self.block_id, self.rank_of(index))
    }

    /// The block with this rank among those that run with a `first` one.
    #[inline]
    pub fn block_beside(&self, first: [u32; 3], rank: usize) -> [u32; 3] {
        if rank == 0 {
            return first;
        }
        let position = coordinates(rank as u64, self.cluster_size);
        [0, 1, 2].map(|axis| first[axis] + position[axis])
    }

    /// The position in its cluster of a thread's block.
    pub fn id_in_cluster(&self, index: usize, axis: usize) -> u32 {
        self.block_of(index)[axis] % self.cluster_size[axis]
    }

    /// The same as one number, in which x varies fastest.
    pub fn rank_in_cluster(&self, index: usize) -> u32 {
        let [x, y, z] = [0, 1, 2].map(|axis| self.id_in_cluster(index, axis));
        let [width, height, _] = self.cluster_size;
        x + width * (y + height * z)
    }
}

/// The x, y and z at an index, in which x varies fastest.
fn coordinates(index: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = sizes.map(u64::from);
    [index % width, index / width % height, index / (width * height)].map(|id| id as u32)
}
