//! Replaces the calls that `models.ll` has a model of, which are those that C and its libraries make most.

use super::ir::{Module, Value};
use crate::{error::Error, jit};
use llvm_sys::LLVMOpcode::LLVMCall;
use rustc_hash::FxHashSet;

const MODELS: &str = include_str!("models.ll");

/// Inlines the model of each such call, so that a fault in it is placed at the call.
pub fn inline_models(owner: &mut warpbound_llvm::Module) -> Result<(), Error> {
    let module = Module::of(owner);
    let headers = MODELS.lines().filter(|line| line.starts_with("define "));
    let defined: FxHashSet<_> = headers.filter_map(|line| line.split(['@', '(']).nth(1)).collect();
    let calls = module.instructions().filter(|instruction| instruction.is(LLVMCall));
    let mut modelled: Vec<_> = calls.filter_map(|call| Some((call, model_name(call.callee())?))).collect();
    modelled.retain(|(_, name)| defined.contains(name.as_str()));
    if modelled.is_empty() {
        return Ok(());
    }

    let mut library = owner.parse_text_sibling(MODELS)?;
    jit::configure(&mut library)?;
    let mut models = Module::of(&library).functions();
    models.retain(|model| model.is_defined());
    for (call, name) in modelled {
        // A namesake of another type is left to be refused.
        if models.iter().any(|model| model.name() == name && model.value_type() == call.called_type()) {
            call.set_callee(module.function_named(&linked_name(&name), call.called_type()));
        }
    }
    for model in models {
        model.rename(&linked_name(&model.name()));
        model.offer_for_inlining();
    }
    owner.link(library)?;
    jit::run_passes(owner, c"always-inline")
}

/// The program may define a function of a model's name itself.
fn linked_name(model: &str) -> String {
    format!("wb.model.{model}")
}

/// What the model of a callee would be called.
fn model_name(callee: Value) -> Option<String> {
    if let Some(text) = callee.assembly() {
        return assembly_name(&text);
    }
    let name = (callee.is_function() && !callee.is_defined()).then(|| callee.name())?;
    if name.starts_with("llvm.nvvm.") || name.starts_with("llvm.amdgcn.") {
        return Some(name.replacen("llvm.", "wb.", 1));
    }
    ["__nv_", "__ocml_", "__ockl_"].iter().any(|prefix| name.starts_with(prefix)).then_some(name)
}

/// That of one instruction with a result, which is followed by its input or by a special register.
fn assembly_name(text: &str) -> Option<String> {
    let words: Vec<_> =
        text.trim().trim_end_matches(';').split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
    match words[..] {
        [opcode, "$0", "$1"] => Some(format!("wb.asm.{opcode}")),
        [opcode, "$0", register] => Some(format!("wb.asm.{opcode}.{}", register.strip_prefix('%')?)),
        _ => None,
    }
}
