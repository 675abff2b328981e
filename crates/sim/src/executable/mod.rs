//! A module that is compiled and ready to run.

mod call;
mod compile;

use crate::{
    abi::{Slot, Thunk, global_symbol},
    cuda::Gpu,
    data::Array,
    device::{Device, Launch, Shape},
    entry::{Bound, Entry},
    error::Error,
    memory::{Kind, Memory},
    runtime::{self, Machine, Simulator},
    settings::{Form, KernelSizes, Mode, Settings},
    tables::Storage,
};
use call::{Call, Finished, MemRefAbi};
use compile::{Compiled, ENTRY_THUNK, Kernels, Start, compile, kernel_thunk};
use melior::ir::Module;
use warpbound_ir::{Root, captured::Diagnostic};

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
    /// What the run was found to agree with, if it was checked.
    pub checked: Option<Checked>,
}

/// What a check has compared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checked {
    /// The results, with those of the source's sequential meaning.
    AgainstSequential,
    /// The kernels before and after LLVM's optimizer, and in two orders of blocks and threads.
    AgainstItself {
        /// Why the code has no sequential meaning.
        reason: String,
    },
}

/// A loaded program.
pub struct Executable<'e> {
    entry: &'e Entry,
    compiled: Compiled,
}

impl<'e> Executable<'e> {
    /// Compiles a verified module, whose context has stock's passes, and in which `entry` was found
    /// before or after lowering.
    pub fn new(mut module: Module<'_>, entry: &'e Entry, mode: Mode) -> Result<Self, Error> {
        let context = module.context();
        let compiled = compile(context, &mut Root::of(&mut module), entry, mode)?;
        Ok(Self { entry, compiled })
    }

    /// Whether fast-math flags let the two forms of its kernels give different results.
    pub fn has_loose_math(&self) -> bool {
        matches!(self.compiled.kernels, Kernels::Simulated { has_loose_math: true, .. })
    }

    /// Runs it on what [`Entry::bind`] gave.
    pub fn run(&self, arguments: Vec<Bound>, form: Form, settings: &Settings) -> Result<Outcome, Error> {
        let mut memory = self.memory_with_globals()?;
        let mut call = self.prepare_call(arguments, &mut memory)?;
        let device = self.device(form, settings)?;
        let finds_races = settings.finds_races && form == Form::Lowered;
        let for_form = Settings { finds_races, ..settings.clone() };
        let machine = Machine::new(self.compiled.tables.clone(), for_form, device, memory);
        let mut ended = self.start(machine, &mut call.slots, settings);
        if let Err(Error::Fault(fault)) = &mut ended {
            let is_simulated = matches!(self.compiled.kernels, Kernels::Simulated { .. });
            fault.is_in_optimized_code = is_simulated && form == Form::Optimized;
        }
        let mut machine = ended?;
        let Finished { arguments, results } = call.finish(&mut machine.memory);
        Ok(Outcome {
            arguments,
            results,
            launches: machine.launches,
            printed: machine.printed,
            warnings: Vec::new(),
            checked: None,
        })
    }

    fn memory_with_globals(&self) -> Result<Memory, Error> {
        let mut memory = Memory::new();
        for (index, global) in self.compiled.tables.globals.iter().enumerate() {
            let kind = match global.storage {
                Storage::Initialized | Storage::Uninitialized => Kind::Global,
                Storage::Shared => Kind::Shared,
                Storage::DynamicShared => Kind::DynamicShared,
            };
            let id = memory.allocate(kind, global.bytes).map_err(|error| Error::Input(error.to_string()))?;
            memory[id].skew = global.skew;
            if global.storage == Storage::Initialized && global.bytes > 0 {
                let start = self.compiled.code.address(&global_symbol(index))?;
                // SAFETY: the global is loaded there, with that size.
                let contents = unsafe { std::slice::from_raw_parts(start, global.bytes as usize) };
                memory[id].bytes.copy_from_slice(contents);
            }
        }
        Ok(memory)
    }

    fn prepare_call(&self, arguments: Vec<Bound>, memory: &mut Memory) -> Result<Call<'e>, Error> {
        let Start::Kernel { index, .. } = self.compiled.start else {
            return Call::new(arguments, &self.entry.results, MemRefAbi::Descriptor, memory);
        };
        // Only the number of a lowered kernel's parameters tells how it takes memrefs.
        let wanted = self.compiled.tables.kernels[index].parameters.len();
        let abi = if wanted == arguments.len() { MemRefAbi::Bare } else { MemRefAbi::Descriptor };
        let call = Call::new(arguments, &self.entry.results, abi, memory)?;
        let made = call.slots.len();
        if made != wanted {
            let name = &self.entry.name;
            return Err(Error::Input(format!(
                "the arguments make {made} values, but '{name}' takes {wanted}"
            )));
        }
        Ok(call)
    }

    fn device(&self, form: Form, settings: &Settings) -> Result<Option<Box<dyn Device>>, Error> {
        match &self.compiled.kernels {
            Kernels::Absent => Ok(None),
            &Kernels::Simulated { target, .. } => {
                let mut thunks = Vec::new();
                for index in 0..self.compiled.tables.kernels.len() {
                    thunks.push(self.thunk(&kernel_thunk(index, form))?);
                }
                Ok(Some(Box::new(Simulator { target, thunks })))
            }
            Kernels::Cuda(program) => Ok(Some(Box::new(Gpu::new(program.clone(), settings.timed_runs)?))),
        }
    }

    /// Runs the entry to its end, on the slots of [`Self::prepare_call`].
    fn start(&self, machine: Machine, slots: &mut [Slot], settings: &Settings) -> Result<Machine, Error> {
        let slots = slots.as_mut_ptr();
        match self.compiled.start {
            Start::HostFunction => {
                let thunk = self.thunk(ENTRY_THUNK)?;
                // SAFETY: the arguments are bound to the entry's parameters, and results have room.
                runtime::run(machine, move || unsafe { thunk(slots) })
            }
            Start::Kernel { index, site } => {
                let shape = self.requested_shape(settings)?;
                // SAFETY: this runs under `run`, and the slots have been counted.
                runtime::run(machine, move || unsafe { runtime::launch(index, shape, slots, site) })
            }
        }
    }

    fn requested_shape(&self, settings: &Settings) -> Result<Shape, Error> {
        let Some(KernelSizes { grid, block }) = settings.launch else {
            return Err(Error::Input(format!(
                "'{}' is a kernel, so give a grid and a block",
                self.entry.name
            )));
        };
        let signed = |size: u64| i64::try_from(size).unwrap_or(i64::MAX);
        Ok(Shape {
            grid: grid.map(signed),
            block: block.map(signed),
            cluster: None,
            dynamic_shared_bytes: settings.dynamic_shared_bytes,
        })
    }

    fn thunk(&self, symbol: &str) -> Result<Thunk, Error> {
        let address = self.compiled.code.address(symbol)?;
        // SAFETY: the instrumenter made a function of this type under this name.
        Ok(unsafe { std::mem::transmute::<*const u8, Thunk>(address) })
    }
}
