//! Making a frontend's context ready, and keeping contexts apart.

use crate::Error;
use melior::{
    Context, ContextRef,
    ir::{Block, Location, TypeLike, Value, ValueLike},
};
use warpbound_ir::{context_ref, prepare_context, suits_context};
use warpbound_ops::Dialect;

/// The dialects that loop nests are built from.
const NEST_DIALECTS: [Dialect; 8] = [
    Dialect::Affine,
    Dialect::Arith,
    Dialect::Func,
    Dialect::Gpu,
    Dialect::Math,
    Dialect::Memref,
    Dialect::Scf,
    Dialect::Simt,
];

/// A new context, [registered](register).
pub fn context() -> Context {
    let context = Context::new();
    register(&context);
    context
}

/// Makes stock's dialects and passes, and Warpbound's, known to a context, and loads the dialects
/// that loop nests are built from. Calling it again does nothing.
pub fn register(context: &Context) {
    warpbound_driver::passes::register();
    prepare_context(context_ref(context), &NEST_DIALECTS.map(Dialect::name));
}

/// As [`register`], but leaves the dialects to be loaded when they are needed.
pub(crate) fn prepare(context: ContextRef<'_>) {
    warpbound_driver::passes::register();
    prepare_context(context, &[]);
}

/// Registers a builder's context, and checks that what the builder is given belongs to it.
pub(crate) fn enter<'c>(
    context: &'c Context,
    location: Location<'c>,
    values: &[Value<'c, '_>],
) -> Result<(), Error> {
    register(context);
    let is_foreign = |value: &Value<'c, '_>| value.r#type().context() != *context;
    if location.context() != *context || values.iter().any(is_foreign) {
        return Err(Error::argument("a location or value belongs to another context"));
    }
    Ok(())
}

/// Refuses a block that could outlive the ops of this context that a builder would add to it.
pub(crate) fn check_block(context: &Context, block: &Block<'_>) -> Result<(), Error> {
    if suits_context(block, context) {
        Ok(())
    } else {
        Err(Error::argument("the block belongs to another context"))
    }
}
