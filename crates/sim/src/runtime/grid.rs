//! The sizes of a launch, and how far it has come.

use crate::tables::Kernel;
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
    /// The block that is running.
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
            size: narrowed(shape.grid),
            block_size: narrowed(shape.block),
            cluster_size: narrowed(cluster_of(shape, kernel)),
            dynamic_shared_bytes: shape.dynamic_shared_bytes.into(),
            ..Self::default()
        }
    }

    /// How many blocks there are; none before the first launch.
    pub fn blocks(&self) -> u64 {
        self.size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }

    /// The x, y and z of the block at this index, in which x varies fastest.
    pub fn block_at(&self, index: u64) -> [u32; 3] {
        let [width, height, _] = self.size.map(u64::from);
        [index % width, index / width % height, index / (width * height)].map(|id| id as u32)
    }

    pub fn threads_per_block(&self) -> usize {
        self.block_size.iter().product::<u32>() as usize
    }

    /// The x, y and z of a block's thread at this index.
    #[inline]
    pub fn thread_id(&self, index: usize) -> [u32; 3] {
        let index = index as u32;
        let [width, height, _] = self.block_size;
        [index % width, index / width % height, index / (width * height)]
    }

    /// The running block's position in its cluster.
    pub fn id_in_cluster(&self, axis: usize) -> u32 {
        self.block_id[axis] % self.cluster_size[axis]
    }

    /// The same as one number, in which x varies fastest.
    pub fn rank_in_cluster(&self) -> u32 {
        let [x, y, z] = [0, 1, 2].map(|axis| self.id_in_cluster(axis));
        let [width, height, _] = self.cluster_size;
        x + width * (y + height * z)
    }
}
