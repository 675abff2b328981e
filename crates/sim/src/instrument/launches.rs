//! Replaces the calls that stand for launches in host code, and its other requests to the runtime.

use super::{instrumenter::Instrumenter, ir::Value};
use crate::{
    abi::{LAUNCH_SLOTS, SLOT_BYTES},
    runtime::hooks,
    tables::Role,
};
use warpbound_runtime::Service;

impl Instrumenter<'_> {
    /// Puts each argument in a slot, and has the runtime launch the kernel at an index of the tables.
    pub fn visit_launch(&mut self, call: Value, kernel: Option<usize>) {
        let arguments = call.arguments();
        let Some(kernel) = kernel.filter(|&kernel| self.can_launch(kernel, &arguments)) else {
            return self.refuse(call, "a launch with these arguments");
        };
        // At the start of the function, so that a launch in a loop does not grow the stack.
        self.builder.move_before(call.function().entry_block().first());
        let slots = self.builder.alloca(self.module.int(u8::BITS).array(arguments.len() * SLOT_BYTES));
        slots.set_alignment(SLOT_BYTES as u32);

        self.builder.move_before(call);
        for (index, argument) in arguments.into_iter().enumerate() {
            let stored = if self.fits_word(argument) { self.as_word(argument) } else { argument };
            self.builder.store(stored, self.slot(slots, index));
        }
        self.replace_by_hook(call, hooks::LAUNCH, Role::Plain, &[self.word(kernel as u64), slots]);
    }

    /// Replaces a call if it is of a [`Service`], and says whether it was.
    pub fn try_service_call(&mut self, call: Value, name: &str) -> bool {
        let Some(service) = Service::named(name).filter(|_| self.side.is_host()) else { return false };
        let mut operands = call.arguments();
        let gives_word = call.ty().is_void() || self.fits_word(call);
        if operands.len() != service.arity()
            || !gives_word
            || !operands.iter().all(|&operand| self.fits_word(operand))
        {
            return false;
        }
        operands.resize(Service::MOST_ARGUMENTS, self.word(0));
        operands.insert(0, self.word(service.number() as u64));
        self.replace_by_hook(call, hooks::SERVE, Role::Plain, &operands);
        true
    }

    /// The runtime relies on this, and a module may make such a call by itself.
    fn can_launch(&self, kernel: usize, arguments: &[Value]) -> bool {
        let Some(kernel) = self.tables.kernels.get(kernel) else { return false };
        let fits_slot = |argument: &Value| self.module.size_of(argument.ty()) <= SLOT_BYTES as u64;
        arguments.len() == LAUNCH_SLOTS + kernel.parameters && arguments.iter().all(fits_slot)
    }
}
