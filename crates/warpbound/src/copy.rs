//! Working on a copy of a module, so that a failure changes nothing.

use crate::{Diagnostic, Error, ErrorKind, contexts, error::reported, source};
use melior::ir::Module;
use warpbound_ir::{Failed, Root};

/// A copy of a module after some work on it.
pub(crate) struct Changed<'c, T> {
    pub module: Module<'c>,
    /// What the work gave.
    pub value: T,
    pub warnings: Vec<Diagnostic>,
}

impl<T> Changed<'_, T> {
    /// The same, with the warnings of earlier work first.
    pub fn after(mut self, warnings: Vec<Diagnostic>) -> Self {
        self.warnings.splice(0..0, warnings);
        self
    }
}

/// Runs `work` on a copy of `module`, which is verified before and after.
pub(crate) fn on_copy<'c, T>(
    module: &Module<'c>,
    work: impl FnOnce(&mut Root<'_>) -> Result<T, Failed>,
) -> Result<Changed<'c, T>, Error> {
    let context = module.context();
    contexts::prepare(context);
    source::check_depth(module)?;
    let mut copy = Root::copy_of(module);
    let mut root = Root::of(&mut copy);
    reported(context, ErrorKind::InvalidInput, || root.verify())?;
    let done = reported(context, ErrorKind::Refused, || root.guarded(work))?;
    reported(context, ErrorKind::Internal, || root.verify())?;
    Ok(Changed { module: copy, value: done.value, warnings: done.warnings })
}
