//! The sizes that host code launches with.

use rustc_hash::FxHashMap;
use warpbound_analysis::ranges::{Facts, LaunchSizes, Range};
use warpbound_ir::{Op, Symbols, Value};
use warpbound_ops::{OpKind, Typed, gpu, prelude::*};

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

/// One op that launches a kernel.
pub struct LaunchSite<'a> {
    /// The `gpu.launch` or `gpu.launch_func`.
    pub op: Op<'a>,
    /// The ranges of its operands.
    pub launch: Launch,
    /// The module that a `gpu.launch_func` names, if that lies under the root.
    pub device: Option<Op<'a>>,
}

/// Every launch at or under one op.
pub struct Launches<'a> {
    /// In order.
    pub sites: Vec<LaunchSite<'a>>,
}

impl<'a> Launches<'a> {
    /// Finds them.
    pub fn under(root: Op<'a>) -> Self {
        let mut ops = Vec::new();
        root.walk_while(&mut |op| {
            let kind = op.kind();
            if matches!(kind, OpKind::GpuLaunch | OpKind::GpuLaunchFunc) {
                ops.push(op);
            }
            kind != OpKind::GpuModule
        });
        let mut reader = Reader { root, analysed: None, symbols: FxHashMap::default() };
        Self { sites: ops.into_iter().filter_map(|op| reader.read(op)).collect() }
    }

    /// The launches of each of these modules' kernels.
    pub fn by_device(&self, devices: &[Op<'a>]) -> Vec<Vec<Launch>> {
        let positions: FxHashMap<_, _> = devices.iter().enumerate().map(|(i, &device)| (device, i)).collect();
        let mut lists = vec![Vec::new(); devices.len()];
        for site in &self.sites {
            if let Some(device) = site.device
                && let Some(&position) = positions.get(&device)
            {
                lists[position].push(site.launch.clone());
            }
        }
        lists
    }
}

/// Reads launches in order, and keeps what the next one may need again.
struct Reader<'a> {
    /// Nothing outside it is looked up.
    root: Op<'a>,
    /// The last function that launched with a size which is not a constant.
    analysed: Option<Analysed<'a>>,
    /// The symbols of each module that holds a launch.
    symbols: FxHashMap<Op<'a>, Symbols<'a>>,
}

/// A piece of host code with the ranges of its values.
struct Analysed<'a> {
    /// A function, or a module for code outside any.
    scope: Op<'a>,
    /// The ranges.
    facts: Facts<'a>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, op: Op<'a>) -> Option<LaunchSite<'a>> {
        let LaunchSizes { grid, block, cluster } = LaunchSizes::of(op)?;
        let mut range = |value| self.range_of(value, op);
        let mut launch = Launch {
            kernel: String::new(),
            grid: grid.map(&mut range),
            block: block.map(&mut range),
            cluster: cluster.map(|sizes| sizes.map(&mut range)),
            shared_bytes: dynamic_shared_bytes(op).map_or(Range::exactly(0), &mut range),
        };
        let mut device = None;
        if let Some(call) = op.cast::<gpu::LaunchFunc>()
            && let Some(path) = call.kernel().symbol_path()
        {
            launch.kernel = path.leaf.to_owned();
            device = self.look_up(path.root, op);
        }
        Some(LaunchSite { op, launch, device })
    }

    /// The range of an operand of `launch`. Most are constants, which need no analysis.
    fn range_of(&mut self, operand: Value<'a>, launch: Op<'a>) -> Range {
        if let Some(constant) = operand.constant() {
            return Range::exactly(constant);
        }
        let scope = launch.ancestors().find(|op| op.is_function() || op.is_module()).unwrap_or(launch);
        self.analysed.take_if(|analysed| analysed.scope != scope);
        let analysed = self.analysed.get_or_insert_with(|| Analysed { scope, facts: Facts::of(scope) });
        analysed.facts.range(operand)
    }

    /// The symbol of this name in the module around `launch`.
    fn look_up(&mut self, name: &str, launch: Op<'a>) -> Option<Op<'a>> {
        let module = launch.ancestors().find(|op| op.is_module())?;
        if !self.root.contains(module) {
            return None;
        }
        self.symbols.entry(module).or_insert_with(|| Symbols::of(module)).get(name)
    }
}

fn dynamic_shared_bytes(launch: Op<'_>) -> Option<Value<'_>> {
    match launch.typed() {
        Typed::GpuLaunch(launch) => launch.dynamic_shared_memory_size(),
        Typed::GpuLaunchFunc(launch) => launch.dynamic_shared_memory_size(),
        _ => None,
    }
}
