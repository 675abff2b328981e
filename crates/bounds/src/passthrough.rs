//! LLVM's string attributes of a function, which MLIR keeps in its `passthrough` list.

use warpbound_ir::{Attr, Context, Op};
use warpbound_ops::llvm;

/// The fewest and the most threads in a block.
pub const FLAT_WORK_GROUP_SIZE: &str = "amdgpu-flat-work-group-size";
/// The most blocks along x, y and z.
pub const MAX_NUM_WORKGROUPS: &str = "amdgpu-max-num-workgroups";
/// The only cluster.
pub const CLUSTER_DIMS: &str = "amdgpu-cluster-dims";
/// Whether every block is whole.
pub const UNIFORM_WORK_GROUP_SIZE: &str = "uniform-work-group-size";
/// The chip that a function is for.
pub const TARGET_CPU: &str = "target-cpu";
/// The features that it is for, in place of the module's.
pub const TARGET_FEATURES: &str = "target-features";
/// What LLVM calls `nvvm.cluster_max_blocks`. NVVM's other attributes have one name in both.
pub const MAX_CLUSTER_RANK: &str = "nvvm.maxclusterrank";

/// One string attribute.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// Its name.
    pub name: &'a str,
    /// Empty if the name stands alone.
    pub value: &'a str,
}

impl Entry<'_> {
    /// An item of the list is a name, or an array of a name and a value.
    fn read(item: Attr<'_>) -> Option<Entry<'_>> {
        match item.items()[..] {
            [name, value] => Some(Entry { name: name.string()?, value: value.string()? }),
            _ => Some(Entry { name: item.string()?, value: "" }),
        }
    }

    fn to_attr(self, context: Context<'_>) -> Attr<'_> {
        let name = context.string(self.name);
        if self.value.is_empty() { name } else { context.array(&[name, context.string(self.value)]) }
    }
}

/// All of a function's, in order.
pub fn entries(function: Op<'_>) -> Vec<Entry<'_>> {
    let items = function.attr(llvm::Func::PASSTHROUGH).map(Attr::items).unwrap_or_default();
    items.into_iter().filter_map(Entry::read).collect()
}

/// Replaces all of a function's.
pub fn set_entries(function: Op<'_>, entries: &[Entry<'_>]) {
    let context = function.context();
    let items: Vec<_> = entries.iter().map(|entry| entry.to_attr(context)).collect();
    function.set_attr(llvm::Func::PASSTHROUGH, context.array(&items));
}

/// The value of one.
pub fn get<'a>(function: Op<'a>, name: &str) -> Option<&'a str> {
    entries(function).iter().find(|entry| entry.name == name).map(|entry| entry.value)
}

/// Sets one. If that changes it, it moves to the end of the list.
pub fn set(function: Op<'_>, name: &str, value: &str) {
    if get(function, name) != Some(value) {
        let mut kept = entries_except(function, name);
        kept.push(Entry { name, value });
        set_entries(function, &kept);
    }
}

/// Removes one, if it is there.
pub fn remove(function: Op<'_>, name: &str) {
    if get(function, name).is_some() {
        set_entries(function, &entries_except(function, name));
    }
}

fn entries_except<'a>(function: Op<'a>, name: &str) -> Vec<Entry<'a>> {
    let mut kept = entries(function);
    kept.retain(|entry| entry.name != name);
    kept
}

/// Reads a value such as `1,256`.
pub fn parse_numbers(text: &str) -> Option<Vec<i64>> {
    text.split(',').map(|number| number.trim().parse().ok()).collect()
}

/// Writes a value such as `1,256`.
pub fn format_numbers(numbers: &[impl ToString]) -> String {
    let words: Vec<_> = numbers.iter().map(ToString::to_string).collect();
    words.join(",")
}
