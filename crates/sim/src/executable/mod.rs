//! A module that is compiled and ready to run, any number of times and on any thread.

mod compile;
mod execute;
mod frame;
mod in_place;

pub use in_place::Passed;

use crate::{
    abi::global_symbol,
    entry::{Bound, Entry},
    error::Error,
    memory::{Kind, Memory, Reach},
    outcome::Outcome,
    settings::{Form, Mode, Settings},
    tables::Storage,
};
use compile::{Compiled, Kernels, compile};
use frame::Frame;
use melior::ir::Module;
use std::sync::Mutex;
use warpbound_host::{Export, Lending};
use warpbound_ir::Root;

/// A loaded program.
pub struct Executable {
    entry: Entry,
    /// What a host function does to each of its arguments.
    lendings: Vec<Lending>,
    compiled: Compiled,
    /// What the latest [`Self::call`] has left in memory.
    kept: Mutex<Option<Memory>>,
}

impl Executable {
    /// Compiles a verified module, whose context has stock's passes, and in which `entry` was found
    /// before lowering. Unless the mode is sequential, its buffers must be placed, which gives `exports`.
    pub fn new(mut module: Module<'_>, entry: Entry, exports: &[Export], mode: Mode) -> Result<Self, Error> {
        let context = module.context();
        let compiled = compile(context, &mut Root::of(&mut module), &entry, mode)?;
        let own = exports.iter().find(|export| export.name == entry.name && entry.device_module.is_none());
        let lendings = own.map(|export| export.parameters.clone()).unwrap_or_default();
        Ok(Self { entry, lendings, compiled, kept: Mutex::default() })
    }

    /// Whether fast-math flags let the two forms of its kernels give different results.
    pub fn has_loose_math(&self) -> bool {
        matches!(self.compiled.kernels, Kernels::Simulated { has_loose_math: true, .. })
    }

    /// Runs it on what [`Entry::bind`] gave. Each run starts from the initial values of the globals.
    pub fn run(&self, mut arguments: Vec<Bound>, form: Form, settings: &Settings) -> Result<Outcome, Error> {
        let mut frame = Frame::take(&mut arguments);
        let ended = self.execute(self.memory_with_globals()?, &mut frame, form, settings)?;
        Ok(Outcome { arguments: frame.give_back(arguments), ..ended.outcome })
    }

    fn is_simulated(&self) -> bool {
        matches!(self.compiled.kernels, Kernels::Simulated { .. })
    }

    fn memory_with_globals(&self) -> Result<Memory, Error> {
        let mut memory = Memory::new();
        for (index, global) in self.compiled.tables.globals.iter().enumerate() {
            let kind = match global.storage {
                Storage::Initialized | Storage::Uninitialized => Kind::Global(index),
                Storage::Shared => Kind::Shared,
                Storage::DynamicShared => Kind::DynamicShared,
            };
            let reach = if global.is_on_device { Reach::Device } else { Reach::Host };
            let id = memory
                .allocate(kind, reach, global.bytes)
                .map_err(|error| Error::Input(error.to_string()))?;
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
}
