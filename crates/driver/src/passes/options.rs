//! The options of the passes, and the settings that they give.

use crate::settings::Settings;
use std::str::FromStr;
use warpbound_bounds::{GridBounds, TargetChoice};
use warpbound_ir::pass::{Arguments, PassOption};
use warpbound_target::Target;

pub const CHIP: PassOption =
    text("chip", "The chip, such as sm_90 or gfx942; by default the module's target");
pub const WAVE_SIZE: PassOption = text("wave-size", "Lanes in a wave, on a chip that has both 32 and 64");
pub const CODE_OBJECT_VERSION: PassOption =
    text("code-object-version", "AMD's code object version: 4, 5 or 6");
pub const BLOCK_DIMS: PassOption = text("block-dims", "The block's size as X,Y,Z; inferred by default");
pub const GRID_DIMS: PassOption = text("grid-dims", "The grid's size as X,Y,Z; inferred by default");
pub const SYNC_AFTER_DISTRIBUTE: PassOption =
    text("sync-after-distribute", "false leaves barriers to the caller");
pub const EVERY_THREAD: PassOption =
    flag("every-thread", "Run the code between loops on every thread, not once");
pub const GRID_BOUNDS: PassOption =
    text("grid-bounds", "What to assume of grids: declared, launches or hardware");
pub const BARE_POINTERS: PassOption = flag("bare-pointers", "Pass each memref as one pointer");
pub const OFFLOAD: PassOption = flag("offload", "First move the host's parallel work into kernels");
pub const FAST_MATH: PassOption = flag("fast-math", "Trade the last bits of floats for speed");
pub const KEEP_HOST_CODE: PassOption =
    flag("keep-host-code", "Leave the host's loops and other ops as they are");
pub const MAX_BLOCK: PassOption = text("max-block", "The most threads along X,Y,Z of any launch");

/// An option that takes a value.
pub const fn text(name: &'static str, help: &'static str) -> PassOption {
    PassOption { name, help, is_flag: false }
}

/// An option that is a switch.
pub const fn flag(name: &'static str, help: &'static str) -> PassOption {
    PassOption { name, help, is_flag: true }
}

/// The settings for one run of any pass, or what is wrong with its arguments. An option that the
/// pass does not take has its default.
pub fn parse(arguments: &Arguments) -> Result<Settings, String> {
    let mut settings = Settings { target: target(arguments)?, ..Settings::default() };
    settings.mapping.block = sizes(arguments, BLOCK_DIMS)?;
    settings.mapping.grid = sizes(arguments, GRID_DIMS)?;
    settings.mapping.every_thread = is_set(arguments, EVERY_THREAD);
    settings.mapping.omits_barriers = !boolean(arguments, SYNC_AFTER_DISTRIBUTE)?.unwrap_or(true);
    settings.bounds.grid_bounds = grid_bounds(arguments)?;
    settings.bounds.max_block = max_block(arguments)?;
    settings.bare_pointers = is_set(arguments, BARE_POINTERS);
    settings.offloads = is_set(arguments, OFFLOAD);
    settings.fast_math = is_set(arguments, FAST_MATH);
    settings.keeps_host_code = is_set(arguments, KEEP_HOST_CODE);
    Ok(settings)
}

fn target(arguments: &Arguments) -> Result<TargetChoice, String> {
    let choice = TargetChoice {
        chip: arguments.get(CHIP.name).map(Into::into),
        warp_size: number(arguments, WAVE_SIZE)?,
        code_object_version: number(arguments, CODE_OBJECT_VERSION)?,
    };
    // An unknown chip is an error even if no code needs one.
    if let Some(chip) = &choice.chip {
        Target::new(chip).map_err(|error| error.to_string())?;
    }
    Ok(choice)
}

fn grid_bounds(arguments: &Arguments) -> Result<GridBounds, String> {
    match arguments.get(GRID_BOUNDS.name) {
        None | Some("declared") => Ok(GridBounds::Declared),
        Some("launches") => Ok(GridBounds::Launches),
        Some("hardware") => Ok(GridBounds::Hardware),
        Some(other) => {
            Err(format!("{} is '{other}', but must be declared, launches or hardware", GRID_BOUNDS.name))
        }
    }
}

fn max_block(arguments: &Arguments) -> Result<Option<[u32; 3]>, String> {
    let Some(sizes) = sizes(arguments, MAX_BLOCK)? else { return Ok(None) };
    match sizes[..] {
        [x, y, z] if sizes.iter().all(|size| (1..=u32::MAX.into()).contains(size)) => {
            Ok(Some([x, y, z].map(|size| size as u32)))
        }
        _ => Err(format!("{} is {sizes:?}, but needs three sizes of at least 1", MAX_BLOCK.name)),
    }
}

fn is_set(arguments: &Arguments, flag: PassOption) -> bool {
    arguments.get(flag.name).is_some()
}

fn boolean(arguments: &Arguments, option: PassOption) -> Result<Option<bool>, String> {
    match arguments.get(option.name) {
        None => Ok(None),
        Some("true" | "1") => Ok(Some(true)),
        Some("false" | "0") => Ok(Some(false)),
        Some(other) => Err(format!("{} is '{other}', but must be true or false", option.name)),
    }
}

fn number(arguments: &Arguments, option: PassOption) -> Result<Option<u32>, String> {
    let Some(text) = arguments.get(option.name) else { return Ok(None) };
    parse_part(option, text, "a whole number").map(Some)
}

/// Whoever uses the sizes checks how many there are.
fn sizes(arguments: &Arguments, option: PassOption) -> Result<Option<Vec<i64>>, String> {
    let Some(text) = arguments.get(option.name) else { return Ok(None) };
    let mut sizes = Vec::new();
    for size in text.split(',') {
        sizes.push(parse_part(option, size, "three whole numbers")?);
    }
    Ok(Some(sizes))
}

/// Parses one number of an option's value. `wanted` says what the whole value should be.
fn parse_part<T: FromStr>(option: PassOption, text: &str, wanted: &str) -> Result<T, String> {
    text.trim().parse().map_err(|_| format!("{} has '{text}', but needs {wanted}", option.name))
}
