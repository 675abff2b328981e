//! LLVM IR as input.
//!
//! [`parse`] gives a module that has no ops and only carries the input. Whatever is then done with that module
//! starts by putting an outline in its place, since an outline depends on the chip. See `warpbound_llvm::foreign`.

mod entry;
mod launcher;

use crate::{
    Diagnostic, Error, ErrorKind, GridBounds, Options, Target,
    copy::{Changed, on_copy},
    error::reported,
};
use melior::{
    Context,
    ir::{Location, Module},
};
use warpbound_bounds::{GIVEN_BLOCK, GIVEN_GRID, GIVEN_MAX_BLOCK, static_shared_bytes};
use warpbound_ir::{Builder, Failed, Op, Root, inspect_op, report};
use warpbound_llvm::foreign::{self, Foreign};
use warpbound_ops::{attrs, gpu, prelude::*};

/// What an outline is made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Code. Its kernels take their parameters as they are written.
    Compile,
    /// One launch of the entry.
    Run,
    /// Calls of a host function that launches the entry with this much dynamic shared memory.
    Call { shared_bytes: u32 },
    /// A library with such a function for each kernel.
    Library,
}

/// A module that holds an outline, and the symbol of its entry if it has one.
pub(crate) type Outlined<'c> = Changed<'c, Option<String>>;

/// Verifies text or bitcode, and gives the module that stands for it.
pub(crate) fn parse<'c>(context: &'c Context, source: &[u8], name: &str) -> Result<Module<'c>, Error> {
    Foreign::read(source, name, None).map_err(of_kind(ErrorKind::InvalidInput))?;
    let mut module = Module::new(Location::new(context, name, 0, 0));
    Root::of(&mut module).edit(|root| foreign::carry(root, source));
    Ok(module)
}

/// Whether a module is one that [`parse`] has made.
pub(crate) fn is_carrier(module: &Module<'_>) -> bool {
    inspect_op(&module.as_operation(), foreign::carries_llvm_ir)
}

/// The target that the LLVM IR of a carrier is for, if it names a chip.
pub(crate) fn target_of(carrier: &Module<'_>) -> Result<Option<Target>, Error> {
    let stated = read(carrier, None)?.stated_target();
    let Some(chip) = stated.chip else { return Ok(None) };
    let mut target = Target::new(&chip)?;
    if let Some(lanes) = stated.warp_size {
        target = target.with_warp_size(lanes)?;
    }
    if let Some(version) = stated.code_object_version.filter(|_| target.code_object_version().is_some()) {
        target = target.with_code_object_version(version)?;
    }
    Ok(Some(target))
}

/// The outline of the LLVM IR that a module carries, if it carries any. Unless it is for compiling, it is lowered
/// already, since running and placing take lowered kernels as they are.
pub(crate) fn outline<'c>(
    module: &Module<'c>,
    options: &Options,
    purpose: Purpose,
) -> Result<Option<Outlined<'c>>, Error> {
    if !is_carrier(module) {
        return check_options_for_mlir(module, options).map(|()| None);
    }
    let target = options.target();
    let mut input = read(module, Some(target))?;
    input.adapt(target).map_err(of_kind(ErrorKind::Refused))?;

    let kernels = input.kernels();
    let needs_entry = matches!(purpose, Purpose::Run | Purpose::Call { .. }) || options.entry.is_some();
    let entry = needs_entry.then(|| entry::choose(&kernels, options.entry.as_deref())).transpose()?;
    let is_chosen = |symbol: &str| entry.as_deref().is_none_or(|entry| entry == symbol);
    if purpose != Purpose::Compile {
        for kernel in kernels.iter().filter(|kernel| is_chosen(&kernel.symbol)) {
            input.simplify_parameters(&kernel.symbol, target).map_err(of_kind(ErrorKind::Refused))?;
        }
    }

    let mut outlined = Root::copy_of(module);
    Root::of(&mut outlined).edit(|root| build(root, &input)).map_err(of_kind(ErrorKind::Refused))?;
    let finished = on_copy(&outlined, |root| {
        root.edit(|root| {
            if input.has_lost_debug_info {
                root.error("the debug info is invalid or of an unknown version, and is left out").warn();
            }
            kernels_in(root, &is_chosen).into_iter().for_each(|kernel| declare_sizes(kernel, options));
            check_shared_memory(root, target)
        })?;
        if purpose != Purpose::Compile {
            warpbound_driver::lower(root, &options.clone().offload(false).settings())?;
        }
        let shared_bytes = match purpose {
            Purpose::Compile | Purpose::Run => return Ok(()),
            Purpose::Call { shared_bytes } => shared_bytes,
            Purpose::Library => 0,
        };
        root.edit(|root| {
            kernels_in(root, &is_chosen)
                .into_iter()
                .for_each(|kernel| launcher::add(kernel, options, shared_bytes))
        });
        Ok(())
    })?;
    Ok(Some(Changed { module: finished.module, value: entry, warnings: finished.warnings }))
}

/// Replaces each lowered outline by what MLIR's importer makes of the module that it stands for.
pub(crate) fn import_outlines(module: &mut Module<'_>) -> Result<Vec<Diagnostic>, Error> {
    let context = module.context();
    let import = |root: Op<'_>| {
        let outlines = root.device_modules().into_iter().filter(|&device| foreign::carries_llvm_ir(device));
        outlines.into_iter().try_for_each(foreign::import_into_mlir)
    };
    Ok(reported(context, ErrorKind::Refused, || Root::of(module).edit(import))?.warnings)
}

fn read(carrier: &Module<'_>, target: Option<Target>) -> Result<Foreign, Error> {
    let read = inspect_op(&carrier.as_operation(), |root| {
        let name = root.location().position().map(|position| position.file).unwrap_or_default();
        Foreign::read(foreign::carried_by(root).unwrap_or_default(), &name, target)
    });
    read.map_err(of_kind(ErrorKind::InvalidInput))
}

fn of_kind(kind: ErrorKind) -> impl Fn(Box<Diagnostic>) -> Error {
    move |diagnostic| Error::of(kind, vec![*diagnostic])
}

/// A largest block cannot be given for MLIR, whose blocks the mapper and the launches decide.
fn check_options_for_mlir(module: &Module<'_>, options: &Options) -> Result<(), Error> {
    let has_outline = |root: Op<'_>| root.device_modules().into_iter().any(foreign::carries_llvm_ir);
    if options.max_block.is_some() && !inspect_op(&module.as_operation(), has_outline) {
        return Err(Error::argument(
            "a maximum block size is for LLVM IR; in MLIR, declare it on the kernel",
        ));
    }
    Ok(())
}

/// Turns the copy of a carrier into a module with the outline.
fn build(root: Op<'_>, input: &Foreign) -> Result<(), Box<Diagnostic>> {
    foreign::unload(root);
    root.set_attr(attrs::gpu::CONTAINER_MODULE, root.context().unit());
    input.outline(Builder::at_end(root.body(), root.location())).map(drop)
}

fn kernels_in<'a>(root: Op<'a>, is_chosen: &impl Fn(&str) -> bool) -> Vec<Op<'a>> {
    let members = root.find_all::<gpu::Module>().into_iter().flat_map(|device| Op::body(*device).ops());
    members
        .filter(|op| op.is_defined_function() && op.is_kernel() && op.symbol_name().is_some_and(is_chosen))
        .collect()
}

/// States on a kernel what the options say of its launches.
fn declare_sizes(kernel: Op<'_>, options: &Options) {
    let context = kernel.context();
    let signed = |size: u64| size.try_into().unwrap_or(i64::MAX);
    if let Some(threads) = options.max_block {
        kernel.set_attr(GIVEN_MAX_BLOCK, context.i64(signed(threads)));
    }
    if let Some(block) = options.block {
        kernel.set_attr(GIVEN_BLOCK, context.i64s(&block.map(signed)));
    }
    if let Some(grid) = options.grid.filter(|_| options.grid_bounds != GridBounds::Hardware) {
        kernel.set_attr(GIVEN_GRID, context.i64s(&grid.map(signed)));
    }
}

/// Lowering would move such buffers to dynamic shared memory, which it can only do in MLIR.
fn check_shared_memory(root: Op<'_>, target: Target) -> Result<(), Failed> {
    let limit = target.limits().static_shared_bytes;
    let kernels = kernels_in(root, &|_| true);
    let Some(device) = kernels.first().and_then(|kernel| kernel.parent()) else { return Ok(()) };
    let sizes = static_shared_bytes(device, kernels.iter().copied(), target);
    let too_large = kernels.into_iter().zip(sizes).filter(|&(_, bytes)| bytes > limit);
    report(too_large.map(|(kernel, bytes)| {
        kernel.error(format!(
            "the kernel has {bytes} bytes of static shared memory, above the limit of {limit} on {target}"
        ))
    }))
}
