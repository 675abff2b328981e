//! Tells LLVM what functions do among threads, where a module says too little or too much.

use super::{
    Foreign,
    ir::{Builder, Slot, Value},
    operations::Operation,
    places,
};
use llvm_sys::LLVMOpcode::{
    LLVMAddrSpaceCast, LLVMFence, LLVMGetElementPtr, LLVMICmp, LLVMLoad, LLVMPHI, LLVMSelect,
};
use rustc_hash::FxHashSet;

const CONVERGENT: &str = "convergent";
const NO_ALIAS: &str = "noalias";

impl Foreign {
    /// Marks as convergent each function that may lead to a barrier or a lane operation. Not every compiler does.
    pub(super) fn declare_convergence(&self) {
        let instructions = self.module.instructions();
        let mut calls: Vec<_> = instructions.iter().copied().filter(|&call| is_collective(call)).collect();
        if calls.is_empty() {
            return;
        }
        for indirect in instructions.into_iter().filter(|&call| is_indirect_call(call)) {
            indirect.mark(CONVERGENT);
            calls.push(indirect);
        }
        with_callers(calls.into_iter().map(Value::function).collect(), |_| true)
            .into_iter()
            .for_each(|function| function.mark(CONVERGENT));
    }

    /// Makes NVIDIA's exit seem to read all memory. LLVM would drop a store before it that the other paths overwrite.
    pub(super) fn keep_stores_before_exits(&self) {
        for exit in self.module.function_named("llvm.nvvm.exit").map(Value::calls).unwrap_or_default() {
            places::inherit(Builder::before(exit).touch_all_memory(), exit);
        }
    }

    /// Takes `noalias` from the written parameters of the functions that may wait for other threads, or end their own.
    /// LLVM takes it to mean that neither concerns such memory, and moves or drops accesses around them.
    pub(super) fn allow_aliases(&self) {
        let waits =
            self.module.instructions().into_iter().filter(|&instruction| may_order_memory(instruction));
        for function in with_callers(waits.map(Value::function).collect(), |_| true) {
            // Such a function is not optimized at all.
            if function.has(Slot::Function, "optnone") {
                continue;
            }
            for (position, parameter) in function.parameters().into_iter().enumerate() {
                let slot = Slot::Parameter(position);
                if function.has(slot, NO_ALIAS) && !function.has(slot, "readonly") && !is_only_read(parameter)
                {
                    function.remove_attribute(slot, NO_ALIAS);
                }
            }
        }
    }
}

/// Those of `functions` and of their callers at any depth that pass a test, without looking past one that fails it.
pub fn with_callers(mut functions: Vec<Value>, test: impl Fn(Value) -> bool) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    while let Some(function) = functions.pop() {
        if test(function) && found.insert(function) {
            functions.extend(function.calls().into_iter().map(Value::function));
        }
    }
    found
}

fn is_indirect_call(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| !callee.is_function() && !callee.is_assembly())
}

/// Whether an instruction calls an intrinsic or a helper that several threads must run together.
fn is_collective(instruction: Value) -> bool {
    let Some(callee) = instruction.callee().filter(|callee| callee.is_function()) else { return false };
    match Operation::of_helper(callee) {
        Some(operation) => !matches!(operation, Operation::Read(_)),
        None => callee.is_intrinsic() && callee.has(Slot::Function, CONVERGENT),
    }
}

/// Whether an instruction is a barrier, a fence or an exit, or calls code that could hold one.
fn may_order_memory(instruction: Value) -> bool {
    let Some(callee) = instruction.callee() else { return instruction.is(LLVMFence) };
    let names_one = |text: String| ["bar", "fence", "exit"].iter().any(|word| text.contains(word));
    if callee.is_assembly() {
        return names_one(callee.to_string());
    }
    if !callee.is_function() {
        return true;
    }
    let operation = Operation::of_helper(callee);
    matches!(operation, Some(Operation::SyncThreads | Operation::SyncLanes | Operation::Exit))
        || (!callee.is_defined() && names_one(callee.name()))
}

/// Whether a pointer, and all that is computed from it, is only loaded from or compared.
fn is_only_read(pointer: Value) -> bool {
    let mut seen = FxHashSet::default();
    let mut users = pointer.users();
    while let Some(user) = users.pop() {
        match user.opcode() {
            Some(LLVMLoad | LLVMICmp) => {}
            Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect) => {
                if seen.insert(user) {
                    users.extend(user.users());
                }
            }
            _ => return false,
        }
    }
    true
}
