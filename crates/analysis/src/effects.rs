//! What running an op can involve, through its regions and the functions that it calls.

use crate::calls::{CallGraph, Targets};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{EffectKind, Op, Value};
use warpbound_ops::{
    Dialect, Group, Id, IdKind, Meaning, OpKind, Space, gpu, llvm, meaning,
    meaning::{Memory, Role},
    prelude::*,
};

/// Whether an access can change memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum AccessKind {
    Read,
    Write,
}

/// One thing that an op may do to memory.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// The buffer; `None` for any.
    pub buffer: Option<Value<'a>>,
    /// What it does.
    pub kind: AccessKind,
}

/// Whether `op` makes a buffer that device code can hold.
pub fn is_allocation(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::MemrefAlloc | OpKind::MemrefAlloca)
}

fn is_tensor_copy(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::NvgpuTmaAsyncLoad | OpKind::NvgpuTmaAsyncStore)
}

/// Whether `op` is inline assembly that clobbers memory or takes a pointer. MLIR only asks for `has_side_effects`,
/// but LLVM keeps such assembly in order with all accesses.
fn is_assembly_on_memory(op: Op<'_>) -> bool {
    op.cast::<llvm::InlineAsm>().is_some_and(|assembly| {
        let takes_pointer = op.operands().iter().any(|operand| operand.ty().pointer_space().is_some());
        takes_pointer || assembly.constraints().contains("~{memory}")
    })
}

/// Whether `op` is of the LLVM dialect, touches no memory and means the same on every processor.
pub fn is_portable_low_level_op(op: Op<'_>) -> bool {
    match op.kind() {
        OpKind::LlvmIntrAssume => true,
        OpKind::LlvmInlineAsm | OpKind::LlvmCallIntrinsic => false,
        kind => kind.dialect() == Dialect::Llvm && op.only_computes(),
    }
}

/// Whether `op` reduces over a block, and does not promise that all its threads reach it.
pub fn is_unpromised_reduction(op: Op<'_>) -> bool {
    op.cast::<gpu::AllReduce>().is_some_and(|reduction| !reduction.uniform())
}

/// What `op` itself may read and write, apart from its regions.
pub fn accesses(op: Op<'_>) -> Vec<Access<'_>> {
    accesses_given(op, meaning(op))
}

fn accesses_given(op: Op<'_>, meaning: Meaning) -> Vec<Access<'_>> {
    if meaning.memory == Memory::Untouched {
        return Vec::new();
    }
    // A tensor copy declares its tile, but neither its tensor nor its mbarrier.
    let declares_too_little = is_tensor_copy(op) || is_assembly_on_memory(op);
    let Some(effects) = op.effects().filter(|_| !declares_too_little) else {
        return vec![Access { buffer: None, kind: AccessKind::Write }];
    };
    let mut found = Vec::new();
    for effect in effects {
        let kind = match effect.kind {
            EffectKind::Read => AccessKind::Read,
            // The mapper places these buffers itself. Any other allocation must not be repeated.
            EffectKind::Allocate if is_allocation(op) => continue,
            _ => AccessKind::Write,
        };
        found.push(Access { buffer: effect.on, kind });
    }
    found
}

/// What running some code can involve.
#[derive(Clone, Copy, Default)]
pub struct Summary<'a> {
    /// It may read memory.
    pub reads: bool,
    /// It may write memory, or do something unknown.
    pub writes: bool,
    /// The widest group whose threads must all run some op in it.
    pub collective: Option<Group>,
    /// It may end the thread.
    pub ends_thread: bool,
    /// It allocates workgroup memory.
    pub makes_shared_buffer: bool,
    /// It has the tensor memory accelerator copy a tile.
    pub copies_tensors: bool,
    /// An op in it that cannot be mapped.
    pub refusal: Option<Refusal<'a>>,
    /// An op in it of which [`is_unpromised_reduction`] holds.
    pub unpromised_reduction: Option<Op<'a>>,
    /// The smallest group that some op in it tells from the next.
    varies_by: Option<Group>,
    /// It completes the asynchronous accesses of the thread that runs it.
    waits: bool,
    /// It writes, other than by such a wait.
    writes_besides_waiting: bool,
    /// A bit for each [`IdKind`] that is read.
    ids: u16,
}

/// An op that the table of meanings refuses.
#[derive(Clone, Copy)]
pub struct Refusal<'a> {
    /// The op.
    pub op: Op<'a>,
    /// Why.
    pub reason: &'static str,
}

fn id_bit(kind: IdKind) -> u16 {
    1 << kind as u16
}

impl<'a> Summary<'a> {
    /// Of `op` alone, without its regions and callees.
    fn own(op: Op<'a>) -> Self {
        let meaning = meaning(op);
        let accesses = accesses_given(op, meaning);
        let writes = accesses.iter().any(|access| access.kind == AccessKind::Write);
        let waits = meaning.memory == Memory::CompletesOwnAccesses;
        let is_shared =
            |buffer: Value<'_>| buffer.ty().memref().is_some_and(|ty| ty.space() == Space::Workgroup);
        Self {
            reads: accesses.iter().any(|access| access.kind == AccessKind::Read),
            writes,
            collective: meaning.together,
            ends_thread: meaning.ends_thread,
            makes_shared_buffer: is_allocation(op) && is_shared(op.result(0)),
            copies_tensors: is_tensor_copy(op),
            refusal: match meaning.role {
                Role::Refused(reason) => Some(Refusal { op, reason }),
                Role::Sequential | Role::Device => None,
            },
            unpromised_reduction: is_unpromised_reduction(op).then_some(op),
            varies_by: meaning.varies_by,
            waits,
            writes_besides_waiting: writes && !waits,
            ids: Id::of(op).map_or(0, |id| id_bit(id.kind)),
        }
    }

    fn add(&mut self, other: Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.collective = self.collective.max(other.collective);
        self.ends_thread |= other.ends_thread;
        self.makes_shared_buffer |= other.makes_shared_buffer;
        self.copies_tensors |= other.copies_tensors;
        self.refusal = self.refusal.or(other.refusal);
        self.unpromised_reduction = self.unpromised_reduction.or(other.unpromised_reduction);
        self.varies_by = self.varies_by.into_iter().chain(other.varies_by).min();
        self.waits |= other.waits;
        self.writes_besides_waiting |= other.writes_besides_waiting;
        self.ids |= other.ids;
    }

    /// Whether `op`, of which this is the summary, does something else in a launch of another size.
    pub fn depends_on_size(self, op: Op<'_>) -> bool {
        // More threads repeat a write more often, and give a collective more values to combine.
        self.writes || (self.collective.is_some() && op.is_used())
    }

    /// Whether it reads an id of one of these kinds.
    pub fn reads_any(self, kinds: &[IdKind]) -> bool {
        kinds.iter().any(|&kind| self.ids & id_bit(kind) != 0)
    }

    /// Whether every thread of a `group` must run it, because they may do different things or wait
    /// for each other.
    pub fn is_cooperative(self, group: Group) -> bool {
        let tells_threads_apart = self.varies_by.is_some_and(|part| part == Group::Thread || part < group);
        // Each thread must wait for its own copies. Code that also stores is not repeated for that.
        let only_waits = self.waits && !self.writes_besides_waiting;
        self.collective.is_some() || tells_threads_apart || only_waits
    }
}

/// Makes summaries, and looks into each called function once.
#[derive(Default)]
pub struct Summaries<'a> {
    /// By module, built at its first call.
    graphs: FxHashMap<Op<'a>, CallGraph<'a>>,
    of_functions: FxHashMap<Op<'a>, Summary<'a>>,
}

impl<'a> Summaries<'a> {
    /// Of `op` without its regions; for a call, of all that it can reach.
    pub fn of(&mut self, op: Op<'a>) -> Summary<'a> {
        let targets = self.targets(op);
        let mut all = if targets.is_complete { Summary::default() } else { Summary::own(op) };
        for callee in targets.defined {
            all.add(self.of_function(callee));
        }
        all
    }

    /// Of `op` and everything in it.
    pub fn within(&mut self, op: Op<'a>) -> Summary<'a> {
        let mut all = Summary::default();
        op.walk_while(&mut |inner| {
            all.add(self.of(inner));
            true
        });
        all
    }

    /// The functions that calls under `ops` can reach.
    pub fn functions_called_from(&mut self, ops: &[Op<'a>]) -> FxHashSet<Op<'a>> {
        let mut found = FxHashSet::default();
        let mut work = ops.to_vec();
        while let Some(op) = work.pop() {
            for call in op.find(|inner| inner.callee().is_some()) {
                work.extend(self.targets(call).defined.into_iter().filter(|&callee| found.insert(callee)));
            }
        }
        found
    }

    /// What a call may reach; nothing, for any other op.
    pub fn targets(&mut self, op: Op<'a>) -> Targets<'a> {
        let Some(callee) = op.callee() else { return Targets::default() };
        let Some(module) = op.ancestors().find(|outer| outer.is_module()) else { return Targets::default() };
        self.graphs.entry(module).or_insert_with(|| CallGraph::of(module)).targets(callee)
    }

    fn of_function(&mut self, callee: Op<'a>) -> Summary<'a> {
        let mut all = Summary::default();
        let mut seen = FxHashSet::from_iter([callee]);
        let mut work = vec![callee];
        while let Some(function) = work.pop() {
            if let Some(&known) = self.of_functions.get(&function) {
                all.add(known);
                continue;
            }
            for op in function.all() {
                let targets = self.targets(op);
                work.extend(targets.defined.into_iter().filter(|&next| seen.insert(next)));
                if !targets.is_complete {
                    all.add(Summary::own(op));
                }
            }
        }
        // A function has one copy of a shared buffer for the whole block, so the block calls it as one.
        if all.makes_shared_buffer && all.collective.is_some() {
            all.collective = all.collective.max(Some(Group::Block));
        }
        self.of_functions.insert(callee, all);
        all
    }
}
