//! Handing a lowered module to LLVM, and placing LLVM's errors in the source.

use super::start_of;
use crate::{Emit, Error, ErrorKind, Options, Target, manifest::Manifest};
use melior::ir::Module;
use warpbound_ir::{Op, Root, capture, captured, inspect_op};
use warpbound_llvm::{self as llvm, Batches, Program};
use warpbound_ops::prelude::*;
use warpbound_runtime::Image;

/// The code of all kernels. The manifest gets the names that they have there.
pub fn emit(module: &mut Module<'_>, options: &Options, manifest: &mut Manifest) -> Result<Vec<u8>, Error> {
    let mut name_kernels = |symbols: &[String]| {
        manifest.kernels.iter_mut().zip(symbols).for_each(|(kernel, symbol)| kernel.name.clone_from(symbol));
    };
    if matches!(options.emit, Emit::Assembly | Emit::Binary)
        && !options.debug_locations
        && let Some(batches) = translated(module, options, Batches::translate)?
    {
        name_kernels(&batches.kernel_symbols);
        let code = if options.emit == Emit::Binary { batches.binary() } else { batches.assembly() };
        return code.map_err(|error| explained(module, options, &error));
    }
    let program = translated(module, options, Program::link)?;
    name_kernels(&program.kernel_symbols);
    let code = match options.emit {
        Emit::Assembly => program.assembly(),
        Emit::Binary => program.binary(),
        _ => Ok(program.llvm_ir().into_bytes()),
    };
    code.map_err(|error| explained(module, options, &error))
}

/// The kernels as the runtime loads them.
pub fn image(module: &mut Module<'_>, options: &Options) -> Result<Image, Error> {
    translated(module, options, Program::link)?.image().map_err(|error| explained(module, options, &error))
}

/// Lets `work` use up a placed module for its host code. `source` is what that was made from.
pub fn with_host_code<T>(
    mut placed: Module<'_>,
    source: &Module<'_>,
    work: impl FnOnce(&mut Root<'_>) -> Result<T, llvm::Error>,
) -> Result<T, Error> {
    let done = capture(placed.context(), || work(&mut Root::of(&mut placed)));
    done.result.map_err(|error| match error {
        llvm::Error::Translation => Error::of(ErrorKind::Refused, done.diagnostics),
        llvm::Error::Missing { message, .. } => Error::new(ErrorKind::Missing, message),
        _ => {
            let position = inspect_op(&source.as_operation(), |root| {
                let user = error.symbol().and_then(|symbol| first_user(&[root], symbol));
                user.map_or_else(|| start_of(root), |user| user.location().position())
            });
            Error::at(ErrorKind::Backend, position, error.to_string())
        }
    })
}

/// Has `translate` take all device modules to LLVM.
fn translated<T>(
    module: &mut Module<'_>,
    options: &Options,
    translate: fn(&[Op<'_>], Target) -> Result<T, llvm::Error>,
) -> Result<T, Error> {
    let linked = capture(module.context(), || {
        let mut root = Root::of(module);
        if options.debug_locations {
            root.edit(warpbound_driver::add_line_tables);
        }
        root.edit(|op| translate(&op.device_modules(), options.target()))
    });
    linked.result.map_err(|error| match error {
        llvm::Error::Translation => Error::of(ErrorKind::Backend, linked.diagnostics),
        _ => explained(module, options, &error),
    })
}

/// Refuses each op that the chip cannot run, if those are what LLVM failed on.
fn explained(module: &mut Module<'_>, options: &Options, error: &llvm::Error) -> Error {
    let general = located(module, error);
    if !matches!(error, llvm::Error::Backend { symbol: None, .. }) {
        return general;
    }
    let search = capture(module.context(), || {
        Root::of(module).edit(|op| {
            warpbound_driver::add_line_tables(op);
            llvm::find_culprits(&op.device_modules(), options.target())
        })
    });
    if search.result.is_empty() {
        return general;
    }
    let refusals =
        search.result.into_iter().map(|culprit| captured::error(culprit.position, culprit.message));
    Error::of(general.kind(), refusals.collect()).or_at(general.position().cloned())
}

/// Places an error at the first use of the symbol that it is about, or else at the first kernel.
fn located(module: &Module<'_>, error: &llvm::Error) -> Error {
    let kind = match error {
        llvm::Error::Missing { .. } => ErrorKind::Missing,
        llvm::Error::Undefined(_) => ErrorKind::Refused,
        _ => ErrorKind::Backend,
    };
    let position = inspect_op(&module.as_operation(), |root| {
        let devices = root.device_modules();
        let culprit = match error.symbol().and_then(|symbol| first_user(&devices, symbol)) {
            Some(user) => user,
            // No kernel is to blame for a tool that is not installed.
            None if kind == ErrorKind::Missing => return None,
            None => *devices.first()?,
        };
        culprit.location().position()
    });
    Error::at(kind, position, error.to_string())
}

fn first_user<'a>(devices: &[Op<'a>], symbol: &str) -> Option<Op<'a>> {
    let mut ops = devices.iter().flat_map(|device| device.all());
    ops.find(|op| op.symbol_refs().contains(&symbol))
}
