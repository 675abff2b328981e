//! Replaces asynchronous operations by calls of the runtime.

use super::{
    instrumenter::Instrumenter,
    ir::Value,
    vendors::{AsyncCall, Operand},
};
use crate::{
    runtime::hooks,
    tables::{ASYNC_OPERANDS, Role},
};

impl Instrumenter<'_> {
    /// Replaces a call if it is one of them, and says whether it was.
    pub fn try_async_call(&mut self, call: Value) -> bool {
        let Some(AsyncCall { op, operands }) = self.instruction_set.and_then(|set| set.asynchronous(call))
        else {
            return false;
        };
        let mut words: Vec<_> = operands.into_iter().map(|operand| self.value_of(operand)).collect();
        words.resize(ASYNC_OPERANDS, self.word(0));
        self.replace_by_hook(call, hooks::ASYNC, Role::Async(op), &words);
        true
    }

    fn value_of(&self, operand: Operand) -> Value {
        match operand {
            Operand::Given(value) => value,
            Operand::Number(number) => self.word(number),
        }
    }
}
