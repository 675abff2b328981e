//! Notices a transform script in a module that has not been applied to it.
//!
//! No stage of the pipeline applies a script. The interpreter leaves one where it is, so only the payload
//! can tell whether it has run.

use super::ENTRY;
use warpbound_ir::Op;
use warpbound_ops::{Dialect, gpu, prelude::*, transform::NamedSequence};

/// Warns if the module lacks what its script would have made. Ask before offloading, which makes such things too.
pub(crate) fn warn_of_unapplied(root: Op<'_>) {
    let sequences = root.find_all::<NamedSequence>();
    let Some(main) = sequences.into_iter().find(|sequence| sequence.sym_name() == ENTRY) else {
        return;
    };
    if seems_unapplied(*main, root) {
        let message = "this transform script seems not to have been applied, and is ignored: \
            to apply it, pass the module through `warpbound-opt --wb-transform-interpreter` first";
        main.error(message).warn();
    }
}

fn seems_unapplied(script: Op<'_>, root: Op<'_>) -> bool {
    if has_step_of(script, Dialect::Nvgpu) {
        !root.any(|op| matches!(op.dialect(), Dialect::Nvgpu | Dialect::Nvvm) || op.is::<gpu::Binary>())
    } else if has_step_of(script, Dialect::Gpu) {
        !root.any(|op| op.is::<gpu::Launch>() || op.is::<gpu::LaunchFunc>())
    } else {
        !warpbound_schedule::has_gpu_code(root)
    }
}

/// The ops that a dialect adds to `transform` have no kind, so their names decide.
fn has_step_of(script: Op<'_>, dialect: Dialect) -> bool {
    let prefix = format!("{}.{}.", Dialect::Transform.name(), dialect.name());
    script.any(|op| op.name().starts_with(&prefix))
}
