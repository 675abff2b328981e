//! What a kernel cannot hold.

use super::{counted::dimensions_of, is_candidate};
use crate::{SEQUENTIAL, has_gpu_code};
use rustc_hash::FxHashMap;
use std::fmt;
use warpbound_analysis::{
    effects::{Summaries, is_allocation, is_portable_low_level_op},
    escapes::find_escape,
    parts::{holds_address, part_types},
    ranges::Facts,
};
use warpbound_ir::{DYNAMIC, Op, Symbols, Type, Value};
use warpbound_ops::{Dialect, OpKind, Space, memref, prelude::*};

/// The widest float, and the largest value, that a GPU computes with.
const MOST_FLOAT_BITS: u32 = 64;
const MOST_VALUE_BYTES: u64 = 4096;

/// An op that must run on the host.
#[derive(Clone, Copy)]
pub(super) struct Obstacle<'a> {
    pub op: Op<'a>,
    cause: Cause<'a>,
}

#[derive(Clone, Copy)]
enum Cause<'a> {
    HostOnly,
    Marked,
    Type(Type<'a>),
    NoBody,
    Recursion,
    OwnKernels,
    HostVariable,
    BufferEscapes,
    FreesOuterBuffer,
}

impl fmt::Display for Obstacle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.op.name();
        match self.cause {
            Cause::HostOnly => write!(f, "only the host can run {name}"),
            Cause::Marked => write!(f, "{name} is marked {SEQUENTIAL}"),
            Cause::Type(ty) => write!(f, "a kernel cannot use a value of type {ty}"),
            Cause::NoBody => f.write_str("it calls a function whose code is not known"),
            Cause::Recursion => f.write_str("it calls a function that calls itself"),
            Cause::OwnKernels => {
                f.write_str("it calls a function with loops of its own that cannot be inlined")
            }
            Cause::HostVariable => f.write_str("it calls a function that names a mutable global"),
            Cause::BufferEscapes => f.write_str("a buffer leaves the code that makes it"),
            Cause::FreesOuterBuffer => f.write_str("it frees a buffer that it did not make"),
        }
    }
}

/// What an op needs of a kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs<'a> {
    /// Why it cannot be in one.
    pub obstacle: Option<Obstacle<'a>>,
    /// Whether it calls code that has or will get kernels.
    pub launches: bool,
    /// The most that the buffers which it makes take.
    pub scratch_bytes: u64,
}

impl<'a> Needs<'a> {
    pub fn add(&mut self, other: Self) {
        self.obstacle = self.obstacle.or(other.obstacle);
        self.launches |= other.launches;
        self.scratch_bytes = self.scratch_bytes.saturating_add(other.scratch_bytes);
    }
}

/// Looks at the ops of one module.
pub(super) struct Inspector<'a> {
    pub summaries: Summaries<'a>,
    symbols: Symbols<'a>,
    of_functions: FxHashMap<Op<'a>, Needs<'a>>,
    /// The ranges of one function's integers, while it does not change.
    facts: Option<(Op<'a>, Facts<'a>)>,
}

impl<'a> Inspector<'a> {
    pub fn new(module: Op<'a>) -> Self {
        Self {
            summaries: Summaries::default(),
            symbols: Symbols::of(module),
            of_functions: FxHashMap::default(),
            facts: None,
        }
    }

    /// To be called once a function has changed.
    pub fn forget_ranges(&mut self) {
        self.facts = None;
    }

    /// Of an op in `scope`, without its regions. For a call, of all that it can reach.
    pub fn needs_of(&mut self, op: Op<'a>, scope: Op<'a>) -> Needs<'a> {
        let mut needs = self.own_needs(op, scope);
        if op.callee().is_some() {
            // In a fixed order, so that the same obstacle is named each time.
            let mut callees: Vec<_> = self.summaries.functions_called_from(&[op]).into_iter().collect();
            callees.sort_by_key(|callee| callee.symbol_name());
            callees.into_iter().for_each(|callee| needs.add(self.of_function(callee)));
        }
        needs
    }

    /// Without the functions that it calls.
    fn of_function(&mut self, function: Op<'a>) -> Needs<'a> {
        if let Some(&known) = self.of_functions.get(&function) {
            return known;
        }
        let launches = has_gpu_code(function) || (!function.has(SEQUENTIAL) && function.any(is_candidate));
        let cause = if launches {
            Some(Cause::OwnKernels)
        } else {
            self.summaries.functions_called_from(&[function]).contains(&function).then_some(Cause::Recursion)
        };
        let mut needs = Needs {
            obstacle: cause.map(|cause| Obstacle { op: function, cause }),
            launches,
            scratch_bytes: 0,
        };
        for op in function.find(|op| op != function) {
            needs.add(self.own_needs(op, function));
            let global = op.cast::<memref::GetGlobal>().and_then(|get| self.symbols.get(get.name()));
            if global.and_then(Op::cast::<memref::Global>).is_some_and(|global| !global.constant()) {
                needs.obstacle = needs.obstacle.or(Some(Obstacle { op, cause: Cause::HostVariable }));
            }
        }
        self.of_functions.insert(function, needs);
        needs
    }

    fn own_needs(&mut self, op: Op<'a>, scope: Op<'a>) -> Needs<'a> {
        Needs {
            obstacle: self.cause_of(op, scope).map(|cause| Obstacle { op, cause }),
            launches: false,
            scratch_bytes: if is_allocation(op) { self.most_bytes(op).unwrap_or(u64::MAX) } else { 0 },
        }
    }

    fn cause_of(&mut self, op: Op<'a>, scope: Op<'a>) -> Option<Cause<'a>> {
        if op.has(SEQUENTIAL) {
            return Some(Cause::Marked);
        }
        if op.callee().is_some() && !self.summaries.targets(op).is_complete {
            return Some(Cause::NoBody);
        }
        if !has_device_form(op) {
            return Some(Cause::HostOnly);
        }
        let mut types = op.operands().into_iter().chain(op.results()).map(Value::ty);
        if let Some(ty) = types.find(|&ty| !suits_device(ty)) {
            return Some(Cause::Type(ty));
        }
        if let Some(free) = op.cast::<memref::Dealloc>() {
            let allocation = free.memref().viewed().producer().filter(|&op| is_allocation(op));
            // It must be freed in the iteration that makes it, so that the two stay on one side.
            let is_own = allocation
                .is_some_and(|allocation| scope.contains(allocation) && allocation.block() == op.block());
            return (!is_own).then_some(Cause::FreesOuterBuffer);
        }
        // One thread may run a region for its whole block, and cannot hand its own buffer to the others.
        let gives_buffer = op.results().iter().any(|result| result.ty().is_memref());
        let may_give_own = gives_buffer && op.region_count() > 0 && op.any(is_allocation);
        let escapes = is_allocation(op) && find_escape(op, &mut self.summaries).is_some();
        (may_give_own || escapes).then_some(Cause::BufferEscapes)
    }

    /// `None` if a kernel could not give this allocation a place of any size.
    fn most_bytes(&mut self, allocation: Op<'a>) -> Option<u64> {
        let ty = allocation.result(0).ty().memref().filter(|ty| ty.is_row_major())?;
        let written = ty.shape.iter().filter(|&&size| size != DYNAMIC).map(|&size| size as u64);
        let mut bytes = written.fold(ty.element.layout()?.bytes, u64::saturating_mul);
        // With the default layout, its operands are its run-time sizes.
        for size in allocation.operands() {
            let function = allocation.ancestors().find(|outer| outer.is_function())?;
            self.facts.take_if(|(scope, _)| *scope != function);
            let (_, facts) = self.facts.get_or_insert_with(|| (function, Facts::before_resizing(function)));
            bytes = bytes.saturating_mul(facts.range_at(size, allocation).hi.max(0) as u64);
        }
        Some(bytes)
    }
}

fn has_device_form(op: Op<'_>) -> bool {
    use OpKind::*;
    match op.kind() {
        ScfForall => dimensions_of(op).is_some(),
        FuncCall | FuncReturn | GpuPrintf => true,
        VectorPrint | VectorVscale | MemrefRealloc | MemrefDmaStart | MemrefDmaWait | MemrefPrefetch => false,
        // An address means something else in the device's memory.
        MemrefExtractAlignedPointerAsIndex | MemrefMemorySpaceCast => false,
        Other => false,
        kind => match kind.dialect() {
            Dialect::Affine | Dialect::Arith | Dialect::Cf | Dialect::Complex | Dialect::Index => true,
            Dialect::Math | Dialect::Memref | Dialect::Scf | Dialect::Ub | Dialect::Vector => true,
            Dialect::Linalg => {
                op.indexing_maps().is_some() || matches!(kind, LinalgYield | LinalgIndex | LinalgSoftmax)
            }
            _ => is_portable_low_level_op(op),
        },
    }
}

fn suits_device(ty: Type<'_>) -> bool {
    let Some(buffer) = ty.memref() else { return is_plain_data(ty) };
    matches!(buffer.space(), Space::Generic | Space::Global)
        && buffer.strided_layout().is_some()
        && is_plain_data(buffer.element)
}

/// Whether a value of this type holds numbers that a GPU computes with, and nothing else.
pub(super) fn is_plain_data(ty: Type<'_>) -> bool {
    let is_number = |part: Type<'_>| {
        let scalar = part.complex_part().unwrap_or(part.scalar());
        scalar.int_bits().is_some() || scalar.float_bits().is_some_and(|bits| bits <= MOST_FLOAT_BITS)
    };
    part_types(ty).is_some_and(|parts| parts.into_iter().all(is_number))
        && !holds_address(ty)
        && ty.layout().is_none_or(|layout| layout.bytes <= MOST_VALUE_BYTES)
}
