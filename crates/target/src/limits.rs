//! What a chip allows a launch.

use std::fmt;

/// The names of the three hardware dimensions.
pub const AXES: [&str; 3] = ["x", "y", "z"];

/// The largest grid that every release of HIP launches, whatever the chip could run.
const PORTABLE_GRID: [u64; 3] = [i32::MAX as u64, 65535, 65535];

/// The largest sizes that a chip runs. All are inclusive.
///
/// ```
/// # use warpbound_target::Target;
/// let broken = Target::new("sm_90")?.limits().check([1, 70_000, 1], [128, 1, 1]);
/// assert_eq!(broken[0].to_string(), "grid size y is 70000, above the limit of 65535");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Limits {
    /// Threads of a block along x, y and z.
    pub block: [u64; 3],
    /// Threads of a block in all.
    pub block_total: u64,
    /// Blocks of a grid along x, y and z.
    pub grid: [u64; 3],
    /// Grid times block along any one dimension, where the chip limits it.
    pub work_items: Option<u64>,
    /// Bytes of shared memory that a kernel may declare.
    pub static_shared_bytes: u64,
    /// Bytes of static and dynamic shared memory together.
    pub shared_bytes: u64,
    /// Blocks of a cluster, on chips that have clusters.
    pub cluster_total: Option<u64>,
}

/// A size that breaks a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// What was measured, such as `block size z`.
    pub what: String,
    /// Its value.
    pub actual: i128,
    /// The nearest value allowed.
    pub limit: u64,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.actual < self.limit.into() { "below the minimum" } else { "above the limit" };
        write!(f, "{} is {}, {side} of {}", self.what, self.actual, self.limit)
    }
}

impl std::error::Error for Violation {}

impl Limits {
    /// Every limit that a launch of this grid and block breaks.
    pub fn check(&self, grid: [u64; 3], block: [u64; 3]) -> Vec<Violation> {
        self.check_signed(grid, block)
    }

    /// `check` for sizes from the IR, which can be negative.
    #[doc(hidden)]
    pub fn check_signed<T: Into<i128>>(&self, grid: [T; 3], block: [T; 3]) -> Vec<Violation> {
        let grid = grid.map(Into::into);
        let block = block.map(Into::into);
        let mut found = check_shape("block", block, self.block, Some(self.block_total));
        found.extend(check_shape("grid", grid, self.grid, None));
        // Only legal sizes are multiplied, so no fault is reported twice and no product overflows.
        if found.is_empty()
            && let Some(most) = self.work_items
        {
            for (axis, name) in AXES.iter().enumerate() {
                let what =
                    || format!("grid size {} times block size {} along {name}", grid[axis], block[axis]);
                found.extend(check_size(what, grid[axis] * block[axis], most));
            }
        }
        found
    }

    /// Every limit that a cluster of this many blocks breaks. A chip without clusters allows one.
    pub fn check_cluster(&self, cluster: [u64; 3]) -> Vec<Violation> {
        self.check_signed_cluster(cluster)
    }

    /// `check_cluster` for sizes from the IR, which can be negative.
    #[doc(hidden)]
    pub fn check_signed_cluster(&self, cluster: [impl Into<i128>; 3]) -> Vec<Violation> {
        let most = self.cluster_total.unwrap_or(1);
        check_shape("cluster", cluster.map(Into::into), [most; 3], Some(most))
    }

    /// The largest grid for blocks of this shape that every driver launches.
    pub fn grid_for(&self, block: [u64; 3]) -> [u64; 3] {
        let Some(work_items) = self.work_items else { return self.grid };
        std::array::from_fn(|axis| {
            let most_blocks = self.grid[axis].min(PORTABLE_GRID[axis]);
            most_blocks.min(work_items / block[axis].max(1))
        })
    }
}

/// Checks the size along each axis and, if those are legal, their product.
fn check_shape(shape: &str, sizes: [i128; 3], most: [u64; 3], most_in_all: Option<u64>) -> Vec<Violation> {
    let mut found = Vec::new();
    for (axis, name) in AXES.iter().enumerate() {
        found.extend(check_size(|| format!("{shape} size {name}"), sizes[axis], most[axis]));
    }
    if found.is_empty()
        && let Some(most) = most_in_all
    {
        let [x, y, z] = sizes;
        found.extend(check_size(|| format!("total {shape} size {x} x {y} x {z}"), x * y * z, most));
    }
    found
}

/// A size must lie between 1 and `most`. `what` names it, if it does not.
fn check_size(what: impl FnOnce() -> String, actual: i128, most: u64) -> Option<Violation> {
    let nearest_legal = actual.clamp(1, most.into());
    (nearest_legal != actual).then(|| Violation { what: what(), actual, limit: nearest_legal as u64 })
}
