//! Takes a module to code that is loaded on this CPU, and to the tables that describe it.

use crate::{
    cuda,
    entry::{Entry, return_through_parameters},
    error::Error,
    host,
    instrument::{Export, Side, describe_kernels, has_loose_math, instrument, optimized_copy},
    jit::{self, Code},
    sequential,
    settings::{Form, Mode},
    tables::{Role, SiteId, Tables},
    translate::{diagnosed, refusal, translate},
};
use melior::ContextRef;
use std::{rc::Rc, sync::Arc};
use warpbound_ir::{Op, Root};
use warpbound_llvm as llvm;
use warpbound_ops::prelude::*;
use warpbound_target::Target;

/// The name of the thunk of a host function that is the entry.
pub const ENTRY_THUNK: &str = "wb.entry";

/// The name of the thunk of the kernel at an index of the tables.
pub fn kernel_thunk(index: usize, form: Form) -> String {
    match form {
        Form::Lowered => format!("wb.kernel.{index}"),
        Form::Optimized => format!("wb.optimized.{index}"),
    }
}

/// What every run of a program needs.
pub struct Compiled {
    pub tables: Arc<Tables>,
    /// Host code, and any simulated kernels.
    pub code: Code,
    pub kernels: Kernels,
    pub start: Start,
}

/// Where a program's kernels are.
pub enum Kernels {
    /// Sequential code launches nothing.
    Absent,
    /// In the loaded code, in both forms.
    Simulated {
        /// The chip that they were lowered for.
        target: Target,
        /// Whether fast-math flags let the forms give different results.
        has_loose_math: bool,
    },
    Cuda(Rc<cuda::Program>),
}

/// How a run begins.
#[derive(Clone, Copy)]
pub enum Start {
    /// With a call of [`ENTRY_THUNK`].
    HostFunction,
    /// With a launch of the kernel at an index of the tables, from a site at its own position.
    Kernel { index: usize, site: SiteId },
}

/// Compiles what `mode` needs of a module, which is used up.
pub fn compile(
    context: ContextRef<'_>,
    root: &mut Root<'_>,
    entry: &Entry,
    mode: Mode,
) -> Result<Compiled, Error> {
    let mut compiler = Compiler { context, tables: Tables::default(), linked: llvm::Module::empty() };
    jit::configure(&mut compiler.linked)?;
    let kernels = root.edit(|root| match mode {
        Mode::Sequential => compiler.remove_kernels(root, entry),
        Mode::Simulated { target, checks_flags } => {
            compiler.add_simulated_kernels(root, target, checks_flags)
        }
        Mode::Cuda(target) => compiler.add_cuda_kernels(root, target),
    })?;
    let start = match &entry.device_module {
        Some(device) => compiler.start_at_kernel(device, &entry.name)?,
        None => compiler.add_host_code(root, entry)?,
    };
    let code = Code::load(&mut compiler.linked)?;
    Ok(Compiled { tables: Arc::new(compiler.tables), code, kernels, start })
}

/// Gathers the parts of a program.
struct Compiler<'c> {
    context: ContextRef<'c>,
    tables: Tables,
    /// All instrumented code so far.
    linked: llvm::Module,
}

impl Compiler<'_> {
    fn remove_kernels(&self, root: Op<'_>, entry: &Entry) -> Result<Kernels, Error> {
        if entry.device_module.is_some() {
            let message = format!("kernel '{}' has no sequential meaning to check against", entry.name);
            return Err(Error::Input(message));
        }
        diagnosed(self.context, || sequential::unwrap_launches(root))?;
        Ok(Kernels::Absent)
    }

    fn add_simulated_kernels(
        &mut self,
        root: Op<'_>,
        target: Target,
        checks_flags: bool,
    ) -> Result<Kernels, Error> {
        let devices = root.device_modules();
        let mut parts = Vec::new();
        for &device in &devices {
            parts.push(self.describe_device(device, target)?);
        }
        let Some(llvm::Preview { module: lowered, kernel_symbols }) = llvm::Preview::link(parts, target)?
        else {
            return Ok(Kernels::Simulated { target, has_loose_math: false });
        };
        let has_loose_math = has_loose_math(&lowered);
        let optimized = optimized_copy(&lowered, target).map_err(|error| self.locate(error, &devices))?;

        let exports = |form| -> Vec<_> {
            let export = |(index, symbol): (usize, &String)| Export {
                function: symbol.clone(),
                thunk: kernel_thunk(index, form),
            };
            kernel_symbols.iter().enumerate().map(export).collect()
        };
        self.add_instrumented(lowered, Side::Device { target, checks_flags }, &exports(Form::Lowered))?;
        self.add_instrumented(
            optimized,
            Side::Device { target, checks_flags: false },
            &exports(Form::Optimized),
        )?;
        Ok(Kernels::Simulated { target, has_loose_math })
    }

    /// Places an error at the first use of the symbol that it is about, if there is one.
    fn locate(&self, error: llvm::Error, devices: &[Op<'_>]) -> Error {
        let mut ops = devices.iter().flat_map(|device| device.all());
        let user = error.symbol().and_then(|symbol| ops.find(|op| op.symbol_refs().contains(&symbol)));
        match user {
            Some(user) => refusal(self.context, user, error.to_string(), &self.tables.positions),
            None => error.into(),
        }
    }

    fn add_cuda_kernels(&mut self, root: Op<'_>, target: Target) -> Result<Kernels, Error> {
        let devices = root.device_modules();
        let program = cuda::Program::compile(self.context, &devices, target)?;
        for device in devices {
            self.describe_device(device, target)?;
        }
        Ok(Kernels::Cuda(Rc::new(program)))
    }

    /// Adds the kernels of a device module to the tables, and gives its LLVM IR.
    fn describe_device(&mut self, device: Op<'_>, target: Target) -> Result<llvm::Module, Error> {
        let part = self.translate(device)?;
        let name = device.symbol_name().unwrap_or_default();
        self.tables.kernels.extend(describe_kernels(&part, name, target));
        Ok(part)
    }

    fn start_at_kernel(&mut self, device: &str, name: &str) -> Result<Start, Error> {
        let kernels = &self.tables.kernels;
        let Some(index) = kernels.iter().position(|kernel| kernel.module == device && kernel.name == name)
        else {
            return Err(Error::Input(format!("'{name}' is no lowered kernel")));
        };
        let position = kernels[index].position;
        Ok(Start::Kernel { index, site: self.tables.add_site(position, Role::Plain) })
    }

    fn add_host_code(&mut self, root: &mut Root<'_>, entry: &Entry) -> Result<Start, Error> {
        let function = root.edit(|root| return_through_parameters(root, &entry.name, &entry.results));
        diagnosed(self.context, || root.guarded(|root| host::lower(root, &self.tables.kernels)))?;
        let part = root.edit(|root| self.translate(root))?;
        self.add_instrumented(part, Side::Host, &[Export { function, thunk: ENTRY_THUNK.into() }])?;
        Ok(Start::HostFunction)
    }

    fn translate(&mut self, module: Op<'_>) -> Result<llvm::Module, Error> {
        translate(self.context, module, &self.linked, &mut self.tables.positions)
    }

    fn add_instrumented(
        &mut self,
        mut part: llvm::Module,
        side: Side,
        exports: &[Export],
    ) -> Result<(), Error> {
        instrument(&mut part, side, exports, &mut self.tables)?;
        Ok(self.linked.link(part)?)
    }
}
