//! A whole program as a shared library.

use super::{Compiled, backend, lower_copy, start_of};
use crate::{
    Error, ErrorKind, Options,
    copy::on_copy,
    llvm_ir::{self, Purpose},
};
use melior::ir::Module;
use warpbound_call::{Library, Signature};
use warpbound_ir::inspect_op;

pub fn compile(module: &Module<'_>, options: &Options) -> Result<Compiled, Error> {
    if let Some(outlined) = llvm_ir::outline(module, options, Purpose::Library)? {
        let compiled = compile(&outlined.module, options)?;
        return Ok(Compiled { warnings: [outlined.warnings, compiled.warnings].concat(), ..compiled });
    }
    let offloaded = on_copy(module, |root| {
        root.edit(crate::transform::warn_of_unapplied);
        if root.edit(|module| options.offloads(module)) {
            warpbound_schedule::offload(root, &options.scheduling())?;
        }
        Ok(())
    })?;
    let options = &options.clone().offload(false);
    // A manifest tells of host code as the source has it, so it is read off a copy that is not placed.
    let manifest = lower_copy(&offloaded.module, options)?.value.manifest;

    let settings = options.settings();
    let mut placed = on_copy(&offloaded.module, |root| {
        let exports = warpbound_driver::lower_and_place(root, &settings)?.exports;
        root.edit(|module| Ok(Signature::of_all(module, &exports)?))
    })?;
    let signatures = placed.value;
    if signatures.is_empty() {
        let message = "a library needs a public func.func, and this module has none";
        return Err(Error::at(ErrorKind::Refused, inspect_op(&module.as_operation(), start_of), message));
    }
    let image = backend::image(&mut placed.module, options)?;
    let library =
        backend::with_host_code(placed.module, module, |root| Library::link(root, &image, &signatures))?;
    let warnings = [offloaded.warnings, placed.warnings].concat();
    Ok(Compiled { code: library.code, header: Some(library.header), manifest, warnings })
}
