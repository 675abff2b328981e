//! What ops and the functions that they call can do.

use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{EffectKind, Op, Symbols, Value};
use warpbound_ops::{Id, IdKind, Space, prelude::*};
use warpbound_plan::Unit;

/// The widest unit whose threads must all run `op`.
pub fn collective(op: Op<'_>) -> Option<Unit> {
    let name = if op.name() == "llvm.call_intrinsic" {
        op.string("intrin")?.trim_start_matches("llvm.")
    } else {
        op.name()
    };
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match name.split('.').next()? {
        "gpu" if matches!(name, "gpu.barrier" | "gpu.all_reduce") => Some(Unit::Block),
        "gpu"
            if has(&[
                "shuffle",
                "rotate",
                "subgroup_reduce",
                "subgroup_mma",
                "subgroup_broadcast",
                "warp_execute",
            ]) =>
        {
            Some(Unit::Warp)
        }
        "simt" if name != "simt.suspend" => Some(Unit::Warp),
        "nvgpu" | "nvvm" if has(&["warpgroup", "wgmma"]) => Some(Unit::Warpgroup),
        "nvgpu" => Some(Unit::Warp),
        "nvvm" | "rocdl" | "amdgcn" | "amdgpu" if Id::of(op).is_none() => {
            let among_lanes = [
                "shfl",
                "shuffle",
                "vote",
                "ballot",
                "match",
                "redux",
                "elect",
                "activemask",
                "lane",
                "mbcnt",
                "permute",
                "swizzle",
                "dpp",
                "mma",
                "mfma",
                "matrix",
                "warp",
                "wave",
            ];
            if has(&among_lanes) {
                Some(Unit::Warp)
            } else {
                (has(&["barrier", "cluster.arrive", "cluster.wait"]) && !has(&["mbarrier", "sched"]))
                    .then_some(Unit::Block)
            }
        }
        _ => None,
    }
}

pub fn ends_thread(op: Op<'_>) -> bool {
    matches!(op.name(), "simt.exit" | "nvvm.exit")
        || (op.name() == "llvm.call_intrinsic"
            && matches!(op.string("intrin"), Some("llvm.nvvm.exit" | "llvm.amdgcn.endpgm")))
}

pub fn is_call(op: Op<'_>) -> bool {
    matches!(op.name(), "func.call" | "func.call_indirect" | "llvm.call")
}

/// The symbol whose address `op` gives.
fn addressed(op: Op<'_>) -> Option<&str> {
    match op.name() {
        "func.constant" => op.attr("value")?.symbol(),
        "llvm.mlir.addressof" => op.attr("global_name")?.symbol(),
        _ => None,
    }
}

pub fn is_allocation(op: Op<'_>) -> bool {
    matches!(op.name(), "memref.alloc" | "memref.alloca")
}

/// Calls `touch` with each buffer (`None` for any) that `op` itself may read or write (true).
pub fn touches<'a>(op: Op<'a>, mut touch: impl FnMut(Option<Value<'a>>, bool)) {
    let is_harmless = matches!(
        op.name(),
        "llvm.intr.assume"
            | "gpu.barrier"
            | "gpu.all_reduce"
            | "gpu.subgroup_reduce"
            | "gpu.shuffle"
            | "gpu.rotate"
            | "gpu.subgroup_broadcast"
            | "memref.dealloc"
    );
    if is_harmless || matches!(op.old_dialect(), "scf" | "simt") || op.is_function() || Id::of(op).is_some() {
        return;
    }
    let Some(effects) = op.effects() else { return touch(None, true) };
    for effect in effects {
        match effect.kind {
            EffectKind::Read => touch(effect.on, false),
            EffectKind::Allocate if is_allocation(op) => {}
            _ => touch(effect.on, true),
        }
    }
}

/// What running some code can involve.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub reads: bool,
    pub writes: bool,
    pub collective: Option<Unit>,
    pub ends_thread: bool,
    pub makes_shared_buffer: bool,
    /// A bit for each [`IdKind`] that is read.
    ids: u16,
}

impl Traits {
    /// Of `op` alone, without its regions and callees.
    fn own(op: Op<'_>) -> Self {
        let mut traits = Self { collective: collective(op), ends_thread: ends_thread(op), ..Self::default() };
        traits.ids = Id::of(op).map_or(0, |id| 1 << id.kind as u16);
        traits.makes_shared_buffer =
            is_allocation(op) && op.result(0).ty().memref().is_some_and(|ty| ty.space() == Space::Workgroup);
        touches(op, |_, writes| *(if writes { &mut traits.writes } else { &mut traits.reads }) = true);
        traits
    }

    fn add(&mut self, other: Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.collective = self.collective.max(other.collective);
        self.ends_thread |= other.ends_thread;
        self.makes_shared_buffer |= other.makes_shared_buffer;
        self.ids |= other.ids;
    }

    /// Whether `op`, which has these traits, does something else in a launch of another size.
    pub fn depends_on_size(self, op: Op<'_>) -> bool {
        self.writes || (self.collective.is_some() && op.is_used())
    }

    pub fn reads_any(self, kinds: &[IdKind]) -> bool {
        kinds.iter().any(|&kind| self.ids >> kind as u16 & 1 == 1)
    }

    /// Whether the threads of a `unit` may do different things, or wait for each other.
    pub fn is_cooperative(self, unit: Unit) -> bool {
        self.collective.is_some()
            || self.reads_any(&[IdKind::Thread, IdKind::Global, IdKind::Lane])
            || (unit > Unit::Warp && self.reads_any(&[IdKind::Subgroup]))
    }
}

/// Looks into called functions, each once.
#[derive(Default)]
pub struct Callees<'a> {
    tables: FxHashMap<Op<'a>, Symbols<'a>>,
    /// For each module, the symbols whose address is taken.
    addressed: FxHashMap<Op<'a>, FxHashSet<&'a str>>,
    traits: FxHashMap<Op<'a>, Traits>,
}

impl<'a> Callees<'a> {
    /// The functions with a body that `op` may call, and whether it can do nothing else.
    fn targets(&mut self, op: Op<'a>) -> (Vec<Op<'a>>, bool) {
        let Some(module) = is_call(op).then(|| op.ancestors().find(|op| op.is_module())).flatten() else {
            return (Vec::new(), false);
        };
        let named = match op.attr("callee") {
            Some(callee) => callee.symbol(),
            None => op.operand(0).producer().and_then(addressed),
        };
        let names = named.map(|name| vec![name]).unwrap_or_else(|| {
            let taken = || module.find(|_| true).into_iter().filter_map(addressed).collect();
            self.addressed.entry(module).or_insert_with(taken).iter().copied().collect()
        });
        let symbols = self.tables.entry(module).or_insert_with(|| Symbols::of(module));
        let found = names.into_iter().filter_map(|name| symbols.get(name));
        let found: Vec<_> = found.filter(|op| op.is_function() && op.region(0).entry().is_some()).collect();
        let is_all = named.is_some() && !found.is_empty();
        (found, is_all)
    }

    /// The functions that calls under `ops` can reach.
    pub fn functions_called_from(&mut self, ops: &[Op<'a>]) -> FxHashSet<Op<'a>> {
        let (mut found, mut work) = (FxHashSet::default(), ops.to_vec());
        while let Some(op) = work.pop() {
            let callees = op.find(is_call).into_iter().flat_map(|call| self.targets(call).0);
            work.extend(callees.filter(|&callee| found.insert(callee)));
        }
        found
    }

    /// The traits of `op` without its regions; for a call, of all that it can reach.
    pub fn of(&mut self, op: Op<'a>) -> Traits {
        let (callees, is_all) = self.targets(op);
        let mut all = if is_all { Traits::default() } else { Traits::own(op) };
        callees.into_iter().for_each(|callee| all.add(self.reached_from(callee)));
        all
    }

    fn reached_from(&mut self, callee: Op<'a>) -> Traits {
        let (mut all, mut seen, mut work) = (Traits::default(), FxHashSet::from_iter([callee]), vec![callee]);
        while let Some(function) = work.pop() {
            if let Some(&known) = self.traits.get(&function) {
                all.add(known);
                continue;
            }
            for op in function.find(|_| true) {
                let (next, is_all) = self.targets(op);
                work.extend(next.into_iter().filter(|&next| seen.insert(next)));
                if !is_all {
                    all.add(Traits::own(op));
                }
            }
        }
        // A function has one copy of a shared buffer for the whole block.
        if all.makes_shared_buffer && all.collective.is_some() {
            all.collective = Some(Unit::Block);
        }
        self.traits.insert(callee, all);
        all
    }

    /// The traits of `op` and everything in it.
    pub fn within(&mut self, op: Op<'a>) -> Traits {
        let mut all = Traits::default();
        op.walk_while(&mut |op| {
            all.add(self.of(op));
            true
        });
        all
    }
}
