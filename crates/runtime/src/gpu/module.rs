//! Loaded device code, and launches of its kernels.

use super::{
    driver::{Api, Driver, Handle, LaunchAttribute, LaunchConfig, attempt, call},
    lock,
};
use crate::{
    Image, Kernel, Result,
    image::{Legal, product},
};
use std::{
    ffi::{c_int, c_void},
    ptr::null,
    sync::{
        Mutex,
        atomic::{
            AtomicBool, AtomicU32, AtomicUsize,
            Ordering::{Acquire, Release},
        },
    },
};

/// `CU_LIMIT_STACK_SIZE`, and `hipLimitStackSize`.
const STACK_LIMIT: c_int = 0;
/// `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`.
const MOST_DYNAMIC_SHARED: c_int = 8;
/// `CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED`.
const ALLOWS_LARGE_CLUSTERS: c_int = 14;
/// `CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION`, and `hipLaunchAttributeClusterDimension`.
const CLUSTER_SIZES: c_int = 4;
/// The most blocks of a cluster that need no opt-in.
const PORTABLE_CLUSTER: u64 = 8;

/// An image in one context, with globals of its own.
pub struct Module {
    driver: &'static Driver,
    handle: Handle,
    /// For each kernel of the image.
    functions: Vec<Function>,
}

/// What the driver has been told of a kernel so far. Each field only grows, and only under the lock.
#[derive(Default)]
struct Function {
    /// Zero until it is found.
    handle: AtomicUsize,
    most_dynamic_shared: AtomicU32,
    allows_large_clusters: AtomicBool,
    changing: Mutex<()>,
}

impl Function {
    #[inline]
    fn lacks_shared_memory(&self, sizes: &Legal) -> bool {
        sizes.shared_bytes > self.most_dynamic_shared.load(Acquire)
    }

    #[inline]
    fn lacks_large_clusters(&self, sizes: &Legal) -> bool {
        product(sizes.cluster) > PORTABLE_CLUSTER && !self.allows_large_clusters.load(Acquire)
    }
}

impl Module {
    /// Loads an image into the current context.
    pub fn load(driver: &'static Driver, image: &Image) -> Result<Self> {
        if image.stack_bytes > 0 {
            let mut limit = 0;
            call!(driver, limit(&mut limit, STACK_LIMIT))?;
            if limit < image.stack_bytes as usize {
                call!(driver, set_limit(STACK_LIMIT, image.stack_bytes as usize))?;
            }
        }
        let mut handle = 0;
        if !image.kernels.is_empty() {
            call!(driver, load_module(&mut handle, image.code.as_ptr()))?;
        }
        Ok(Self { driver, handle, functions: image.kernels.iter().map(|_| Function::default()).collect() })
    }

    /// Its context must be current, and none of its kernels running.
    pub fn unload(&self) {
        if !self.functions.is_empty() {
            attempt!(self.driver, unload_module(self.handle));
        }
    }

    /// Finds the kernel at an index of the image, and makes the opt-ins that a launch needs.
    #[inline(always)]
    pub fn prepare(&self, index: usize, kernel: &Kernel, sizes: &Legal) -> Result<Handle> {
        let function = &self.functions[index];
        match function.handle.load(Acquire) {
            handle
                if handle != 0
                    && !function.lacks_shared_memory(sizes)
                    && !function.lacks_large_clusters(sizes) =>
            {
                Ok(handle)
            }
            _ => self.tell_driver(function, kernel, sizes),
        }
    }

    /// HIP needs no opt-ins.
    #[cold]
    fn tell_driver(&self, function: &Function, kernel: &Kernel, sizes: &Legal) -> Result<Handle> {
        let driver = self.driver;
        let _changing = lock(&function.changing);
        let mut handle = function.handle.load(Acquire);
        if handle == 0 {
            call!(driver, find_kernel(&mut handle, self.handle, kernel.symbol.as_ptr()))?;
            function.handle.store(handle, Release);
        }
        let opt_in = |attribute, value| match driver.api {
            Api::Cuda => call!(driver, set_kernel_attribute(handle, attribute, value)),
            Api::Hip => Ok(()),
        };
        if function.lacks_shared_memory(sizes) {
            opt_in(MOST_DYNAMIC_SHARED, sizes.shared_bytes as c_int)?;
            function.most_dynamic_shared.store(sizes.shared_bytes, Release);
        }
        if function.lacks_large_clusters(sizes) {
            opt_in(ALLOWS_LARGE_CLUSTERS, 1)?;
            function.allows_large_clusters.store(true, Release);
        }
        Ok(handle)
    }
}

/// Begins a launch, with a pointer to the value of each parameter.
#[inline(always)]
pub fn start(
    driver: &Driver,
    function: Handle,
    sizes: &Legal,
    stream: Handle,
    parameters: &[*const c_void],
) -> Result<()> {
    let Legal { grid, block, cluster, shared_bytes } = *sizes;
    let parameters = parameters.as_ptr();
    if cluster == [1; 3] {
        return call!(
            driver,
            launch(
                function,
                grid[0],
                grid[1],
                grid[2],
                block[0],
                block[1],
                block[2],
                shared_bytes,
                stream,
                parameters,
                null()
            )
        );
    }
    let mut attribute = LaunchAttribute { id: CLUSTER_SIZES, padding: 0, value: [0; 16] };
    attribute.value[..cluster.len()].copy_from_slice(&cluster);
    let config =
        LaunchConfig { grid, block, shared_bytes, stream, attributes: &attribute, attribute_count: 1 };
    call!(driver, launch_with(&config, function, parameters, null()))
}
