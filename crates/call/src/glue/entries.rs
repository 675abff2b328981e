//! Defines the functions that run a public function on a frame.

use super::body::{Module, types_of};
use crate::{Signature, Type, frame::Frame};
use warpbound_ir::{self as ir, Diagnostic, Op};
use warpbound_ops::{llvm, prelude::*};

const SET_JUMP: &str = "_setjmp";

/// A [`native::Entry`](warpbound_runtime::native::Entry), and what is known of its function.
pub struct Entry<'a> {
    pub symbol: &'a str,
    pub frame: Frame,
    /// What each parameter is lowered to. For a memref, that is the type of its first field.
    pub parameters: Vec<ir::Type<'a>>,
    /// What the lowered function returns: its one result, or a struct of several.
    pub returned: Option<ir::Type<'a>>,
}

pub fn define<'a>(module: &mut Module<'a>, signature: &Signature) -> Result<Entry<'a>, Diagnostic<'a>> {
    let function =
        module.symbols.get(&signature.name).ok_or_else(|| module.root.error("a function is lost"))?;
    let returned = returned_type(function, signature)?;
    let frame = Frame::of(signature);

    let mut body = module.function(&[module.pointer; 2], None);
    let [words, exit] = [body.parameters[0], body.parameters[1]];
    let has_jumped = module.call_outside(&body, SET_JUMP, &[exit], Some(module.context().int(i32::BITS)));
    if let Some(declaration) = module.symbols.get(SET_JUMP).and_then(Op::cast::<llvm::Func>) {
        declaration.set_passthrough(module.context().array(&[module.context().string("returns_twice")]));
    }
    body.continue_if_zero(has_jumped.result(0), |body| body.give(None));

    // A lowered function takes each field of a descriptor by itself.
    let lowered = types_of(&function.body().arguments());
    let mut parameters = Vec::new();
    let mut arguments = Vec::new();
    for (ty, place) in signature.parameters.iter().zip(&frame.parameters) {
        parameters.push(lowered[arguments.len()]);
        let fields = if let Type::Value(_) = ty { 1 } else { place.len() };
        for word in place.start..place.start + fields {
            arguments.push(body.load(lowered[arguments.len()], body.word_at(words, word)));
        }
    }
    let call = body.call(&signature.name, &arguments, returned);

    for (index, place) in frame.results.iter().enumerate() {
        let whole = call.result(0);
        let result = match whole.ty().member(index as u64).filter(|_| frame.results.len() > 1) {
            Some(member) => llvm::Extractvalue::new(body.at, member.ty, whole, &[index as i64]).value(),
            None => whole,
        };
        body.store(body.widened(result), body.word_at(words, place.start));
    }
    body.give(None);
    Ok(Entry { symbol: body.symbol(), frame, parameters, returned })
}

fn returned_type<'a>(
    function: Op<'a>,
    signature: &Signature,
) -> Result<Option<ir::Type<'a>>, Diagnostic<'a>> {
    match function.find_all::<llvm::Return>().first() {
        Some(end) => Ok(end.arg().map(|value| value.ty())),
        None if signature.results.is_empty() => Ok(None),
        None => Err(function.error("this function has results, but never returns")),
    }
}
