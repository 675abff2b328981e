//! Whether a launch keeps to the chip's limits, and to the sizes that its kernel declares.

use super::grid::cluster_of;
use crate::{error::triple, tables::Kernel};
use warpbound_runtime::Shape;
use warpbound_target::{AXES, Target};

/// Gives the first thing that is wrong with a launch.
pub fn check(shape: &Shape, kernel: &Kernel, target: Target) -> Result<(), String> {
    let cluster = cluster_of(shape, kernel);
    // This comes first, since the others need sizes that are positive and small.
    check_chip_limits(shape, cluster, target)?;
    check_thread_count(shape.block, kernel)?;
    check_exact("block", shape.block, kernel.exact_block)?;
    check_exact("cluster", cluster, kernel.exact_cluster)?;
    check_grid(shape.grid, cluster, kernel)
}

fn check_chip_limits(shape: &Shape, cluster: [i64; 3], target: Target) -> Result<(), String> {
    let limits = target.limits();
    let mut violations = limits.check_signed(shape.grid, shape.block);
    violations.extend(limits.check_signed_cluster(cluster));
    match violations.first() {
        Some(violation) => Err(format!("{violation} on {target}")),
        None => Ok(()),
    }
}

fn check_thread_count(block: [i64; 3], kernel: &Kernel) -> Result<(), String> {
    let threads: i64 = block.iter().product();
    if kernel.threads.contains(&threads) {
        return Ok(());
    }
    let fewest = kernel.threads.start();
    let most = kernel.threads.end();
    Err(format!("the block has {threads} threads, but the kernel allows {fewest} to {most}"))
}

fn check_exact(what: &str, actual: [i64; 3], required: Option<[i64; 3]>) -> Result<(), String> {
    match required {
        Some(required) if required != actual => {
            Err(format!("the {what} is {}, but the kernel requires {}", triple(actual), triple(required)))
        }
        _ => Ok(()),
    }
}

fn check_grid(grid: [i64; 3], cluster: [i64; 3], kernel: &Kernel) -> Result<(), String> {
    for (axis, name) in AXES.iter().enumerate() {
        let size = grid[axis];
        if let Some(most) = kernel.largest_grid
            && size > most[axis]
        {
            return Err(format!("grid size {name} is {size}, above the kernel's limit of {}", most[axis]));
        }
        if size % cluster[axis] != 0 {
            return Err(format!(
                "grid size {name} is {size}, no multiple of the cluster's {}",
                cluster[axis]
            ));
        }
    }
    Ok(())
}
