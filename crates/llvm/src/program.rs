//! From lowered device modules to code.

#![forbid(unsafe_code)]

use crate::{
    Error, Module,
    fatal::contained,
    libraries,
    machine::{Form, Machine},
    names::Names,
    toolchain,
};
use warpbound_ir::Op;
use warpbound_target::Target;

/// All device code of a program as one optimized LLVM module that needs nothing else.
pub struct Program {
    /// The code.
    module: Module,
    /// LLVM's back end for `target`.
    machine: Machine,
    /// The chip.
    target: Target,
    /// The symbol of each kernel, in the order of the modules and of the kernels in them.
    pub kernel_symbols: Vec<String>,
}

impl Program {
    /// Translates and links lowered `gpu.module`s, and the device libraries that they need.
    pub fn link(devices: &[Op<'_>], target: Target) -> Result<Self, Error> {
        let machine = Machine::new(target)?;
        let mut module = Module::empty();
        machine.configure(&mut module);

        let mut names = Names::new(toolchain::of(target));
        let mut parts = Vec::new();
        for &device in devices {
            let mut part = module.translate_sibling(device)?;
            machine.configure(&mut part);
            names.admit(&part);
            parts.push(part);
        }
        if let Some(all) = link_in_pairs(parts)? {
            module.link(all)?;
        }
        libraries::link_needed(&mut module, target)?;

        contained(move || {
            machine.optimize(&mut module)?;
            libraries::check_resolved(&module, target)?;
            Ok(Self { module, machine, target, kernel_symbols: names.into_kernel_symbols() })
        })
    }

    /// LLVM IR as text.
    pub fn llvm_ir(self) -> String {
        self.module.to_string()
    }

    /// PTX or AMDGCN.
    pub fn assembly(self) -> Result<Vec<u8>, Error> {
        self.emit(Form::Assembly)
    }

    /// A .cubin or .hsaco.
    pub fn binary(self) -> Result<Vec<u8>, Error> {
        let target = self.target;
        let toolchain = toolchain::of(target);
        let code = self.emit(toolchain.input_form())?;
        toolchain.make_binary(&code, target)
    }

    fn emit(self, form: Form) -> Result<Vec<u8>, Error> {
        let Self { machine, mut module, .. } = self;
        contained(move || machine.emit(&mut module, form))
    }
}

/// Links modules into one, in order. Each link walks the whole destination, so adding them to it
/// one by one would take quadratic time.
pub(crate) fn link_in_pairs(mut parts: Vec<Module>) -> Result<Option<Module>, Error> {
    while parts.len() > 1 {
        let mut unpaired = std::mem::take(&mut parts).into_iter();
        while let Some(mut first) = unpaired.next() {
            if let Some(second) = unpaired.next() {
                first.link(second)?;
            }
            parts.push(first);
        }
    }
    Ok(parts.pop())
}
