//! The steps of [`Program::link`](crate::Program::link) one by one, and without the device
//! libraries, for a caller that wants to run the code and has models of those.

#![forbid(unsafe_code)]

use crate::{
    Error, Module, fatal::contained, machine::Machine, names::Names, program::link_in_pairs, toolchain,
};
use warpbound_target::Target;

/// All device code of a program as one module, whose calls of the device libraries are left open.
pub struct Preview {
    /// The code.
    pub module: Module,
    /// The symbol of each kernel, in the order of the modules and of the kernels in them.
    pub kernel_symbols: Vec<String>,
}

impl Preview {
    /// Links translated `gpu.module`s, if there are any.
    pub fn link(mut parts: Vec<Module>, target: Target) -> Result<Option<Self>, Error> {
        let machine = Machine::new(target)?;
        let mut names = Names::new(toolchain::of(target));
        for part in &mut parts {
            machine.configure(part);
            names.admit(part);
        }
        let linked = link_in_pairs(parts)?;
        Ok(linked.map(|module| Self { module, kernel_symbols: names.into_kernel_symbols() }))
    }

    /// Optimizes linked code as for emitting it. Fails on a symbol that it then still uses, and
    /// that no library, back end or driver could define.
    pub fn optimize(mut module: Module, target: Target) -> Result<Module, Error> {
        let machine = Machine::new(target)?;
        contained(move || {
            machine.optimize(&mut module)?;
            crate::libraries::check_resolvable(&module, target)?;
            Ok(module)
        })
    }

    /// Merges the neighbouring loads and stores of optimized code, as the chip's back end will. A very
    /// long block gains calls of empty assembly, across which nothing is merged.
    pub fn merge_accesses(mut module: Module, target: Target) -> Result<Module, Error> {
        let machine = Machine::new(target)?;
        contained(move || {
            machine.merge_accesses(&mut module)?;
            Ok(module)
        })
    }
}
