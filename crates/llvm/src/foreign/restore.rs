//! Applies what the pipeline has written on an outline to the module that it stands for.
//!
//! The outline is translated to LLVM IR first, so each attribute only has to be copied.

use super::{
    carried::{carried_by, unload},
    ir::{Slot, Value, llvm, text},
    operations::Operation,
    outline::{EXACT_BLOCK, is_about_launches},
    places,
    stand_in::reads_id,
};
use crate::{Error, Module, machine::run_passes};
use llvm_sys::{LLVMLinkage::LLVMExternalLinkage, LLVMOpcode::LLVMStore, prelude::LLVMModuleRef};
use mlir_sys::*;
use warpbound_ir::{Failed, Op, Position};

unsafe extern "C" {
    fn wbImportModule(module: LLVMModuleRef, context: MlirContext) -> MlirModule;
}

/// Which debug info a restored module gets.
pub enum Lines<'p> {
    /// Its own. One that has none gets the lines of its text, if the outline has been given line tables.
    Own,
    /// Lines that each stand for a position: one more than its index in this list, which it is added to.
    Numbered(&'p mut Vec<Position>),
}

/// As [`Module::translate_sibling`], but an outline gives numbered lines: each is one more than the index of its
/// position in `positions`, which is added to.
pub fn translate_numbered(
    sibling: &Module,
    module: Op<'_>,
    positions: &mut Vec<Position>,
) -> Result<Module, Error> {
    restore(sibling.translate_plainly(module)?, module, Lines::Numbered(positions))
}

/// Replaces the stand-ins of a lowered outline by what MLIR's importer makes of the module that they stand for.
pub fn import_into_mlir(outline: Op<'_>) -> Result<(), Failed> {
    let restored =
        Module::empty().translate_sibling(outline).map_err(|error| outline.error(error.to_string()))?;
    let copy = llvm!(LLVMCloneModule(restored.to_raw()));
    // A device module gets its layout from its chip.
    llvm!(LLVMSetDataLayout(copy, c"".as_ptr()));
    // SAFETY: the importer uses up the copy, whose context is alive.
    let imported = unsafe { wbImportModule(copy, outline.context().to_raw()) };
    if imported.ptr.is_null() {
        return Err(Failed);
    }
    unload(outline);
    outline.body().ops().into_iter().for_each(Op::erase);
    // SAFETY: the imported module is ours, and each of its ops leaves it before it is destroyed.
    unsafe {
        loop {
            let op = mlirBlockGetFirstOperation(mlirModuleGetBody(imported));
            if op.ptr.is_null() {
                break;
            }
            mlirOperationRemoveFromParent(op);
            mlirBlockAppendOwnedOperation(outline.body().to_raw(), op);
        }
        mlirModuleDestroy(imported);
    }
    Ok(())
}

/// The module that `device` stands for, given its translation. Unless it is an outline, that is the translation.
pub fn restore(translated: Module, device: Op<'_>, lines: Lines<'_>) -> Result<Module, Error> {
    let Some(bitcode) = carried_by(device) else { return Ok(translated) };
    let mut module = translated.parse_sibling(bitcode)?;
    for function in module.definitions() {
        let lost = || Error::backend(format!("the outline of '{}' is lost", function.name()));
        let stand_in = translated.function_named(&function.name()).ok_or_else(lost)?;
        copy_attributes(stand_in, function);
        copy_ranges(stand_in, function).ok_or_else(lost)?;
    }

    let place = device.location().position().unwrap_or_else(|| Position::new("", 0, 0));
    match lines {
        Lines::Own if translated.has_debug_info() && !module.has_debug_info() => {
            places::set_line_tables(&module, &place, &mut Position::clone);
        }
        Lines::Own => {}
        Lines::Numbered(positions) => {
            // The outline's own place is numbered already.
            let own = positions.get((place.line as usize).wrapping_sub(1)).cloned().unwrap_or(place);
            places::set_line_tables(&module, &own, &mut |position| number(position, positions));
        }
    }
    places::forget_text(&module);
    inline_helpers(&mut module, translated)?;
    Ok(module)
}

fn number(position: &Position, positions: &mut Vec<Position>) -> Position {
    if positions.last() != Some(position) {
        positions.push(position.clone());
    }
    Position::new("f", positions.len() as u32, 0)
}

fn copy_attributes(stand_in: Value, function: Value) {
    for old in function.strings().into_iter().filter(|old| is_about_launches(&old.name)) {
        function.remove_string(&old.name);
    }
    for new in stand_in.strings().into_iter().filter(|new| is_about_launches(&new.name)) {
        function.set_string(&new.name, &new.value);
    }
    if let Some(sizes) = stand_in.metadata(EXACT_BLOCK) {
        function.set_metadata(EXACT_BLOCK, &sizes);
    }
}

/// Gives each id the range or the value that the stand-in has for it. `None` if their ids do not pair up.
fn copy_ranges(stand_in: Value, function: Value) -> Option<()> {
    let stores = stand_in.instructions().into_iter().filter(|instruction| instruction.is(LLVMStore));
    let kept: Vec<_> =
        stores.map(|store| store.operands()[0]).filter(|value| value.ty().int_bits().is_some()).collect();
    let reads: Vec<_> =
        function.instructions().into_iter().filter(|&instruction| reads_id(instruction)).collect();
    if kept.len() != reads.len() {
        return None;
    }
    for (id, read) in kept.into_iter().zip(reads) {
        if id.is_constant() {
            read.replace_with(id);
        } else if let Some(range) = id.callee().and_then(|_| id.attribute(Slot::Result, "range")) {
            read.add_attribute(Slot::Result, range);
        }
    }
    Some(())
}

/// Puts the lowered code of each helper in the place of its call, whose debug location it gets.
fn inline_helpers(module: &mut Module, translated: Module) -> Result<(), Error> {
    let helpers = module.functions().into_iter().filter(|&function| Operation::of_helper(function).is_some());
    let names: Vec<_> = helpers.map(Value::name).collect();
    if names.is_empty() {
        return Ok(());
    }
    translated.strip_debug_info();
    translated.take_target_of(module);
    // The linker leaves out what is internal and unused.
    for stand_in in translated.definitions() {
        stand_in.symbol().internalize();
    }
    for helper in names.iter().filter_map(|name| translated.function_named(name)) {
        helper.set_linkage(LLVMExternalLinkage);
    }
    // It would join each declaration with its original, which could lose an attribute by that.
    for variable in translated.variables() {
        variable.rename("wb.unused");
    }
    module.link(translated)?;
    for helper in names.iter().filter_map(|name| module.function_named(name)) {
        helper.symbol().internalize();
        helper.mark("alwaysinline");
    }
    inline_marked(module)
}

/// Inlines the functions that are marked `alwaysinline`.
pub fn inline_marked(module: &mut Module) -> Result<(), Error> {
    run_passes(module, c"always-inline", None)
}

/// Gives the module that `part` is to be linked into the name of its source file.
pub fn keep_source_name(part: &Module, whole: &Module) {
    let name = text(|length| llvm!(LLVMGetSourceFileName(part.to_raw(), length)));
    llvm!(LLVMSetSourceFileName(whole.to_raw(), name.as_ptr().cast(), name.len()));
}
