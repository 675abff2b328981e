//! Crossing between our handles and the `melior` objects of a frontend.

use crate::{
    Block, Builder, Context, Location, Op, Value,
    ffi::call,
    root::{Editing, with_stack},
};
use melior::ir::{self, ValueLike, operation::OperationLike};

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

/// Lets `build` append ops that use `inputs` to the caller's block, and hands back values of theirs.
pub fn extend_block<'c, 'b>(
    block: &'b ir::Block<'c>,
    location: ir::Location<'c>,
    inputs: &[ir::Value<'c, '_>],
    build: impl for<'a> FnOnce(Builder<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
) -> Vec<ir::Value<'c, 'b>> {
    let _editing = Editing::begin();
    let inputs: Vec<_> = inputs.iter().map(|value| Value::expect(value.to_raw())).collect();
    let values =
        build(Builder::at_end(Block::expect(block.to_raw()), Location::expect(location.to_raw())), &inputs);
    // SAFETY: the values belong to the block, or outlive it.
    values.into_iter().map(|value| unsafe { ir::Value::from_raw(value.raw) }).collect()
}

/// Makes sure that a context knows every dialect and translation, and loads these dialects.
pub fn prepare_context(context: melior::ContextRef<'_>, dialects: &[&str]) {
    // SAFETY: the reference is used only while `context` is borrowed.
    let context = Context::expect(unsafe { context.to_ref() }.to_raw());
    context.register_all();
    context.load(dialects);
}

impl<'a> Builder<'a> {
    /// Inserts the ops that `make` appends to a block of its own, and gives the values that it returns.
    pub fn adopt<'c, E>(
        self,
        make: impl for<'b> FnOnce(&'b ir::Block<'c>, ir::Location<'c>) -> Result<Vec<ir::Value<'c, 'b>>, E>,
    ) -> Result<Vec<Value<'a>>, E> {
        let block = ir::Block::new(&[]);
        // SAFETY: a location lives as long as its context.
        let values = make(&block, unsafe { ir::Location::from_raw(self.location.raw) })?;
        Block::expect(block.to_raw()).ops().into_iter().for_each(|op| self.take(op));
        Ok(values.iter().map(|value| Value::expect(value.to_raw())).collect())
    }

    /// Inserts a deep copy of one of the caller's ops, which must use no values from outside itself.
    pub fn copy_of<'c: 'o, 'o>(self, op: &impl OperationLike<'c, 'o>) -> Option<Op<'a>> {
        let op = Op::expect(op.to_raw());
        (op.context() == self.context).then(|| self.copy(op))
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
