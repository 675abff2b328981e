//! The device that runs kernels on an NVIDIA GPU. Buffers stay with the host code, and visit the
//! GPU for a launch.

mod by_value;
mod driver;
mod resources;
mod staging;

use crate::{
    device::{Device, Host, Request},
    error::Error,
    memory::Memory,
};
use by_value::ByValue;
use driver::{Driver, cuda};
use melior::ContextRef;
use resources::{Event, Module};
use staging::Staged;
use std::{
    ffi::{CStr, CString},
    rc::Rc,
    time::Duration,
};
use warpbound_ir::{Op, capture};
use warpbound_llvm as llvm;
use warpbound_target::{Target, Vendor};

/// A program's device code, and the driver that can load it.
pub struct Program {
    driver: Rc<Driver>,
    target: Target,
    ptx: Vec<u8>,
    /// Of each kernel, in the order of the tables.
    symbols: Vec<CString>,
    by_value: ByValue,
}

impl Program {
    /// Opens the driver, and compiles lowered device modules.
    pub fn compile(context: ContextRef<'_>, devices: &[Op<'_>], target: Target) -> Result<Self, Error> {
        if target.vendor() != Vendor::Nvidia {
            return Err(Error::Input(format!("the CUDA driver cannot run code for {target}")));
        }
        let driver = Rc::new(Driver::open()?);
        let captured = capture(context, || llvm::Program::link(devices, target));
        let linked = captured.result.map_err(|error| match error {
            llvm::Error::Translation => Error::Refused(captured.diagnostics),
            error => error.into(),
        })?;
        let to_c = |symbol: &String| CString::new(symbol.as_str()).unwrap_or_default();
        let symbols = linked.kernel_symbols.iter().map(to_c).collect();
        Ok(Self { driver, target, ptx: linked.assembly()?, symbols, by_value: ByValue::of(devices) })
    }
}

/// A GPU with a program loaded, for one run.
pub struct Gpu {
    program: Rc<Program>,
    module: Module,
    timer: Option<Timer>,
}

impl Gpu {
    /// Each launch will be timed `timed_runs` times, apart from the run that gives its results.
    pub fn new(program: Rc<Program>, timed_runs: u32) -> Result<Self, Error> {
        let module = Module::load(&program.driver, &program.ptx)?;
        let timer = if timed_runs > 0 { Some(Timer::new(&program, timed_runs)?) } else { None };
        Ok(Self { program, module, timer })
    }
}

impl Device for Gpu {
    fn target(&self) -> Target {
        self.program.target
    }

    fn launch(&mut self, request: &Request<'_>, host: &dyn Host) -> Result<Option<Duration>, Error> {
        if request.shape.cluster.is_some_and(|cluster| cluster != [1; 3]) {
            let message = "a launch that gives a cluster size runs only in the simulator";
            return Err(Error::Driver(message.into()));
        }
        let driver = &self.program.driver;
        let symbol = &self.program.symbols[request.index];
        let mut memory = host.memory();
        let mut staged = Staged::new(driver, request, &self.program.by_value, &memory)?;
        let time = match &self.timer {
            Some(timer) => Some(timer.median(symbol, request, &mut staged, &memory)?),
            None => None,
        };
        staged.upload(&memory)?;
        self.module.kernel(symbol, request.shape)?.start(&mut staged)?;
        cuda!(driver, cuCtxSynchronize())?;
        staged.download(&mut memory)?;
        Ok(time)
    }
}

/// Measures launches without changing what the program computes.
struct Timer {
    /// A second copy of the code, so that timed runs leave the first one's globals alone.
    module: Module,
    start: Event,
    end: Event,
    /// At least one.
    runs: u32,
}

impl Timer {
    fn new(program: &Program, runs: u32) -> Result<Self, Error> {
        Ok(Self {
            module: Module::load(&program.driver, &program.ptx)?,
            start: Event::new(&program.driver)?,
            end: Event::new(&program.driver)?,
            runs,
        })
    }

    /// The median time, after a warm-up. Each run starts from the same data as the real one.
    fn median(
        &self,
        symbol: &CStr,
        request: &Request<'_>,
        staged: &mut Staged,
        memory: &Memory,
    ) -> Result<Duration, Error> {
        let mut time_once = || {
            staged.upload(memory)?;
            let function = self.module.kernel(symbol, request.shape)?;
            self.start.record()?;
            function.start(staged)?;
            self.end.record()?;
            self.end.time_since(&self.start)
        };
        let _warm_up = time_once()?;
        let mut times = Vec::new();
        for _ in 0..self.runs {
            times.push(time_once()?);
        }
        times.sort();
        Ok(times[times.len() / 2])
    }
}
