//! From source to a function. Other Python threads run meanwhile.

use crate::{errors, function::Function, launch::Fixed};
use pyo3::{exceptions::PyValueError, prelude::*};
use std::thread;
use warpbound::{
    ErrorKind, Options, Target,
    internal::STACK_BYTES,
    melior::ir::Module,
    run::{Device, Error, Runner},
};

const SIMULATED_CHIP: &str = "sm_90";
const DEVICES: [(&str, Device); 3] =
    [("sim", Device::Simulator), ("cuda", Device::Cuda), ("hip", Device::Hip)];

/// The options of `warpbound.compile`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Choices {
    chip: Option<String>,
    device: String,
    entry: Option<String>,
    offload: Option<bool>,
    fast_math: bool,
    block: Option<[u64; 3]>,
    grid: Option<[u64; 3]>,
    max_block: Option<u64>,
    shared_bytes: u32,
    wave_size: Option<u32>,
    fast: bool,
    max_steps: Option<u64>,
}

/// Text or bytecode.
pub struct Source {
    contents: Vec<u8>,
    name: String,
}

impl Source {
    /// Parses it for `work`, on a thread that has a large stack.
    pub fn with_module<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Send + FnOnce(&Module<'_>) -> Result<T, Error>,
    ) -> PyResult<T> {
        let parse_and_work = || {
            let context = warpbound::internal::context_for_parsing();
            work(&warpbound::parse(&context, &self.contents, &self.name)?)
        };
        let joined = py.detach(|| {
            thread::scope(|scope| {
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, parse_and_work)
                    .map(|thread| thread.join())
            })
        })?;
        let bug = |_| {
            Err(warpbound::Error::new(ErrorKind::Internal, "internal error; this is a bug in Warpbound")
                .into())
        };
        joined.unwrap_or_else(bug).map_err(|error| errors::of_compiling(py, &error))
    }
}

pub fn name_of(device: Device) -> &'static str {
    DEVICES.iter().find(|(_, known)| *known == device).map_or("", |(name, _)| name)
}

#[pyfunction]
pub fn compile(py: Python<'_>, contents: &[u8], name: String, choices: Choices) -> PyResult<Function> {
    let Some(&(_, device)) = DEVICES.iter().find(|(name, _)| *name == choices.device) else {
        return Err(PyValueError::new_err(format!(
            "the device is 'sim', 'cuda' or 'hip', not '{}'",
            choices.device
        )));
    };
    // Which GPU is current depends on the thread, so this one asks. Only without a chip does a failure count.
    let detected = if choices.chip.is_none() { py.detach(|| device.detect()) } else { Ok(None) };
    let source = Source { contents: contents.to_vec(), name };
    let (function, options) = source.with_module(py, |module| {
        let options = choices.options(choices.target(module, detected)?);
        Ok((choices.runner(&options, device).compile(module)?, options))
    })?;
    let runner = choices.runner(&options, device);
    let fixed = Fixed { grid: choices.grid.is_some(), block: choices.block.is_some() };
    Ok(Function::new(function, device, source, options, fixed, runner))
}

/// Does with bytecode or bitcode all that damage could make crash.
#[pyfunction]
pub fn try_reading(bytecode: &[u8]) {
    let read = || {
        if warpbound::source::is_bitcode(bytecode) {
            warpbound::internal::try_bitcode(bytecode);
            return true;
        }
        let context = warpbound::internal::context_for_parsing();
        context.set_allow_unregistered_dialects(true);
        warpbound::parse(&context, bytecode, "trial")
            .is_ok_and(|module| module.as_operation().to_string().is_empty())
    };
    thread::scope(|scope| drop(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read)));
}

impl Choices {
    /// The module's own wave size and version hold unless another chip is asked for.
    fn target(&self, module: &Module<'_>, detected: Result<Option<Target>, Error>) -> Result<Target, Error> {
        let asked = self.chip.as_deref().map(Target::new).transpose()?;
        let target = match (asked, warpbound::target_of(module)) {
            (Some(asked), Ok(Some(own))) if own.chip() == asked.chip() => own,
            (Some(asked), _) => asked,
            (None, own) => match own? {
                Some(own) => own,
                None => detected?.map_or_else(|| Target::new(SIMULATED_CHIP), Ok)?,
            },
        };
        Ok(self.wave_size.map_or(Ok(target), |lanes| target.with_warp_size(lanes))?)
    }

    fn options(&self, target: Target) -> Options {
        let mut options = Options::new(target).fast_math(self.fast_math);
        if let Some(offload) = self.offload {
            options = options.offload(offload);
        }
        if let Some(block) = self.block {
            options = options.block(block);
        }
        if let Some(grid) = self.grid {
            options = options.grid(grid);
        }
        if let Some(threads) = self.max_block {
            options = options.max_block(threads);
        }
        if let Some(entry) = &self.entry {
            options = options.entry(entry);
        }
        options
    }

    fn runner(&self, options: &Options, device: Device) -> Runner {
        let mut runner =
            Runner::new(options).device(device).fast(self.fast).dynamic_shared_bytes(self.shared_bytes);
        if let Some(entry) = &self.entry {
            runner = runner.entry(entry);
        }
        if let Some(steps) = self.max_steps {
            runner = runner.max_steps(steps);
        }
        runner
    }
}
