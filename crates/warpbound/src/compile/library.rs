//! A whole program as a shared library.

use super::{Compiled, backend, start_of};
use crate::{Error, ErrorKind, Options, copy::on_copy, manifest::Manifest};
use melior::ir::Module;
use warpbound_call::{Library, Signature};
use warpbound_ir::inspect_op;

pub fn compile(module: &Module<'_>, options: &Options, manifest: Manifest) -> Result<Compiled, Error> {
    let offloads = inspect_op(&module.as_operation(), |op| options.offloads(op));
    let settings = options.clone().offload(offloads).settings();
    let mut placed = on_copy(module, |root| {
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
    Ok(Compiled { code: library.code, header: Some(library.header), manifest, warnings: placed.warnings })
}
