//! Takes a module to a function that can be called.

use super::{Device, Error, Runner, error::translate, load::Prepared};
use crate::{ErrorKind, compile::backend, error::reported, llvm_ir::Purpose};
use melior::ir::Module;
use warpbound_call::{Function, Native, Signature};
use warpbound_ir::inspect_op;
use warpbound_sim::Executable;

impl Runner {
    /// Compiles the entry, which must be a host function, for any number of [calls](crate::call). The
    /// arguments and the timing that are set here play no part. No driver is loaded yet.
    ///
    /// For LLVM IR the entry is a kernel, and each call launches it. Any row-major array can be given for a pointer.
    /// The kernel's arguments are followed by three `i64` for the grid unless [`Options::grid`](crate::Options::grid)
    /// gives it, and then likewise by three for the block.
    pub fn compile(&self, module: &Module<'_>) -> Result<Function, Error> {
        let mode = self.mode(self.device);
        let mut prepared =
            self.prepare(module, mode, Purpose::Call { shared_bytes: self.settings.dynamic_shared_bytes })?;
        let signature = signature_of_entry(&prepared)?;
        if self.device == Device::Simulator {
            let Prepared { module, entry, exports, warnings } = prepared;
            let executable = Executable::new(module, entry, &exports, mode).map_err(translate)?;
            return Ok(Function::simulated(signature, executable, self.settings.clone(), warnings));
        }
        let image = backend::image(&mut prepared.module, &self.options)?;
        let native =
            backend::with_host_code(prepared.module, module, |root| Native::load(root, image, &signature))?;
        Ok(Function::native(signature, native, prepared.warnings))
    }
}

fn signature_of_entry(Prepared { module, entry, exports, .. }: &Prepared<'_>) -> Result<Signature, Error> {
    let name = entry.name();
    let own: Vec<_> = exports.iter().filter(|export| export.name == name).cloned().collect();
    let read = || inspect_op(&module.as_operation(), |root| Ok(Signature::of_all(root, &own)?));
    let Some(signature) = reported(module.context(), ErrorKind::Refused, read)?.value.pop() else {
        return Err(Error::Input(format!(
            "'{name}' is a kernel; only a func.func, such as one that launches it, can be called"
        )));
    };
    Function::objection_to(&signature).map_or(Ok(signature), |objection| Err(Error::Input(objection)))
}
