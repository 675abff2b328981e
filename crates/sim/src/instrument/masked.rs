//! Makes each lane of a masked access an access that can be checked.

use super::ir::{Module, Value};
use crate::{error::Error, jit};
use llvm_sys::LLVMOpcode::LLVMGetElementPtr;
use rustc_hash::FxHashSet;

/// LLVM's pass calls the step to each lane `inbounds`, though the vector may start outside its buffer if
/// its first lanes are off. The program made no such promise, so those flags go.
pub fn split_accesses(owner: &mut warpbound_llvm::Module) -> Result<(), Error> {
    if !owner.symbols().any(|symbol| symbol.name().starts_with("llvm.masked.")) {
        return Ok(());
    }
    let written: FxHashSet<_> = pointer_steps(Module::of(owner)).collect();
    jit::run_passes(owner, c"scalarize-masked-mem-intrin")?;
    pointer_steps(Module::of(owner)).filter(|step| !written.contains(step)).for_each(Value::drop_step_flags);
    Ok(())
}

fn pointer_steps(module: Module) -> impl Iterator<Item = Value> {
    module.instructions().filter(|instruction| instruction.is(LLVMGetElementPtr))
}
