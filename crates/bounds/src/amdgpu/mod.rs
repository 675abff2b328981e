//! Infers which hidden inputs each AMDGPU function can do without, and its launch facts.
//!
//! A hidden input is a value, such as a thread's id, that the hardware or a caller sets up for a
//! function unless it has an `amdgpu-no-*` attribute. A missing attribute is safe and a false one
//! gives wrong values, so every doubt removes one. Needs flow up the call graph, and launch facts
//! flow down.

mod body;
mod disclaim;
mod flow;
mod implicit;
mod inputs;
mod launch_facts;

use crate::{analysis::Analysis, options::Options, scope::IdRead, targets::pin_version};
use warpbound_analysis::calls::CallGraph;
use warpbound_ir::{Builder, Diagnostic, Op};
use warpbound_ops::{Dialect, IdKind, llvm, prelude::*};
use warpbound_target::Target;

/// Runs on the `llvm.func`s of one module.
pub fn infer_amdgpu_attributes(module: Op<'_>, target: Target) -> Result<(), Vec<Diagnostic<'_>>> {
    let Some(abi) = inputs::Abi::of(target) else {
        let error = module.error(format!("AMDGPU attributes need an AMD chip, but the chip is {target}"));
        return Err(vec![error]);
    };
    fold_ids_of_unit_axes(module, target);
    let graph = CallGraph::of(module);
    if module.is_module() && graph.functions.iter().any(|function| function.is::<llvm::Func>()) {
        pin_version(module, abi.version).map_err(|error| vec![error])?;
    }
    disclaim::disclaim_unused_inputs(&graph, abi);
    launch_facts::pass_down(&graph);
    Ok(())
}

/// A thread's or block's id along an axis of size one is zero, and needs no register.
fn fold_ids_of_unit_axes(module: Op<'_>, target: Target) {
    // Bounds that contradict each other are for other passes to report, and prove nothing.
    let Ok(analysis) = Analysis::of(module, target, Options::default(), &[]) else { return };
    for scope in analysis.scopes {
        for IdRead { op, id, .. } in scope.reads {
            let has_register =
                matches!(id.kind, IdKind::Thread | IdKind::Block) && op.dialect() != Dialect::Gpu;
            if has_register && scope.bounds.range(id).hi == 0 {
                let ty = op.result(0).ty();
                let zero = llvm::MlirConstant::new(Builder::before(op), ty, ty.attr(0)).value();
                op.replace_with(&[zero]);
            }
        }
    }
}
