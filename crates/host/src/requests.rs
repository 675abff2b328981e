//! What placed code asks of the runtime.
//!
//! A request is a call of a declared function, so that any MLIR tool can read placed code. There is
//! one declaration for each request and signature, and all but the first have a suffix such as `_0`.

use crate::buffers::is_buffer;
use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, Op, Symbols, Type, Value};
use warpbound_ops::{func, prelude::*};
use warpbound_runtime::{Access, Side, Storage};

/// On a [`Request::Use`]: it is for the whole allocation that its buffer is a view of.
pub const WHOLE: &str = "wb.whole";

/// The first operand of each is a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request {
    /// One side is about to use the buffer, or the element at the indices that follow. For the
    /// device it gives the buffer that kernels must take in its place.
    Use(Side, Access),
    /// Kernels may use this memory, which the runtime did not allocate. A pointer is followed by
    /// its number of bytes.
    Track(Storage),
    /// Memory on the stack that was tracked is about to end.
    Forget,
    /// One more value owns the buffer.
    Retain,
    /// One fewer does. The last frees it.
    Release,
    /// The next nest writes every element of the buffer, and reads only the others that follow.
    /// This does not outlast placing.
    Overwrites,
}

const NAMES: &[(Request, &str)] = &[
    (Request::Use(Side::Device, Access::Read), "wb.read_on_device"),
    (Request::Use(Side::Device, Access::Update), "wb.update_on_device"),
    (Request::Use(Side::Device, Access::Overwrite), "wb.overwrite_on_device"),
    (Request::Use(Side::Host, Access::Read), "wb.read_on_host"),
    (Request::Use(Side::Host, Access::Update), "wb.update_on_host"),
    (Request::Use(Side::Host, Access::Overwrite), "wb.overwrite_on_host"),
    (Request::Track(Storage::Constant), "wb.track_constant"),
    (Request::Track(Storage::Global), "wb.track_global"),
    (Request::Track(Storage::Stack), "wb.track_stack"),
    (Request::Forget, "wb.forget_stack"),
    (Request::Retain, "wb.retain_buffer"),
    (Request::Release, "wb.release_buffer"),
    (Request::Overwrites, "wb.overwrites"),
];

impl Request {
    /// The request that an op makes. A call with operands or results that do not fit is none.
    pub fn of(op: Op<'_>) -> Option<Self> {
        let request = Self::named(op.cast::<func::Call>()?.callee())?;
        let buffer = op.operands().into_iter().next().filter(|&first| is_buffer(first))?;
        let results: Vec<_> = op.results().into_iter().map(Value::ty).collect();
        let takes_buffer = match request {
            Self::Retain | Self::Release => buffer.ty().memref().is_some(),
            Self::Forget => !buffer.ty().is_memref(),
            _ => true,
        };
        let takes_the_rest =
            op.operands()[1..].iter().all(|operand| request == Self::Overwrites || operand.ty().is_index());
        (takes_buffer && takes_the_rest && results == request.results(buffer)).then_some(request)
    }

    /// The request that an op is the declaration for.
    pub fn declared_by(op: Op<'_>) -> Option<Self> {
        Self::named(op.cast::<func::Func>().filter(|_| !op.is_defined_function())?.sym_name())
    }

    fn named(symbol: &str) -> Option<Self> {
        let name = symbol.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        NAMES.iter().find(|(_, known)| *known == name).map(|&(request, _)| request)
    }

    fn name(self) -> &'static str {
        NAMES
            .iter()
            .find(|(known, _)| *known == self)
            .map(|&(_, name)| name)
            .expect("a name for each request")
    }

    fn results(self, buffer: Value<'_>) -> Vec<Type<'_>> {
        if matches!(self, Self::Use(Side::Device, _)) { vec![buffer.ty()] } else { Vec::new() }
    }
}

/// Writes requests in one module.
pub struct Requests<'a> {
    module: Op<'a>,
    symbols: Symbols<'a>,
    /// The symbol for each request's name and signature.
    declared: FxHashMap<(&'static str, Type<'a>), &'a str>,
}

impl<'a> Requests<'a> {
    pub fn new(module: Op<'a>) -> Self {
        Self { module, symbols: Symbols::of(module), declared: FxHashMap::default() }
    }

    /// The op that defines a symbol of the module.
    pub fn symbol(&self, name: &str) -> Option<Op<'a>> {
        self.symbols.get(name)
    }

    /// Gives the new call.
    pub fn make(&mut self, at: Builder<'a>, request: Request, operands: &[Value<'a>]) -> Op<'a> {
        let inputs: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        let results = request.results(operands[0]);
        let signature = at.context.function(&inputs, &results);
        let callee = self.declared.entry((request.name(), signature)).or_insert_with(|| {
            let in_module = Builder::at_end(self.module.body(), self.module.location());
            let declaration = func::Func::new(in_module, "", signature).sym_visibility("private").build();
            self.symbols.define(*declaration, request.name())
        });
        func::Call::new(at, operands, callee).results_types(&results).build().untyped()
    }
}

/// Erases the declarations of requests that nothing in a module names.
pub fn erase_unused_declarations(module: Op<'_>) {
    let members = module.body().ops().into_iter().filter(|op| !op.is_module());
    let (declarations, code): (Vec<_>, Vec<_>) = members.partition(|&op| Request::declared_by(op).is_some());
    let mut unused: FxHashMap<_, _> =
        declarations.into_iter().filter_map(|op| Some((op.symbol_name()?, op))).collect();
    if unused.is_empty() {
        return;
    }
    for user in
        code.into_iter().flat_map(|op| op.find(|op| op.callee().is_some() || op.is::<func::Constant>()))
    {
        for name in user.symbol_refs() {
            unused.remove(name);
        }
    }
    unused.into_values().for_each(Op::erase);
}
