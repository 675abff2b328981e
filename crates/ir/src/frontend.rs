//! Crossing between our handles and the `melior` objects of a frontend.
//!
//! Two rules keep a frontend's objects from dangling. Our handles to them last for one closure, in
//! which none of the frontend's code runs. And what the frontend's code has seen is abandoned, not
//! erased, since `melior` lets it keep references for as long as it likes.

use crate::{
    Block, Builder, Context, Location, Op, Value,
    edit::{Editing, with_stack},
    ffi::{call, string_ref},
};
use melior::{
    dialect::DialectRegistry,
    ir::{
        self, ValueLike,
        operation::{OperationLike, OperationMutLike},
    },
};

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

/// Lends out a handle to an op of the caller's IR, to change but not to erase. There is no
/// [`Root`](crate::Root) of such an op, since `melior`'s mutable references can be copied and so
/// are not exclusive.
pub fn change_op<'c: 'o, 'o, T>(
    op: &mut impl OperationMutLike<'c, 'o>,
    change: impl for<'a> FnOnce(Op<'a>) -> T,
) -> T {
    inspect_op(op, change)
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
    let at = match block.terminator() {
        Some(end) => Builder::before(end).located(location),
        None => Builder::at_end(block, location),
    };
    let values = build(at, &inputs);
    // SAFETY: the values belong to the block, or outlive it.
    values.into_iter().map(|value| unsafe { ir::Value::from_raw(value.raw) }).collect()
}

/// Hands the caller the one op that `build` creates, which may use `inputs`.
pub fn create_op<'c>(
    location: ir::Location<'c>,
    inputs: &[ir::Value<'c, '_>],
    build: impl for<'a> FnOnce(Builder<'a>, &[Value<'a>]),
) -> ir::Operation<'c> {
    let scratch = ir::Block::new(&[]);
    extend_block(&scratch, location, inputs, |at, inputs| {
        build(at, inputs);
        Vec::new()
    });
    let [op] = Block::expect(scratch.to_raw()).ops()[..] else { panic!("exactly one op") };
    op.detach();
    // SAFETY: the op has left its block, so nothing else owns it.
    unsafe { ir::Operation::from_raw(op.raw) }
}

/// Takes an op out of its block and clears its operands and those of the ops inside. It is never
/// freed, so references to it stay valid.
pub fn abandon_op<'c: 'o, 'o>(op: &mut impl OperationMutLike<'c, 'o>) {
    change_op(op, |op| {
        op.detach();
        call!(wbOperationDropReferences(op.raw));
    });
}

/// A block of ours that the frontend's code fills. Unless it is finished, it is abandoned as by
/// [`abandon_op`], in a panic too.
pub struct Draft<'c> {
    /// `None` once finished.
    block: Option<ir::Block<'c>>,
}

impl<'c> Draft<'c> {
    /// Takes charge of a block that is in no region.
    pub fn new(block: ir::Block<'c>) -> Self {
        Self { block: Some(block) }
    }

    /// The block, to fill.
    pub fn block(&self) -> &ir::Block<'c> {
        self.block.as_ref().expect("an unfinished draft")
    }

    /// Gives the block back.
    pub fn finish(mut self) -> ir::Block<'c> {
        self.block.take().expect("an unfinished draft")
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let Some(block) = self.block.take() else { return };
        for op in Block::expect(block.into_raw()).ops() {
            call!(wbOperationDropReferences(op.raw));
        }
    }
}

/// Whether a block can take ops of this context. One that is empty and in no op can take any.
pub fn suits_context(block: &ir::Block<'_>, context: &melior::Context) -> bool {
    let block = Block::expect(block.to_raw());
    let by_op = block.parent().or(block.first()).map(Op::context);
    let own = by_op.or_else(|| Some(block.arguments().first()?.ty().context()));
    own.is_none_or(|own| own == Context::expect(context.to_raw()))
}

/// Makes sure that a context knows every dialect and translation, and loads these dialects.
pub fn prepare_context(context: melior::ContextRef<'_>, dialects: &[&str]) {
    // SAFETY: the reference is used only while `context` is borrowed.
    let context = Context::expect(unsafe { context.to_ref() }.to_raw());
    context.register_all();
    context.load_named(dialects);
}

/// The reference to a context that its modules and ops give.
pub fn context_ref(context: &melior::Context) -> melior::ContextRef<'_> {
    // SAFETY: the context is borrowed for as long as the reference lives.
    unsafe { melior::ContextRef::from_raw(context.to_raw()) }
}

impl Op<'_> {
    /// Runs MLIR's verifier on it and all inside.
    pub fn is_valid(self) -> bool {
        call!(mlirOperationVerify(self.raw))
    }

    /// Whether it has lost an operand, as an abandoned op has.
    pub fn lacks_operand(self) -> bool {
        let mut positions = 0..self.operand_count() as isize;
        positions.any(|position| call!(mlirOperationGetOperand(self.raw, position)).ptr.is_null())
    }
}

impl Context<'_> {
    /// Registers stock's dialects and ours, unless that has been done.
    pub fn register_all(self) {
        let own_dialect = call!(mlirContextGetOrLoadDialect(self.raw, string_ref("simt")));
        if own_dialect.ptr.is_null() {
            let registry = DialectRegistry::new();
            crate::register_dialects(&registry);
            call!(mlirContextAppendDialectRegistry(self.raw, registry.to_raw()));
        }
    }
}
