//! Replaces asynchronous operations by calls of the runtime.

use super::{
    instrumenter::Instrumenter,
    ir::Value,
    vendors::{Action, AsyncCall, Operand},
};
use crate::{
    runtime::hooks,
    tables::{ASYNC_OPERANDS, AsyncOp, Role, WarpgroupOp},
};

impl Instrumenter<'_> {
    /// Replaces a call if it is one of them, and says whether it was.
    pub fn try_async_call(&mut self, call: Value) -> bool {
        let offsets = || {
            let signature = self.signature_of(call);
            signature
                .arguments
                .iter()
                .map(|argument| argument.offset)
                .chain([signature.result_offset()])
                .collect()
        };
        let read = self.instruction_set.and_then(|set| set.asynchronous(call, &offsets));
        let Some(AsyncCall { action, operands, guard }) = read else { return false };
        let guard = self.value_of(guard);
        let operands: Vec<_> = operands.into_iter().map(|operand| self.value_of(operand)).collect();
        if !operands.iter().chain([&guard]).all(|&operand| self.fits_word(operand)) {
            return false;
        }
        match action {
            Action::Plain(op) => {
                let answer = self.async_hook(op, guard, &operands);
                if call.is_used() {
                    call.replace_uses(self.word_as(answer, call.ty()));
                }
                call.erase();
            }
            Action::Product(product) => {
                let op = AsyncOp::Warpgroup(WarpgroupOp::Multiply(self.tables.warpgroup_products.len()));
                self.tables.warpgroup_products.push(*product);
                self.through_registers(call, |this| _ = this.async_hook(op, guard, &operands));
            }
        }
        true
    }

    /// Has the runtime run an operation unless `guard` is zero, and gives its answer.
    pub fn async_hook(&mut self, op: AsyncOp, guard: Value, operands: &[Value]) -> Value {
        self.tables.joins_clusters |= op.joins_cluster();
        let mut words = [&[guard], operands].concat();
        words.resize(1 + ASYNC_OPERANDS, self.word(0));
        self.hook(hooks::ASYNC, Role::Async(op), &words)
    }

    fn value_of(&self, operand: Operand) -> Value {
        match operand {
            Operand::Given(value) => value,
            Operand::Number(number) => self.word(number),
        }
    }
}
