//! Internal to Warpbound, with no stable API: LLVM IR, assembly and binaries from lowered device
//! modules.

mod fatal;
mod libraries;
mod machine;
mod module;
mod tools;

pub use fatal::exit_on_fatal_error;
pub use module::{Module, Symbol};

use fatal::contained;
use machine::Machine;
use rustc_hash::FxHashSet;
use warpbound_ir::Op;
use warpbound_target::Target;

/// Why no code came out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// MLIR has reported why.
    #[error("the module does not translate to LLVM IR")]
    Translation,
    /// A tool or library is not installed.
    #[error("{0}")]
    Missing(String),
    /// A function or global is used and never defined.
    #[error("'{0}' is used in device code but has no definition there")]
    Undefined(String),
    /// LLVM or an outside tool refused the code.
    #[error("{0}")]
    Backend(String),
}

/// All device code of a program as one optimized LLVM module that needs nothing else.
pub struct Program {
    module: Module,
    machine: Machine,
    target: Target,
    /// The symbol of each kernel, in the order of the modules and of the kernels in them.
    pub kernel_symbols: Vec<String>,
}

fn plain_name(name: &str) -> String {
    let prefix = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    prefix.to_owned() + &name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl Program {
    /// Translates and links lowered `gpu.module`s, and the device libraries that they need.
    pub fn link(devices: &[Op<'_>], target: Target) -> Result<Self, Error> {
        let machine = Machine::new(target)?;
        let mut module = Module::empty();
        machine.configure(&mut module);
        let (mut defined, mut kernel_symbols) = (FxHashSet::default(), Vec::new());
        let mut parts = Vec::new();
        for &device in devices {
            let mut part = module.translate_sibling(device)?;
            machine.configure(&mut part);
            // LLVM mends the other characters of a local name.
            let starts_with_digit =
                |symbol: &Symbol<'_>| symbol.name().starts_with(|c: char| c.is_ascii_digit());
            for symbol in part.symbols().filter(|symbol| symbol.is_local() && starts_with_digit(symbol)) {
                symbol.rename(&plain_name(&symbol.name()));
            }
            for symbol in part.symbols().filter(|symbol| symbol.is_exported()) {
                // Modules are separate name spaces, and PTX allows few characters in a name.
                let mut name = symbol.name();
                let plain = plain_name(&name);
                if symbol.is_kernel() || (plain != name && !target.is_amd()) {
                    name = plain;
                    while defined.contains(&name) {
                        name = format!("{name}_{}", kernel_symbols.len());
                    }
                    symbol.rename(&name);
                    name = symbol.name();
                    kernel_symbols.extend(symbol.is_kernel().then(|| name.clone()));
                } else if defined.contains(&name) {
                    symbol.internalize();
                }
                defined.insert(name);
            }
            parts.push(part);
        }
        // Each link walks the whole destination, so merge in pairs.
        while parts.len() > 1 {
            let mut rest = std::mem::take(&mut parts).into_iter();
            while let Some(mut first) = rest.next() {
                rest.next().map_or(Ok(()), |second| first.link(second))?;
                parts.push(first);
            }
        }
        parts.pop().map_or(Ok(()), |all| module.link(all))?;
        libraries::link_needed(&mut module, target)?;
        contained(move || {
            machine.optimize(&mut module)?;
            libraries::check_resolved(&module, target)?;
            Ok(Self { module, machine, target, kernel_symbols })
        })
    }

    /// LLVM IR as text.
    pub fn llvm_ir(self) -> String {
        self.module.to_string()
    }

    /// PTX or AMDGCN.
    pub fn assembly(self) -> Result<Vec<u8>, Error> {
        self.emit(Machine::assembly)
    }

    fn emit(self, form: fn(&Machine, &mut Module) -> Result<Vec<u8>, Error>) -> Result<Vec<u8>, Error> {
        let Self { machine, mut module, .. } = self;
        contained(move || form(&machine, &mut module))
    }

    /// A .cubin or .hsaco.
    pub fn binary(self) -> Result<Vec<u8>, Error> {
        match self.target {
            target if target.is_amd() => tools::link_code_object(&self.emit(Machine::object)?),
            target => tools::assemble_ptx(&self.assembly()?, target),
        }
    }
}
