//! From a module to lowered IR and to code.

pub(crate) mod backend;
mod library;

use crate::{
    Diagnostic, Emit, Error, ErrorKind, Options, Position, Target,
    copy::{Changed, on_copy},
    error::reported,
    llvm_ir::{self, Purpose},
    manifest::Manifest,
};
use melior::ir::Module;
use warpbound_bounds::TargetChoice;
use warpbound_driver::Lowered;
use warpbound_ir::{Locations, Op, Root, inspect_op};

/// Code, and how to launch it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compiled {
    /// All kernels in one file, in the form that [`Options::emit`] chose. Text is UTF-8.
    pub code: Vec<u8>,
    /// For [`Emit::Library`], its declarations in C.
    pub header: Option<String>,
    /// A description of each kernel.
    pub manifest: Manifest,
    /// Whatever was worth saying and did not stop the work.
    pub warnings: Vec<Diagnostic>,
}

/// Compiles all GPU code of a module, which stays as it is. See the [crate's example](crate).
pub fn compile(module: &Module<'_>, options: impl Into<Options>) -> Result<Compiled, Error> {
    let options = options.into();
    if options.emit == Emit::Library {
        return library::compile(module, &options);
    }
    let mut lowered = lower_copy(module, &options)?;
    let mut manifest = lowered.value.manifest;
    let code = match options.emit {
        Emit::Mlir => {
            lowered.warnings.extend(llvm_ir::import_outlines(&mut lowered.module)?);
            print(&mut lowered.module, &options)
        }
        _ => backend::emit(&mut lowered.module, &options, &mut manifest)?,
    };
    Ok(Compiled { code, header: None, manifest, warnings: lowered.warnings })
}

/// Does what `--wb-lower=keep-host-code` does, and returns the warnings. On an error the module is unchanged.
///
/// ```
/// let context = warpbound::context();
/// let mut module = warpbound::parse(&context, "
///     func.func @f(%m: memref<4xindex>) {
///       scf.forall (%i) in (4) { memref.store %i, %m[%i] : memref<4xindex> } {mapping = [#gpu.thread<x>]}
///       return
///     }", "f.mlir")?;
/// warpbound::lower(&mut module, warpbound::Target::new("gfx942")?)?;
/// assert!(module.as_operation().to_string().contains("rocdl.workitem.id.x range <i32, 0, 4>"));
/// # Ok::<(), warpbound::Error>(())
/// ```
pub fn lower(module: &mut Module<'_>, options: impl Into<Options>) -> Result<Vec<Diagnostic>, Error> {
    let options = options.into();
    if llvm_ir::is_carrier(module) {
        let mut lowered = lower_copy(module, &options)?;
        lowered.warnings.extend(llvm_ir::import_outlines(&mut lowered.module)?);
        *module = lowered.module;
        return Ok(lowered.warnings);
    }
    let settings = options.settings();
    let lowered = on_copy(module, |root| warpbound_driver::lower(root, &settings))?;
    *module = lowered.module;
    Ok(lowered.warnings)
}

/// The target that a module's first `gpu.module` has attached, or that LLVM IR is for, if any.
pub fn target_of(module: &Module<'_>) -> Result<Option<Target>, Error> {
    if llvm_ir::is_carrier(module) {
        return llvm_ir::target_of(module);
    }
    let find = || inspect_op(&module.as_operation(), |op| Ok(TargetChoice::default().find(op)?));
    Ok(reported(module.context(), ErrorKind::InvalidInput, find)?.value)
}

/// What is known of a lowered module's kernels.
pub(crate) struct Description {
    /// What offloading decided.
    pub offloaded: warpbound_schedule::Report,
    /// What lowering decided.
    pub reports: Lowered,
    pub manifest: Manifest,
}

/// Lowers and describes a copy of a module, which must have some GPU code, unless it is for a library.
pub(crate) fn lower_copy<'c>(
    module: &Module<'c>,
    options: &Options,
) -> Result<Changed<'c, Description>, Error> {
    if let Some(outlined) = llvm_ir::outline(module, options, Purpose::Compile)? {
        return Ok(lower_copy(&outlined.module, options)?.after(outlined.warnings));
    }
    let mut settings = options.clone().offload(false).settings();
    settings.mapping.reports = true;
    let offloads = inspect_op(&module.as_operation(), |op| options.offloads(op));
    settings.was_offloaded = offloads;
    let scheduling =
        warpbound_schedule::Options { label: Some(warpbound_map::LABEL), ..options.scheduling() };
    let mut has_gpu_code = false;
    let lowered = on_copy(module, |root| {
        root.edit(crate::transform::warn_of_unapplied);
        let offloaded =
            if offloads { warpbound_schedule::offload(root, &scheduling)? } else { Default::default() };
        // Asked before lowering, since a mapped loop that never runs leaves no kernel.
        has_gpu_code = root.edit(warpbound_schedule::has_gpu_code);
        let reports = warpbound_driver::lower(root, &settings)?;
        let manifest = root.edit(|op| Manifest::describe(op, &reports.kernels, options.target()));
        Ok(Description { offloaded, reports, manifest })
    })?;
    if !has_gpu_code && options.emit != Emit::Library {
        let mut message = String::from(
            "there is no GPU code here: no scf.forall with a #gpu mapping, no gpu.launch and no gpu.module",
        );
        if offloads {
            message += ", nor any parallel work that can be offloaded";
        }
        let refusal = Error::at(ErrorKind::Refused, inspect_op(&module.as_operation(), start_of), message);
        // The warnings say why each loop stayed on the host.
        return Err(Error::of(ErrorKind::Refused, [&lowered.warnings, refusal.diagnostics()].concat()));
    }
    Ok(lowered)
}

/// Where a module's code starts.
fn start_of(module: Op<'_>) -> Option<Position> {
    let start = module.body().first().unwrap_or(module).location().position()?;
    // An empty file's module is at line 0.
    Some(Position::new(start.file, start.line.max(1), start.column.max(1)))
}

fn print(module: &mut Module<'_>, options: &Options) -> Vec<u8> {
    let locations = if options.debug_locations { Locations::Shown } else { Locations::Hidden };
    Root::of(module).print(locations).into_bytes()
}
