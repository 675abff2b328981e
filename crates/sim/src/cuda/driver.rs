//! The CUDA driver's API, loaded at run time.

use crate::error::Error;
use libloading::Library;
use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    ptr::{null, null_mut},
};

const LIBRARY: &str = "libcuda.so.1";
const SUCCESS: c_int = 0;
const FIRST_GPU: c_int = 0;

/// The flags of a call that needs none.
pub const NO_FLAGS: c_uint = 0;

/// A context, module, function, event or stream.
pub type Handle = *mut c_void;

/// Defines [`Api`] from the parameters of each function. All give a status.
macro_rules! api {
    ($($name:ident($($argument:ty),*);)*) => {
        /// The driver's functions.
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl Api {
            fn find(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the signatures of cuda.h, and `load` keeps the library loaded.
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
        let driver: &$crate::cuda::driver::Driver = &$driver;
        // SAFETY: each handle came from this driver and is not yet released, and each pointer is
        // to live memory of the size that goes with it.
        driver.check(stringify!($function), unsafe { (driver.api.$function)($($argument),*) })
    }};
}
pub(super) use cuda;

impl Api {
    fn load() -> Result<Self, libloading::Error> {
        // SAFETY: loading NVIDIA's library has no conditions.
        let library = unsafe { Library::new(LIBRARY) }?;
        let api = Self::find(&library)?;
        // The driver starts threads, so it must never be unloaded.
        std::mem::forget(library);
        Ok(api)
    }
}

/// The driver, with the first GPU's context current on this thread.
pub struct Driver {
    /// For [`cuda!`] to call.
    pub api: Api,
    /// The GPU whose context has been retained, and must be released.
    retained: Option<c_int>,
    /// Whether that context has been pushed, and must be popped.
    is_current: bool,
}

impl Driver {
    pub fn open() -> Result<Self, Error> {
        let api = Api::load().map_err(|error| {
            Error::Driver(format!(
                "no CUDA driver was found ({error}); install NVIDIA's driver, or use the simulator"
            ))
        })?;
        let mut driver = Self { api, retained: None, is_current: false };
        let mut device = 0;
        let mut context = null_mut();
        cuda!(driver, cuInit(NO_FLAGS))?;
        cuda!(driver, cuDeviceGet(&mut device, FIRST_GPU))?;
        cuda!(driver, cuDevicePrimaryCtxRetain(&mut context, device))?;
        driver.retained = Some(device);
        cuda!(driver, cuCtxPushCurrent_v2(context))?;
        driver.is_current = true;
        Ok(driver)
    }

    /// Turns the status that a call gave into a result.
    pub fn check(&self, call: &str, status: c_int) -> Result<(), Error> {
        if status == SUCCESS {
            return Ok(());
        }
        let mut text = null();
        // SAFETY: the driver gives a static C string, or leaves the pointer null.
        let reason = unsafe {
            (self.api.cuGetErrorString)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        let reason = reason.to_string_lossy();
        Err(Error::Driver(format!("the CUDA driver failed in {call}: {reason} (error {status})")))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.is_current {
            drop(cuda!(self, cuCtxPopCurrent_v2(&mut null_mut())));
        }
        if let Some(device) = self.retained {
            drop(cuda!(self, cuDevicePrimaryCtxRelease_v2(device)));
        }
    }
}
