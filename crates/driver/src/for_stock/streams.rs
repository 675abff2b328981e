//! Stock makes a stream of a token, and wants each allocation, copy and fill to be on exactly one.

use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{Typed, gpu, prelude::*};

const TOKEN_TYPE: &str = "!gpu.async.token";
/// How many operands each of an op's groups has. Its dependencies are the first group.
const GROUP_SIZES: &str = "operandSegmentSizes";

/// What an op waits for, and what lets others wait for it.
struct Tokens<'a> {
    dependencies: Vec<Value<'a>>,
    own: Option<Value<'a>>,
}

impl<'a> Tokens<'a> {
    fn of(op: Op<'a>) -> Option<Self> {
        let (dependencies, own) = match op.typed() {
            Typed::GpuAlloc(op) => (op.async_dependencies(), op.async_token()),
            Typed::GpuDealloc(op) => (op.async_dependencies(), op.async_token()),
            Typed::GpuLaunchFunc(op) => (op.async_dependencies(), op.async_token()),
            Typed::GpuMemcpy(op) => (op.async_dependencies(), op.async_token()),
            Typed::GpuMemset(op) => (op.async_dependencies(), op.async_token()),
            _ => return None,
        };
        Some(Self { dependencies, own })
    }

    fn is_synchronous(&self) -> bool {
        self.dependencies.is_empty() && self.own.is_none()
    }
}

/// Rewrites the ops of a function whose tokens stock does not take.
pub fn give_each_op_one(function: Op<'_>) {
    for op in function.all() {
        let Some(tokens) = Tokens::of(op) else { continue };
        let is_on_one_stream = tokens.own.is_some() && tokens.dependencies.len() == 1;
        let is_plain_launch = op.is::<gpu::LaunchFunc>() && tokens.is_synchronous();
        if op.cast::<gpu::Alloc>().is_some_and(|alloc| alloc.host_shared()) {
            make_synchronous(op);
        } else if !is_on_one_stream && !is_plain_launch {
            put_on_new_stream(op, &tokens);
        }
    }
}

/// Gives an op that does the same with no tokens: the host waits for its dependencies.
pub fn make_synchronous(op: Op<'_>) -> Op<'_> {
    let Some(tokens) = Tokens::of(op).filter(|tokens| !tokens.is_synchronous()) else { return op };
    let at = Builder::before(op);
    // Stock destroys a stream that the host waits for, and others may still need these.
    gpu::Wait::new(at, &[new_stream(at, &tokens.dependencies)]).build();
    let rebuilt = rebuild(op, &tokens, None);
    let mut results = rebuilt.results();
    results.extend(tokens.own.map(|_| new_stream(at, &[])));
    op.replace_with(&results);
    rebuilt
}

fn put_on_new_stream<'a>(op: Op<'a>, tokens: &Tokens<'a>) {
    let at = Builder::before(op);
    let rebuilt = rebuild(op, tokens, Some(new_stream(at, &tokens.dependencies)));
    let mut results = rebuilt.results();
    if tokens.own.is_none() {
        gpu::Wait::new(at, results.pop().as_slice()).build();
    }
    op.replace_with(&results);
}

fn new_stream<'a>(at: Builder<'a>, after: &[Value<'a>]) -> Value<'a> {
    gpu::Wait::new(at, after).async_token_type(at.context.parse_type(TOKEN_TYPE)).build().result(0)
}

/// A copy of an op just before it: on a stream and with a token as its last result, or with neither.
fn rebuild<'a>(op: Op<'a>, tokens: &Tokens<'a>, stream: Option<Value<'a>>) -> Op<'a> {
    let mut operands = Vec::from_iter(stream);
    operands.extend(&op.operands()[tokens.dependencies.len()..]);
    let kept = op.results().into_iter().filter(|&result| Some(result) != tokens.own);
    let types: Vec<Type<'a>> = kept.chain(stream).map(Value::ty).collect();

    let mut properties = op.properties();
    if let Some(groups) = properties.iter_mut().find(|property| property.name == GROUP_SIZES) {
        let mut sizes: Vec<_> = groups.value.ints().into_iter().flatten().map(|size| size as i32).collect();
        sizes[0] = stream.is_some().into();
        groups.value = op.context().i32s(&sizes);
    }
    Builder::before(op)
        .of_kind(op.kind(), &operands)
        .attrs(properties)
        .attrs(op.discardable_attrs())
        .results(types)
        .build()
}
