//! Takes a module to a program that can be run any number of times.

use super::{Device, Error, Outcome, Runner, error::translate, promises::warn_of_overlaps};
use crate::{
    ErrorKind, Options,
    copy::{Changed, on_copy},
    error::reported,
    llvm_ir::{self, Purpose},
};
use melior::ir::Module;
use warpbound_host::Export;
use warpbound_ir::{Failed, Op, Root, captured::Diagnostic, inspect_op};
use warpbound_ops::{func, prelude::*};
use warpbound_sim::{Bound, Entry, Executable, Form, Mode, Order, Settings};

/// A copy of a module whose kernels are lowered and whose buffers are placed. For the sequential
/// meaning neither is done.
pub(crate) struct Prepared<'c> {
    pub module: Module<'c>,
    pub entry: Entry,
    /// Its public functions.
    pub exports: Vec<Export>,
    /// What lowering had to say.
    pub warnings: Vec<Diagnostic>,
}

/// A compiled module, and the arguments that each run starts from.
pub(super) struct Loaded<'r> {
    program: Executable,
    arguments: Vec<Bound>,
    settings: &'r Settings,
    warnings: Vec<Diagnostic>,
}

impl Loaded<'_> {
    /// Runs one form of the kernels in one order.
    pub(super) fn run(&self, form: Form, order: Order) -> Result<Outcome, Error> {
        let settings = Settings { order, ..self.settings.clone() };
        let mut outcome = self.program.run(self.arguments.clone(), form, &settings).map_err(translate)?;
        outcome.warnings.splice(0..0, self.warnings.iter().cloned());
        Ok(outcome)
    }

    /// Whether fast-math flags let the two forms give different results.
    pub(super) fn has_loose_math(&self) -> bool {
        self.program.has_loose_math()
    }
}

impl Runner {
    /// How a module is compiled for a device.
    pub(crate) fn mode(&self, device: Device) -> Mode {
        let target = self.options.target();
        match device {
            Device::Simulator => {
                Mode::Simulated { target, checks_flags: self.checks_flags, is_profiled: self.is_profiled }
            }
            Device::Cuda | Device::Hip => Mode::Gpu(target),
        }
    }

    /// Compiles a copy of a module, and lends it to `work`.
    pub(super) fn load(
        &self,
        module: &Module<'_>,
        mode: Mode,
        work: impl FnOnce(&Loaded<'_>) -> Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        let source = module;
        let Prepared { module, entry, exports, mut warnings } = self.prepare(source, mode, Purpose::Run)?;
        let arguments = entry.bind(&self.arguments, self.seed).map_err(translate)?;
        warnings.extend(warn_of_overlaps(source, self.entry.as_deref(), &arguments));
        let program = Executable::new(module, entry, &exports, mode).map_err(translate)?;
        work(&Loaded { program, arguments, settings: &self.settings, warnings })
    }

    /// Takes every step that comes before the lowering of host code. The purpose matters only for LLVM IR.
    pub(crate) fn prepare<'c>(
        &self,
        module: &Module<'c>,
        mode: Mode,
        purpose: Purpose,
    ) -> Result<Prepared<'c>, Error> {
        self.device.check_vendor(self.options.target())?;
        let Some(outlined) = llvm_ir::outline(module, &self.options_for_entry(), purpose)? else {
            return self.prepare_mlir(module, mode, self.entry.clone());
        };
        if let (Some(assumed), Some(launch)) = (self.options.grid, self.settings.launch)
            && assumed != launch.grid
        {
            return Err(Error::Input(format!(
                "the code is for the grid {assumed:?}, but is launched with {:?}",
                launch.grid
            )));
        }
        let mut prepared = self.prepare_mlir(&outlined.module, mode, outlined.value)?;
        prepared.warnings.splice(0..0, outlined.warnings);
        Ok(prepared)
    }

    /// The options, whose sizes hold for the entry alone.
    fn options_for_entry(&self) -> Options {
        let mut options = self.options.clone();
        options.entry = self.entry.clone().or(options.entry);
        options
    }

    fn prepare_mlir<'c>(
        &self,
        module: &Module<'c>,
        mode: Mode,
        entry: Option<String>,
    ) -> Result<Prepared<'c>, Error> {
        let entry_name = entry.or_else(|| inspect_op(&module.as_operation(), obvious_function));
        let Changed { mut module, mut warnings, .. } = on_copy(module, |root| {
            root.edit(crate::transform::warn_of_unapplied);
            root.edit(warpbound_driver::check_lowerable)?;
            self.replace_tensors(root, mode)
        })?;
        // The entry is read before lowering, which takes a kernel's memrefs apart.
        let entry = Entry::find(&mut module, entry_name.as_deref()).map_err(translate)?;

        if matches!(mode, Mode::Sequential) {
            reported(module.context(), ErrorKind::Refused, || {
                Root::of(&mut module).edit(warpbound_driver::prepare_for_cpu)
            })?;
            return Ok(Prepared { module, entry, exports: Vec::new(), warnings });
        }
        let settings = self.options.clone().offload(false).settings();
        let placed = on_copy(&module, |root| warpbound_driver::lower_and_place(root, &settings))?;
        warnings.extend(placed.warnings);
        Ok(Prepared { module: placed.module, entry, exports: placed.value.exports, warnings })
    }

    /// With offloading on, the sequential meaning is that of the ops as written: none is fused.
    fn replace_tensors(&self, root: &mut Root<'_>, mode: Mode) -> Result<(), Failed> {
        match mode {
            _ if !root.edit(|module| self.options.offloads(module)) => Ok(()),
            Mode::Sequential => warpbound_schedule::bufferize(root),
            _ => warpbound_schedule::offload(root, &self.options.scheduling()).map(drop),
        }
    }
}

/// The name of the function that the source plainly means. Offloading may inline the calls that show it.
fn obvious_function(root: Op<'_>) -> Option<String> {
    let function = warpbound_sim::choose(root, None).ok()?.cast::<func::Func>()?;
    Some(function.sym_name().to_owned())
}
