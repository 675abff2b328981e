//! What the `transform.wb` ops do.

use warpbound_bounds::TargetChoice;
use warpbound_ir::{Diagnostic, Failed, Op, Root, transform::Applied};
use warpbound_ops::{builtin, func, prelude::*, transform::WbOffload};
use warpbound_schedule::SEQUENTIAL;
use warpbound_target::Target;

/// On a function that is marked [`SEQUENTIAL`] only while others are offloaded.
const SET_ASIDE: &str = "wb.set_aside";

/// Applies any of them.
pub fn apply<'a>(transform: Op<'a>, targets: &[Op<'a>]) -> Result<Applied<'a>, Vec<Diagnostic<'a>>> {
    match transform.cast::<WbOffload>() {
        Some(op) => offload(op, targets).map_err(|error| vec![error]),
        None => warpbound_map::transform::apply(transform, targets, chip_of).map(Applied::Done),
    }
}

/// The target that the payload itself names.
fn chip_of(payload: Op<'_>) -> Option<Target> {
    TargetChoice::default().find(payload).ok()?
}

/// Offloads a module, or some functions of one.
fn offload<'a>(transform: WbOffload<'a>, targets: &[Op<'a>]) -> Result<Applied<'a>, Diagnostic<'a>> {
    let refuse = |message: &str, payload: Op<'a>| {
        transform.error(message).note(payload.location(), "when applied to this payload op")
    };
    let named =
        transform.chip().map(Target::new).transpose().map_err(|error| transform.error(error.to_string()))?;
    let Some(&first) = targets.first() else { return Ok(Applied::Done(Vec::new())) };
    let module_of = |target: Op<'a>| {
        let holder = if target.is::<func::Func>() { target.parent()? } else { target };
        holder.is::<builtin::Module>().then_some(holder)
    };
    let misuse = "the target must be one builtin.module, or func.func ops of one";
    let module = module_of(first).ok_or_else(|| refuse(misuse, first))?;
    if let Some(&stranger) = targets.iter().find(|&&target| module_of(target) != Some(module)) {
        return Err(refuse(misuse, stranger));
    }

    let mut others = if targets.contains(&module) { Vec::new() } else { module.body().ops() };
    others.retain(|op| (op.is_function() || op.is::<builtin::Module>()) && !targets.contains(op));
    // Bufferizing them would erase ops that the script may still hold.
    let has_tensor = |op: Op<'a>| {
        let arguments = op.blocks().flat_map(|block| block.arguments());
        op.results().into_iter().chain(arguments).any(|value| value.ty().is_tensor())
    };
    if let Some(&other) = others.iter().find(|other| other.any(has_tensor)) {
        return Err(refuse("a module is bufferized as a whole, and this part of it has tensors too", other));
    }
    for other in others.into_iter().filter(|other| !other.has(SEQUENTIAL)) {
        other.set_attr(SEQUENTIAL, module.context().unit());
        other.set_attr(SET_ASIDE, module.context().unit());
    }
    let options = warpbound_schedule::Options {
        target: named.or_else(|| chip_of(module)),
        label: None,
        fast_math: transform.fast_math(),
    };
    Ok(Applied::Rewrite { module, work: Box::new(move |root| offload_the_rest(root, &options)) })
}

fn offload_the_rest(root: &mut Root<'_>, options: &warpbound_schedule::Options) -> Result<(), Failed> {
    let outcome = warpbound_schedule::offload(root, options);
    root.edit(|module| {
        for op in module.body().ops().into_iter().filter(|op| op.has(SET_ASIDE)) {
            op.remove_attr(SEQUENTIAL);
            op.remove_attr(SET_ASIDE);
        }
    });
    outcome.map(drop)
}
