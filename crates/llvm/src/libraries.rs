//! Defines what device code only declares, from the vendor's device libraries.

#![forbid(unsafe_code)]

use crate::{
    Error, Module, Symbol, reflect,
    toolchain::{self, Library},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{fmt::Display, fs, path::Path};
use warpbound_target::Target;

/// How the names of LLVM's intrinsics start. The back end defines them.
const INTRINSIC_PREFIX: &str = "llvm.";

/// Links what the module uses of each library. A library that it does not use need not be installed.
pub fn link_needed(module: &mut Module, target: Target) -> Result<(), Error> {
    let toolchain = toolchain::of(target);
    for library in toolchain.libraries() {
        let called = needed(module).map(Symbol::name).find(|name| name.starts_with(library.prefix));
        let Some(called) = called else { continue };
        let path = toolchain.locate(library).map_err(|advice| Error::Missing {
            message: format!("the code calls {called}, but {advice}"),
            symbol: Some(called),
        })?;
        let contents = read_library(module, &path)?;
        check_signatures(module, &contents)?;
        link_used_parts(module, contents)?;
    }
    for symbol in needed(module) {
        if let Some(value) = toolchain.library_setting(&symbol.name(), target) {
            symbol.define_constant(value);
        }
    }
    reflect::answer(module, |name| toolchain.library_setting(name, target));
    Ok(())
}

/// Fails on a symbol that neither the module, the back end nor the driver defines.
pub fn check_resolved(module: &Module, target: Target) -> Result<(), Error> {
    check_needed(module, target, &[])
}

/// [`check_resolved`] before the libraries are linked, whose functions are known only by prefix.
pub fn check_resolvable(module: &Module, target: Target) -> Result<(), Error> {
    check_needed(module, target, toolchain::of(target).libraries())
}

fn check_needed(module: &Module, target: Target, unlinked: &[Library]) -> Result<(), Error> {
    let from_driver = toolchain::of(target).driver_functions();
    // A shared global that is only declared is the launch's dynamic shared memory.
    for symbol in needed(module).filter(|symbol| !symbol.is_shared()) {
        let name = symbol.name();
        let is_in_library = unlinked.iter().any(|library| name.starts_with(library.prefix));
        if !is_in_library && !name.starts_with(INTRINSIC_PREFIX) && !from_driver.contains(&name.as_str()) {
            return Err(Error::Undefined(name));
        }
    }
    Ok(())
}

/// Reads a file of bitcode into the context of `module`.
fn read_library(module: &Module, path: &Path) -> Result<Module, Error> {
    let unreadable = |cause: &dyn Display| Error::missing(format!("cannot read {}: {cause}", path.display()));
    let bitcode = fs::read(path).map_err(|error| unreadable(&error))?;
    module.open_sibling(&bitcode).map_err(|error| unreadable(&error))
}

/// LLVM would link a call of the wrong type, which is undefined.
fn check_signatures(module: &Module, library: &Module) -> Result<(), Error> {
    let declarations: FxHashMap<_, _> = needed(module).map(|symbol| (symbol.name(), symbol)).collect();
    for definition in exported(library) {
        let name = definition.name();
        let Some(declaration) = declarations.get(&name) else { continue };
        let used = declaration.value_type();
        let defined = definition.value_type();
        if used != defined {
            let message =
                format!("'{name}' is used as {used}, but the device library defines it as {defined}");
            return Err(Error::Backend { message, symbol: Some(name) });
        }
    }
    Ok(())
}

/// Takes only what `module` uses of `library`, and exports none of it.
fn link_used_parts(module: &mut Module, library: Module) -> Result<(), Error> {
    for symbol in exported(&library) {
        symbol.make_optional();
    }
    let own: FxHashSet<_> = exported(module).map(Symbol::name).collect();
    module.link(library)?;
    for symbol in exported(module) {
        if !own.contains(&symbol.name()) {
            symbol.internalize();
        }
    }
    Ok(())
}

fn needed(module: &Module) -> impl Iterator<Item = Symbol<'_>> {
    module.symbols().filter(|symbol| symbol.is_needed())
}

fn exported(module: &Module) -> impl Iterator<Item = Symbol<'_>> {
    module.symbols().filter(|symbol| symbol.is_exported())
}
