//! Whether two memrefs may share memory.
//!
//! Each memref is followed through its views to its *root*. Two are apart if their roots are different
//! allocations, if one root is a parameter with `llvm.noalias`, or if the two ways lead through different results
//! of one `memref.distinct_objects`. As in LLVM, such promises only concern memory that is written: two buffers
//! that are only read count as apart even if they are the same.

mod isolation;

pub use isolation::{Isolation, orders_memory};

use crate::{calls::is_unaliased, views::View};
use warpbound_ir::{Op, Value};
use warpbound_ops::{OpKind, Space, Typed, memref, prelude::*};

/// Whether two memrefs, as one thread has them at one place, may have a byte in common.
pub fn may_overlap<'a>(first: Value<'a>, second: Value<'a>) -> bool {
    Origin::of(first).may_overlap(&Origin::of(second))
}

/// The buffer at the end of a chain of views.
pub fn viewed(buffer: Value<'_>) -> Value<'_> {
    std::iter::successors(Some(buffer), |&view| source_of_view(view)).last().unwrap_or(buffer)
}

/// The memref that `buffer` is, before any `memref.distinct_objects` gave it another name.
pub fn without_promises<'a>(buffer: Value<'a>) -> Value<'a> {
    let promised = |&buffer: &Value<'a>| Some(Promise::of(buffer)?.operand());
    std::iter::successors(Some(buffer), promised).last().unwrap_or(buffer)
}

fn source_of_view(view: Value<'_>) -> Option<Value<'_>> {
    let op = view.producer().filter(|_| view.position() == 0)?;
    match op.typed() {
        // It is a view, but lacks the interface.
        Typed::MemrefTranspose(transpose) => Some(transpose.in_()),
        _ => op.view_source().or_else(|| Some(View::of(op)?.source)),
    }
}

/// Where a memref comes from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Origin<'a> {
    storage: Storage<'a>,
    /// Those on the way to its root.
    promises: Vec<Promise<'a>>,
}

impl<'a> Origin<'a> {
    /// Of a memref as one thread has it at one place.
    pub fn of(mut buffer: Value<'a>) -> Self {
        let mut promises = Vec::new();
        loop {
            buffer = viewed(buffer);
            let Some(promise) = Promise::of(buffer) else { break };
            promises.push(promise);
            buffer = promise.operand();
        }
        Self { storage: Storage::of(buffer), promises }
    }

    /// Of all that a memref is while `scope` runs, on any thread. A promise about memrefs that are made in there
    /// says nothing of one thread's against another's.
    pub fn throughout(buffer: Value<'a>, scope: Op<'a>) -> Self {
        let mut origin = Self::of(buffer);
        let is_fixed = |operand: Value<'a>| is_given(without_promises(operand), scope);
        origin.promises.retain(|promise| promise.op.operands().into_iter().all(is_fixed));
        origin
    }

    /// Whether the two may have a byte in common.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let parts = |own: &Promise<'a>| {
            other.promises.iter().any(|others| own.op == others.op && own.position != others.position)
        };
        self.storage.may_overlap(other.storage) && !self.promises.iter().any(parts)
    }
}

/// Whether a value comes from outside `scope`, or is a parameter of it.
fn is_given<'a>(value: Value<'a>, scope: Op<'a>) -> bool {
    function_of_parameter(value) == Some(scope) || !value.is_defined_in(scope)
}

/// The function whose entry block has this argument.
fn function_of_parameter(value: Value<'_>) -> Option<Op<'_>> {
    owner_of_argument(value).filter(|owner| owner.is_function())
}

/// An argument of any other block than a region's entry may be whatever a branch passes.
fn owner_of_argument(value: Value<'_>) -> Option<Op<'_>> {
    let block = value.block().filter(|_| value.producer().is_none())?;
    block.parent().filter(|_| block.region().entry() == Some(block))
}

/// One result of a `memref.distinct_objects`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Promise<'a> {
    op: Op<'a>,
    position: usize,
}

impl<'a> Promise<'a> {
    fn of(buffer: Value<'a>) -> Option<Self> {
        let op = buffer.produced_by::<memref::DistinctObjects>()?.untyped();
        Some(Self { op, position: buffer.position() })
    }

    fn operand(self) -> Value<'a> {
        self.op.operand(self.position)
    }
}

/// What a root is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage<'a> {
    /// An allocation of this function, or a parameter that is marked as overlapping nothing.
    Exclusive(Value<'a>),
    /// A global, by its name.
    Global(&'a str),
    /// Shared memory that the function does not allocate. Such buffers may be laid over each other.
    Shared,
    /// Any other parameter of a kernel, which is never shared memory.
    KernelParameter,
    /// Any other parameter.
    Parameter,
    /// Anything that existed when this value was defined.
    Unknown(Value<'a>),
}

impl<'a> Storage<'a> {
    fn of(root: Value<'a>) -> Self {
        let Some(producer) = root.producer() else { return Self::of_argument(root) };
        match producer.typed() {
            Typed::MemrefAlloc(_) | Typed::MemrefAlloca(_) | Typed::GpuAlloc(_) => Self::Exclusive(root),
            Typed::GpuDynamicSharedMemory(_) => Self::Shared,
            Typed::MemrefGetGlobal(_) if space_of(root) == Some(Space::Workgroup) => Self::Shared,
            Typed::MemrefGetGlobal(global) => Self::Global(global.name()),
            _ => Self::Unknown(root),
        }
    }

    fn of_argument(argument: Value<'a>) -> Self {
        let has_buffers = |op: &Op<'a>| op.is_function() || op.kind() == OpKind::GpuLaunch;
        let Some(owner) = owner_of_argument(argument).filter(has_buffers) else {
            return Self::Unknown(argument);
        };
        match space_of(argument) {
            _ if is_unaliased(owner, argument.position()) => Self::Exclusive(argument),
            Some(Space::Workgroup) => Self::Shared,
            // The host passes no private memory, so a kernel declares this.
            Some(Space::Private) if owner.is_kernel() || !owner.is_function() => Self::Exclusive(argument),
            _ if owner.is_kernel() => Self::KernelParameter,
            _ => Self::Parameter,
        }
    }

    fn may_overlap(self, other: Self) -> bool {
        use Storage::*;
        match [self, other] {
            [Unknown(any), Exclusive(buffer)] | [Exclusive(buffer), Unknown(any)] => {
                !is_made_after(buffer, any)
            }
            [Unknown(_), _] | [_, Unknown(_)] => true,
            [Exclusive(_), _] | [_, Exclusive(_)] | [Global(_), Global(_)] => self == other,
            [Parameter, _] | [_, Parameter] => true,
            [Shared, _] | [_, Shared] => self == other,
            [KernelParameter, _] | [_, KernelParameter] => true,
        }
    }
}

/// Whether `buffer` is allocated, each time, after `older` has been defined.
fn is_made_after<'a>(buffer: Value<'a>, older: Value<'a>) -> bool {
    /// So that a long function does not take quadratic time.
    const MOST_OPS_BETWEEN: usize = 256;
    let Some(allocation) = buffer.producer() else { return false };
    let mut holders = std::iter::once(allocation).chain(allocation.ancestors());
    let Some(holder) = holders.find(|op| op.block() == older.block()) else { return false };
    older.producer().is_none_or(|first| {
        std::iter::successors(first.next(), |op| op.next()).take(MOST_OPS_BETWEEN).any(|op| op == holder)
    })
}

fn space_of(buffer: Value<'_>) -> Option<Space> {
    Some(buffer.ty().memref()?.space())
}
