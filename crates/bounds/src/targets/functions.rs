//! The chip and features that single functions name, as those imported from LLVM IR do.
//!
//! LLVM would compile such a function for its own chip, without the features of the module, or leave
//! it out in silence. So they are taken off the function.

use super::attr::wave_size_in;
use crate::passthrough;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{llvm, prelude::*};
use warpbound_target::Target;

/// Leaves each function of a module to be compiled for `target`. Gives the features that those which
/// were meant for it ask for.
pub fn take_own_targets(module: Op<'_>, target: Target) -> Result<Vec<String>, Diagnostic<'_>> {
    let mut wanted = Vec::new();
    for function in module.body().ops().into_iter().filter(|op| op.is_function()) {
        let chip = take_chip(function);
        let features = take_features(function);
        if let Some(lanes) = wave_size_in(&features.join(",")).filter(|&lanes| lanes != target.warp_size()) {
            return Err(function.error(format!(
                "this function's features ask for {lanes} lanes, but it is compiled for {target} with {}",
                target.warp_size()
            )));
        }
        match chip {
            Some(chip) if chip != target.chip() => {
                function.error(format!("this function is for {chip}, but is compiled for {target}")).warn();
            }
            _ => wanted.extend(features),
        }
    }
    Ok(wanted)
}

fn take_chip(function: Op<'_>) -> Option<&str> {
    let chip = function.string(llvm::Func::TARGET_CPU);
    function.remove_attr(llvm::Func::TARGET_CPU);
    take_string(function, passthrough::TARGET_CPU).or(chip)
}

fn take_features(function: Op<'_>) -> Vec<String> {
    // The C API cannot read `#llvm.target_features<["+a", "-b"]>`, so its text is cut at the quotes.
    let text = function.attr(llvm::Func::TARGET_FEATURES).map(|attr| attr.to_string()).unwrap_or_default();
    function.remove_attr(llvm::Func::TARGET_FEATURES);
    let listed = take_string(function, passthrough::TARGET_FEATURES).unwrap_or_default();
    let pieces = text.split('"').chain(listed.split(','));
    pieces.filter(|piece| piece.starts_with(['+', '-'])).map(Into::into).collect()
}

fn take_string<'a>(function: Op<'a>, name: &str) -> Option<&'a str> {
    let value = passthrough::get(function, name);
    passthrough::remove(function, name);
    value
}
