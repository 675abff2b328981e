//! Crossing between our handles and the `melior` objects of a frontend.

use crate::{
    Block, Builder, Context, Location, Op, Value,
    edit::{Editing, with_stack},
    ffi::call,
};
use melior::ir::{self, ValueLike, operation::OperationLike};
use rustc_hash::FxHashSet;

/// Lends out a handle to a value of the caller's IR, to read only.
pub fn inspect_value<T>(value: ir::Value<'_, '_>, read: impl for<'a> FnOnce(Value<'a>) -> T) -> T {
    let _editing = Editing::begin();
    with_stack(|| read(Value::expect(value.to_raw())))
}

/// Lends out a handle to an op of the caller's IR, to read only.
pub fn inspect_op<'c: 'o, 'o, T>(
    op: &impl OperationLike<'c, 'o>,
    read: impl for<'a> FnOnce(Op<'a>) -> T,
) -> T {
    let _editing = Editing::begin();
    with_stack(|| read(Op::expect(op.to_raw())))
}

/// Lends out a handle to a block of the caller's IR, to read only.
pub fn inspect_block<T>(block: &ir::Block<'_>, read: impl for<'a> FnOnce(Block<'a>) -> T) -> T {
    let _editing = Editing::begin();
    with_stack(|| read(Block::expect(block.to_raw())))
}

/// Lets `build` add ops that use `inputs` to the caller's block, before any terminator, and hands
/// back values of theirs.
pub fn extend_block<'c, 'b>(
    block: &'b ir::Block<'c>,
    location: ir::Location<'c>,
    inputs: &[ir::Value<'c, '_>],
    build: impl for<'a> FnOnce(Builder<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
) -> Vec<ir::Value<'c, 'b>> {
    let _editing = Editing::begin();
    let inputs: Vec<_> = inputs.iter().map(|value| Value::expect(value.to_raw())).collect();
    let block = Block::expect(block.to_raw());
    let location = Location::expect(location.to_raw());
    let at = block
        .terminator()
        .map_or(Builder::at_end(block, location), |end| Builder::before(end).located(location));
    let values = build(at, &inputs);
    // SAFETY: the values belong to the block, or outlive it.
    values.into_iter().map(|value| unsafe { ir::Value::from_raw(value.raw) }).collect()
}

/// Makes sure that a context knows every dialect and translation, and loads these dialects.
pub fn prepare_context(context: melior::ContextRef<'_>, dialects: &[&str]) {
    // SAFETY: the reference is used only while `context` is borrowed.
    let context = Context::expect(unsafe { context.to_ref() }.to_raw());
    context.register_all();
    context.load_named(dialects);
}

impl<'a> Builder<'a> {
    /// Inserts the ops that `make` appends to a block of its own, and gives the values that it
    /// returns; or `None` if it gave the block arguments, which have no place here.
    pub fn adopt<'c, E>(
        self,
        make: impl for<'b> FnOnce(&'b ir::Block<'c>, ir::Location<'c>) -> Result<Vec<ir::Value<'c, 'b>>, E>,
    ) -> Result<Option<Vec<Value<'a>>>, E> {
        let block = ir::Block::new(&[]);
        // SAFETY: a location lives as long as its context.
        let values = make(&block, unsafe { ir::Location::from_raw(self.location.raw) })?;
        let scratch = Block::expect(block.to_raw());
        Ok(scratch.arguments().is_empty().then(|| {
            scratch.ops().into_iter().for_each(|op| self.take(op));
            values.iter().map(|value| Value::expect(value.to_raw())).collect()
        }))
    }
}

impl Block<'_> {
    /// Whether an op elsewhere uses a value from inside, so that the block must not be freed.
    pub fn is_used_outside(self) -> bool {
        let inside: FxHashSet<_> = self.ops().into_iter().flat_map(|op| op.find(|_| true)).collect();
        let blocks = inside.iter().flat_map(|op| op.blocks()).chain([self]);
        let mut values = blocks.flat_map(Block::arguments).chain(inside.iter().flat_map(|op| op.results()));
        values.any(|value| value.users().iter().any(|user| !inside.contains(user)))
    }
}

impl Op<'_> {
    /// Runs MLIR's verifier on it and all inside.
    pub fn is_valid(self) -> bool {
        call!(mlirOperationVerify(self.raw))
    }
}

impl Context<'_> {
    /// Registers stock's dialects and ours, unless that has been done.
    pub fn register_all(self) {
        if call!(mlirContextGetOrLoadDialect(self.raw, crate::ffi::string_ref("simt"))).ptr.is_null() {
            let registry = melior::dialect::DialectRegistry::new();
            crate::register_dialects(&registry);
            call!(mlirContextAppendDialectRegistry(self.raw, registry.to_raw()));
        }
    }
}

/// The reference to a context that its modules and ops give.
pub fn context_ref(context: &melior::Context) -> melior::ContextRef<'_> {
    // SAFETY: the context is borrowed for as long as the reference lives.
    unsafe { melior::ContextRef::from_raw(context.to_raw()) }
}
