//! Defines the functions that stand for the runtime's services and for launches.

use super::body::{Body, Module, types_of};
use crate::frame::WORD_BYTES;
use warpbound_ir::{Diagnostic, Value};
use warpbound_ops::{OpKind, llvm, prelude::*};
use warpbound_runtime::{LAUNCH_SLOTS, SLOT_BYTES, Service, launched_kernel, native};

/// Defines each with the types of its first call.
pub fn define_all<'a>(module: &mut Module<'a>) -> Result<(), Diagnostic<'a>> {
    for call in module.root.find_all::<llvm::Call>() {
        let callee = module.symbols.callee(*call).filter(|callee| !callee.is_defined_function());
        let Some(callee) = callee.and_then(|callee| callee.cast::<llvm::Func>()) else { continue };
        let name = callee.sym_name();
        if let Some(kernel) = launched_kernel(name) {
            check_sizes(call, SLOT_BYTES)?;
            define_launch(module, Body::of(callee, &types_of(&call.callee_operands())), kernel);
        } else if let Some(service) = Service::named(name) {
            check_sizes(call, WORD_BYTES)?;
            let arity = service.arity();
            let gives_word = call.result().is_none_or(|result| fits(result, WORD_BYTES));
            if call.callee_operands().len() != arity || !gives_word {
                return Err(call.error(format!("'{name}' takes {arity} values, and gives at most a number")));
            }
            define_service(module, Body::of(callee, &types_of(&call.callee_operands())), service, call);
        }
    }
    Ok(())
}

fn fits(value: Value<'_>, bytes: usize) -> bool {
    value.ty().layout().is_some_and(|layout| layout.bytes <= bytes as u64)
}

fn check_sizes(call: llvm::Call<'_>, most_bytes: usize) -> Result<(), Diagnostic<'_>> {
    match call.callee_operands().into_iter().find(|&operand| !fits(operand, most_bytes)) {
        Some(operand) => {
            Err(call
                .error(format!("{} is above the limit of {most_bytes} bytes for an argument", operand.ty())))
        }
        None => Ok(()),
    }
}

fn define_service<'a>(module: &mut Module<'a>, mut body: Body<'a>, service: Service, call: llvm::Call<'a>) {
    let words = body.reserve(Service::MOST_ARGUMENTS * WORD_BYTES, WORD_BYTES);
    for index in 0..Service::MOST_ARGUMENTS {
        let place = body.word_at(words, index);
        body.store(body.word(0), place);
        if let Some(&argument) = body.parameters.get(index) {
            body.store(body.widened(argument), place);
        }
    }
    call_runtime(module, &mut body, native::SERVE, |body| vec![body.word(service.number() as i64), words]);
    body.give(call.result().map(|result| body.load(result.ty(), words)));
}

fn define_launch<'a>(module: &mut Module<'a>, mut body: Body<'a>, kernel: usize) {
    let count = body.parameters.len();
    let slots = body.reserve(count * SLOT_BYTES, SLOT_BYTES);
    for (index, &argument) in body.parameters.iter().enumerate() {
        let is_size = index < LAUNCH_SLOTS;
        let stored = if is_size {
            body.at.convert(OpKind::LlvmSext, argument, module.word)
        } else {
            body.widened(argument)
        };
        body.store(stored, body.offset(slots, (index * SLOT_BYTES) as i64));
    }
    let parameters = count.saturating_sub(LAUNCH_SLOTS);
    call_runtime(module, &mut body, native::LAUNCH, |body| {
        vec![body.word(kernel as i64), slots, body.word(parameters as i64)]
    });
    body.give(None);
}

/// If the runtime fails, it gives the place where the call began, and the code jumps there.
fn call_runtime<'a>(
    module: &mut Module<'a>,
    body: &mut Body<'a>,
    name: &str,
    arguments: impl FnOnce(&Body<'a>) -> Vec<Value<'a>>,
) {
    body.function.set_linkage(llvm::Linkage::Internal);
    let exit = module.call_outside(body, name, &arguments(body), Some(module.pointer)).result(0);
    body.continue_if_zero(exit, |body| {
        module.call_outside(body, "_longjmp", &[exit, body.constant(i32::BITS, 1)], None);
        llvm::Unreachable::new(body.at).build();
    });
}
