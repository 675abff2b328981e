//! Runs kernels on an NVIDIA GPU. Buffers stay with the host code, and visit the GPU for a launch.

mod driver;

pub use driver::Driver;

use crate::{
    Error,
    runtime::{
        Shape,
        memory::{self, Memory},
    },
    tables::Slot,
};
use driver::{Handle, cuda};
use std::{ffi::CString, ptr::null_mut, rc::Rc, time::Duration};
use warpbound_target::Target;

/// `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`.
const MAX_DYNAMIC_SHARED: i32 = 8;

pub struct Gpu {
    pub target: Target,
    driver: Rc<Driver>,
    symbols: Vec<CString>,
    /// Timed launches use a second copy, so that they leave the first one's globals alone.
    modules: Vec<Handle>,
    events: Vec<Handle>,
    /// The device copy of each allocation that the current launch uses.
    buffers: Vec<(usize, u64)>,
    timed_runs: u32,
}

impl Gpu {
    pub fn new(
        driver: Rc<Driver>,
        target: Target,
        ptx: &[u8],
        symbols: &[String],
        timed_runs: u32,
    ) -> Result<Self, Error> {
        let symbols = symbols.iter().map(|symbol| CString::new(&**symbol).unwrap_or_default()).collect();
        let (modules, events, buffers) = Default::default();
        let mut gpu = Self { target, driver, symbols, modules, events, buffers, timed_runs };
        let (text, mut handle) = ([ptx, &[0]].concat(), null_mut());
        for _ in 0..1 + timed_runs.min(1) {
            cuda!(gpu.driver, cuModuleLoadData(&mut handle, text.as_ptr().cast()))?;
            gpu.modules.push(handle);
            cuda!(gpu.driver, cuEventCreate(&mut handle, 0))?;
            gpu.events.push(handle);
        }
        Ok(gpu)
    }

    /// Runs a kernel once for its results. Gives the median of the timed runs, if there are any.
    pub fn launch(
        &mut self,
        kernel: usize,
        shape: Shape,
        (are_pointers, arguments): (&[bool], &[Slot]),
        memory: &mut Memory,
    ) -> Result<Option<Duration>, Error> {
        if shape.cluster.is_some_and(|cluster| cluster != [1; 3]) {
            return Err(Error::Driver(
                "a launch that gives a cluster size runs only in the simulator".into(),
            ));
        }
        let mut arguments = arguments.to_vec();
        for (argument, _) in arguments.iter_mut().zip(are_pointers).filter(|(_, is_pointer)| **is_pointer) {
            argument.word = self.device_address(argument.word, memory)?;
        }
        let mut times = Vec::new();
        // The first of these is the warm-up. Each starts from the same data as the real run.
        for _ in 0..self.timed_runs.saturating_add(self.timed_runs.min(1)) {
            let (function, start, end) =
                (self.prepare(1, kernel, shape, memory)?, self.events[0], self.events[1]);
            let mut milliseconds = 0.0;
            cuda!(self.driver, cuEventRecord(start, null_mut()))?;
            self.start(function, shape, &mut arguments)?;
            cuda!(self.driver, cuEventRecord(end, null_mut()))?;
            cuda!(self.driver, cuEventSynchronize(end))?;
            cuda!(self.driver, cuEventElapsedTime(&mut milliseconds, start, end))?;
            times.push(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default());
        }
        self.start(self.prepare(0, kernel, shape, memory)?, shape, &mut arguments)?;
        cuda!(self.driver, cuCtxSynchronize())?;
        for &(id, address) in &self.buffers {
            let bytes = &mut memory.allocations[id].bytes;
            cuda!(self.driver, cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, bytes.len()))?;
        }
        self.free_buffers();
        let timed = times.get_mut(1..).unwrap_or_default();
        timed.sort();
        Ok(timed.get(timed.len() / 2).copied())
    }

    fn device_address(&mut self, address: u64, memory: &Memory) -> Result<u64, Error> {
        let (id, offset) = memory::split(address);
        let size = memory.allocations.get(id).map_or(0, |allocation| allocation.bytes.len());
        let mut start = self.buffers.iter().find(|buffer| buffer.0 == id).map_or(0, |buffer| buffer.1);
        if start == 0 && size != 0 {
            cuda!(self.driver, cuMemAlloc_v2(&mut start, size))?;
            self.buffers.push((id, start));
        }
        Ok(if size == 0 { 0 } else { start.wrapping_add_signed(offset) })
    }

    /// Uploads the buffers, and finds the kernel in one of the modules.
    fn prepare(&self, module: usize, kernel: usize, shape: Shape, memory: &Memory) -> Result<Handle, Error> {
        for &(id, address) in &self.buffers {
            let bytes = &memory.allocations[id].bytes;
            cuda!(self.driver, cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()))?;
        }
        let mut function = null_mut();
        cuda!(
            self.driver,
            cuModuleGetFunction(&mut function, self.modules[module], self.symbols[kernel].as_ptr())
        )?;
        if shape.dynamic_shared_bytes > 0 {
            cuda!(
                self.driver,
                cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED, shape.dynamic_shared_bytes as i32)
            )?;
        }
        Ok(function)
    }

    fn start(&self, function: Handle, shape: Shape, arguments: &mut [Slot]) -> Result<(), Error> {
        let mut pointers: Vec<_> = arguments.iter_mut().map(|slot| std::ptr::from_mut(slot).cast()).collect();
        let [[gx, gy, gz], [bx, by, bz]] =
            [shape.grid, shape.block].map(|sizes| sizes.map(|size| size as u32));
        let (shared, stream) = (shape.dynamic_shared_bytes, null_mut());
        cuda!(
            self.driver,
            cuLaunchKernel(
                function,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared,
                stream,
                pointers.as_mut_ptr(),
                null_mut()
            )
        )
    }

    fn free_buffers(&mut self) {
        for (_, address) in self.buffers.drain(..) {
            drop(cuda!(self.driver, cuMemFree_v2(address)));
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.free_buffers();
        self.events.iter().for_each(|&event| drop(cuda!(self.driver, cuEventDestroy_v2(event))));
        self.modules.iter().for_each(|&module| drop(cuda!(self.driver, cuModuleUnload(module))));
    }
}
