//! What choosing a block and choosing a grid have in common.

use crate::site::Site;
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::IdKind;
use warpbound_target::Limits;

/// Why a grid or block has its size.
#[derive(Clone, Copy)]
pub enum SizeReason {
    /// The caller asked for it.
    Given,
    /// The kernel had it.
    Kept,
    /// The kernel had it, and another would change what its code does.
    KeptForOtherCode,
    /// The block follows the loops.
    FitsLoops,
    /// The grid follows the block loops.
    BlockForEachIteration,
    /// A loop on the host that is no block loop gets one block.
    NoBlockLoop,
}

impl SizeReason {
    /// As a report words it.
    pub fn text(self) -> &'static str {
        match self {
            Self::Given => "given",
            Self::Kept => "the launch had it already",
            Self::KeptForOtherCode => "the launch had it already, and has other code that depends on it",
            Self::FitsLoops => "the smallest that gives each loop all the threads it can use",
            Self::BlockForEachIteration => "one block for each iteration, up to the chip's limit",
            Self::NoBlockLoop => "there is no block loop",
        }
    }
}

/// Whether the code of a site reads an id or size of one of these kinds. If it does, a linear loop
/// is not folded over x, y and z, which would change what it reads.
pub fn reads_ids<'a>(site: Site<'a>, kinds: &[IdKind], summaries: &mut Summaries<'a>) -> bool {
    summaries.within(site.op).reads_any(kinds)
        || site.id_arguments(|kind| kinds.contains(&kind)).iter().any(|argument| argument.is_used())
}

/// Refuses a launch that the chip cannot run.
pub fn check_limits<'a>(
    site: Site<'a>,
    limits: &Limits,
    grid: [u64; 3],
    block: [u64; 3],
) -> Result<(), Diagnostic<'a>> {
    match limits.check(grid, block).first() {
        Some(violation) => Err(site.op.error(violation.to_string())),
        None => Ok(()),
    }
}

/// The error for giving `what`, the grid or the block, a shape that changes how often `effect` happens.
pub fn refuse_resize<'a>(site: Site<'a>, what: &str, shape: [u64; 3], effect: Op<'a>) -> Diagnostic<'a> {
    let message = format!(
        "resizing the {what} to {shape:?} would change how often the code outside the loops has its effects"
    );
    site.op.error(message).note(effect.location(), "this is outside the loops")
}
