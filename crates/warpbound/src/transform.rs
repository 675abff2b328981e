//! Applying a transform script.

mod unapplied;

pub(crate) use unapplied::warn_of_unapplied;

use crate::{Diagnostic, Error, copy::on_copy};
use melior::ir::Module;
use warpbound_ir::{Failed, Op, Root};
use warpbound_map::transform::{restore_stock, stand_in_for_stock};
use warpbound_ops::{prelude::*, transform::NamedSequence};

const ENTRY: &str = "__transform_main";

/// Applies the `__transform_main` of a script from the same context, as `--wb-transform-interpreter`
/// does, and returns the warnings. On an error the module is unchanged.
///
/// ```
/// let context = warpbound::context();
/// let mut module = warpbound::parse(&context, "
///     func.func @f(%m: memref<4xindex>) {
///       scf.forall (%i) in (4) { memref.store %i, %m[%i] : memref<4xindex> } {mapping = [#gpu.block<x>]}
///       return
///     }", "f.mlir")?;
/// let script = warpbound::parse(&context, "
///     module attributes {transform.with_named_sequence} {
///       transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
///         %f = transform.structured.match ops{[\"func.func\"]} in %root : (!transform.any_op) -> !transform.any_op
///         transform.wb.map_forall_to_blocks %f generate_gpu_launch : (!transform.any_op) -> !transform.any_op
///         transform.yield
///       }
///     }", "script.mlir")?;
/// warpbound::apply_transform(&mut module, &script)?;
/// assert!(module.as_operation().to_string().contains("gpu.launch"));
/// # Ok::<(), warpbound::Error>(())
/// ```
pub fn apply_transform(module: &mut Module<'_>, script: &Module<'_>) -> Result<Vec<Diagnostic>, Error> {
    if module.context() != script.context() {
        return Err(Error::argument("the script and the module belong to different contexts"));
    }
    let mut script = on_copy(script, |_| Ok(()))?.module;
    let transformed = on_copy(module, |root| {
        let mut script = Root::of(&mut script);
        script.edit(|op| stand_in_for_stock(op, None));
        let outcome = root.apply_sequence(&mut script, main_sequence);
        script.edit(restore_stock);
        outcome
    })?;
    *module = transformed.module;
    Ok(transformed.warnings)
}

fn main_sequence(script: Op<'_>) -> Result<Op<'_>, Failed> {
    let sequences = script.find_all::<NamedSequence>();
    match sequences.into_iter().find(|sequence| sequence.sym_name() == ENTRY) {
        Some(main) if main.body().entry().is_some() => Ok(main.untyped()),
        _ => Err(script.error(format!("the script has no {} @{ENTRY}", NamedSequence::KIND)).emit()),
    }
}
