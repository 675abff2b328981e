//! The CUDA driver and HIP, loaded at first use. Most of their functions differ only in name.

use crate::{Error, ErrorKind, Result};
use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    ptr::null,
    sync::OnceLock,
};

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, symbol: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

const RTLD_NOW: c_int = 2;
const RTLD_NOLOAD: c_int = 4;

/// The flags of a call that needs none.
pub const NO_FLAGS: c_uint = 0;

/// A context, module, function, event or stream.
pub type Handle = usize;

/// The statuses that get a message of their own. Both drivers number them alike.
pub mod status {
    use std::ffi::c_int;
    pub const SUCCESS: c_int = 0;
    pub const OUT_OF_MEMORY: c_int = 2;
    pub const NO_BINARY_FOR_GPU: c_int = 209;
    pub const ASSERT: c_int = 710;
    pub const ALREADY_REGISTERED: c_int = 712;
}

/// Whose driver runs the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// NVIDIA's.
    Cuda,
    /// AMD's, from ROCm 6.
    Hip,
}

impl Api {
    fn files(self) -> &'static [&'static CStr] {
        match self {
            Self::Cuda => &[c"libcuda.so.1"],
            Self::Hip => &[
                c"libamdhip64.so.7",
                c"libamdhip64.so.6",
                c"/opt/rocm/lib/libamdhip64.so",
                c"libamdhip64.so",
            ],
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Cuda => "CUDA driver",
            Self::Hip => "HIP runtime",
        }
    }

    fn what_to_install(self) -> &'static str {
        match self {
            Self::Cuda => "NVIDIA's driver",
            Self::Hip => "ROCm 6 or later",
        }
    }
}

/// `CUlaunchConfig`, which HIP calls `HIP_LAUNCH_CONFIG`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: c_uint,
}

/// `CUlaunchAttribute`, which HIP calls `hipLaunchAttribute`.
#[repr(C, align(8))]
pub struct LaunchAttribute {
    pub id: c_int,
    pub padding: c_int,
    pub value: [c_uint; 16],
}

/// A function of a driver, which an old one may lack.
pub struct Function<F> {
    pub name: &'static str,
    pub address: Option<F>,
}

/// Defines [`Functions`] from each one's parameters, and its names in CUDA and in HIP.
macro_rules! functions {
    ($($field:ident($($argument:ty),*) = $cuda:literal, $hip:literal;)*) => {
        /// All give a status.
        pub struct Functions {
            $(pub $field: Function<unsafe extern "C" fn($($argument),*) -> c_int>,)*
        }

        impl Functions {
            fn find(api: Api, library: *mut c_void) -> Self {
                // SAFETY: these are the signatures of cuda.h and hip_runtime_api.h.
                unsafe { Self { $($field: find(library, if api == Api::Cuda { $cuda } else { $hip }),)* } }
            }
        }
    };
}

functions! {
    init(c_uint) = c"cuInit", c"hipInit";
    device_at(*mut c_int, c_int) = c"cuDeviceGet", c"";
    device_attribute(*mut c_int, c_int, c_int) = c"cuDeviceGetAttribute", c"";
    device_properties(*mut c_void, c_int) = c"", c"hipGetDevicePropertiesR0600";
    current_device(*mut c_int) = c"cuCtxGetDevice", c"hipGetDevice";
    set_device(c_int) = c"", c"hipSetDevice";
    current_context(*mut Handle) = c"cuCtxGetCurrent", c"";
    context_serial(Handle, *mut u64) = c"cuCtxGetId", c"";
    retain_primary(*mut Handle, c_int) = c"cuDevicePrimaryCtxRetain", c"";
    release_primary(c_int) = c"cuDevicePrimaryCtxRelease_v2", c"";
    push_context(Handle) = c"cuCtxPushCurrent_v2", c"";
    pop_context(*mut Handle) = c"cuCtxPopCurrent_v2", c"";
    wait_for_context() = c"cuCtxSynchronize", c"hipDeviceSynchronize";
    wait_for_stream(Handle) = c"cuStreamSynchronize", c"hipStreamSynchronize";
    limit(*mut usize, c_int) = c"cuCtxGetLimit", c"hipDeviceGetLimit";
    set_limit(c_int, usize) = c"cuCtxSetLimit", c"hipDeviceSetLimit";
    load_module(*mut Handle, *const u8) = c"cuModuleLoadData", c"hipModuleLoadData";
    unload_module(Handle) = c"cuModuleUnload", c"hipModuleUnload";
    find_kernel(*mut Handle, Handle, *const c_char) = c"cuModuleGetFunction", c"hipModuleGetFunction";
    set_kernel_attribute(Handle, c_int, c_int) = c"cuFuncSetAttribute", c"";
    allocate(*mut u64, usize) = c"cuMemAlloc_v2", c"hipMalloc";
    free(u64) = c"cuMemFree_v2", c"hipFree";
    pointer_attribute(*mut c_uint, c_int, u64) = c"cuPointerGetAttribute", c"";
    pointer_attributes(*mut c_void, u64) = c"", c"hipPointerGetAttributes";
    register(*mut u8, usize, c_uint) = c"cuMemHostRegister_v2", c"hipHostRegister";
    unregister(*mut u8) = c"cuMemHostUnregister", c"hipHostUnregister";
    registered_address(*mut u64, *mut u8, c_uint) = c"cuMemHostGetDevicePointer_v2", c"hipHostGetDevicePointer";
    upload(u64, *const u8, usize, Handle) = c"cuMemcpyHtoDAsync_v2", c"hipMemcpyHtoDAsync";
    download(*mut u8, u64, usize, Handle) = c"cuMemcpyDtoHAsync_v2", c"hipMemcpyDtoHAsync";
    copy(u64, u64, usize, Handle) = c"cuMemcpyDtoDAsync_v2", c"hipMemcpyDtoDAsync";
    fill_8(u64, u8, usize, Handle) = c"cuMemsetD8Async", c"hipMemsetD8Async";
    fill_16(u64, u16, usize, Handle) = c"cuMemsetD16Async", c"hipMemsetD16Async";
    fill_32(u64, u32, usize, Handle) = c"cuMemsetD32Async", c"hipMemsetD32Async";
    launch(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *const c_void, *const c_void)
        = c"cuLaunchKernel", c"hipModuleLaunchKernel";
    launch_with(*const LaunchConfig, Handle, *const *const c_void, *const c_void)
        = c"cuLaunchKernelEx", c"hipDrvLaunchKernelEx";
    encode_tensor_map(*mut u8, c_uint, c_uint, u64, *const u64, *const u64, *const u32, *const u32, c_uint, c_uint, c_uint, c_uint)
        = c"cuTensorMapEncodeTiled", c"";
    create_event(*mut Handle, c_uint) = c"cuEventCreate", c"hipEventCreateWithFlags";
    destroy_event(Handle) = c"cuEventDestroy_v2", c"hipEventDestroy";
    record_event(Handle, Handle) = c"cuEventRecord", c"hipEventRecord";
    wait_for_event(Handle) = c"cuEventSynchronize", c"hipEventSynchronize";
    queue_behind_event(Handle, Handle, c_uint) = c"cuStreamWaitEvent", c"hipStreamWaitEvent";
    time_between(*mut f32, Handle, Handle) = c"cuEventElapsedTime", c"hipEventElapsedTime";
}

/// # Safety
/// `F` must be a pointer to a function of the symbol's signature, and the library stay loaded.
unsafe fn find<F: Copy>(library: *mut c_void, symbol: &'static CStr) -> Function<F> {
    // SAFETY: the caller's promise.
    let address = unsafe {
        let address = dlsym(library, symbol.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    };
    Function { name: symbol.to_str().unwrap_or_default(), address }
}

/// Calls a driver, and gives its status, or `None` if it lacks the function.
macro_rules! attempt {
    ($driver:expr, $function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: each handle came from this driver and is not yet released, and each pointer is
        // to live memory of the size that goes with it.
        $driver.functions.$function.address.map(|function| unsafe { function($($argument),*) })
    };
}
pub(super) use attempt;

/// Calls a driver, and turns its status into a result that names the call.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match $crate::gpu::driver::attempt!($driver, $function($($argument),*)) {
            Some($crate::gpu::driver::status::SUCCESS) => Ok(()),
            status => Err($driver.failure($driver.functions.$function.name, status)),
        }
    };
}
pub(super) use call;

/// A driver that is ready for use. It starts threads, so it is never unloaded.
pub struct Driver {
    pub api: Api,
    pub functions: Functions,
    cuda_reason: Option<unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int>,
    hip_reason: Option<unsafe extern "C" fn(c_int) -> *const c_char>,
}

impl Driver {
    /// Loads the driver, unless an earlier try has worked.
    #[inline]
    pub fn get(api: Api) -> Result<&'static Self> {
        static DRIVERS: [OnceLock<Driver>; 2] = [const { OnceLock::new() }; 2];
        let cell = &DRIVERS[api as usize];
        match cell.get() {
            Some(driver) => Ok(driver),
            None => Self::load(api).map(|driver| cell.get_or_init(|| driver)),
        }
    }

    #[cold]
    fn load(api: Api) -> Result<Self> {
        let library = open(api).map_err(|reason| {
            let advice = format!("install {}, or use the simulator", api.what_to_install());
            Error::new(ErrorKind::NoDriver, format!("no {} was found ({reason}); {advice}", api.name()))
        })?;
        // SAFETY: these are the signatures of cuda.h and hip_runtime_api.h.
        let driver = unsafe {
            Self {
                api,
                functions: Functions::find(api, library),
                cuda_reason: find(library, c"cuGetErrorString").address,
                hip_reason: find(library, c"hipGetErrorString").address,
            }
        };
        call!(driver, init(NO_FLAGS)).map_err(|error| Error { kind: ErrorKind::NoDriver, ..error })?;
        Ok(driver)
    }

    /// The error for the status that a function gave, or for its absence.
    #[cold]
    pub fn failure(&self, function: &str, status: Option<c_int>) -> Error {
        let driver = self.api.name();
        let Some(status) = status else {
            return Error::new(ErrorKind::Driver, format!("the {driver} is too old: it lacks {function}"));
        };
        let failed = format!("the {driver} failed in {function}: {} (error {status})", self.reason(status));
        match status {
            status::OUT_OF_MEMORY => Error::new(ErrorKind::OutOfMemory, failed),
            status::NO_BINARY_FOR_GPU => Error::new(ErrorKind::WrongChip, failed),
            status::ASSERT => {
                Error::new(ErrorKind::Assertion, format!("an assertion failed in a kernel; {failed}"))
            }
            _ => Error::new(ErrorKind::Driver, failed),
        }
    }

    fn reason(&self, status: c_int) -> String {
        let mut text = null();
        // SAFETY: either gives a static C string, or null.
        let reason = unsafe {
            match (self.api, self.cuda_reason, self.hip_reason) {
                (Api::Cuda, Some(reason), _) => _ = reason(status, &mut text),
                (Api::Hip, _, Some(reason)) => text = reason(status),
                _ => {}
            }
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        reason.to_string_lossy().into_owned()
    }
}

/// Prefers a library that the process has loaded, since the caller's pointers and streams are of that.
fn open(api: Api) -> Result<*mut c_void, String> {
    for flags in [RTLD_NOW | RTLD_NOLOAD, RTLD_NOW] {
        for file in api.files() {
            // SAFETY: loading a vendor's library has no conditions.
            let library = unsafe { dlopen(file.as_ptr(), flags) };
            if !library.is_null() {
                return Ok(library);
            }
        }
    }
    // SAFETY: this thread's last `dlopen` has failed, which leaves a message.
    Err(unsafe { CStr::from_ptr(dlerror()) }.to_string_lossy().into_owned())
}
