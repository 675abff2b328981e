//! Which shared memory a kernel has, and how much room that takes.

use crate::reach::Reach;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use warpbound_ir::{Layout, Op, Type};
use warpbound_ops::{
    Space, Typed,
    kernels::{BodyArguments, SHARED_ALIGNMENT},
    prelude::*,
};
use warpbound_target::{SharedLayout, SharedVariable, Target, Vendor};

/// On a `gpu.func`: where each of its shared buffers starts in one piece of storage, in which some overlap.
pub const SHARED_OFFSETS: &str = "wb.shared_offsets";

/// A kernel's [`SHARED_OFFSETS`], if it has one for each of its `count` buffers.
pub fn overlaid_offsets(kernel: Op<'_>, count: usize) -> Option<Vec<u32>> {
    let offsets = kernel.ints(SHARED_OFFSETS).filter(|offsets| offsets.len() == count)?;
    offsets.into_iter().map(|offset| offset.try_into().ok()).collect()
}

/// A buffer in shared memory.
#[derive(Clone, Copy)]
pub struct SharedPiece<'a> {
    /// The global or allocation, or the kernel or launch that declares it.
    pub owner: Op<'a>,
    /// Its size and alignment. A global of no bytes stands for dynamic shared memory.
    pub layout: Layout,
}

/// The static shared memory of each of a module's `kernels` or `gpu.launch`es, with that of all they
/// call, and with the padding between the buffers.
pub fn static_shared_bytes<'a>(
    module: Op<'a>,
    kernels: impl Iterator<Item = Op<'a>>,
    target: Target,
) -> Vec<u64> {
    shared_pieces(module, kernels).iter().map(|pieces| padded_bytes(pieces, target)).collect()
}

/// The buffers of each of a module's `kernels` or `gpu.launch`es, in the order that they are declared.
/// A kernel has each once, however many paths lead there.
pub fn shared_pieces<'a>(module: Op<'a>, kernels: impl Iterator<Item = Op<'a>>) -> Vec<Vec<SharedPiece<'a>>> {
    let memory = SharedMemory::of(module);
    kernels.map(|kernel| memory.pieces_of(kernel)).collect()
}

/// The room that a kernel's buffers take as static shared memory.
pub fn padded_bytes(pieces: &[SharedPiece<'_>], target: Target) -> u64 {
    let layouts = pieces.iter().map(|piece| piece.layout);
    let (dynamic, fixed): (Vec<_>, Vec<_>) = layouts.partition(|layout| layout.bytes == 0);
    let bytes = if target.vendor() == Vendor::Amd {
        let variable = |layout: Layout| SharedVariable { bytes: layout.bytes, alignment: layout.alignment };
        SharedLayout::on_amd(&fixed.into_iter().map(variable).collect::<Vec<_>>()).bytes
    } else {
        // `ptxas` keeps the order of the declarations.
        end_of(fixed)
    };
    // Dynamic memory starts after the rest.
    end_of(std::iter::once(Layout { bytes, alignment: 1 }).chain(dynamic))
}

/// Where the last of these buffers ends, if each is put after the one before.
pub fn end_of(layouts: impl IntoIterator<Item = Layout>) -> u64 {
    layouts.into_iter().fold(0, |end: u64, layout| {
        end.checked_next_multiple_of(layout.alignment).unwrap_or(u64::MAX).saturating_add(layout.bytes)
    })
}

/// The room for a memref of static shape that is aligned as `asked`, and at least as its elements need.
pub fn buffer_layout(ty: Type<'_>, asked: Option<i64>) -> Option<Layout> {
    let memref = ty.memref()?;
    Some(aligned(Layout { bytes: memref.bytes()?, ..memref.element.layout()? }, asked))
}

/// The same room, aligned at least as `asked`.
pub fn aligned(layout: Layout, asked: Option<i64>) -> Layout {
    Layout { alignment: layout.alignment.max(asked.unwrap_or(1).max(1) as u64), ..layout }
}

/// The shared memory that one function or launch uses itself.
#[derive(Default)]
struct Uses<'a> {
    /// The buffers that it makes, the most aligned first, as lowering will declare them.
    own: Vec<SharedPiece<'a>>,
    /// The globals that it names, as positions in [`Globals::pieces`].
    globals: Vec<usize>,
}

/// The shared globals of a module.
#[derive(Default)]
struct Globals<'a> {
    pieces: Vec<SharedPiece<'a>>,
    positions: FxHashMap<&'a str, usize>,
}

/// The shared memory in one module.
struct SharedMemory<'a> {
    reach: Reach<'a>,
    globals: Globals<'a>,
    /// What each function of the graph uses itself.
    by_function: Vec<Uses<'a>>,
    /// Whether any function uses any. If none does, no calls need be followed.
    is_used_by_functions: bool,
}

impl<'a> SharedMemory<'a> {
    fn of(module: Op<'a>) -> Self {
        let reach = Reach::of(module);
        let mut globals = Globals::default();
        for op in module.blocks().flat_map(|block| block.ops()) {
            if let Some(layout) = shared_global_layout(op)
                && let Some(name) = op.symbol_name()
            {
                globals.positions.insert(name, globals.pieces.len());
                globals.pieces.push(SharedPiece { owner: op, layout });
            }
        }
        let by_function: Vec<_> =
            reach.graph.functions.iter().map(|&function| Uses::of(function, &globals)).collect();
        let is_used_by_functions =
            by_function.iter().any(|uses| !uses.own.is_empty() || !uses.globals.is_empty());
        Self { reach, globals, by_function, is_used_by_functions }
    }

    /// The buffers of a kernel or a `gpu.launch`.
    fn pieces_of(&self, kernel: Op<'a>) -> Vec<SharedPiece<'a>> {
        let mut all = if kernel.is_function() { Uses::default() } else { Uses::of(kernel, &self.globals) };
        if self.is_used_by_functions {
            for function in self.reach.functions_run_by(kernel) {
                all.own.extend(&self.by_function[function].own);
                all.globals.extend(&self.by_function[function].globals);
            }
        }
        all.globals.sort_unstable();
        all.globals.dedup();
        all.globals.iter().map(|&position| self.globals.pieces[position]).chain(all.own).collect()
    }
}

impl<'a> Uses<'a> {
    fn of(scope: Op<'a>, globals: &Globals<'a>) -> Self {
        let mut own = attributions(scope);
        let mut named = Vec::new();
        scope.walk_while(&mut |op| {
            let piece =
                |asked| Some(SharedPiece { owner: op, layout: shared_layout(op.result(0).ty(), asked)? });
            match op.typed() {
                Typed::MemrefAlloc(alloc) => own.extend(piece(alloc.alignment())),
                Typed::MemrefAlloca(alloca) => own.extend(piece(alloca.alignment())),
                Typed::MemrefGetGlobal(get) => named.extend(globals.positions.get(get.name())),
                Typed::LlvmMlirAddressof(address) => {
                    named.extend(globals.positions.get(address.global_name()))
                }
                _ => {}
            }
            true
        });
        own.sort_by_key(|piece| Reverse(piece.layout.alignment));
        Self { own, globals: named }
    }
}

/// The workgroup attributions of a `gpu.func` or `gpu.launch`, which are shared whatever their types say.
fn attributions(scope: Op<'_>) -> Vec<SharedPiece<'_>> {
    let arguments = match scope.typed() {
        Typed::GpuFunc(function) => BodyArguments::of_function(function),
        Typed::GpuLaunch(launch) => BodyArguments::of_launch(launch),
        _ => return Vec::new(),
    };
    let recorded = scope.ints(SHARED_ALIGNMENT).unwrap_or_default();
    let layout_of =
        |position: usize| buffer_layout(arguments.shared[position].ty(), recorded.get(position).copied());
    let positions = 0..arguments.shared.len();
    let Some(offsets) = overlaid_offsets(scope, positions.len()) else {
        return positions.filter_map(layout_of).map(|layout| SharedPiece { owner: scope, layout }).collect();
    };
    let mut whole = Layout { bytes: 0, alignment: 1 };
    for position in positions.filter(|&position| arguments.shared[position].is_used()) {
        let Some(layout) = layout_of(position) else { continue };
        whole.bytes = whole.bytes.max(layout.bytes.saturating_add(offsets[position].into()));
        whole.alignment = whole.alignment.max(layout.alignment);
    }
    vec![SharedPiece { owner: scope, layout: whole }]
}

/// The room for `op`, if it is a global in shared memory.
fn shared_global_layout(op: Op<'_>) -> Option<Layout> {
    match op.typed() {
        Typed::MemrefGlobal(global) => shared_layout(global.type_(), global.alignment()),
        Typed::LlvmMlirGlobal(global) if global.addr_space() == Space::Workgroup.number().map(i64::from) => {
            Some(aligned(global.global_type().layout()?, global.alignment()))
        }
        _ => None,
    }
}

/// [`buffer_layout`], if the type is in shared memory.
fn shared_layout(ty: Type<'_>, asked: Option<i64>) -> Option<Layout> {
    buffer_layout(ty, asked).filter(|_| ty.memref().is_some_and(|memref| memref.space() == Space::Workgroup))
}
