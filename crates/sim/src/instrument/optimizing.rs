//! Makes the form of device code that gets emitted: that after LLVM's optimizer for the chip.

use super::{
    ir::{Module, Type, Value},
    math::is_library_math,
};
use llvm_sys::LLVMOpcode::{
    LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMIntToPtr, LLVMLoad, LLVMPtrToInt, LLVMStore,
};
use warpbound_llvm::Preview;
use warpbound_target::Target;

/// The size of a simulated address, in every address space.
const ADDRESS_BYTES: u64 = size_of::<u64>() as u64;

/// An optimized copy of linked device code.
pub fn optimized_copy(
    code: &warpbound_llvm::Module,
    target: Target,
) -> Result<warpbound_llvm::Module, warpbound_llvm::Error> {
    let copy = code.duplicate();
    let module = Module::of(&copy);
    // The optimizer would see a library function's body, and so that it only computes.
    for function in module.functions() {
        if !function.is_defined() && is_library_math(function) {
            function.declare_pure();
        }
    }
    // A chip may have 32-bit pointers, and the optimizer builds on that size where code looks at
    // their bits. No simulated address would survive it.
    if instructions(module).any(|instruction| exposes_narrow_pointer(module, instruction)) {
        module.widen_pointers();
    }
    Preview::optimize(copy, target)
}

/// Whether any fast-math flag lets the optimizer change what the code computes.
pub fn has_loose_math(code: &warpbound_llvm::Module) -> bool {
    instructions(Module::of(code)).any(Value::has_loose_math)
}

fn instructions(module: Module) -> impl Iterator<Item = Value> {
    let blocks = module.functions().into_iter().flat_map(Value::blocks);
    blocks.flat_map(|block| block.instructions())
}

/// Whether an instruction turns a narrow pointer into an integer or into bytes of memory, or back.
fn exposes_narrow_pointer(module: Module, instruction: Value) -> bool {
    let exposed = match instruction.opcode() {
        Some(LLVMPtrToInt | LLVMStore) => instruction.operand(0).ty(),
        Some(LLVMIntToPtr | LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg) => instruction.ty(),
        _ => return false,
    };
    holds_narrow_pointer(module, exposed)
}

fn holds_narrow_pointer(module: Module, ty: Type) -> bool {
    if ty.is_pointer() {
        return module.size_of(ty) < ADDRESS_BYTES;
    }
    let parts = ty.fields().unwrap_or_else(|| ty.element().into_iter().collect());
    parts.into_iter().any(|part| holds_narrow_pointer(module, part))
}
