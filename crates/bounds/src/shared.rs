//! How much static shared memory a kernel has.

use rustc_hash::FxHashMap;
use warpbound_analysis::calls::CallGraph;
use warpbound_ir::{Op, Symbols, Type};
use warpbound_ops::{Space, Typed, kernels::BodyArguments, prelude::*};

/// The static shared memory of each of a module's `kernels` or `gpu.launch`es, with that of all they call.
pub fn static_shared_bytes<'a>(module: Op<'a>, kernels: impl Iterator<Item = Op<'a>>) -> Vec<u64> {
    let memory = SharedMemory::of(module);
    kernels.map(|kernel| memory.bytes_of(kernel)).collect()
}

/// A piece of shared memory. A kernel has it once, however many paths lead there.
#[derive(Clone, Copy)]
struct Piece<'a> {
    /// A global, or the function or launch that makes these buffers.
    owner: Op<'a>,
    /// Its size.
    bytes: u64,
}

/// Each shared global of a module, by its name.
type Globals<'a> = FxHashMap<&'a str, Piece<'a>>;

/// The shared memory in one module.
struct SharedMemory<'a> {
    /// Who calls whom.
    graph: CallGraph<'a>,
    /// To find the callees of a `gpu.launch`, which is not in the graph.
    symbols: Symbols<'a>,
    /// The shared globals.
    globals: Globals<'a>,
    /// What each function of the graph uses itself.
    by_function: Vec<Vec<Piece<'a>>>,
    /// Whether any function uses any. If none does, no calls need be followed.
    is_used_by_functions: bool,
}

impl<'a> SharedMemory<'a> {
    fn of(module: Op<'a>) -> Self {
        let graph = CallGraph::of(module);
        let mut globals = Globals::default();
        for op in module.blocks().flat_map(|block| block.ops()) {
            if let Some(bytes) = shared_global_bytes(op)
                && let Some(name) = op.symbol_name()
            {
                globals.insert(name, Piece { owner: op, bytes });
            }
        }
        let by_function: Vec<_> =
            graph.functions.iter().map(|&function| pieces_in(function, &globals)).collect();
        let is_used_by_functions = by_function.iter().any(|pieces| !pieces.is_empty());
        Self { graph, symbols: Symbols::of(module), globals, by_function, is_used_by_functions }
    }

    /// The total for a kernel or a `gpu.launch`.
    fn bytes_of(&self, kernel: Op<'a>) -> u64 {
        let mut pieces = Vec::new();
        let mut first_functions = Vec::new();
        if kernel.is_function() {
            first_functions.push(kernel);
        } else {
            pieces = pieces_in(kernel, &self.globals);
            first_functions.extend(kernel.all().into_iter().filter_map(|op| self.symbols.callee(op)));
        }
        if self.is_used_by_functions {
            for function in first_functions {
                for reached in self.graph.reached_from(function) {
                    pieces.extend(&self.by_function[reached]);
                }
            }
        }
        let distinct: FxHashMap<_, _> = pieces.iter().map(|piece| (piece.owner, piece.bytes)).collect();
        distinct.into_values().fold(0, u64::saturating_add)
    }
}

/// What a function or launch makes, and the globals that it names.
fn pieces_in<'a>(scope: Op<'a>, globals: &Globals<'a>) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    let mut own_bytes = attributed_bytes(scope);
    let mut allocate = |ty: Type<'a>| own_bytes = own_bytes.saturating_add(shared_bytes(ty).unwrap_or(0));
    scope.walk_while(&mut |op| {
        match op.typed() {
            Typed::MemrefAlloc(alloc) => allocate(alloc.memref().ty()),
            Typed::MemrefAlloca(alloca) => allocate(alloca.memref().ty()),
            Typed::MemrefGetGlobal(get) => pieces.extend(globals.get(get.name())),
            Typed::LlvmMlirAddressof(address) => pieces.extend(globals.get(address.global_name())),
            _ => {}
        }
        true
    });
    if own_bytes > 0 {
        pieces.push(Piece { owner: scope, bytes: own_bytes });
    }
    pieces
}

/// The size of the workgroup attributions of a `gpu.func` or `gpu.launch`, which are shared whatever
/// their types say.
fn attributed_bytes(scope: Op<'_>) -> u64 {
    let arguments = match scope.typed() {
        Typed::GpuFunc(function) => BodyArguments::of_function(function),
        Typed::GpuLaunch(launch) => BodyArguments::of_launch(launch),
        _ => return 0,
    };
    let sizes = arguments.shared.iter().filter_map(|buffer| buffer.ty().memref()?.bytes());
    sizes.fold(0, u64::saturating_add)
}

/// The size of `op`, if it is a global in shared memory.
fn shared_global_bytes(op: Op<'_>) -> Option<u64> {
    match op.typed() {
        Typed::MemrefGlobal(global) => shared_bytes(global.type_()),
        Typed::LlvmMlirGlobal(global) if global.addr_space() == Space::Workgroup.number().map(i64::from) => {
            Some(global.global_type().layout()?.bytes)
        }
        _ => None,
    }
}

/// The size of a memref of this type, if that is in shared memory and of a static shape.
fn shared_bytes(ty: Type<'_>) -> Option<u64> {
    ty.memref().filter(|memref| memref.space() == Space::Workgroup)?.bytes()
}
