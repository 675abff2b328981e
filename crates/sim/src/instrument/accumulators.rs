//! Has the runtime check that the results of a `wgmma` are used only after a wait for it.
//!
//! Each value that may be such a result gets a *ticket* beside it: the number of the product that gave it,
//! or zero. Tickets follow their values through structs and phis, but not through memory or calls.

use super::{
    instrumenter::Instrumenter,
    ir::{Block, Value},
    vendors::starts_product,
};
use crate::tables::AsyncOp;
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// The positions of operands.
const AGGREGATE: u32 = 0;
const INSERTED: u32 = 1;
const STORE_POINTER: u32 = 1;

/// A placeholder for a call of the runtime, which instrumenting a function leaves alone.
pub struct Pending {
    /// An instruction that passes on the call's operand.
    placeholder: Value,
    op: AsyncOp,
    position: Option<usize>,
}

/// The tickets of one function.
#[derive(Default)]
struct Tickets {
    /// The products, and all that may hold their results.
    holders: FxHashSet<Value>,
    /// By the holder, and the position of a field in it.
    made: FxHashMap<(Value, Vec<u32>), Value>,
    pending: Vec<Pending>,
}

impl Instrumenter<'_> {
    /// Computes the tickets in the blocks of a function that is not instrumented yet.
    pub fn follow_accumulators(&mut self, blocks: &[Block]) -> Vec<Pending> {
        let instructions: Vec<_> = blocks.iter().flat_map(|block| block.instructions()).collect();
        let mut tickets = Tickets::default();
        let mut work: Vec<_> = instructions.iter().copied().filter(|&call| is_product(call)).collect();
        while let Some(holder) = work.pop() {
            if tickets.holders.insert(holder) {
                work.extend(holder.users().into_iter().filter(|&user| hands_on(user)));
            }
        }
        for holder in instructions {
            if !tickets.holders.contains(&holder) || holder.ty().is_aggregate() {
                continue;
            }
            for user in holder.users().into_iter().filter(|&user| uses_value(user)) {
                let ticket = self.ticket_of(holder, Vec::new(), &mut tickets);
                self.builder.move_before(user);
                let placeholder = self.builder.freeze(ticket);
                tickets.pending.push(Pending {
                    placeholder,
                    op: AsyncOp::UseProduct,
                    position: user.position(),
                });
            }
        }
        tickets.pending
    }

    /// Makes the calls, once the function is instrumented.
    pub fn check_accumulators(&mut self, pending: Vec<Pending>) {
        for Pending { placeholder, op, position } in pending {
            self.position = position;
            self.builder.move_before(placeholder);
            placeholder.replace_with(self.async_hook(op, self.word(true.into()), &[placeholder.operand(0)]));
        }
    }

    /// The ticket of what a value has at a `path` of field positions.
    fn ticket_of(&mut self, value: Value, path: Vec<u32>, tickets: &mut Tickets) -> Value {
        if !tickets.holders.contains(&value) {
            return self.word(0);
        }
        if value.is(LLVMExtractValue) {
            return self.ticket_of(value.operand(AGGREGATE), [value.indices(), path].concat(), tickets);
        }
        if value.is(LLVMInsertValue) {
            return match path.strip_prefix(&value.indices()[..]) {
                Some(within) => self.ticket_of(value.operand(INSERTED), within.into(), tickets),
                None => self.ticket_of(value.operand(AGGREGATE), path, tickets),
            };
        }
        // All fields of a product have one ticket.
        let path = if value.is(LLVMPHI) { path } else { Vec::new() };
        if let Some(&ticket) = tickets.made.get(&(value, path.clone())) {
            return ticket;
        }
        if !value.is(LLVMPHI) {
            self.builder.move_before(value.next());
            let placeholder = self.builder.freeze(self.word(0));
            tickets.pending.push(Pending {
                placeholder,
                op: AsyncOp::LatestProduct,
                position: value.position(),
            });
            tickets.made.insert((value, path), placeholder);
            return placeholder;
        }
        self.builder.move_before(value);
        let ticket = self.builder.phi(self.word_type());
        tickets.made.insert((value, path.clone()), ticket);
        for (incoming, from) in value.incoming() {
            ticket.add_incoming(self.ticket_of(incoming, path.clone(), tickets), from);
        }
        ticket
    }
}

fn is_product(instruction: Value) -> bool {
    instruction.is(LLVMCall) && starts_product(instruction)
}

fn hands_on(user: Value) -> bool {
    matches!(user.opcode(), Some(LLVMExtractValue | LLVMInsertValue | LLVMPHI))
}

/// The next product may add to a result that is not there yet. A variable of unoptimized code, and empty
/// assembly that only pins it, leave it in its register.
fn uses_value(user: Value) -> bool {
    let only_keeps_it = match user.opcode() {
        Some(LLVMStore) => is_variable(user.operand(STORE_POINTER)),
        Some(LLVMCall) => user.callee().assembly().is_some_and(|text| text.is_empty()),
        _ => false,
    };
    !hands_on(user) && !is_product(user) && !only_keeps_it
}

fn is_variable(mut pointer: Value) -> bool {
    while pointer.is(LLVMGetElementPtr) || pointer.is(LLVMAddrSpaceCast) {
        pointer = pointer.operand(0);
    }
    pointer.is(LLVMAlloca)
}
