//! What an entry function returns.

use crate::{Array, Element, Entry};
use warpbound_ir::{Builder, Op, Symbols, Type};

pub enum Returned {
    Number(Element),
    /// The memref argument at this position.
    Argument(usize),
    /// Any other memref, which is copied out.
    Buffer(Element, Vec<usize>),
}

impl Returned {
    pub fn of(function: Op<'_>, position: usize, ty: Type<'_>) -> Option<Self> {
        let Some(memref) = ty.memref() else { return Element::named(&ty.to_string()).map(Self::Number) };
        let ends = function.find(|op| op.name() == "func.return");
        let is_always = |argument| ends.iter().all(|end| end.operand(position) == argument);
        let shape = || memref.shape.iter().map(|&size| usize::try_from(size).ok()).collect::<Option<_>>();
        let argument = function.body().arguments().into_iter().position(is_always).map(Self::Argument);
        argument.or_else(|| Some(Self::Buffer(Element::named(&memref.element.to_string())?, shape()?)))
    }

    /// The array that a buffer is copied to.
    pub fn storage(&self) -> Result<Option<Array>, String> {
        let Self::Buffer(element, shape) = self else { return Ok(None) };
        Array::generate(*element, shape, || 0).map(Some).map_err(|error| error.to_string())
    }
}

/// Names a function that does what the entry does, returns only its numbers, and takes one more
/// memref for each [`Returned::Buffer`].
pub fn return_through_parameters(root: Op<'_>, entry: &Entry) -> String {
    let mut symbols = Symbols::of(root);
    let function = symbols
        .get(&entry.name)
        .filter(|_| !entry.results.iter().all(|returned| matches!(returned, Returned::Number(_))));
    let signature = function.and_then(|function| function.attr("function_type")?.as_type()?.old_signature());
    let Some((function, (inputs, outputs))) = function.zip(signature) else { return entry.name.clone() };
    let (context, location) = (root.context(), function.location());
    let wrapper = Builder::after(function).op("func.func", &[]).regions(1).build();
    let (body, mut numbers) = (wrapper.region(0).add_block(), Vec::new());
    let at = Builder::at_end(body, location);
    let arguments: Vec<_> = inputs.iter().map(|&ty| body.add_argument(ty, location)).collect();
    let call =
        at.op("func.call", &arguments).attr("callee", context.symbol(&entry.name)).results(outputs).build();
    for (returned, value) in entry.results.iter().zip(call.results()) {
        match (returned, value.ty().memref()) {
            (Returned::Buffer(..), Some(ty)) => {
                _ = at
                    .op(
                        "memref.copy",
                        &[value, body.add_argument(ty.element.buffer(&ty.shape, None), location)],
                    )
                    .build()
            }
            (Returned::Number(_), _) => numbers.push(value),
            _ => {}
        }
    }
    at.op("func.return", &numbers).build();
    let [inputs, outputs] =
        [body.arguments(), numbers].map(|values| values.iter().map(|value| value.ty()).collect::<Vec<_>>());
    wrapper.set_attr("function_type", context.function(&inputs, &outputs).as_attr());
    symbols.define(wrapper, "entry").into()
}
