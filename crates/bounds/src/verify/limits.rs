//! Checks launches against the chip's limits.

use crate::{
    launches::{Launch, LaunchSite},
    sizes::uneven_clusters,
};
use warpbound_analysis::ranges::Range;
use warpbound_ir::{Diagnostic, Op};
use warpbound_target::{Limits, Target, Violation};

/// An error for each limit that a launch breaks. `static_bytes` is its kernel's shared memory.
pub fn check_launch<'a>(site: &LaunchSite<'a>, static_bytes: u64, target: Target) -> Vec<Diagnostic<'a>> {
    let limits = target.limits();
    let mut problems = size_problems(&site.launch, &limits);
    problems.extend(shared_memory_problem(site.launch.shared_bytes, static_bytes, &limits));
    problems.into_iter().map(|problem| site.op.error(format!("{problem} on {target}"))).collect()
}

/// An error, if a kernel or `gpu.launch` has more static shared memory than the chip allows.
/// Lowering makes it dynamic where it must, so all of a block's memory counts.
pub fn check_static_shared(op: Op<'_>, bytes: u64, target: Target) -> Option<Diagnostic<'_>> {
    let limit = target.limits().shared_bytes;
    (bytes > limit).then(|| {
        op.error(format!(
            "the kernel has {bytes} bytes of static shared memory, above the limit of {limit} on {target}"
        ))
    })
}

fn size_problems(launch: &Launch, limits: &Limits) -> Vec<String> {
    let violations = limits.check_signed(nearest_to_legal(launch.grid), nearest_to_legal(launch.block));
    let mut problems: Vec<_> = violations.iter().map(Violation::to_string).collect();
    if let Some(cluster) = launch.cluster {
        let violations = limits.check_signed_cluster(nearest_to_legal(cluster));
        problems.extend(violations.iter().map(Violation::to_string));
        problems.extend(uneven_clusters(launch.grid, cluster));
    }
    problems
}

/// The value nearest to 1 of each size. If that is illegal, so are all its others.
fn nearest_to_legal(sizes: [Range; 3]) -> [i64; 3] {
    sizes.map(|size| 1.clamp(size.lo, size.hi) as i64)
}

fn shared_memory_problem(dynamic: Range, static_bytes: u64, limits: &Limits) -> Option<String> {
    if dynamic.hi < 0 {
        return Some(format!("dynamic shared memory is {} bytes, below the minimum of 0", dynamic.hi));
    }
    let least = dynamic.lo;
    let total = least + i128::from(static_bytes);
    let limit = i128::from(limits.shared_bytes);
    // Static memory that is too large by itself has an error of its own.
    (least > 0 && total > limit).then(|| {
        format!("shared memory is {total} bytes ({static_bytes} static and {least} dynamic), above the limit of {limit}")
    })
}
