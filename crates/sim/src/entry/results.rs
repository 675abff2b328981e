//! What an entry function returns.

use super::parameter::{element_of, sizes_of};
use crate::data::Element;
use warpbound_ir::{Builder, Op, Symbols, Type, Value};
use warpbound_ops::{func, memref, prelude::*};

/// One result, by how it gets back to the caller.
pub enum Returned {
    Number(Element),
    /// The memref argument at this position.
    Argument(usize),
    /// Any other memref, which is copied out.
    Buffer {
        element: Element,
        shape: Vec<usize>,
    },
}

impl Returned {
    /// The result of `function` at `position`, unless it has no way back.
    pub(super) fn of(function: Op<'_>, position: usize, ty: Type<'_>) -> Option<Self> {
        let Some(memref) = ty.memref() else { return element_of(ty).map(Self::Number) };
        if let Some(argument) = argument_always_returned(function, position) {
            return Some(Self::Argument(argument));
        }
        let shape = sizes_of(&memref).collect::<Option<_>>()?;
        Some(Self::Buffer { element: element_of(memref.element)?, shape })
    }
}

fn argument_always_returned(function: Op<'_>, position: usize) -> Option<usize> {
    let returns = function.find_all::<func::Return>();
    let is_always_returned = |argument| returns.iter().all(|end| end.operands()[position] == argument);
    function.body().arguments().into_iter().position(is_always_returned)
}

/// Names a function that does what the one called `name` does, returns only its numbers, and takes
/// one more memref for each [`Returned::Buffer`].
pub fn return_through_parameters(root: Op<'_>, name: &str, results: &[Returned]) -> String {
    if results.iter().all(|returned| matches!(returned, Returned::Number(_))) {
        return name.to_owned();
    }
    let mut symbols = Symbols::of(root);
    let function = symbols.get(name).and_then(Op::cast::<func::Func>);
    match function.and_then(|function| build_wrapper(function, results)) {
        Some(wrapper) => symbols.define(*wrapper, "entry").to_owned(),
        None => name.to_owned(),
    }
}

/// The wrapper has no name yet.
fn build_wrapper<'a>(function: func::Func<'a>, results: &[Returned]) -> Option<func::Func<'a>> {
    let signature = function.function_type().signature()?;
    let location = function.location();
    let wrapper = func::Func::new(Builder::after(*function), "", function.function_type()).build();
    let body = wrapper.body().add_block();
    let at = Builder::at_end(body, location);

    let arguments: Vec<_> = signature.inputs.iter().map(|&ty| body.add_argument(ty, location)).collect();
    let call = func::Call::new(at, &arguments, function.sym_name()).results_types(&signature.results).build();
    let mut numbers = Vec::new();
    for (returned, value) in results.iter().zip(call.results()) {
        if let Returned::Number(_) = returned {
            numbers.push(value);
        } else if let Returned::Buffer { .. } = returned
            && let Some(ty) = value.ty().memref()
        {
            let storage = body.add_argument(ty.element.buffer(&ty.shape, None), location);
            memref::Copy::new(at, value, storage).build();
        }
    }
    func::Return::new(at, &numbers).build();
    wrapper.set_function_type(at.context.function(&types_of(&body.arguments()), &types_of(&numbers)));
    Some(wrapper)
}

fn types_of<'a>(values: &[Value<'a>]) -> Vec<Type<'a>> {
    values.iter().map(|value| value.ty()).collect()
}
