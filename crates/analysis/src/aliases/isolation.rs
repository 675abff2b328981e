//! Which of the buffers that a kernel is given it has to itself.
//!
//! A buffer is *isolated* if no thread writes any of its memory that some thread also reaches under another
//! name. That is what `llvm.noalias` promises. In `c[i] = a[i] + b[i]` with a fresh `c`, all three are isolated,
//! although `a` and `b` may be the same.

use super::{Origin, Promise, is_given, source_of_view, space_of, viewed};
use crate::{
    effects::{Access, AccessKind, Summaries, accesses},
    usage::{Usage, is_buffer},
};
use rustc_hash::FxHashMap;
use warpbound_ir::{Op, Value};
use warpbound_ops::{
    OpKind, Space, Typed, meaning,
    meaning::{Memory, is_low_level},
    prelude::*,
};

/// What the threads of one kernel do to the memory outside it.
pub struct Isolation<'a> {
    scope: Op<'a>,
    by_name: FxHashMap<Name<'a>, Usage>,
    /// What they may do to any memory at all.
    anywhere: Usage,
}

/// A way by which a kernel reaches memory.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Name<'a> {
    /// The buffer that it is given, if the way is a view of one. It is [`super::without_promises`].
    given: Option<Value<'a>>,
    origin: Origin<'a>,
}

impl<'a> Isolation<'a> {
    /// Of a `gpu.launch` or a kernel.
    pub fn of(scope: Op<'a>, summaries: &mut Summaries<'a>) -> Self {
        let mut isolation = Self { scope, by_name: FxHashMap::default(), anywhere: Usage::default() };
        let mut by_buffer = FxHashMap::<Value<'a>, Usage>::default();
        for op in scope.find(|op| op != scope) {
            for Access { buffer, kind } in isolation.accesses_of(op, summaries) {
                let usage = match buffer {
                    Some(buffer) => by_buffer.entry(isolation.nearest_name(buffer)).or_default(),
                    None => &mut isolation.anywhere,
                };
                *usage = *usage | if kind == AccessKind::Write { written_by(op) } else { Usage::READ };
            }
        }
        for (buffer, usage) in by_buffer {
            isolation.add(buffer, usage);
        }
        isolation
    }

    /// What is done to a buffer that the kernel is given, if it is used and isolated.
    pub fn of_buffer(&self, buffer: Value<'a>) -> Option<Usage> {
        let is_own = |name: &Name<'a>| name.given == Some(buffer);
        let mut all = Usage::default();
        for (name, &usage) in self.by_name.iter().filter(|(name, _)| is_own(name)) {
            let clashes = |other: Usage| other.writes || (other.reads && usage.writes);
            let mut others = self.by_name.iter().filter(|(other, _)| !is_own(other));
            if clashes(self.anywhere)
                || others.any(|(other, &theirs)| clashes(theirs) && name.origin.may_overlap(&other.origin))
            {
                return None;
            }
            all = all | usage;
        }
        all.touches().then_some(all)
    }

    /// `buffer` without the views that the kernel takes of it.
    fn nearest_name(&self, mut buffer: Value<'a>) -> Value<'a> {
        while let Some(source) = source_of_view(buffer).filter(|_| !is_given(buffer, self.scope)) {
            buffer = source;
        }
        buffer
    }

    fn add(&mut self, buffer: Value<'a>, usage: Usage) {
        // The host can pass nothing that overlaps these.
        if matches!(space_of(viewed(buffer)), Some(Space::Workgroup | Space::Private)) {
            return;
        }
        let mut given = buffer;
        while let Some(promise) = Promise::of(given) {
            given = self.nearest_name(promise.operand());
        }
        let given = Some(given).filter(|&given| is_given(given, self.scope));
        let known = self.by_name.entry(Name { given, origin: Origin::throughout(buffer, self.scope) });
        let known = known.or_default();
        *known = *known | usage;
    }

    /// Each is of a memref, or of any memory.
    fn accesses_of(&self, op: Op<'a>, summaries: &mut Summaries<'a>) -> Vec<Access<'a>> {
        let anywhere = |kind| vec![Access { buffer: None, kind }];
        let operands = op.operands();
        let hides_memory = |&value: &Value<'a>| !is_number_or_memref(value) && is_given(value, self.scope);
        // By the result of an atomic, a thread may learn that another kernel has written something.
        if operands.iter().any(hides_memory) || (is_atomic(op) && op.is_used()) {
            return anywhere(AccessKind::Write);
        }
        if op.callee().is_some() {
            let summary = summaries.of(op);
            let kind = if summary.writes { AccessKind::Write } else { AccessKind::Read };
            return if summary.writes || summary.reads { anywhere(kind) } else { Vec::new() };
        }
        if operands.iter().any(|operand| operand.ty().is_memref()) && op.only_computes() {
            return match op.typed() {
                // It reads its shape, whatever it declares.
                Typed::MemrefReshape(reshape) => {
                    vec![Access { buffer: Some(reshape.shape()), kind: AccessKind::Read }]
                }
                _ if op.results().into_iter().all(is_number_or_memref) => Vec::new(),
                // What is done through such a descriptor is lost from sight.
                _ => anywhere(AccessKind::Write),
            };
        }
        let mut found = Vec::new();
        for Access { buffer, kind } in accesses(op) {
            let named = buffer.map_or_else(|| operands.clone(), |buffer| vec![buffer]);
            let (memrefs, others): (Vec<_>, Vec<_>) =
                named.into_iter().partition(|value| value.ty().is_memref());
            found.extend(memrefs.into_iter().map(|memref| Access { buffer: Some(memref), kind }));
            if others.into_iter().any(may_point_outside) || (buffer.is_none() && may_reach_unnamed_memory(op))
            {
                found.extend(anywhere(kind));
            }
        }
        found
    }
}

/// Only these are sure to read nothing of what they write.
fn written_by(op: Op<'_>) -> Usage {
    use OpKind::*;
    let only_stores = matches!(op.kind(), MemrefStore | AffineStore | VectorStore | VectorMaskedstore);
    if only_stores { Usage::WRITE } else { Usage::WRITE | Usage::READ }
}

fn is_number_or_memref(value: Value<'_>) -> bool {
    let ty = value.ty();
    ty.is_memref() || ty.scalar().scalar_bits().is_some() || ty.complex_part().is_some()
}

fn is_atomic(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::MemrefAtomicRmw | OpKind::MemrefGenericAtomicRmw)
}

/// Whether a value is or holds pointers to other memory than shared or private.
fn may_point_outside(value: Value<'_>) -> bool {
    let space = value.ty().scalar().pointer_space().map(Space::numbered);
    space.is_some_and(|space| !matches!(space, Space::Workgroup | Space::Private))
}

/// Assembly and the vendors' intrinsics may take an address as a number. Their barriers and waits take none.
fn may_reach_unnamed_memory(op: Op<'_>) -> bool {
    let meaning = meaning(op);
    let only_waits = meaning.together.is_some() || meaning.memory == Memory::CompletesOwnAccesses;
    is_low_level(op) && !only_waits
}

/// Whether `op` may order one thread's accesses against another's, as a barrier, a fence or a call may.
pub fn orders_memory(op: Op<'_>) -> bool {
    use OpKind::*;
    match op.kind() {
        GpuBarrier | GpuAllReduce | SimtSyncLanes => true,
        CfAssert | GpuPrintf => false,
        _ if op.region_count() > 0 || op.block().and_then(|block| block.terminator()) == Some(op) => false,
        _ => accesses(op).iter().any(|access| !access.buffer.is_some_and(is_buffer)),
    }
}
