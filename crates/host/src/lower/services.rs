//! Calls of the runtime's functions, which take words and give one.

use super::descriptor::{Word, word_type};
use rustc_hash::FxHashSet;
use warpbound_ir::{Builder, Failed, Op, Value};
use warpbound_ops::llvm;
use warpbound_runtime::{Service, is_launch_symbol};

/// The services that one module calls.
pub struct Services<'a> {
    module: Op<'a>,
    declared: FxHashSet<&'static str>,
}

impl<'a> Services<'a> {
    /// Refuses a module that has a symbol of the runtime's own.
    pub fn new(module: Op<'a>) -> Result<Self, Failed> {
        let is_ours =
            |name| is_launch_symbol(name) || Service::named(name).is_some_and(|own| own.symbol() == name);
        match module.body().ops().into_iter().find(|op| op.symbol_name().is_some_and(is_ours)) {
            Some(namesake) => {
                Err(namesake.error("this name belongs to Warpbound's runtime: choose another").emit())
            }
            None => Ok(Self { module, declared: FxHashSet::default() }),
        }
    }

    pub fn call(&mut self, at: Builder<'a>, service: Service, arguments: &[Word<'a>]) -> Value<'a> {
        let word = word_type(at);
        if self.declared.insert(service.symbol()) {
            let ty = at.context.llvm_function(&vec![word; service.arity()], Some(word));
            llvm::Func::new(
                Builder::at_start(self.module.body(), self.module.location()),
                service.symbol(),
                ty,
            )
            .build();
        }
        let operands: Vec<_> =
            arguments[..service.arity()].iter().map(|argument| argument.value(at)).collect();
        let no_bundles: &[i32] = &[];
        let call = llvm::Call::new(at)
            .callee(service.symbol())
            .callee_operands(&operands)
            .op_bundle_sizes(no_bundles);
        call.result_type(word).value()
    }
}
