//! Pointers that have 32 bits on the chip, where a simulated address has 64.

use super::ir::{Builder, Module, Type, Value};
use crate::memory::{BIAS, OFFSET_MASK};
use llvm_sys::LLVMOpcode::{
    LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMGetElementPtr, LLVMIntToPtr, LLVMLoad, LLVMPtrToInt, LLVMStore,
};

/// The size of a simulated address, in every address space.
const ADDRESS_BYTES: u64 = size_of::<u64>() as u64;

/// Makes a `getelementptr` on a narrow pointer wrap around as on the chip. The optimizer builds on
/// that: it may step far out of a buffer, and come back the other way round.
pub fn wrap_if_narrow_step(module: Module, step: Value) {
    let is_narrow_step = step.is(LLVMGetElementPtr) && is_narrow_pointer(module, step.ty());
    if !is_narrow_step || step.step_flags().in_bounds {
        return;
    }
    let mut builder = Builder::new(module);
    builder.move_before(step.next());
    let word = module.int(u64::BITS);

    let base = builder.pointer_to_int(step.operand(0), word);
    let allocation = builder.and(base, Value::integer(word, !OFFSET_MASK));
    let start = builder.add(allocation, Value::integer(word, BIAS));
    let unwrapped = builder.pointer_to_int(step, word);
    let offset = builder.resize(unwrapped, module.int(u32::BITS));
    let wrapped = builder.add(start, builder.sign_extend(offset, word));

    step.replace_uses(builder.int_to_pointer(wrapped, step.ty()));
    unwrapped.set_operand(0, step);
}

fn is_narrow_pointer(module: Module, ty: Type) -> bool {
    ty.is_pointer() && module.size_of(ty) < ADDRESS_BYTES
}

/// Whether an instruction turns a narrow pointer into an integer or into bytes of memory, or back.
pub fn exposes_narrow_pointer(module: Module, instruction: Value) -> bool {
    let exposed = match instruction.opcode() {
        Some(LLVMPtrToInt | LLVMStore) => instruction.operand(0).ty(),
        Some(LLVMIntToPtr | LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg) => instruction.ty(),
        _ => return false,
    };
    holds_narrow_pointer(module, exposed)
}

fn holds_narrow_pointer(module: Module, ty: Type) -> bool {
    if ty.is_pointer() {
        return is_narrow_pointer(module, ty);
    }
    let parts = ty.fields().unwrap_or_else(|| ty.element().into_iter().collect());
    parts.into_iter().any(|part| holds_narrow_pointer(module, part))
}
