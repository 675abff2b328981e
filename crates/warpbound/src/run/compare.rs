//! Runs a module in more than one way, and compares what the runs leave behind.

use super::{
    Device, Error, Mismatch, Outcome, Output, Reference, Runner, load::Loaded, printed::first_mismatch,
    tolerance::Tolerance,
};
use crate::{copy::on_copy, llvm_ir};
use melior::ir::Module;
use warpbound_ir::{capture, captured::Diagnostic, inspect_op};
use warpbound_ops::{gpu, prelude::*};
use warpbound_sim::{Array, Checked, Difference, Form, Order};

/// What to do when the optimizer has changed a result, as the code's fast-math flags may allow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LooseMath {
    Warns,
    Fails,
}

impl Runner {
    /// Runs a source module, or one that Warpbound or stock MLIR has lowered for the same target.
    ///
    /// The simulator runs the kernels as they are lowered, with every check, and then as LLVM
    /// optimizes them, which gives the outcome. Results that differ are a [`Mismatch`], or a
    /// warning if the kernels have fast-math flags.
    pub fn run(&self, module: &Module<'_>) -> Result<Outcome, Error> {
        self.load(module, self.mode(self.device), |loaded| match self.device {
            Device::Simulator => self.run_both_forms(module, loaded, LooseMath::Warns),
            Device::Cuda | Device::Hip => loaded.run(Form::Optimized, Order::Forward),
        })
    }

    /// [`Self::run`], with every argument and result compared against [`Self::run_sequential`].
    ///
    /// Code that has no sequential meaning is compared with itself: as the simulator runs it
    /// before LLVM's optimizer, and with its blocks and threads in reverse order.
    /// [`Outcome::checked`] says which it was.
    pub fn check(&self, module: &Module<'_>) -> Result<Outcome, Error> {
        let of_llvm_ir = llvm_ir::is_carrier(module).then(|| "the entry is a kernel".to_owned());
        if let Some(reason) =
            of_llvm_ir.or_else(|| warpbound_sim::why_not_sequential(module, self.entry.as_deref()))
        {
            let mut outcome = self.check_against_itself(module)?;
            outcome.checked = Some(Checked::AgainstItself { reason });
            return Ok(outcome);
        }
        let expected = self.run_sequential(module).map_err(|error| self.with_printed(error, module))?;
        let mut outcome = self.run(module)?;
        let tolerance = self.tolerance_for(module);
        if let Err(mismatch) = compare(&outcome, &expected, Reference::Sequential, tolerance) {
            let exact = self.run_with_exact_sums(module).ok_or(mismatch)?;
            compare_in_any_order(&outcome, &expected, &exact, tolerance)?;
        }
        outcome.checked = Some(Checked::AgainstSequential);
        Ok(outcome)
    }

    /// The sequential meaning without the rounding in those sums whose order is free. `None` if there are none,
    /// or if the caller has said what tolerance there is.
    fn run_with_exact_sums(&self, module: &Module<'_>) -> Option<Outcome> {
        if self.tolerance.is_some() {
            return None;
        }
        let exact = on_copy(module, |root| {
            warpbound_schedule::bufferize(root)?;
            warpbound_sim::make_sums_exact(root)
        });
        self.run_sequential(&exact.ok().filter(|exact| exact.value)?.module).ok()
    }

    /// The sequential meaning prints nothing, so a fault in it gets its text from the simulator.
    fn with_printed(&self, mut error: Error, module: &Module<'_>) -> Error {
        let prints = inspect_op(&module.as_operation(), |root| root.any(|op| op.is::<gpu::Printf>()));
        if let Error::SequentialFault(fault) = &mut error
            && prints
        {
            let run = |loaded: &Loaded<'_>| loaded.run(Form::Lowered, Order::Forward);
            fault.printed = match self.load(module, self.mode(Device::Simulator), run) {
                Ok(outcome) => outcome.printed,
                Err(Error::Fault(simulated)) => simulated.printed,
                Err(_) => String::new(),
            };
        }
        error
    }

    fn check_against_itself(&self, module: &Module<'_>) -> Result<Outcome, Error> {
        let tolerance = self.tolerance_for(module);
        let simulated = self.load(module, self.mode(Device::Simulator), |loaded| {
            let forward = self.run_both_forms(module, loaded, LooseMath::Fails)?;
            let reversed = loaded.run(Form::Optimized, Order::Reversed)?;
            compare(&forward, &reversed, Reference::ReverseOrder, tolerance)?;
            Ok(forward)
        })?;
        if self.device == Device::Simulator {
            return Ok(simulated);
        }
        let outcome = self.run(module)?;
        compare(&outcome, &simulated, Reference::Simulator, tolerance)?;
        Ok(outcome)
    }

    /// Only the lowered form keeps every promise and source place, and only the optimized one is
    /// what a GPU would run.
    fn run_both_forms(
        &self,
        module: &Module<'_>,
        loaded: &Loaded<'_>,
        loose_math: LooseMath,
    ) -> Result<Outcome, Error> {
        let lowered = loaded.run(Form::Lowered, Order::Forward)?;
        if lowered.launches.is_empty() && !self.is_profiled {
            return Ok(lowered);
        }
        let mut optimized = loaded.run(Form::Optimized, Order::Forward)?;
        let compared = compare(&optimized, &lowered, Reference::Unoptimized, self.tolerance_for(module));
        optimized.warnings = lowered.warnings;
        match compared {
            Ok(()) => {}
            Err(Error::Mismatch(mismatch)) if loose_math == LooseMath::Warns && loaded.has_loose_math() => {
                let message = format!("{}; the fast-math flags may allow that", mismatch.difference());
                optimized.warnings.extend(warning(module, message));
            }
            Err(error) => return Err(error),
        }
        Ok(optimized)
    }
}

/// Fails at the first element of an argument or result that differs, or else at the first printed number.
fn compare(
    actual: &Outcome,
    expected: &Outcome,
    reference: Reference,
    tolerance: Tolerance,
) -> Result<(), Error> {
    let compare_lists = |output: fn(usize) -> Output, actual: &[Array], expected: &[Array]| {
        for (position, (actual, expected)) in actual.iter().zip(expected).enumerate() {
            if let Some(Difference { index, ours: actual, theirs: expected }) =
                actual.difference_from(expected, Some(tolerance.of(actual)))
            {
                let output = output(position);
                return Err(Error::Mismatch(Mismatch { output, index, actual, expected, reference }));
            }
        }
        Ok(())
    };
    compare_lists(Output::Argument, &actual.arguments, &expected.arguments)?;
    compare_lists(Output::Result, &actual.results, &expected.results)?;
    let (Some(actual), Some(expected)) = (&actual.repeatable_text, &expected.repeatable_text) else {
        return Ok(());
    };
    first_mismatch(actual, expected, tolerance.of_text(), reference)
        .map_or(Ok(()), |found| Err(Error::Mismatch(found)))
}

/// Each array must agree with the sequential one, or be about as near to the one with exact sums as that is.
fn compare_in_any_order(
    actual: &Outcome,
    sequential: &Outcome,
    exact: &Outcome,
    tolerance: Tolerance,
) -> Result<(), Error> {
    let compare_lists = |output: fn(usize) -> Output, list: fn(&Outcome) -> &[Array]| {
        for (position, actual) in list(actual).iter().enumerate() {
            let (sequential, exact) = (&list(sequential)[position], &list(exact)[position]);
            let Some(first) = actual.difference_from(sequential, Some(tolerance.of(actual))) else {
                continue;
            };
            let widened = sequential.tolerance_for_other_orders(exact) + tolerance.least;
            let difference = if exact.shape() == actual.shape() {
                actual.difference_from(exact, Some(widened))
            } else {
                Some(first)
            };
            if let Some(Difference { index, ours: actual, theirs: expected }) = difference {
                let (output, reference) = (output(position), Reference::Sequential);
                return Err(Error::Mismatch(Mismatch { output, index, actual, expected, reference }));
            }
        }
        Ok(())
    };
    compare_lists(Output::Argument, |outcome| &outcome.arguments)?;
    compare_lists(Output::Result, |outcome| &outcome.results)?;
    let printed_otherwise = |other: &Outcome| {
        first_mismatch(
            actual.repeatable_text.as_ref()?,
            other.repeatable_text.as_ref()?,
            tolerance.of_text(),
            Reference::Sequential,
        )
    };
    printed_otherwise(exact)
        .and(printed_otherwise(sequential))
        .map_or(Ok(()), |found| Err(Error::Mismatch(found)))
}

/// A warning about a module as a whole.
fn warning(module: &Module<'_>, message: String) -> Vec<Diagnostic> {
    let warn = || inspect_op(&module.as_operation(), |root| root.error(message).warn());
    let mut warnings = capture(module.context(), warn).diagnostics;
    for warning in &mut warnings {
        warning.position = None;
    }
    warnings
}
