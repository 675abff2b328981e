//! Takes a module to a program that can be run any number of times.

use super::{Device, Error, Outcome, Runner, error::translate};
use crate::{ErrorKind, copy::on_copy, error::reported};
use melior::ir::Module;
use warpbound_ir::{Failed, Op, Root, captured::Diagnostic};
use warpbound_ops::{Dialect, Typed, prelude::*};
use warpbound_sim::{Bound, Entry, Executable, Form, Mode, Order, Settings};

/// A compiled module, and the arguments that each run starts from.
pub(super) struct Loaded<'r> {
    program: Executable<'r>,
    arguments: Vec<Bound>,
    settings: &'r Settings,
    /// What lowering had to say.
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
    pub(super) fn mode(&self, device: Device) -> Mode {
        let target = self.options.target();
        match device {
            Device::Simulator => Mode::Simulated { target, checks_flags: self.checks_flags },
            Device::Cuda => Mode::Cuda(target),
        }
    }

    /// Compiles a copy of a module, and lends it to `work`.
    pub(super) fn load(
        &self,
        module: &Module<'_>,
        mode: Mode,
        work: impl FnOnce(&Loaded<'_>) -> Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        let checked = on_copy(module, |root| {
            root.edit(warpbound_driver::check_lowerable)?;
            self.replace_tensors(root, mode)
        })?;
        let mut module = checked.module;
        let mut warnings = checked.warnings;

        // The entry is read before lowering, which takes a kernel's memrefs apart.
        let entry = Entry::find(&mut module, self.entry.as_deref()).map_err(translate)?;
        let arguments = entry.bind(&self.arguments, self.seed).map_err(translate)?;

        // Lowered code is run as it is, faults and all.
        if !matches!(mode, Mode::Sequential) && !Root::of(&mut module).edit(is_lowered) {
            warnings.extend(crate::lower(&mut module, self.options.clone().offload(false))?);
        }
        reported(module.context(), ErrorKind::Refused, || {
            Root::of(&mut module).edit(warpbound_driver::prepare_for_cpu)
        })?;

        let program = Executable::new(module, &entry, mode).map_err(translate)?;
        work(&Loaded { program, arguments, settings: &self.settings, warnings })
    }

    /// With offloading on, the sequential meaning is that of the ops as written: none is fused.
    fn replace_tensors(&self, root: &mut Root<'_>, mode: Mode) -> Result<(), Failed> {
        match mode {
            _ if !root.edit(|module| self.options.offloads(module)) => Ok(()),
            Mode::Sequential => warpbound_schedule::bufferize(root),
            _ => warpbound_schedule::offload(root, &self.options.scheduling()),
        }
    }
}

fn is_lowered(root: Op<'_>) -> bool {
    !root.any(is_source_kernel) && root.device_modules().into_iter().all(holds_only_lowered_ops)
}

fn is_source_kernel(op: Op<'_>) -> bool {
    match op.typed() {
        Typed::GpuLaunch(_) | Typed::GpuFunc(_) => true,
        Typed::ScfForall(forall) => forall.mapping().is_some(),
        _ => false,
    }
}

fn holds_only_lowered_ops(device: Op<'_>) -> bool {
    !device.any(|op| op != device && !matches!(op.dialect(), Dialect::Llvm | Dialect::Nvvm | Dialect::Rocdl))
}
