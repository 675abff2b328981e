//! Runs the tasks of the `async` dialect where they are written.
//!
//! A task depends only on those before it, so that order is always one of the allowed ones. A future
//! is then its value, and a token or a group is an `i1` that means nothing.

use crate::retype::retype;
use warpbound_ir::{Builder, Diagnostic, Failed, Op, Type, Value, report};
use warpbound_ops::{Dialect, Typed, r#async, func, prelude::*};

/// Leaves no op or type of the dialect under `root`.
pub fn run_in_order(root: Op<'_>) -> Result<(), Failed> {
    let ops = root.find(|op| op.dialect() == Dialect::Async);
    if ops.is_empty() {
        return Ok(());
    }
    report(ops.iter().filter_map(|&op| objection(op)))?;
    retype(root, &when_ready);
    // Inner ops go first, while the ops around them are still there to be asked.
    for op in ops.into_iter().rev() {
        replace(op);
    }
    Ok(())
}

fn objection(op: Op<'_>) -> Option<Diagnostic<'_>> {
    use Typed::*;
    match op.typed() {
        AsyncAddToGroup(addition) if addition.rank().is_used() => {
            Some(op.error("tasks run one after another here, so a rank in a group cannot be used"))
        }
        AsyncAddToGroup(_) | AsyncAwait(_) | AsyncAwaitAll(_) | AsyncCall(_) | AsyncCreateGroup(_) => None,
        AsyncExecute(_) | AsyncFunc(_) | AsyncReturn(_) | AsyncYield(_) => None,
        _ => Some(op.error(format!("'{}' needs stock's runtime for tasks: write async.execute", op.name()))),
    }
}

/// What a type holds once its task has ended.
fn when_ready(ty: Type<'_>) -> Type<'_> {
    if ty.dialect_name() != Dialect::Async.name() {
        return ty;
    }
    // The C API tells nothing of these types but their text.
    match ty.to_string().strip_prefix("!async.value<").and_then(|rest| rest.strip_suffix('>')) {
        Some(inner) => when_ready(ty.context().parse_type(inner)),
        None => ty.context().int(1),
    }
}

/// A token or a group.
pub fn token(at: Builder<'_>) -> Value<'_> {
    at.int(at.context.int(1), 0)
}

fn replace(op: Op<'_>) {
    let at = Builder::before(op);
    match op.typed() {
        Typed::AsyncExecute(task) => inline_task(task),
        Typed::AsyncAwait(wait) if wait.result().is_some() => op.replace_with(&[wait.operand()]),
        Typed::AsyncAwait(_) | Typed::AsyncAwaitAll(_) | Typed::AsyncAddToGroup(_) => op.erase(),
        Typed::AsyncCreateGroup(_) => op.replace_with(&[token(at)]),
        Typed::AsyncCall(call) => {
            let types: Vec<_> = op.results().into_iter().map(Value::ty).collect();
            let plain = func::Call::new(at, &call.operands(), call.callee()).results_types(&types).build();
            op.replace_with(&plain.results());
        }
        Typed::AsyncReturn(end) => {
            let function = op.parent().and_then(Op::cast::<r#async::Func>);
            let signature = function.and_then(|function| function.function_type().signature());
            let mut values = end.operands();
            // A function's token is not among the operands of its return.
            if signature.is_some_and(|signature| signature.results.len() > values.len()) {
                values.insert(0, token(at));
            }
            func::Return::new(at, &values).build();
            op.erase();
        }
        Typed::AsyncFunc(function) => {
            let plain = func::Func::new(at, function.sym_name(), function.function_type());
            plain.sym_visibility(function.sym_visibility()).build().body().take_blocks(function.body());
            op.erase();
        }
        _ => {}
    }
}

fn inline_task(task: r#async::Execute<'_>) {
    let at = Builder::before(*task);
    let body = task.untyped().body();
    for (argument, future) in body.arguments().into_iter().zip(task.body_operands()) {
        argument.replace_with(future);
    }
    let mut results = vec![token(at)];
    for op in body.ops() {
        match op.cast::<r#async::Yield>() {
            Some(end) => results.extend(end.operands()),
            None => at.take(op),
        }
    }
    task.replace_with(&results);
}
