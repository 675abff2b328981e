//! A module that is compiled and ready to run.

use crate::{
    Array, Entry, Error, Launch,
    cuda::{Driver, Gpu},
    entry::{Bound, Returned, return_through_parameters},
    host,
    instrument::{Side, describe_kernels, global_symbol, instrument},
    jit::Code,
    runtime::{
        Device, Machine, Shape, Thunk,
        memory::{Kind, Memory, address_of},
        scheduler,
    },
    sequential,
    tables::{Role, Site, Slot, Tables},
    translate::{diagnosed, translate},
};
use melior::ir::Module;
use std::{rc::Rc, sync::Arc};
use warpbound_ir::{Op, Root, captured::Diagnostic};
use warpbound_llvm as llvm;
use warpbound_ops::prelude::*;
use warpbound_target::Target;

const ENTRY_THUNK: &str = "wb.entry";

fn kernel_thunk(index: usize) -> String {
    format!("wb.kernel.{index}")
}

/// What a module is taken to mean.
#[derive(Clone, Copy)]
pub enum Mode {
    /// A source module, with every loop run in sequence.
    Sequential,
    /// A lowered module, in the simulator.
    Simulated {
        /// The chip that it was lowered for.
        target: Target,
        /// Whether a broken `nuw`, `nsw`, `nneg` or `disjoint` flag is a fault.
        checks_flags: bool,
    },
    /// A lowered module, on the first GPU of the CUDA driver.
    Cuda(Target),
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken, which count against the limit.
    pub steps: u64,
    /// The launches begun.
    pub launches: usize,
    /// The finished blocks of the latest launch.
    pub blocks_done: u64,
    /// All blocks of the latest launch.
    pub blocks: u64,
}

/// What may differ between runs of one executable.
#[derive(Clone)]
pub struct Settings {
    /// The most loop turns, calls, accesses and waits, of all threads together.
    pub max_steps: u64,
    /// The grid and block, if the entry is a kernel.
    pub launch: Option<([u64; 3], [u64; 3])>,
    /// The dynamic shared memory, if the entry is a kernel.
    pub dynamic_shared_bytes: u32,
    /// How often to time each launch on a GPU.
    pub timed_runs: u32,
    /// Called now and then.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// What a run leaves behind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// Each argument as the program left it.
    pub arguments: Vec<Array>,
    /// What the entry function returned.
    pub results: Vec<Array>,
    /// The launches, in order.
    pub launches: Vec<Launch>,
    /// What `gpu.printf` printed in the simulator.
    pub printed: String,
    /// What lowering had to say.
    pub warnings: Vec<Diagnostic>,
}

/// PTX, the symbol of each kernel in it, and what loads it.
struct CudaCode {
    driver: Rc<Driver>,
    ptx: Vec<u8>,
    symbols: Vec<String>,
}

/// A loaded program.
pub struct Executable<'e> {
    entry: &'e Entry,
    mode: Mode,
    tables: Rc<Tables>,
    code: Code,
    cuda: Option<CudaCode>,
    /// The kernel that is the entry, and the site of its launch.
    lone_kernel: Option<(usize, u32)>,
}

impl<'e> Executable<'e> {
    /// Compiles a verified module, whose context has stock's passes, and in which `entry` was found before or after lowering.
    pub fn new(mut module: Module<'_>, entry: &'e Entry, mode: Mode) -> Result<Self, Error> {
        let (context, mut tables, mut linked) = (module.context(), Tables::default(), llvm::Module::empty());
        let mut root = Root::of(&mut module);
        crate::jit::configure(&mut linked)?;
        let mut cuda = None;
        match mode {
            Mode::Sequential if entry.device_module.is_some() => {
                return Err(Error::Input(format!(
                    "kernel '{}' has no sequential meaning to check against",
                    entry.name
                )));
            }
            Mode::Sequential => diagnosed(context, || root.edit(sequential::unwrap_launches))?,
            Mode::Simulated { target, .. } | Mode::Cuda(target) => root.edit(|root| {
                let devices = root.device_modules();
                if let Mode::Cuda(_) = mode {
                    cuda = Some(CudaCode::new(context, &devices, target)?);
                }
                for device in devices {
                    let mut part = translate(context, device, &linked, &mut tables.positions)?;
                    let first = tables.kernels.len();
                    tables.kernels.extend(describe_kernels(
                        &part,
                        device.symbol_name().unwrap_or_default(),
                        target,
                    ));
                    if let Mode::Simulated { checks_flags, .. } = mode {
                        let kernels = tables.kernels.iter().enumerate().skip(first);
                        let thunks: Vec<_> = kernels
                            .map(|(index, kernel)| (kernel.name.clone(), kernel_thunk(index)))
                            .collect();
                        instrument(&mut part, Side::Device { target, checks_flags }, &thunks, &mut tables)?;
                        linked.link(part)?;
                    }
                }
                Ok::<_, Error>(())
            })?,
        }
        let mut lone_kernel = None;
        if let Some(device) = &entry.device_module {
            let found = tables
                .kernels
                .iter()
                .position(|kernel| kernel.module == *device && kernel.name == entry.name);
            let index =
                found.ok_or_else(|| Error::Input(format!("'{}' is no lowered kernel", entry.name)))?;
            lone_kernel = Some((index, tables.sites.len() as u32));
            tables.sites.push(Site { position: tables.kernels[index].position, role: Role::Plain });
        } else {
            let start = root.edit(|root| return_through_parameters(root, &entry.name, &entry.results));
            diagnosed(context, || root.guarded(|root| host::lower(root, &tables.kernels)))?;
            let mut part = root.edit(|root| translate(context, root, &linked, &mut tables.positions))?;
            instrument(&mut part, Side::Host, &[(start, ENTRY_THUNK.into())], &mut tables)?;
            linked.link(part)?;
        }
        Ok(Self { entry, mode, tables: Rc::new(tables), code: Code::load(&mut linked)?, cuda, lone_kernel })
    }

    fn thunk(&self, symbol: &str) -> Result<Thunk, Error> {
        // SAFETY: the instrumenter made a function of this type under this name.
        Ok(unsafe { std::mem::transmute::<*const u8, Thunk>(self.code.address(symbol)?) })
    }

    fn memory_with_globals(&self) -> Result<Memory, Error> {
        let mut memory = Memory::new();
        for (index, global) in self.tables.globals.iter().enumerate() {
            let kind = match (global.shared, global.bytes) {
                (false, _) => Kind::Global,
                (true, 0) => Kind::DynamicShared,
                (true, _) => Kind::Shared,
            };
            let id = memory.allocate(kind, global.bytes).map_err(Error::Input)?;
            if global.initialized && global.bytes > 0 {
                let start = self.code.address(&global_symbol(index))?;
                // SAFETY: the global is loaded there, with that size.
                let contents = unsafe { std::slice::from_raw_parts(start, global.bytes as usize) };
                memory.allocations[id as usize].bytes.copy_from_slice(contents);
            }
        }
        Ok(memory)
    }

    fn device(&self, settings: &Settings) -> Result<Device, Error> {
        Ok(match (self.mode, &self.cuda) {
            (Mode::Simulated { target, .. }, _) => {
                let kernels = (0..self.tables.kernels.len()).map(|index| self.thunk(&kernel_thunk(index)));
                Device::Simulated { target, kernels: kernels.collect::<Result<_, _>>()? }
            }
            (Mode::Cuda(target), Some(CudaCode { driver, ptx, symbols })) => {
                Device::Cuda(Gpu::new(driver.clone(), target, ptx, symbols, settings.timed_runs)?)
            }
            _ => Device::Absent,
        })
    }

    /// Runs it on what [`Entry::bind`] gave.
    pub fn run(&self, mut arguments: Vec<Bound>, settings: &Settings) -> Result<Outcome, Error> {
        let (name, mut memory) = (&self.entry.name, self.memory_with_globals()?);
        let parameters = self.lone_kernel.map(|(kernel, _)| self.tables.kernels[kernel].parameters.len());
        let (mut slots, mut buffers) = (Vec::new(), Vec::new());
        let given = arguments.len();
        for returned in &self.entry.results {
            if let Returned::Buffer { element, shape } = returned {
                let array = Array::generate(*element, shape, || 0)
                    .map_err(|error| Error::Input(error.to_string()))?;
                arguments.push(Bound { array, is_buffer: true });
            }
        }
        let is_bare = parameters == Some(arguments.len());
        for (index, Bound { array, is_buffer }) in arguments.iter_mut().enumerate() {
            if !*is_buffer {
                slots.extend(array.words().map(Slot::new));
                continue;
            }
            let id = memory.adopt(Kind::Argument(index), std::mem::take(&mut array.bytes));
            buffers.push((index, id));
            slots.push(Slot::new(address_of(id)));
            if !is_bare {
                let strides = (1..=array.shape.len())
                    .map(|d| array.shape[d..].iter().fold(1, |a, &b| b.wrapping_mul(a)));
                let layout = array.shape.iter().copied().chain(strides).map(|number| number as u64);
                slots.extend([address_of(id), 0].into_iter().chain(layout).map(Slot::new));
            }
        }
        if let Some(parameters) = parameters.filter(|&parameters| parameters != slots.len()) {
            return Err(Error::Input(format!(
                "the arguments make {} values, but '{name}' takes {parameters}",
                slots.len()
            )));
        }
        slots.resize(slots.len().max(self.entry.results.len()), Slot::new(0));

        let machine = Machine::new(self.tables.clone(), settings.clone(), self.device(settings)?, memory);
        let start = slots.as_mut_ptr();
        let mut machine = match (self.lone_kernel, settings.launch) {
            (Some((kernel, site)), Some((grid, block))) => {
                let [grid, block] =
                    [grid, block].map(|sizes| sizes.map(|size| size.try_into().unwrap_or(i64::MAX)));
                let shape =
                    Shape { grid, block, cluster: None, dynamic_shared_bytes: settings.dynamic_shared_bytes };
                // SAFETY: this runs under `run`, and the slots were counted above.
                scheduler::run(machine, move || unsafe { scheduler::launch(kernel, shape, start, site) })?
            }
            (None, _) => {
                let thunk = self.thunk(ENTRY_THUNK)?;
                // SAFETY: the arguments are bound to the entry's parameters, and results have room.
                scheduler::run(machine, move || unsafe { thunk(start) })?
            }
            (Some(_), None) => {
                return Err(Error::Input(format!("'{name}' is a kernel, so give a grid and a block")));
            }
        };
        for (index, id) in buffers {
            arguments[index].array.bytes = machine.memory.free(id);
        }
        let mut arguments: Vec<_> = arguments.into_iter().map(|bound| bound.array).collect();
        let (mut copies, mut numbers) = (arguments.split_off(given).into_iter(), slots.iter());
        let results = self.entry.results.iter().filter_map(|returned| match *returned {
            Returned::Number(element) => Some(Array::of_bits(element, numbers.next()?.word)),
            Returned::Argument(index) => arguments.get(index).cloned(),
            Returned::Buffer { .. } => copies.next(),
        });
        Ok(Outcome {
            results: results.collect(),
            arguments,
            launches: machine.launches,
            printed: machine.printed,
            warnings: Vec::new(),
        })
    }
}

impl CudaCode {
    fn new(context: melior::ContextRef<'_>, devices: &[Op<'_>], target: Target) -> Result<Self, Error> {
        if target.is_amd() {
            return Err(Error::Input(format!("the CUDA driver cannot run code for {target}")));
        }
        let driver = Rc::new(Driver::open()?);
        let warpbound_ir::Captured { result: program, diagnostics } =
            warpbound_ir::capture(context, || llvm::Program::link(devices, target));
        let mut program = program.map_err(|error| match error {
            llvm::Error::Translation => Error::Refused(diagnostics),
            error => error.into(),
        })?;
        let symbols = std::mem::take(&mut program.kernel_symbols);
        Ok(Self { driver, ptx: program.assembly()?, symbols })
    }
}
