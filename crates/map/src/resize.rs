//! Resizing a launch at the user's request.

use crate::{launch::Kernel, mapping::is_mapped};
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Diagnostic, Op};

/// Gives a launch other sizes, unless that would change what it does.
pub fn resize_launch<'a>(
    launch: Op<'a>,
    grid: Option<[u64; 3]>,
    block: Option<[u64; 3]>,
) -> Result<(), Diagnostic<'a>> {
    let kernel = Kernel::of(launch);
    let changes_grid = grid.is_some() && grid != kernel.grid();
    let changes_block = block.is_some() && block != kernel.block();
    if (changes_grid || changes_block)
        && let Some(op) = first_to_depend_on_size(launch)
    {
        let error = launch.error("resizing this launch would change its effects");
        return Err(error.note(op.location(), "every thread runs this"));
    }
    if let Some(shape) = grid {
        kernel.set_grid(shape);
    }
    if let Some(shape) = block {
        kernel.set_block(shape);
    }
    Ok(())
}

/// A mapped loop runs each iteration once at any size, so only the code outside those counts.
fn first_to_depend_on_size(launch: Op<'_>) -> Option<Op<'_>> {
    let mut summaries = Summaries::default();
    let loops_and_effects =
        launch.find_outermost(|op| op != launch && (is_mapped(op) || summaries.of(op).depends_on_size(op)));
    loops_and_effects.into_iter().find(|&op| !is_mapped(op))
}
