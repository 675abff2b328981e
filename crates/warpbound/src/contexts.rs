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

/// The other dialects that frontends write. The tools start sooner without them.
const LARGE_DIALECTS: [Dialect; 6] =
    [Dialect::Cf, Dialect::Index, Dialect::Linalg, Dialect::Llvm, Dialect::Tensor, Dialect::Vector];

/// A new context, [registered](register).
pub fn context() -> Context {
    let context = Context::new();
    register(&context);
    context
}

/// Makes stock's dialects and passes, and Warpbound's, known to a context. It loads `affine`, `arith`, `cf`,
/// `func`, `gpu`, `index`, `linalg`, `llvm`, `math`, `memref`, `scf`, `simt`, `tensor` and `vector`, so that
/// their ops can be built. Calling it again does nothing.
pub fn register(context: &Context) {
    register_for_nests(context);
    prepare_context(context_ref(context), &LARGE_DIALECTS.map(Dialect::name));
}

/// A new context for a module that is parsed, since the parser loads what else that needs.
pub fn context_for_parsing() -> Context {
    let context = Context::new();
    register_for_nests(&context);
    context
}

fn register_for_nests(context: &Context) {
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
