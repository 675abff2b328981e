//! Compiled device code, and what a launch of each kernel must keep to.

use crate::{Api, Error, ErrorKind, Result, Shape};
use std::{borrow::Cow, ffi::CString, ops::RangeInclusive};

const AXES: [&str; 3] = ["x", "y", "z"];

/// All device code of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The driver that loads it.
    pub api: Api,
    /// The chip that it is for, such as `sm_90`.
    pub chip: String,
    /// PTX that ends in a NUL, or an AMD code object.
    pub code: Cow<'static, [u8]>,
    /// Its kernels, in the order by which launches name them.
    pub kernels: Vec<Kernel>,
    /// What the chip allows.
    pub limits: Limits,
    /// The stack to ask for each thread. It is zero if the driver can tell from the code.
    pub stack_bytes: u64,
}

/// The largest launch that a chip runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Threads of a block along x, y and z.
    pub block: [u64; 3],
    /// Grid times block along any one dimension.
    pub work_items: u64,
    /// Blocks of a cluster.
    pub cluster_total: u64,
    /// Bytes of shared memory.
    pub shared_bytes: u64,
}

/// One entry point of an [`Image`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// Its name in the code.
    pub symbol: CString,
    /// How many parameters it has.
    pub parameters: usize,
    /// Those of them that are pointers, in whose place the driver passes what they point to.
    pub by_value: Vec<ByValue>,
    /// The most blocks along x, y and z that it and the chip allow.
    pub largest_grid: [u64; 3],
    /// The threads of a block that it and the chip allow.
    pub threads: RangeInclusive<u64>,
    /// The only block that it allows, if it has one.
    pub exact_block: Option<[u64; 3]>,
    /// The only cluster that it allows, if it has one.
    pub exact_cluster: Option<[u64; 3]>,
}

/// A parameter that is passed by value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByValue {
    /// Its position.
    pub index: usize,
    /// The size of the value.
    pub bytes: u64,
}

/// The sizes of a launch that is legal.
#[derive(Clone, Copy)]
pub(crate) struct Legal {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: [u32; 3],
    pub shared_bytes: u32,
}

impl Image {
    /// Checks a launch against the chip and the kernel. Drivers leave some of this unchecked, and
    /// the code's ranges rest on it.
    #[inline]
    pub(crate) fn check(&self, kernel: &Kernel, shape: &Shape) -> Result<Legal> {
        self.legal(kernel, shape).map_err(|problem| {
            let name = kernel.symbol.to_string_lossy();
            Error::new(ErrorKind::Launch, format!("illegal launch of '{name}' on {}: {problem}", self.chip))
        })
    }

    #[inline]
    fn legal(&self, kernel: &Kernel, shape: &Shape) -> Result<Legal, String> {
        let limits = &self.limits;
        let grid = narrow("grid", shape.grid, kernel.largest_grid)?;
        let block = narrow("block", shape.block, limits.block)?;
        let threads = product(block);
        if !kernel.threads.contains(&threads) {
            let fewest = kernel.threads.start();
            let most = kernel.threads.end();
            return Err(format!("the block has {threads} threads, but the kernel allows {fewest} to {most}"));
        }
        check_exact("block", block, kernel.exact_block)?;
        for axis in 0..AXES.len() {
            let items = u64::from(grid[axis]) * u64::from(block[axis]);
            if items > limits.work_items {
                return Err(above(
                    &format!("grid times block along {}", AXES[axis]),
                    items,
                    limits.work_items,
                ));
            }
        }
        let shared_bytes = shape.dynamic_shared_bytes;
        if u64::from(shared_bytes) > limits.shared_bytes {
            return Err(above("dynamic shared memory", shared_bytes.into(), limits.shared_bytes));
        }
        let cluster = match shape.cluster.or(kernel.exact_cluster.map(|sizes| sizes.map(|size| size as i64)))
        {
            Some(cluster) => self.legal_cluster(kernel, cluster, grid)?,
            None => [1; 3],
        };
        Ok(Legal { grid, block, cluster, shared_bytes })
    }

    fn legal_cluster(&self, kernel: &Kernel, cluster: [i64; 3], grid: [u32; 3]) -> Result<[u32; 3], String> {
        let most = self.limits.cluster_total;
        let cluster = narrow("cluster", cluster, [most; 3])?;
        if product(cluster) > most {
            return Err(above("total cluster size", product(cluster), most));
        }
        check_exact("cluster", cluster, kernel.exact_cluster)?;
        match (0..AXES.len()).find(|&axis| !grid[axis].is_multiple_of(cluster[axis])) {
            Some(axis) => Err(format!(
                "grid size {} is {}, no multiple of the cluster's {}",
                AXES[axis], grid[axis], cluster[axis]
            )),
            None => Ok(cluster),
        }
    }
}

/// Each size must lie between 1 and its limit.
#[inline]
fn narrow(what: &str, sizes: [i64; 3], most: [u64; 3]) -> Result<[u32; 3], String> {
    for axis in 0..AXES.len() {
        let most = most[axis].min(u32::MAX.into());
        if sizes[axis] < 1 || sizes[axis] as u64 > most {
            return Err(outside(what, axis, sizes[axis], most));
        }
    }
    Ok(sizes.map(|size| size as u32))
}

#[inline]
fn check_exact(what: &str, actual: [u32; 3], required: Option<[u64; 3]>) -> Result<(), String> {
    match required {
        Some(required) if required != actual.map(u64::from) => {
            Err(format!("the {what} is {actual:?}, but the kernel requires {required:?}"))
        }
        _ => Ok(()),
    }
}

/// Of a block's or a cluster's sizes, which are small.
#[inline]
pub(crate) fn product([x, y, z]: [u32; 3]) -> u64 {
    u64::from(x) * u64::from(y) * u64::from(z)
}

#[cold]
fn outside(what: &str, axis: usize, size: i64, most: u64) -> String {
    let what = format!("{what} size {}", AXES[axis]);
    if size < 1 {
        format!("{what} is {size}, below the minimum of 1")
    } else {
        above(&what, size as u64, most)
    }
}

#[cold]
fn above(what: &str, actual: u64, most: u64) -> String {
    format!("{what} is {actual}, above the limit of {most}")
}
