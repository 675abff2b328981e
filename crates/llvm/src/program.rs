//! From lowered device modules to code.

#![forbid(unsafe_code)]

use crate::{
    Error, Module, Symbol,
    fatal::contained,
    features::Features,
    foreign,
    generations::check_intrinsics,
    image, libraries,
    machine::{Form, Machine},
    names::Names,
    ptx, toolchain,
};
use rustc_hash::FxHashSet;
use warpbound_ir::Op;
use warpbound_runtime::{Api, Image};
use warpbound_target::Target;

/// All device code of a program as one optimized LLVM module that needs nothing else.
pub struct Program {
    /// The code.
    module: Module,
    /// LLVM's back end for `target`.
    machine: Machine,
    /// What `machine` was set up with.
    features: Features,
    /// The chip.
    target: Target,
    /// The symbol of each kernel, in the order of the modules and of the kernels in them.
    pub kernel_symbols: Vec<String>,
}

/// Device modules as one LLVM module, without the device libraries.
pub(crate) struct Unoptimized {
    pub module: Module,
    machine: Machine,
    features: Features,
    target: Target,
}

impl Unoptimized {
    /// Translates and links lowered `gpu.module`s, in a context of their own.
    pub fn translate(
        devices: &[Op<'_>],
        target: Target,
        features: Features,
        names: &mut Names,
    ) -> Result<Self, Error> {
        let machine = Machine::with_features(target, &features)?;
        let mut module = Module::empty();
        machine.configure(&mut module);

        let mut parts = Vec::new();
        for &device in devices {
            let mut part = module.translate_sibling(device)?;
            machine.configure(&mut part);
            names.admit(&part);
            if foreign::carries_llvm_ir(device) {
                foreign::keep_source_name(&part, &module);
            }
            parts.push(part);
        }
        if let Some(all) = link_in_pairs(parts)? {
            module.link(all)?;
        }
        Ok(Self { module, machine, features, target })
    }

    /// Links the device libraries that it needs, and optimizes. The program's list of kernels is left empty.
    pub fn optimize(self) -> Result<Program, Error> {
        let Self { mut module, machine, features, target } = self;
        libraries::link_needed(&mut module, target)?;
        contained(move || {
            machine.optimize(&mut module)?;
            libraries::check_resolved(&module, target)?;
            Ok(Program { module, machine, features, target, kernel_symbols: Vec::new() })
        })
    }
}

impl Program {
    /// Translates and links lowered `gpu.module`s, and the device libraries that they need.
    pub fn link(devices: &[Op<'_>], target: Target) -> Result<Self, Error> {
        let mut names = Names::new(toolchain::of(target));
        let code = Unoptimized::translate(devices, target, Features::of(target, devices)?, &mut names)?;
        Ok(Self { kernel_symbols: names.into_kernel_symbols(), ..code.optimize()? })
    }

    pub(crate) fn module(&self) -> &Module {
        &self.module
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

    /// What the runtime loads: PTX, which the driver compiles, or an .hsaco.
    pub fn image(self) -> Result<Image, Error> {
        let mut image = image::describe(&self.module, &self.kernel_symbols, self.target)?;
        let code = match image.api {
            _ if image.kernels.is_empty() => Vec::new(),
            Api::Cuda => [self.assembly()?, vec![0]].concat(),
            Api::Hip => self.binary()?,
        };
        image.code = code.into();
        Ok(image)
    }

    fn emit(self, form: Form) -> Result<Vec<u8>, Error> {
        let Self { machine, module, features, target, .. } = self;
        check_intrinsics(&module, target)?;
        let Some(version) = features.ptx else { return generate(machine, module, form) };

        // Only LLVM knows which version of PTX has an intrinsic, and it tells only by failing.
        let spare = ptx::may_need_later_version(&module).then(|| module.to_bitcode());
        let failure = match generate(machine, module, form) {
            Ok(code) => return Ok(ptx::raise_version(code, version)),
            Err(failure) => failure,
        };
        let Some(bitcode) = spare else { return Err(failure) };
        let try_version = |&version: &u32| {
            let machine = Machine::with_features(target, &features.with_ptx(version)).ok()?;
            let module = Module::empty().parse_sibling(&bitcode).ok()?;
            Some(ptx::raise_version(generate(machine, module, form).ok()?, version))
        };
        // If the latest fails too, the version is not to blame.
        let mut later = ptx::VERSIONS.iter().filter(|&&other| other > version);
        let with_latest = later.next_back().and_then(try_version).ok_or(failure)?;
        Ok(later.find_map(try_version).unwrap_or(with_latest))
    }
}

/// Runs a back end. AMD's drops, in silence, each function that has a feature which the chip lacks.
fn generate(machine: Machine, mut module: Module, form: Form) -> Result<Vec<u8>, Error> {
    contained(move || {
        let kernels: Vec<_> = kernel_names(&module).collect();
        let code = machine.emit(&mut module, form)?;
        let kept: FxHashSet<_> = kernel_names(&module).collect();
        match kernels.into_iter().find(|kernel| !kept.contains(kernel)) {
            Some(lost) => Err(Error::backend(format!("'{lost}' asks for a feature that the chip lacks"))),
            None => Ok(code),
        }
    })
}

fn kernel_names(module: &Module) -> impl Iterator<Item = String> {
    module.symbols().filter(|symbol| symbol.is_kernel() && symbol.is_exported()).map(Symbol::name)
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
