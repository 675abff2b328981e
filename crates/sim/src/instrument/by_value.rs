//! Gives a function its own copy of each `byval` parameter, in simulated memory.

use super::{instrumenter::Instrumenter, ir::Value};
use crate::{runtime::hooks, tables::Role};

impl Instrumenter<'_> {
    /// Makes each such parameter of an instrumented function a plain pointer, to what is copied.
    pub fn copy_byval_parameters(&mut self, function: Value) {
        for (index, parameter) in function.parameters().into_iter().enumerate() {
            let Some(ty) = function.take_byval(index) else { continue };
            self.position = function.position();
            self.builder.move_before(function.entry_block().first());
            let buffer = self.builder.alloca(ty);
            if let Some(bytes) = function.parameter_alignment(index) {
                buffer.set_alignment(bytes.max(buffer.alignment()));
            }
            let copy = self.word_as(self.as_word(buffer), parameter.ty());
            parameter.replace_uses(copy);
            let bytes = self.word(self.module.stored_size_of(ty));
            self.hook(hooks::COPY, Role::Plain, &[copy, parameter, bytes]);
            self.visit_instruction(buffer);
        }
    }
}
