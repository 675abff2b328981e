//! What a chip allows a launch.

use std::fmt;

/// The names of the three hardware dimensions.
pub const AXES: [&str; 3] = ["x", "y", "z"];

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

fn outside(what: impl Fn() -> String, actual: i128, most: u64) -> Option<Violation> {
    let limit = actual.clamp(1, most.into());
    (limit != actual).then(|| Violation { what: what(), actual, limit: limit as u64 })
}

fn check_shape(name: &str, sizes: [i128; 3], most: [u64; 3], total: Option<u64>) -> Vec<Violation> {
    let mut found: Vec<_> =
        (0..3).filter_map(|d| outside(|| format!("{name} size {}", AXES[d]), sizes[d], most[d])).collect();
    if let (true, Some(total)) = (found.is_empty(), total) {
        let product = sizes.iter().product();
        let [x, y, z] = sizes;
        found.extend(outside(|| format!("total {name} size {x} x {y} x {z}"), product, total));
    }
    found
}

impl Limits {
    /// Every limit that a launch of this grid and block breaks.
    pub fn check(&self, grid: [u64; 3], block: [u64; 3]) -> Vec<Violation> {
        self.check_signed(grid, block)
    }

    /// `check` for sizes from the IR, which can be negative.
    #[doc(hidden)]
    pub fn check_signed<T: Into<i128>>(&self, grid: [T; 3], block: [T; 3]) -> Vec<Violation> {
        let (grid, block) = (grid.map(Into::into), block.map(Into::into));
        let mut found = check_shape("block", block, self.block, Some(self.block_total));
        found.extend(check_shape("grid", grid, self.grid, None));
        if let (true, Some(most)) = (found.is_empty(), self.work_items) {
            found.extend((0..3).filter_map(|d| {
                let what =
                    || format!("grid size {} times block size {} along {}", grid[d], block[d], AXES[d]);
                outside(what, grid[d] * block[d], most)
            }));
        }
        found
    }

    /// Every limit that a cluster of this many blocks breaks. A chip without clusters allows one.
    pub fn check_cluster(&self, cluster: [u64; 3]) -> Vec<Violation> {
        self.check_signed_cluster(cluster)
    }

    #[doc(hidden)]
    pub fn check_signed_cluster(&self, cluster: [impl Into<i128>; 3]) -> Vec<Violation> {
        let most = self.cluster_total.unwrap_or(1);
        check_shape("cluster", cluster.map(Into::into), [most; 3], Some(most))
    }

    /// The largest grid for blocks of this shape.
    pub fn grid_for(&self, block: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|d| self.grid[d].min(self.work_items.map_or(u64::MAX, |most| most / block[d].max(1))))
    }
}
