//! The sizes that host code launches with.

use rustc_hash::FxHashMap;
use warpbound_analysis::ranges::{Facts, Range, launch_sizes};
use warpbound_ir::{Op, Symbols, Value};
use warpbound_ops::prelude::*;

/// The ranges of one launch's operands.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The kernel's name in its module; empty for a `gpu.launch`.
    pub kernel: String,
    /// Blocks along x, y and z.
    pub grid: [Range; 3],
    /// Threads along x, y and z.
    pub block: [Range; 3],
    /// Blocks of a cluster, if the launch says.
    pub cluster: Option<[Range; 3]>,
    /// Bytes of dynamic shared memory.
    pub shared_bytes: Range,
}

/// Every launch at or under one op.
pub struct Launches<'a> {
    /// Each `gpu.launch` and `gpu.launch_func`, with the `gpu.module` that the second names.
    pub all: Vec<(Op<'a>, Launch, Option<Op<'a>>)>,
}

impl<'a> Launches<'a> {
    /// Finds them.
    pub fn under(root: Op<'a>) -> Self {
        let mut found = Vec::new();
        root.walk_while(&mut |op| {
            found.extend(matches!(op.name(), "gpu.launch" | "gpu.launch_func").then_some(op));
            op.name() != "gpu.module"
        });
        let (mut facts, mut tables) = (None::<(Op<'a>, Facts<'a>)>, FxHashMap::default());
        let read = |op: Op<'a>| {
            let mut range = |value: Value<'a>| {
                value.constant().map(Range::exactly).unwrap_or_else(|| {
                    let scope = op.ancestors().find(|op| op.is_function() || op.is_module()).unwrap_or(op);
                    facts.take_if(|(analysed, _)| *analysed != scope);
                    facts.get_or_insert_with(|| (scope, Facts::of(scope))).1.range(value)
                })
            };
            let [grid, block, cluster] =
                launch_sizes(op).map(|sizes| sizes.map(|sizes| sizes.map(&mut range)));
            let shared_bytes =
                op.old_operand_groups()[10].first().map_or(Range::exactly(0), |&bytes| range(bytes));
            let path = op.attr("kernel").and_then(|kernel| kernel.old_symbol_path());
            let container = op.ancestors().find(|op| op.is_module()).filter(|&module| root.contains(module));
            let device = container.zip(path).and_then(|(module, path)| {
                tables.entry(module).or_insert_with(|| Symbols::of(module)).get(path.0)
            });
            let kernel = path.map(|path| path.1.to_owned()).unwrap_or_default();
            Some((op, Launch { kernel, grid: grid?, block: block?, cluster, shared_bytes }, device))
        };
        Self { all: found.into_iter().filter_map(read).collect() }
    }

    /// The launches of each of these modules' kernels.
    pub fn by_device(&self, devices: &[Op<'a>]) -> Vec<Vec<Launch>> {
        let positions: FxHashMap<_, _> = devices.iter().enumerate().map(|(i, &device)| (device, i)).collect();
        let mut lists = vec![Vec::new(); devices.len()];
        for (_, launch, device) in &self.all {
            if let Some(&i) = device.and_then(|device| positions.get(&device)) {
                lists[i].push(launch.clone());
            }
        }
        lists
    }
}
