//! Reads what kernels and functions declare about their launches, in either vendor's attributes of
//! LLVM IR.

use super::ir::{Module, Value};
use crate::tables::{Disclaimed, Kernel, Register};
use std::ops::{Range, RangeInclusive};
use warpbound_target::Target;

/// A module's flag has 600 for code object version 6.
const VERSION_SCALE: u32 = 100;
/// The x of an `amdgpu-cluster-dims` that is a size. Zero means no clusters, and 1024 any.
const FIXED_CLUSTER_SIZES: Range<i64> = 1..1024;

/// The kernels of a device module, in order.
pub fn describe_kernels(module: &warpbound_llvm::Module, module_name: &str, target: Target) -> Vec<Kernel> {
    let pinned_version =
        Module::of(module).flag("amdhsa_code_object_version").map(|flag| flag / VERSION_SCALE);
    let version = target.code_object_version().map(|version| pinned_version.unwrap_or(version));
    let kernels = module.symbols().filter(|symbol| symbol.is_kernel() && symbol.is_exported());
    kernels.map(|symbol| describe(symbol.into(), module_name, version)).collect()
}

fn describe(function: Value, module: &str, code_object_version: Option<u32>) -> Kernel {
    Kernel {
        module: module.to_owned(),
        name: function.name(),
        position: function.position(),
        parameters: function.parameters().len(),
        exact_block: exact_block(function),
        threads: allowed_threads(function),
        largest_grid: numbers(function, "amdgpu-max-num-workgroups"),
        exact_cluster: exact_cluster(function),
        code_object_version,
    }
}

fn exact_block(function: Value) -> Option<[i64; 3]> {
    if let Some(block) = numbers(function, "nvvm.reqntid") {
        return Some(block);
    }
    let [x, y, z] = function.metadata("reqd_work_group_size")?[..] else { return None };
    Some([x.constant()?, y.constant()?, z.constant()?])
}

fn allowed_threads(function: Value) -> RangeInclusive<i64> {
    if let Some([fewest, most]) = numbers(function, "amdgpu-flat-work-group-size") {
        return fewest..=most;
    }
    // PTX bounds only the product of these.
    match numbers::<3>(function, "nvvm.maxntid") {
        Some(block) => 1..=block.into_iter().fold(1, i64::saturating_mul),
        None => 1..=i64::MAX,
    }
}

fn exact_cluster(function: Value) -> Option<[i64; 3]> {
    if let Some(cluster) = numbers(function, "nvvm.cluster_dim") {
        return Some(cluster);
    }
    numbers(function, "amdgpu-cluster-dims").filter(|[x, _, _]| FIXED_CLUSTER_SIZES.contains(x))
}

/// An attribute that lists numbers. One that is missing or malformed counts as 1.
fn numbers<const N: usize>(function: Value, name: &str) -> Option<[i64; N]> {
    let text = function.attribute(name)?;
    let mut numbers = [1; N];
    for (number, part) in numbers.iter_mut().zip(text.split(',')) {
        *number = part.trim().parse().unwrap_or(1);
    }
    Some(numbers)
}

/// The inputs that a function does without when it is called.
pub fn disclaimed_by_function(function: Value) -> Disclaimed {
    Disclaimed::those(|input| disclaims(function, input.name))
}

/// The inputs that a function does without when it is launched. A kernel always gets the x ids.
pub fn disclaimed_by_kernel(function: Value) -> Disclaimed {
    const ALWAYS_GIVEN: [Register; 3] = [Register::ThreadId(0), Register::BlockId(0), Register::ClusterId(0)];
    Disclaimed::those(|input| !ALWAYS_GIVEN.contains(&input.register) && disclaims(function, input.name))
}

fn disclaims(function: Value, input: &str) -> bool {
    function.attribute(&format!("amdgpu-no-{input}")).is_some()
}
