//! Aligns each buffer for the wider elements that views read from it.
//!
//! A buffer of bytes asks for no alignment, but an access through a `memref.view` of it assumes that of
//! the view's elements. This runs before mapping, which spaces the copies of a buffer by its alignment.

use super::buffers::{PRIVATE_ALIGNMENT, vector_alignment};
use crate::nvvm::asynchronous::Tile;
use rustc_hash::FxHashMap;
use warpbound_ir::{Op, Symbols, Type, Value};
use warpbound_ops::{
    OpKind, Space, Typed, gpu,
    kernels::{BodyArguments, SHARED_ALIGNMENT},
    memref,
    prelude::*,
};

/// Raises the alignment of the buffers under `root` to what their views and tiles need.
pub fn align_viewed_buffers(root: Op<'_>) {
    let mut aligner = Aligner::default();
    // A view of a buffer that cannot be traced may be of any buffer with those elements.
    let mut by_element = FxHashMap::<Type<'_>, i64>::default();
    for view in root.find(|op| matches!(op.kind(), OpKind::MemrefView | OpKind::VectorTypeCast)) {
        let source = view.operand(0);
        let Some(source_type) = source.ty().memref() else { continue };
        let Some(alignment) = needed_by(view.result(0)) else { continue };
        if !aligner.raise(origin(source), alignment) {
            let widest = by_element.entry(source_type.element).or_default();
            *widest = alignment.max(*widest);
        }
    }
    // Likewise for a tile of TMA or `wgmma`, and any buffer in shared memory.
    let mut for_any_shared = None;
    for Tile { memref, alignment } in root.all().into_iter().filter_map(Tile::of) {
        if !aligner.raise(origin(memref), alignment) {
            for_any_shared = for_any_shared.max(Some(alignment));
        }
    }
    if by_element.is_empty() && for_any_shared.is_none() {
        return;
    }
    for op in root.all() {
        let arguments = op.blocks().flat_map(|block| block.arguments());
        for value in op.results().into_iter().chain(arguments) {
            let Some(ty) = value.ty().memref() else { continue };
            let as_tile = for_any_shared.filter(|_| ty.space() == Space::Workgroup);
            if let Some(alignment) = by_element.get(&ty.element).copied().max(as_tile) {
                aligner.raise(value, alignment);
            }
        }
    }
}

/// The alignment that a view would have as a buffer of its own.
fn needed_by(view: Value<'_>) -> Option<i64> {
    let ty = view.ty().memref()?;
    let of_elements = ty.element.layout()?.alignment;
    let for_vectors = ty.bytes().filter(|_| ty.space() == Space::Workgroup).map_or(1, vector_alignment);
    i64::try_from(of_elements.max(for_vectors)).ok()
}

/// The memref that a chain of views starts from.
fn origin(mut memref: Value<'_>) -> Value<'_> {
    while let Some(source) = memref.producer().and_then(Op::view_source) {
        memref = source;
    }
    memref
}

/// Writes alignments where buffers are declared.
#[derive(Default)]
struct Aligner<'a> {
    /// The symbols of each module in which a global has been looked up.
    symbols: FxHashMap<Op<'a>, Symbols<'a>>,
}

impl<'a> Aligner<'a> {
    /// Gives a buffer at least this alignment. Returns whether it is known where `buffer` comes from.
    fn raise(&mut self, buffer: Value<'a>, alignment: i64) -> bool {
        let Some(producer) = buffer.producer() else { return raise_argument(buffer, alignment) };
        let natural = buffer.ty().memref().and_then(|ty| ty.element.layout()).map_or(1, |of| of.alignment);
        let is_short = |declared: Option<i64>| declared.unwrap_or(natural as i64) < alignment;
        match producer.typed() {
            Typed::MemrefAlloc(alloc) if is_short(alloc.alignment()) => alloc.set_alignment(alignment),
            Typed::MemrefAlloca(alloca) if is_short(alloca.alignment()) => alloca.set_alignment(alignment),
            Typed::MemrefGetGlobal(get) => {
                if let Some(global) = self.global_of(get)
                    && is_short(global.alignment())
                {
                    global.set_alignment(alignment);
                }
            }
            Typed::MemrefAlloc(_) | Typed::MemrefAlloca(_) | Typed::GpuDynamicSharedMemory(_) => {}
            _ => return false,
        }
        true
    }

    fn global_of(&mut self, get: memref::GetGlobal<'a>) -> Option<memref::Global<'a>> {
        let module = get.ancestors().find(|op| op.is_module())?;
        self.symbols.entry(module).or_insert_with(|| Symbols::of(module)).get(get.name())?.cast()
    }
}

/// [`Aligner::raise`] for the argument of a block, which may be a buffer that a kernel declares.
fn raise_argument(buffer: Value<'_>, alignment: i64) -> bool {
    let Some(owner) = buffer.block().and_then(|block| block.parent()) else { return false };
    let arguments = match owner.typed() {
        Typed::GpuFunc(function) => BodyArguments::of_function(function),
        Typed::GpuLaunch(launch) => BodyArguments::of_launch(launch),
        _ => return false,
    };
    for (name, buffers) in [(SHARED_ALIGNMENT, &arguments.shared), (PRIVATE_ALIGNMENT, &arguments.private)] {
        if let Some(position) = buffers.iter().position(|&declared| declared == buffer) {
            let mut alignments = owner.ints(name).unwrap_or_default();
            alignments.resize(alignments.len().max(position + 1), 1);
            alignments[position] = alignments[position].max(alignment);
            owner.set_attr(name, owner.context().i64s(&alignments));
            return true;
        }
    }
    // The host's buffers are aligned by their allocator.
    owner.is::<gpu::Func>() && owner.is_kernel() && arguments.plain.contains(&buffer)
}
