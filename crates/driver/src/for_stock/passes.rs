//! The stock passes that must come before `--gpu-to-llvm`. Each runs only where an op calls for it, and
//! none that simplifies code sees a device module.

use super::functions_to_convert;
use std::sync::Mutex;
use warpbound_host::stock_steps::{FLATTENING, STEPS, Scope, Step, needed, step};
use warpbound_ir::{Context, Failed, Op, Root};
use warpbound_ops::{Dialect, OpKind::*, prelude::*};

/// `--gpu-to-llvm` has no way to the C library, which these steps take. They come before [`FLATTENING`].
const FOR_C_LIBRARY: &[Step] = &[
    // The next step fails on any math that the C library lacks.
    step("convert-math-to-llvm", Scope::Module, is_only_in_c_library),
    step("convert-math-to-libm", Scope::Module, is_only_in_c_library),
    step("convert-vector-to-llvm", Scope::FunctionInTurn, |op| op.dialect() == Dialect::Vector),
];

fn all_steps() -> Vec<&'static Step> {
    STEPS.iter().chain(FOR_C_LIBRARY).chain([&FLATTENING]).collect()
}

/// Loads the dialects that the steps create ops of.
pub fn load_dialects(context: Context<'_>) {
    for step in all_steps() {
        context.load_for_passes(step.passes);
    }
}

/// Runs the steps that the module's host functions need.
pub fn run(root: &mut Root<'_>) -> Result<(), Failed> {
    let steps = all_steps();
    let survey = |module: Op<'_>| needed(&steps, &functions_to_convert(module));
    let mut is_needed = root.edit(survey);
    for (position, step) in steps.iter().enumerate() {
        if is_needed[position] {
            run_step(root, step)?;
            is_needed = root.edit(survey);
        }
    }
    Ok(())
}

fn run_step(root: &mut Root<'_>, step: &Step) -> Result<(), Failed> {
    let turn = Mutex::new(());
    match step.scope {
        Scope::Function | Scope::FunctionOnly | Scope::FunctionWithBlocks => {
            root.run_passes_on_each(|module| functions_for(step, module), step.passes)
        }
        Scope::FunctionInTurn => root
            .for_each(
                |module| functions_for(step, module),
                |_, mut function| {
                    let _turn = turn.lock();
                    function.run_passes(step.passes)
                },
            )
            .map(drop),
        Scope::Module => root.run_passes(step.passes),
    }
}

fn functions_for<'a>(step: &Step, module: Op<'a>) -> Vec<Op<'a>> {
    let mut functions = functions_to_convert(module);
    functions.retain(|function| function.any(step.is_needed_by));
    functions.retain(|&function| step.scope != Scope::FunctionWithBlocks || can_have_branches(function));
    functions
}

/// LLVM has no intrinsic for these.
fn is_only_in_c_library(op: Op<'_>) -> bool {
    matches!(op.kind(), MathAcosh | MathAsinh | MathAtanh | MathCbrt | MathErf | MathErfc)
}

fn is_structured(op: Op<'_>) -> bool {
    op.dialect() == Dialect::Scf
}

/// Whether all of a function's loops and branches are in regions that may have several blocks. That of
/// an `async.execute`, for one, may not.
fn can_have_branches(function: Op<'_>) -> bool {
    let is_in_own_region =
        |op: Op<'_>| op.parent().is_some_and(|parent| parent == function || is_structured(parent));
    function.find(is_structured).into_iter().all(is_in_own_region)
}
