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
    sync::Mutex,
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
    functions: Vec<Mutex<Function>>,
}

/// What the driver has been told of a kernel so far.
#[derive(Default)]
struct Function {
    handle: Option<Handle>,
    most_dynamic_shared: u32,
    allows_large_clusters: bool,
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
        Ok(Self { driver, handle, functions: image.kernels.iter().map(|_| Mutex::default()).collect() })
    }

    /// Its context must be current, and none of its kernels running.
    pub fn unload(&self) {
        if !self.functions.is_empty() {
            attempt!(self.driver, unload_module(self.handle));
        }
    }

    /// Finds the kernel at an index of the image, and makes the opt-ins that a launch needs.
    #[inline]
    pub fn prepare(&self, index: usize, kernel: &Kernel, sizes: &Legal) -> Result<Handle> {
        let driver = self.driver;
        let mut function = lock(&self.functions[index]);
        let handle = match function.handle {
            Some(handle) => handle,
            None => {
                let mut handle = 0;
                call!(driver, find_kernel(&mut handle, self.handle, kernel.symbol.as_ptr()))?;
                *function.handle.insert(handle)
            }
        };
        if driver.api == Api::Hip {
            return Ok(handle);
        }
        if sizes.shared_bytes > function.most_dynamic_shared {
            call!(driver, set_kernel_attribute(handle, MOST_DYNAMIC_SHARED, sizes.shared_bytes as c_int))?;
            function.most_dynamic_shared = sizes.shared_bytes;
        }
        if product(sizes.cluster) > PORTABLE_CLUSTER && !function.allows_large_clusters {
            call!(driver, set_kernel_attribute(handle, ALLOWS_LARGE_CLUSTERS, 1))?;
            function.allows_large_clusters = true;
        }
        Ok(handle)
    }
}

/// Begins a launch, with a pointer to the value of each parameter.
#[inline]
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
