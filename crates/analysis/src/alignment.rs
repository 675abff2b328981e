//! What the base pointer of a memref is a multiple of.
//!
//! Alignment starts at an allocation, a global, a parameter's `llvm.align` or a `memref.assume_alignment`, and
//! passes through views. It says nothing of a view's offset, which the indices' ranges take care of.

use crate::{
    usage::uses_of_holders,
    views::{View, ViewKind},
};
use rustc_hash::FxHashMap;
use warpbound_ir::{DYNAMIC, Op, Symbols, Use, Value};
use warpbound_ops::{
    Typed, attrs, gpu,
    kernels::{BodyArguments, SHARED_ALIGNMENT},
    memref,
    prelude::*,
};
use warpbound_target::WIDEST_ACCESS;

/// The alignments that have been worked out.
#[derive(Default)]
pub struct Alignments<'a> {
    known: FxHashMap<Value<'a>, u64>,
    /// Of each module in which a global has been looked up.
    symbols: FxHashMap<Op<'a>, Symbols<'a>>,
}

impl<'a> Alignments<'a> {
    /// That of a memref's base pointer: a power of two, in bytes. It is 1 if nothing is declared.
    pub fn of(&mut self, memref: Value<'a>) -> u64 {
        let mut chain = Vec::new();
        let mut next = Some(memref);
        while let Some(link) = next.filter(|link| !self.known.contains_key(link)) {
            chain.push(link);
            next = view_of(link).map(|view| view.source);
        }
        for link in chain.into_iter().rev() {
            let alignment = match view_of(link) {
                Some(view) => self.of_view(link, &view),
                None => self.declared(link).map_or(1, greatest_power_in),
            };
            self.known.insert(link, alignment);
        }
        self.known[&memref]
    }

    fn of_view(&self, memref: Value<'a>, view: &View<'a>) -> u64 {
        let of_source = self.known[&view.source];
        match &view.kind {
            ViewKind::Bytes(bytes) => of_source.min(bytes.shift.constant().map_or(1, greatest_power_in)),
            ViewKind::Aligned => of_source.max(promised(memref).unwrap_or(1)),
            _ => of_source,
        }
    }

    /// What the source of a buffer says.
    fn declared(&mut self, buffer: Value<'a>) -> Option<i64> {
        let Some(producer) = buffer.producer() else { return of_argument(buffer) };
        match producer.typed() {
            Typed::MemrefAlloc(alloc) => alloc.alignment(),
            Typed::MemrefAlloca(alloca) => alloca.alignment(),
            Typed::GpuAlloc(_) => Some(WIDEST_ACCESS as i64),
            Typed::MemrefGetGlobal(get) => {
                let module = get.ancestors().find(|op| op.is_module())?;
                let symbols = self.symbols.entry(module).or_insert_with(|| Symbols::of(module));
                symbols.get(get.name())?.cast::<memref::Global>()?.alignment()
            }
            _ => None,
        }
    }
}

fn view_of(memref: Value<'_>) -> Option<View<'_>> {
    memref.producer().filter(|_| memref.position() == 0).and_then(View::of)
}

/// The greatest alignment that a number of bytes has. No access needs more than its width, so no more is tracked.
pub fn greatest_power_in(bytes: i64) -> u64 {
    1 << bytes.trailing_zeros().min(WIDEST_ACCESS.ilog2())
}

/// What a `memref.assume_alignment` says of the base pointer. Stock's lowering takes it to speak of the first
/// element, and its run-time verification of the base. Only what follows from both readings counts.
fn promised(memref: Value<'_>) -> Option<u64> {
    let alignment = memref.produced_by::<memref::AssumeAlignment>()?.alignment();
    let ty = memref.ty().memref()?;
    let offset = Some(ty.strided_layout()?.offset).filter(|&offset| offset != DYNAMIC)?;
    let offset_bytes = offset.wrapping_mul(ty.element.layout()?.bytes as i64);
    Some(greatest_power_in(alignment).min(greatest_power_in(offset_bytes)))
}

/// The greatest alignment that any code takes a buffer to have. `of_use` answers for code that the buffer cannot
/// be followed into, such as a kernel.
pub fn greatest_promise<'a>(buffer: Value<'a>, of_use: impl Fn(Use<'a>) -> Option<i64>) -> Option<i64> {
    let promised_by = |operand: Use<'a>| match operand.user.cast::<memref::AssumeAlignment>() {
        Some(promise) => Some(promise.alignment()),
        None => of_use(operand),
    };
    let declared = buffer.producer().is_none().then(|| of_argument(buffer)).flatten();
    uses_of_holders(buffer).into_iter().filter_map(promised_by).chain(declared).max()
}

/// What a kernel declares of a parameter, or of a shared buffer.
fn of_argument(argument: Value<'_>) -> Option<i64> {
    let block = argument.block()?;
    let kernel = block.parent()?.cast::<gpu::Func>().filter(|kernel| Op::body(**kernel) == block)?;
    let arguments = BodyArguments::of_function(kernel);
    if let Some(position) = arguments.shared.iter().position(|&shared| shared == argument) {
        return kernel.ints(SHARED_ALIGNMENT)?.get(position).copied();
    }
    let declared = kernel.arg_attrs()?.items().get(argument.position())?.get(attrs::llvm::ALIGN)?.int();
    // To LLVM, zero promises nothing.
    declared.filter(|&bytes| bytes > 0)
}
