//! Calls whose operands are too large for words go through the *registers* of the thread: bytes in which
//! compiled code leaves the arguments, one after another, and finds the result behind them.

use super::{
    instrumenter::{Instrumenter, WORD_BYTES},
    ir::{Type, Value},
    vendors::{Argument, Signature},
};
use crate::{
    error::FaultKind,
    runtime::hooks,
    tables::{LaneOp, Meeting, Role},
};
use llvm_sys::LLVMOpcode::LLVMExtractValue;
use std::collections::hash_map::Entry;

impl Instrumenter<'_> {
    /// Replaces a call if it is of a matrix instruction that the simulator models, and says whether it is.
    pub fn try_matrix_call(&mut self, call: Value, name: &str) -> bool {
        let Some(index) = self.matrix_op(call, name) else { return false };
        if let Some(message) = self.misordered_products.remove(&call) {
            self.fault(FaultKind::Matrix, message);
        }
        self.through_registers(call, |this| {
            this.meet(Meeting::Convergent(LaneOp::Matrix), vec![this.word(index as u64)]);
        });
        true
    }

    /// The index of what a call does in the tables, which calls that are alike share.
    fn matrix_op(&mut self, call: Value, name: &str) -> Option<usize> {
        let set = self.instruction_set?;
        let target = self.side.target()?;
        let signature = self.signature_of(call);
        match self.matrix_ops.entry((name.to_owned(), signature)) {
            Entry::Occupied(known) => Some(*known.get()),
            Entry::Vacant(new) => {
                let op = set.matrix_op(name, &new.key().1, target)?;
                self.tables.matrix_ops.push(op);
                Some(*new.insert(self.tables.matrix_ops.len() - 1))
            }
        }
    }

    /// Replaces a call by what `work` builds, which may use the thread's registers.
    pub fn through_registers(&mut self, call: Value, work: impl FnOnce(&mut Self)) {
        let signature = self.signature_of(call);
        let bytes = self.word((signature.result_offset() + signature.result_bytes) as u64);
        let start = self.hook(hooks::REGISTERS, Role::Plain, &[bytes]);
        let registers = self.word_as(start, self.module.pointer());
        for (value, argument) in call.arguments().into_iter().zip(&signature.arguments) {
            self.builder.store_unaligned(value, self.byte_at(registers, argument.offset));
        }
        work(self);
        if call.is_used() {
            self.replace_by_result(call, self.byte_at(registers, signature.result_offset()));
        }
        call.erase();
    }

    /// A struct is read field by field, since the fast instruction selector gives up on aggregates.
    fn replace_by_result(&mut self, call: Value, result: Value) {
        let Some(field_types) = call.ty().fields() else {
            return call.replace_uses(self.builder.load_unaligned(call.ty(), result));
        };
        let mut whole = Value::poison(call.ty());
        let mut fields = Vec::new();
        let mut offset = 0;
        for (index, ty) in (0..).zip(field_types) {
            let field = self.builder.load_unaligned(ty, self.byte_at(result, offset));
            whole = self.builder.insert_value(whole, field, index);
            fields.push(field);
            offset += self.bytes_of(ty);
        }
        for extract in call.users().into_iter().filter(|user| user.is(LLVMExtractValue)) {
            if let [index] = extract.indices()[..] {
                extract.replace_uses(fields[index as usize]);
            }
        }
        call.replace_uses(whole);
    }

    /// Where the arguments of a call go in the registers.
    pub fn signature_of(&self, call: Value) -> Signature {
        let mut arguments = Vec::new();
        let mut offset = 0;
        for value in call.arguments() {
            let ty = value.ty();
            let bytes = self.bytes_of(ty);
            let address_space = ty.is_pointer().then(|| ty.address_space());
            arguments.push(Argument { offset, bytes, constant: value.constant(), address_space });
            offset += bytes;
        }
        let results = call.ty().fields().unwrap_or_else(|| vec![call.ty()]);
        Signature { arguments, result_bytes: results.into_iter().map(|ty| self.bytes_of(ty)).sum() }
    }

    /// A simulated address is a word in every space.
    fn bytes_of(&self, ty: Type) -> usize {
        match self.module.size_of(ty) {
            0 => 0,
            _ if ty.is_pointer() => WORD_BYTES as usize,
            _ => self.module.stored_size_of(ty) as usize,
        }
    }

    fn byte_at(&self, start: Value, offset: usize) -> Value {
        self.builder.element_pointer(self.module.int(u8::BITS), start, self.word(offset as u64))
    }
}
