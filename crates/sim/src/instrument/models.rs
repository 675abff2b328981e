//! Replaces the calls that `models.ll` has a model of, which are those that C and its libraries make most, and
//! the inline assembly for which a model can be written.

use super::{
    ir::{Module, Value},
    vendors::define_model,
};
use crate::{error::Error, jit};
use llvm_sys::LLVMOpcode::LLVMCall;
use rustc_hash::{FxHashMap, FxHashSet};

const MODELS: &str = include_str!("models.ll");

/// Inlines the model of each such call, so that a fault in it is placed at the call.
pub fn inline_models(owner: &mut warpbound_llvm::Module) -> Result<(), Error> {
    let module = Module::of(owner);
    let headers = MODELS.lines().filter(|line| line.starts_with("define "));
    let defined: FxHashSet<_> = headers.filter_map(|line| line.split(['@', '(']).nth(1)).collect();
    let mut text = MODELS.to_owned();
    let mut of_assembly = FxHashMap::default();
    let mut modelled = Vec::new();
    for call in module.instructions().filter(|instruction| instruction.is(LLVMCall)) {
        let name = if call.callee().assembly().is_some() {
            let number = of_assembly.len();
            of_assembly.entry(call.callee()).or_insert_with(|| add_model(&mut text, call, number)).clone()
        } else {
            model_name(call.callee()).filter(|name| defined.contains(name.as_str()))
        };
        modelled.extend(name.map(|name| (call, name)));
    }
    if modelled.is_empty() {
        return Ok(());
    }

    let mut library = owner.parse_text_sibling(&text)?;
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

/// Adds the model of a call of inline assembly to the text of the others, and gives its name.
fn add_model(text: &mut String, call: Value, number: usize) -> Option<String> {
    let name = format!("wb.assembly.{number}");
    text.push_str(&define_model(call, &name)?);
    Some(name)
}

/// The program may define a function of a model's name itself.
fn linked_name(model: &str) -> String {
    format!("wb.model.{model}")
}

/// What the model of a callee would be called.
fn model_name(callee: Value) -> Option<String> {
    let name = (callee.is_function() && !callee.is_defined()).then(|| callee.name())?;
    if name.starts_with("llvm.nvvm.") || name.starts_with("llvm.amdgcn.") {
        return Some(name.replacen("llvm.", "wb.", 1));
    }
    ["__nv_", "__ocml_", "__ockl_"].iter().any(|prefix| name.starts_with(prefix)).then_some(name)
}
