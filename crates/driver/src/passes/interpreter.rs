//! Stock's transform interpreter, with our ops standing in for stock's GPU mapping ops.

use super::options::{flag, text};
use crate::settings::Settings;
use warpbound_ir::{
    Failed, Op, Root,
    pass::{Arguments, PassOption},
};
use warpbound_map::transform;

pub const ENTRY_POINT: PassOption = text("entry-point", "The sequence to run");
pub const PAYLOAD_ROOT_TAG: PassOption =
    text("debug-payload-root-tag", "Run on the op with this transform.target_tag");
pub const TRAILING_ARGUMENTS: PassOption =
    text("debug-bind-trailing-args", "Bind further arguments of the entry point");
pub const NO_EXPENSIVE_CHECKS: PassOption =
    flag("disable-expensive-checks", "Skip the interpreter's checks of handles");

/// Runs the scripts under `root`, and leaves them as they were written.
pub fn interpret(root: &mut Root<'_>, settings: &Settings, arguments: &Arguments) -> Result<(), Failed> {
    root.edit(|op| stand_in(op, settings))?;
    let outcome = root.run_passes(&stock_pass(arguments));
    root.edit(transform::restore_stock);
    outcome
}

/// Unless the options name a chip, each op takes that of its payload.
fn stand_in(root: Op<'_>, settings: &Settings) -> Result<(), Failed> {
    let target = if settings.target.chip.is_some() { Some(settings.target.require(root)?) } else { None };
    transform::stand_in_for_stock(root, target);
    Ok(())
}

/// Stock's pass, with those of the arguments that are its own.
fn stock_pass(arguments: &Arguments) -> String {
    let mut forwarded = Vec::new();
    for option in [ENTRY_POINT, PAYLOAD_ROOT_TAG, TRAILING_ARGUMENTS, NO_EXPENSIVE_CHECKS] {
        if let Some(value) = arguments.get(option.name) {
            forwarded.push(format!("{}={value}", option.name));
        }
    }
    format!("transform-interpreter{{{}}}", forwarded.join(" "))
}
