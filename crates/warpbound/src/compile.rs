//! From a module to lowered IR and to code.

use crate::{
    Diagnostic, Emit, Error, ErrorKind, Options, Position, Target, error::reported, manifest::Manifest,
    source,
};
use melior::ir::Module;
use warpbound_bounds::TargetChoice;
use warpbound_driver::Lowered;
use warpbound_ir::{Failed, Op, Root};
use warpbound_llvm::Program;
use warpbound_map::transform;
use warpbound_ops::prelude::*;

/// Code, and how to launch it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compiled {
    /// All kernels in one file, in the form that [`Options::emit`] chose. Text is UTF-8.
    pub code: Vec<u8>,
    /// A description of each kernel.
    pub manifest: Manifest,
    /// Whatever was worth saying and did not stop the work.
    pub warnings: Vec<Diagnostic>,
}

/// Runs `work` on a verified copy of `module`, so that a failure changes nothing.
pub(crate) fn on_copy<'c, T>(
    module: &Module<'c>,
    work: impl FnOnce(&mut Root<'_>) -> Result<T, Failed>,
) -> Result<(Module<'c>, T, Vec<Diagnostic>), Error> {
    crate::prepare(module.context());
    source::check_depth(module)?;
    let mut copy = Root::copy_of(module);
    let mut root = Root::of(&mut copy);
    reported(module.context(), ErrorKind::InvalidInput, || root.verify())?;
    let (value, warnings) = reported(module.context(), ErrorKind::Refused, || root.guarded(work))?;
    reported(module.context(), ErrorKind::Internal, || root.verify())?;
    Ok((copy, value, warnings))
}

pub(crate) fn lower_copy<'c>(
    module: &Module<'c>,
    options: &Options,
) -> Result<(Module<'c>, Lowered, Manifest, Vec<Diagnostic>), Error> {
    let mut settings = options.settings();
    settings.mapping.reports = true;
    let (mut copy, (lowered, manifest), warnings) = on_copy(module, |root| {
        let lowered = warpbound_driver::lower(root, &settings)?;
        let manifest = root.edit(|op| Manifest::describe(op, &lowered.kernels, options));
        Ok((lowered, manifest))
    })?;
    if lowered.kernels.is_empty()
        && Root::of(&mut copy).edit(|op| op.device_modules().is_empty())
        && !has_mapped_loop(module)
    {
        let position = warpbound_ir::inspect_op(&module.as_operation(), |op| {
            op.body().first().unwrap_or(op).location().position()
        });
        return Err(Error::at(
            ErrorKind::Refused,
            // An empty file's module is at line 0.
            position.map(|at| Position::new(at.file, at.line.max(1), at.column.max(1))),
            "there is no GPU code here: no scf.forall with a #gpu mapping, no gpu.launch and no gpu.module",
        ));
    }
    Ok((copy, lowered, manifest, warnings))
}

fn has_mapped_loop(module: &Module<'_>) -> bool {
    warpbound_ir::inspect_op(&module.as_operation(), |op| op.any(warpbound_map::is_mapped))
}

/// Does what `--wb-lower` does, and returns the warnings. On an error the module is unchanged.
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
    let settings = options.into().settings();
    let (lowered, _, warnings) = on_copy(module, |root| warpbound_driver::lower(root, &settings))?;
    *module = lowered;
    Ok(warnings)
}

/// Compiles all GPU code of a module, which stays as it is. See the [crate's example](crate).
pub fn compile(module: &Module<'_>, options: impl Into<Options>) -> Result<Compiled, Error> {
    let options = options.into();
    let (mut copy, _, mut manifest, warnings) = lower_copy(module, &options)?;
    let mut root = Root::of(&mut copy);
    if options.emit == Emit::Mlir {
        return Ok(Compiled {
            code: root
                .print(if options.debug_locations {
                    warpbound_ir::Locations::Shown
                } else {
                    warpbound_ir::Locations::Hidden
                })
                .into_bytes(),
            manifest,
            warnings,
        });
    }
    let (linked, _) = reported(module.context(), ErrorKind::Backend, || {
        if options.debug_locations {
            root.edit(warpbound_driver::add_line_tables);
        }
        root.edit(|op| match Program::link(&op.device_modules(), options.target()) {
            Err(warpbound_llvm::Error::Translation) => Err(Failed),
            other => Ok(other.map_err(|error| located(op, error))),
        })
    })?;
    let program = linked?;
    manifest
        .kernels
        .iter_mut()
        .zip(&program.kernel_symbols)
        .for_each(|(kernel, symbol)| kernel.name.clone_from(symbol));
    let code = match options.emit {
        Emit::Assembly => program.assembly(),
        Emit::Binary => program.binary(),
        _ => Ok(program.llvm_ir().into_bytes()),
    };
    Ok(Compiled { code: code.map_err(|error| root.edit(|op| located(op, error)))?, manifest, warnings })
}

/// Places an error at the first use of the symbol that it names, or else at the first kernel.
fn located(root: Op<'_>, error: warpbound_llvm::Error) -> Error {
    let (devices, message) = (root.device_modules(), error.to_string());
    let words: Vec<_> = message.split([' ', ',', '\'']).collect();
    let user = devices.iter().find_map(|device| {
        device.find(|op| op.symbol_refs().iter().any(|name| words.contains(name))).first().copied()
    });
    let kind = match error {
        warpbound_llvm::Error::Missing(_) => ErrorKind::Missing,
        warpbound_llvm::Error::Undefined(_) => ErrorKind::Refused,
        _ => ErrorKind::Backend,
    };
    let culprit = user.or(devices.first().copied().filter(|_| kind != ErrorKind::Missing));
    Error::at(kind, culprit.and_then(|op| op.location().position()), message)
}

/// The target that a module's first `gpu.module` has attached, if any.
pub fn target_of(module: &Module<'_>) -> Result<Option<Target>, Error> {
    let find =
        || warpbound_ir::inspect_op(&module.as_operation(), |op| Ok(TargetChoice::default().find(op)?));
    reported(module.context(), ErrorKind::InvalidInput, find).map(|found| found.0)
}

/// Applies the `__transform_main` of a script from the same context, as `--wb-transform-interpreter`
/// does, and returns the warnings. On an error the module is unchanged.
///
/// ```
/// let context = warpbound::context();
/// let mut module = warpbound::parse(&context, "
///     func.func @f(%m: memref<4xindex>) {
///       scf.forall (%i) in (4) { memref.store %i, %m[%i] : memref<4xindex> } {mapping = [#gpu.block<x>]}
///       return
///     }", "f.mlir")?;
/// let script = warpbound::parse(&context, "
///     module attributes {transform.with_named_sequence} {
///       transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
///         %f = transform.structured.match ops{[\"func.func\"]} in %root : (!transform.any_op) -> !transform.any_op
///         transform.wb.map_forall_to_blocks %f generate_gpu_launch : (!transform.any_op) -> !transform.any_op
///         transform.yield
///       }
///     }", "script.mlir")?;
/// warpbound::apply_transform(&mut module, &script)?;
/// assert!(module.as_operation().to_string().contains("gpu.launch"));
/// # Ok::<(), warpbound::Error>(())
/// ```
pub fn apply_transform(module: &mut Module<'_>, script: &Module<'_>) -> Result<Vec<Diagnostic>, Error> {
    if module.context() != script.context() {
        return Err(Error::argument("the script and the module belong to different contexts"));
    }
    let (mut script, (), _) = on_copy(script, |_| Ok(()))?;
    let (transformed, _, warnings) = on_copy(module, |root| {
        let mut script = Root::of(&mut script);
        script.edit(|op| transform::stand_in_for_stock(op, None));
        let outcome = root.apply_sequence(&mut script, main_sequence);
        script.edit(transform::restore_stock);
        outcome
    })?;
    *module = transformed;
    Ok(warnings)
}

fn main_sequence(script: warpbound_ir::Op<'_>) -> Result<warpbound_ir::Op<'_>, warpbound_ir::Failed> {
    let sequences = script.find_all::<warpbound_ops::transform::NamedSequence>();
    let main = sequences.into_iter().find(|sequence| sequence.sym_name() == "__transform_main");
    let defined = main.filter(|main| main.body().entry().is_some()).map(OpView::untyped);
    Ok(defined.ok_or_else(|| script.error("the script has no transform.named_sequence @__transform_main"))?)
}
