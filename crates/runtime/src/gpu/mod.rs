//! CUDA and HIP as a [`Device`](crate::Device).

mod chip;
mod context;
mod driver;
mod module;
mod pool;
mod stream;
mod tensor_maps;
mod timer;

pub use chip::detect;
pub use driver::Api;
pub use stream::Gpu;

use crate::{Image, Result};
use context::{Context, Current};
use driver::{Driver, attempt};
use module::Module;
use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// Where a call's work goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Queue {
    /// A `CUstream` or a `hipStream_t`. Zero is the default stream.
    pub stream: usize,
    /// The GPU. With `None` it is that of the caller's current context, or else the first.
    pub ordinal: Option<u32>,
}

/// Device code that any thread can run. It is loaded once into each context that it is used in.
pub struct Program {
    image: Image,
    loaded: Mutex<Vec<Arc<Loaded>>>,
}

/// What a program has in one context.
struct Loaded {
    module: Module,
    /// The device's copy of each constant, by the host's address.
    constants: Mutex<BTreeMap<u64, u64>>,
    context: Arc<Context>,
}

impl Program {
    /// This does not touch the driver yet.
    pub fn new(image: Image) -> Self {
        Self { image, loaded: Mutex::default() }
    }

    /// Its device code.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// A stream for this thread's use. Its context is current until it is dropped.
    #[inline]
    pub fn open(&self, queue: Queue) -> Result<Gpu<'_>> {
        let driver = Driver::get(self.image.api)?;
        let current = Current::enter(driver, queue.ordinal)?;
        let mut all = lock(&self.loaded);
        let loaded = match all.iter().find(|loaded| loaded.context.identity == current.identity) {
            Some(loaded) => loaded.clone(),
            None => {
                let loaded = self.load(driver, &current)?;
                all.push(loaded.clone());
                loaded
            }
        };
        Ok(Gpu::new(&self.image, loaded, current, queue.stream))
    }

    #[cold]
    fn load(&self, driver: &'static Driver, current: &Current) -> Result<Arc<Loaded>> {
        let context = Context::of(current)?;
        chip::check(&self.image.chip, &chip::name(driver, context.device)?)?;
        let module = Module::load(driver, &self.image)?;
        Ok(Arc::new(Loaded { module, constants: Mutex::default(), context }))
    }

    /// Frees a result in device memory, after the work so far of the stream that made it. Says
    /// whether the address was one.
    pub fn release(&self, address: u64) -> bool {
        lock(&self.loaded).iter().any(|loaded| lock(&loaded.context.pool).free(address, None))
    }

    /// Frees what it has in every context, once the calls under way have ended. A later call loads
    /// it again.
    pub fn unload(&self) {
        let loaded = std::mem::take(&mut *lock(&self.loaded));
        drop(loaded);
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let Ok(_current) = self.context.enter() else { return };
        attempt!(self.context.driver, wait_for_context());
        self.module.unload();
        for &copy in lock(&self.constants).values() {
            lock(&self.context.pool).free(copy, None);
        }
    }
}

/// No lock here guards what a panic could leave half done.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
