//! Replaces the calls that stand for launches in host code.

use super::{instrumenter::Instrumenter, ir::Value};
use crate::{
    abi::{LAUNCH_SLOTS, SLOT_BYTES},
    runtime::hooks,
    tables::Role,
};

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

    /// The runtime relies on this, and a module may make such a call by itself.
    fn can_launch(&self, kernel: usize, arguments: &[Value]) -> bool {
        let Some(kernel) = self.tables.kernels.get(kernel) else { return false };
        let fits_slot = |argument: &Value| self.module.size_of(argument.ty()) <= SLOT_BYTES as u64;
        arguments.len() == LAUNCH_SLOTS + kernel.parameters.len() && arguments.iter().all(fits_slot)
    }
}
