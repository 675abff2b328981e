//! Makes the accesses of optimized code what the chip's back end makes them, for a profile.

use super::ir::{Builder, Module, Value};
use llvm_sys::LLVMOpcode::LLVMCall;
use warpbound_llvm::Preview;
use warpbound_target::{Target, Vendor};

/// Merges neighbouring loads and stores into wide ones.
pub fn merge_accesses(
    code: warpbound_llvm::Module,
    target: Target,
) -> Result<warpbound_llvm::Module, warpbound_llvm::Error> {
    let merged = Preview::merge_accesses(code, target)?;
    let module = Module::of(&merged);
    for call in module.instructions().filter(|instruction| instruction.is(LLVMCall)) {
        let callee = call.callee();
        // Empty assembly has only told the merging where to stop.
        if callee.assembly().is_some_and(|text| text.is_empty()) && call.ty().is_void() {
            call.erase();
        } else if target.vendor() == Vendor::Nvidia && callee.name().starts_with("llvm.masked.load.") {
            read_across_gaps(module, call);
        }
    }
    Ok(merged)
}

/// NVIDIA's back end reads fields with gaps between them by one aligned load, which LLVM IR spells
/// with a constant mask. That must not be taken apart again, so it becomes a load up to the last field.
fn read_across_gaps(module: Module, call: Value) -> Option<()> {
    let [pointer, mask, mut result] = call.arguments()[..] else { return None };
    let vector = call.ty();
    let alignment = call.argument_alignment(0)?;
    let is_on = |index| Some(mask.constant_element(index)?.constant()? != 0);
    let fields: Vec<_> = (0..vector.vector_length()?).map(is_on).collect::<Option<_>>()?;
    let last = fields.iter().rposition(|&is_on| is_on)?;
    let element = vector.element().filter(|element| !element.is_pointer())?;
    if !fields[0] || u64::from(alignment) < module.stored_size_of(vector) {
        return None;
    }

    let mut builder = Builder::new(module);
    builder.move_before(call);
    let loaded = builder.load(element.vector(last as u32 + 1), pointer);
    loaded.set_alignment(alignment);
    for index in (0..=last).filter(|&index| fields[index]) {
        let position = Value::integer(module.int(u32::BITS), index as u64);
        result = builder.insert_element(result, builder.extract_element(loaded, position), position);
    }
    call.replace_with(result);
    Some(())
}
