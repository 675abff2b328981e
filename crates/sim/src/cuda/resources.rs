//! What the driver creates on a GPU. Each is released when it is dropped.

use super::{
    driver::{Driver, Handle, NO_FLAGS, cuda},
    staging::Staged,
};
use crate::{
    device::{Shape, narrowed},
    error::Error,
};
use std::{
    ffi::{CStr, c_int},
    ptr::null_mut,
    rc::Rc,
    time::Duration,
};

const DEFAULT_STREAM: Handle = null_mut();
/// `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`.
const MAX_DYNAMIC_SHARED: c_int = 8;
const MILLISECONDS_PER_SECOND: f32 = 1e3;

/// Loaded code, with globals of its own.
pub struct Module {
    driver: Rc<Driver>,
    handle: Handle,
}

impl Module {
    pub fn load(driver: &Rc<Driver>, ptx: &[u8]) -> Result<Self, Error> {
        let text = [ptx, b"\0"].concat();
        let mut handle = null_mut();
        cuda!(driver, cuModuleLoadData(&mut handle, text.as_ptr().cast()))?;
        Ok(Self { driver: driver.clone(), handle })
    }

    /// Finds a kernel, and makes it ready for launches of this shape.
    pub fn kernel(&self, symbol: &CStr, shape: Shape) -> Result<Function<'_>, Error> {
        let mut handle = null_mut();
        cuda!(self.driver, cuModuleGetFunction(&mut handle, self.handle, symbol.as_ptr()))?;
        if shape.dynamic_shared_bytes > 0 {
            let bytes = shape.dynamic_shared_bytes as c_int;
            cuda!(self.driver, cuFuncSetAttribute(handle, MAX_DYNAMIC_SHARED, bytes))?;
        }
        Ok(Function { module: self, handle, shape })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        drop(cuda!(self.driver, cuModuleUnload(self.handle)));
    }
}

/// A kernel that is ready to launch.
pub struct Function<'m> {
    module: &'m Module,
    handle: Handle,
    shape: Shape,
}

impl Function<'_> {
    /// Begins a launch, and does not wait for its end.
    pub fn start(&self, arguments: &mut Staged) -> Result<(), Error> {
        let mut pointers = arguments.pointers();
        let [grid_x, grid_y, grid_z] = narrowed(self.shape.grid);
        let [block_x, block_y, block_z] = narrowed(self.shape.block);
        let no_options = null_mut();
        cuda!(
            self.module.driver,
            cuLaunchKernel(
                self.handle,
                grid_x,
                grid_y,
                grid_z,
                block_x,
                block_y,
                block_z,
                self.shape.dynamic_shared_bytes,
                DEFAULT_STREAM,
                pointers.as_mut_ptr(),
                no_options,
            )
        )
    }
}

/// A mark among the launches, at which the GPU notes the time.
pub struct Event {
    driver: Rc<Driver>,
    handle: Handle,
}

impl Event {
    pub fn new(driver: &Rc<Driver>) -> Result<Self, Error> {
        let mut handle = null_mut();
        cuda!(driver, cuEventCreate(&mut handle, NO_FLAGS))?;
        Ok(Self { driver: driver.clone(), handle })
    }

    /// Puts it after all launches so far.
    pub fn record(&self) -> Result<(), Error> {
        cuda!(self.driver, cuEventRecord(self.handle, DEFAULT_STREAM))
    }

    /// Waits for the GPU to reach it, and gives the time since an earlier one.
    pub fn time_since(&self, earlier: &Self) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        cuda!(self.driver, cuEventSynchronize(self.handle))?;
        cuda!(self.driver, cuEventElapsedTime(&mut milliseconds, earlier.handle, self.handle))?;
        Ok(Duration::try_from_secs_f32(milliseconds / MILLISECONDS_PER_SECOND).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        drop(cuda!(self.driver, cuEventDestroy_v2(self.handle)));
    }
}

/// Device memory.
pub struct Buffer {
    driver: Rc<Driver>,
    /// Of its first byte, on the GPU.
    pub address: u64,
}

impl Buffer {
    pub fn allocate(driver: &Rc<Driver>, bytes: usize) -> Result<Self, Error> {
        let mut address = 0;
        cuda!(driver, cuMemAlloc_v2(&mut address, bytes))?;
        Ok(Self { driver: driver.clone(), address })
    }

    /// Fills it from as many bytes as it has.
    pub fn upload(&self, bytes: &[u8]) -> Result<(), Error> {
        cuda!(self.driver, cuMemcpyHtoD_v2(self.address, bytes.as_ptr().cast(), bytes.len()))
    }

    /// The inverse of [`Self::upload`].
    pub fn download(&self, bytes: &mut [u8]) -> Result<(), Error> {
        cuda!(self.driver, cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), self.address, bytes.len()))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        drop(cuda!(self.driver, cuMemFree_v2(self.address)));
    }
}
