//! Lets the shared buffers of a kernel that would not fit in static memory use each other's dead storage.
//!
//! A buffer lives from the first op of the kernel's body that accesses it to the last, where a loop or a
//! branch counts as one op. Two buffers may overlap if a barrier lies between their lives. A buffer that is
//! used in any other way than by plain accesses and views lives throughout.

use super::{buffers::Buffer, kernels::used_shared_buffers};
use rustc_hash::FxHashMap;
use warpbound_bounds::SHARED_OFFSETS;
use warpbound_ir::{Builder, Op, Use, Value};
use warpbound_ops::{Dialect, OpKind, gpu, kernels::BodyArguments, memref, prelude::*};
use warpbound_target::Target;

/// Writes [`SHARED_OFFSETS`] on those kernels of a module that gain by it.
pub fn reuse_dead_storage(device: Op<'_>, target: Target) {
    for kernel in device.body().ops().into_iter().filter_map(Op::cast::<gpu::Func>) {
        if kernel.is_kernel() && kernel.body().blocks().len() == 1 {
            reuse_in(kernel, target);
        }
    }
}

fn reuse_in(kernel: gpu::Func<'_>, target: Target) {
    let limits = target.limits();
    let declared = BodyArguments::of_function(kernel).shared;
    // Lowering reports a buffer that has no size.
    let Ok(buffers) = used_shared_buffers(kernel, &declared) else { return };
    let apart = buffers.iter().map(|buffer| buffer.bytes).fold(0, u64::saturating_add);
    if apart <= limits.static_shared_bytes || buffers.iter().any(|buffer| buffer.bytes > limits.shared_bytes)
    {
        return;
    }
    let body = Body::of(kernel);
    let lives: Vec<_> = buffers.iter().map(|buffer| body.life_of(buffer.memref)).collect();

    // A new barrier is worth it only to get under one of the chip's limits.
    let mut placed = place(&buffers, &lives, Life::ends_a_barrier_before);
    if !kernel.any(may_keep_threads_from_barrier) {
        let tighter = place(&buffers, &lives, Life::ends_before);
        let gets_under = |limit| end_of(&tighter) <= limit && limit < end_of(&placed);
        if gets_under(limits.static_shared_bytes) || gets_under(limits.shared_bytes) {
            placed = tighter;
        }
    }
    if end_of(&placed) >= apart {
        return;
    }
    body.separate(&placed);
    let offsets: FxHashMap<_, _> = placed.iter().map(|place| (place.memref, place.start as i64)).collect();
    let in_order: Vec<_> = declared.iter().map(|memref| offsets.get(memref).copied().unwrap_or(0)).collect();
    kernel.set_attr(SHARED_OFFSETS, kernel.context().i64s(&in_order));
}

/// When a buffer is accessed first and last.
#[derive(Clone, Copy)]
struct Life {
    first: Moment,
    last: Moment,
}

/// An op of the kernel's body.
#[derive(Clone, Copy)]
struct Moment {
    position: usize,
    /// How many barriers come before it.
    barriers_passed: usize,
}

impl Life {
    fn ends_before(self, later: Self) -> bool {
        self.last.position < later.first.position
    }

    fn ends_a_barrier_before(self, later: Self) -> bool {
        self.last.barriers_passed < later.first.barriers_passed
    }
}

/// The bytes that a buffer gets.
struct Place<'a> {
    memref: Value<'a>,
    life: Life,
    start: u64,
    end: u64,
}

/// Gives each buffer, the largest first, the lowest offset that is free during its life.
/// `may_follow` says whether a later life may take over an earlier one's storage.
fn place<'a>(
    buffers: &[Buffer<'a>],
    lives: &[Life],
    may_follow: impl Fn(Life, Life) -> bool,
) -> Vec<Place<'a>> {
    let mut order: Vec<_> = buffers.iter().zip(lives).collect();
    order.sort_by_key(|(buffer, _)| std::cmp::Reverse(buffer.bytes));
    let mut placed = Vec::<Place<'a>>::new();
    for (buffer, &life) in order {
        let mut start = 0;
        for other in &placed {
            let conflicts = !may_follow(other.life, life) && !may_follow(life, other.life);
            if conflicts && other.start < start + buffer.bytes && start < other.end {
                start = other.end.next_multiple_of(buffer.alignment as u64);
            }
        }
        let position = placed.partition_point(|other| other.start <= start);
        placed.insert(position, Place { memref: buffer.memref, life, start, end: start + buffer.bytes });
    }
    placed
}

fn end_of(placed: &[Place<'_>]) -> u64 {
    placed.iter().map(|place| place.end).max().unwrap_or(0)
}

/// The ops that every thread of a kernel runs in order.
struct Body<'a> {
    ops: Vec<Op<'a>>,
    positions: FxHashMap<Op<'a>, usize>,
    /// The positions of the barriers among them, in order.
    barriers: Vec<usize>,
}

impl<'a> Body<'a> {
    fn of(kernel: gpu::Func<'a>) -> Self {
        let ops = Op::body(*kernel).ops();
        let barriers = (0..ops.len()).filter(|&position| ops[position].is::<gpu::Barrier>()).collect();
        Self { positions: ops.iter().copied().zip(0..).collect(), ops, barriers }
    }

    fn life_of(&self, buffer: Value<'a>) -> Life {
        let throughout = self.life_between(0, self.ops.len());
        let mut accesses = Vec::new();
        let mut unvisited = buffer.uses();
        while let Some(operand) = unvisited.pop() {
            let user = operand.user;
            if user.dialect() == Dialect::Memref
                && user.view_source() == Some(operand.value())
                && user.result_count() == 1
            {
                unvisited.extend(user.result(0).uses());
            } else if is_plain_access(operand) {
                let mut around = std::iter::once(user).chain(user.ancestors());
                accesses.extend(around.find_map(|op| self.positions.get(&op).copied()));
            } else {
                return throughout;
            }
        }
        let ends = accesses.iter().min().zip(accesses.iter().max());
        ends.map_or(throughout, |(&first, &last)| self.life_between(first, last))
    }

    fn life_between(&self, first: usize, last: usize) -> Life {
        let moment = |position| {
            let barriers_passed = self.barriers.partition_point(|&barrier| barrier < position);
            Moment { position, barriers_passed }
        };
        Life { first: moment(first), last: moment(last) }
    }

    /// Adds a barrier before each life that takes over storage with none since its last access.
    fn separate(&self, placed: &[Place<'a>]) {
        let lacks_barrier = |earlier: &Place<'a>, later: &Place<'a>| {
            let overlaps = earlier.start < later.end && later.start < earlier.end;
            overlaps
                && earlier.life.ends_before(later.life)
                && !earlier.life.ends_a_barrier_before(later.life)
        };
        let takers = placed.iter().filter(|later| placed.iter().any(|earlier| lacks_barrier(earlier, later)));
        let mut starts: Vec<_> = takers.map(|later| later.life.first.position).collect();
        starts.sort_unstable();
        starts.dedup();
        for start in starts {
            gpu::Barrier::new(Builder::before(self.ops[start])).build();
        }
    }
}

/// Whether an op has finished with the buffer when it ends, and keeps no way to reach it.
fn is_plain_access(operand: Use<'_>) -> bool {
    use OpKind::*;
    if let Some(store) = operand.user.cast::<memref::Store>() {
        return operand != store.value_use();
    }
    matches!(
        operand.user.kind(),
        MemrefLoad
            | MemrefDim
            | MemrefCopy
            | MemrefAtomicRmw
            | MemrefGenericAtomicRmw
            | VectorLoad
            | VectorStore
            | VectorMaskedload
            | VectorMaskedstore
            | VectorTransferRead
            | VectorTransferWrite
    )
}

/// Whether an op may end a thread, or make it wait for what another does further on.
fn may_keep_threads_from_barrier(op: Op<'_>) -> bool {
    use Dialect::*;
    match op.kind() {
        OpKind::ScfWhile | OpKind::SimtExit => true,
        OpKind::LlvmIntrAssume => false,
        kind => !matches!(kind.dialect(), Affine | Arith | Gpu | Math | Memref | Scf | Simt | Vector),
    }
}
