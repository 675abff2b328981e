//! The CUDA driver's API, loaded at run time.

use crate::Error;
use libloading::Library;
use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    ptr::{null, null_mut},
};

const LIBRARY: &str = "libcuda.so.1";

/// A context, module, function, event or stream.
pub type Handle = *mut c_void;

macro_rules! api {
    ($($name:ident($($argument:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl Api {
            fn find(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the signatures of cuda.h, and `Driver` keeps the library loaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

api! {
    cuInit(c_uint);
    cuGetErrorString(c_int, *mut *const c_char);
    cuDeviceGet(*mut c_int, c_int);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuDevicePrimaryCtxRelease_v2(c_int);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);
    cuCtxSynchronize();
    cuModuleLoadData(*mut Handle, *const c_void);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuFuncSetAttribute(Handle, c_int, c_int);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemcpyHtoD_v2(u64, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, u64, usize);
    cuLaunchKernel(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void);
    cuEventCreate(*mut Handle, c_uint);
    cuEventDestroy_v2(Handle);
    cuEventRecord(Handle, Handle);
    cuEventSynchronize(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
}

/// Calls the driver, and turns its status into a result that names the call.
macro_rules! cuda {
    ($driver:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let driver: &crate::cuda::Driver = &$driver;
        // SAFETY: each handle came from this driver and is not yet released, and each pointer is
        // to live memory of the size that goes with it.
        driver.check(stringify!($function), unsafe { (driver.api.$function)($($argument),*) })
    }};
}
pub(super) use cuda;

/// The driver, with the first GPU's context current on this thread.
pub struct Driver {
    pub(super) api: Api,
    device: Option<c_int>,
    is_current: bool,
}

impl Driver {
    pub fn open() -> Result<Self, Error> {
        let missing = |error| {
            Error::Driver(format!(
                "no CUDA driver was found ({error}); install NVIDIA's driver, or use the simulator"
            ))
        };
        // SAFETY: loading NVIDIA's library has no conditions.
        let library = unsafe { Library::new(LIBRARY) }.map_err(missing)?;
        let mut driver = Self { api: Api::find(&library).map_err(missing)?, device: None, is_current: false };
        // The driver starts threads, so it must never be unloaded.
        std::mem::forget(library);
        let (mut device, mut context) = (0, null_mut());
        cuda!(driver, cuInit(0))?;
        cuda!(driver, cuDeviceGet(&mut device, 0))?;
        cuda!(driver, cuDevicePrimaryCtxRetain(&mut context, device))?;
        driver.device = Some(device);
        cuda!(driver, cuCtxPushCurrent_v2(context))?;
        driver.is_current = true;
        Ok(driver)
    }

    pub(super) fn check(&self, call: &str, status: c_int) -> Result<(), Error> {
        if status == 0 {
            return Ok(());
        }
        let mut text = null();
        // SAFETY: the driver gives a static C string, or leaves the pointer null.
        let reason = unsafe {
            (self.api.cuGetErrorString)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        Err(Error::Driver(format!(
            "the CUDA driver failed in {call}: {} (error {status})",
            reason.to_string_lossy()
        )))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.is_current {
            drop(cuda!(self, cuCtxPopCurrent_v2(&mut null_mut())));
        }
        if let Some(device) = self.device {
            drop(cuda!(self, cuDevicePrimaryCtxRelease_v2(device)));
        }
    }
}
