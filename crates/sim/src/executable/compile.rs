//! Takes a module to code that is loaded on this CPU, and to the tables that describe it.

use crate::{
    abi::Thunk,
    entry::Entry,
    error::Error,
    instrument::{Export, Side, describe_kernels, has_loose_math, instrument, optimized_copy},
    jit, sequential,
    settings::{Form, Mode},
    tables::{Kernel, Role, SiteId, Tables},
    translate::{diagnosed, refusal, translate},
};
use melior::ContextRef;
use std::sync::Arc;
use warpbound_host::{self as host, Processor};
use warpbound_ir::{Op, Root, Symbols, capture};
use warpbound_llvm as llvm;
use warpbound_ops::prelude::*;
use warpbound_runtime::Program;
use warpbound_target::Target;

/// On a lowered kernel: the bytes of dynamic shared memory that each launch must add to its own.
const ARENA_BYTES: &str = "wb.arena_bytes";

/// The name of the thunk of a host function that is the entry.
const ENTRY_THUNK: &str = "wb.entry";

/// The name of the thunk of the kernel at an index of the tables.
fn kernel_thunk(index: usize, form: Form) -> String {
    match form {
        Form::Lowered => format!("wb.kernel.{index}"),
        Form::Optimized => format!("wb.optimized.{index}"),
    }
}

/// What every run of a program needs.
pub struct Compiled {
    pub tables: Arc<Tables>,
    /// Host code, and any simulated kernels.
    pub code: llvm::Loaded,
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
        /// One for each kernel of the tables.
        lowered: Vec<Thunk>,
        /// Likewise.
        optimized: Vec<Thunk>,
    },
    Gpu {
        target: Target,
        program: Program,
    },
}

impl Kernels {
    pub fn target(&self) -> Option<Target> {
        match *self {
            Self::Absent => None,
            Self::Simulated { target, .. } | Self::Gpu { target, .. } => Some(target),
        }
    }
}

/// How a run begins.
#[derive(Clone, Copy)]
pub enum Start {
    /// With a call.
    HostFunction(Thunk),
    /// With a launch.
    Kernel {
        /// In the tables.
        index: usize,
        /// At the kernel's own position.
        site: SiteId,
        /// The dynamic shared memory that holds its own buffers.
        arena_bytes: u32,
    },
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
    let mut kernels = root.edit(|root| match mode {
        Mode::Sequential => compiler.remove_kernels(root, entry),
        Mode::Simulated { target, checks_flags, is_profiled } => {
            compiler.tables.is_profiled = is_profiled;
            compiler.add_simulated_kernels(root, target, checks_flags)
        }
        Mode::Gpu(target) => compiler.add_gpu_kernels(root, target),
    })?;
    let mut start = None;
    match &entry.device_module {
        Some(device) => start = Some(root.edit(|root| compiler.start_at_kernel(root, device, &entry.name))?),
        None => compiler.add_host_code(root, entry, mode)?,
    }

    let code = jit::load(&mut compiler.linked)?;
    let start = match start {
        Some(start) => start,
        None => Start::HostFunction(thunk(&code, ENTRY_THUNK)?),
    };
    if let Kernels::Simulated { lowered, optimized, .. } = &mut kernels {
        for index in 0..compiler.tables.kernels.len() {
            lowered.push(thunk(&code, &kernel_thunk(index, Form::Lowered))?);
            optimized.push(thunk(&code, &kernel_thunk(index, Form::Optimized))?);
        }
    }
    Ok(Compiled { tables: Arc::new(compiler.tables), code, kernels, start })
}

fn thunk(code: &llvm::Loaded, symbol: &str) -> Result<Thunk, Error> {
    let address = code.address(symbol)?;
    // SAFETY: the instrumenter made a function of this type under this name.
    Ok(unsafe { std::mem::transmute::<*const u8, Thunk>(address) })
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
        // The thunks are looked up once the code is loaded.
        let kernels = |has_loose_math| Kernels::Simulated {
            target,
            has_loose_math,
            lowered: Vec::new(),
            optimized: Vec::new(),
        };
        let mut parts = Vec::new();
        for &device in &devices {
            parts.push(self.describe_device(device, target)?);
        }
        let Some(llvm::Preview { module: lowered, kernel_symbols }) = llvm::Preview::link(parts, target)?
        else {
            return Ok(kernels(false));
        };
        let has_loose_math = has_loose_math(&lowered);
        let is_profiled = self.tables.is_profiled;
        let optimized =
            optimized_copy(&lowered, target, is_profiled).map_err(|error| self.locate(error, &devices))?;

        let exports = |form| -> Vec<_> {
            let export = |(index, symbol): (usize, &String)| Export {
                function: symbol.clone(),
                thunk: kernel_thunk(index, form),
            };
            kernel_symbols.iter().enumerate().map(export).collect()
        };
        self.add_instrumented(
            lowered,
            Side::Device { target, checks_flags, is_profiled: false },
            &exports(Form::Lowered),
        )?;
        self.add_instrumented(
            optimized,
            Side::Device { target, checks_flags: false, is_profiled },
            &exports(Form::Optimized),
        )?;
        Ok(kernels(has_loose_math))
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

    fn add_gpu_kernels(&mut self, root: Op<'_>, target: Target) -> Result<Kernels, Error> {
        let devices = root.device_modules();
        let captured = capture(self.context, || llvm::Program::link(&devices, target));
        for &device in &devices {
            self.describe_device(device, target)?;
        }
        let image = captured.result.and_then(llvm::Program::image).map_err(|error| match error {
            llvm::Error::Translation => Error::Refused(captured.diagnostics),
            error => self.locate(error, &devices),
        })?;
        self.tables.runs_on_gpu = true;
        Ok(Kernels::Gpu { target, program: Program::new(image) })
    }

    /// Adds the kernels of a device module to the tables, and gives its LLVM IR.
    fn describe_device(&mut self, device: Op<'_>, target: Target) -> Result<llvm::Module, Error> {
        let part = self.translate(device)?;
        let name = device.symbol_name().unwrap_or_default();
        self.tables.kernels.extend(describe_kernels(&part, name, target));
        Ok(part)
    }

    fn start_at_kernel(&mut self, root: Op<'_>, device: &str, name: &str) -> Result<Start, Error> {
        let kernels = &self.tables.kernels;
        let Some(index) = kernels.iter().position(|kernel| kernel.module == device && kernel.name == name)
        else {
            return Err(Error::Input(format!("'{name}' is no lowered kernel")));
        };
        let position = kernels[index].position;
        let holder = root.device_modules().into_iter().find(|module| module.symbol_name() == Some(device));
        let kernel = holder.and_then(|holder| Symbols::of(holder).get(name));
        let arena_bytes = kernel.and_then(|kernel| kernel.int(ARENA_BYTES)).unwrap_or(0);
        Ok(Start::Kernel {
            index,
            site: self.tables.add_site(position, Role::Plain),
            arena_bytes: arena_bytes.clamp(0, u32::MAX.into()) as u32,
        })
    }

    fn add_host_code(&mut self, root: &mut Root<'_>, entry: &Entry, mode: Mode) -> Result<(), Error> {
        let describe = |kernel: &Kernel| host::Kernel {
            module: kernel.module.clone(),
            name: kernel.name.clone(),
            parameters: kernel.parameters,
        };
        let kernels: Vec<_> = self.tables.kernels.iter().map(describe).collect();
        let lower = |root: &mut Root<'_>| match mode {
            Mode::Sequential => host::lower_in_one_memory(root),
            _ => host::lower(root, &kernels, Processor::Simulated),
        };
        diagnosed(self.context, || root.guarded(lower))?;
        let part = root.edit(|root| self.translate(root))?;
        self.add_instrumented(
            part,
            Side::Host,
            &[Export { function: entry.name.clone(), thunk: ENTRY_THUNK.into() }],
        )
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
