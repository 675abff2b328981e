//! One stream of a GPU, with a program loaded.

use super::{
    Loaded,
    context::Current,
    driver::{Api, Driver, Handle, NO_FLAGS, attempt, call, status},
    lock,
    module::start,
    pool::Order,
    tensor_maps,
    timer::{Event, Stretch, Timer},
};
use crate::{
    DEVICE_ALIGNMENT, Device, Error, ErrorKind, Image, Kernel, Launch, Result, TENSOR_MAP_BYTES, TensorMap,
    image::Legal,
};
use std::{
    ffi::{c_int, c_uint, c_void},
    mem::MaybeUninit,
    ptr, slice,
    sync::Arc,
    time::Duration,
};

/// `CU_POINTER_ATTRIBUTE_MEMORY_TYPE`.
const MEMORY_TYPE: c_int = 2;
/// `CU_MEMORYTYPE_DEVICE`, which managed memory has too, and `hipMemoryTypeDevice`.
const DEVICE_MEMORY: c_uint = 2;
/// `hipMemoryTypeManaged`.
const HIP_MANAGED_MEMORY: c_uint = 3;
/// `CU_MEMHOSTREGISTER_DEVICEMAP`, and `hipHostRegisterMapped`.
const MAPPED: c_uint = 2;
/// A launch with no more parameters than this allocates nothing.
const FEW_PARAMETERS: usize = 48;

/// `hipPointerAttribute_t`.
#[derive(Default)]
#[repr(C)]
struct HipPointer {
    memory_type: c_uint,
    device: c_int,
    rest: [u64; 3],
}

/// A [`Device`] for one thread, from [`Program::open`](super::Program::open).
pub struct Gpu<'p> {
    image: &'p Image,
    driver: &'static Driver,
    stream: Handle,
    shared: Vec<Shared>,
    timer: Option<Box<Timer>>,
    loaded: Arc<Loaded>,
    /// Last, since the rest is released in this context.
    _current: Current,
}

/// Host memory that kernels use in place.
struct Shared {
    real: *mut u8,
    on_device: Stretch,
    /// Otherwise the caller has registered it.
    is_ours: bool,
}

impl<'p> Gpu<'p> {
    #[inline]
    pub(super) fn new(image: &'p Image, loaded: Arc<Loaded>, current: Current, stream: Handle) -> Self {
        let driver = loaded.context.driver;
        Self { image, driver, stream, shared: Vec::new(), timer: None, loaded, _current: current }
    }

    /// Has each launch timed this often, apart from the run that gives its results.
    pub fn timed_runs(&mut self, runs: u32) -> Result<()> {
        self.timer = if runs > 0 { Some(Box::new(Timer::new(self.driver, self.image, runs)?)) } else { None };
        Ok(())
    }

    /// Makes the later work of another stream wait for this one's work so far.
    pub fn precede(&mut self, other: usize) -> Result<()> {
        let event = Event::new(self.driver)?;
        event.record(self.stream)?;
        call!(self.driver, queue_behind_event(other, event.handle, NO_FLAGS))
    }

    /// Passes what the pointers among a kernel's `by_value` point to.
    #[cold]
    fn launch_with_values(
        &mut self,
        index: usize,
        sizes: &Legal,
        launch: &Launch<'_>,
        parameters: &mut [*const c_void],
    ) -> Result<Option<Duration>> {
        let mut values = Vec::new();
        for by_value in &self.image.kernels[index].by_value {
            let address = launch.parameters[by_value.index].word;
            let mut value = vec![0; by_value.bytes as usize];
            // SAFETY: the buffer has that size, and outlives the wait.
            let started = unsafe { self.download(value.as_mut_ptr(), address, value.len()) };
            started.and(self.wait())?;
            parameters[by_value.index] = value.as_ptr().cast();
            values.push(value);
        }
        self.launch_with_pointers(index, sizes, parameters)
    }

    #[inline(always)]
    fn launch_with_pointers(
        &mut self,
        index: usize,
        sizes: &Legal,
        parameters: &[*const c_void],
    ) -> Result<Option<Duration>> {
        let kernel = &self.image.kernels[index];
        let time = if self.timer.is_some() { self.time(index, kernel, sizes, parameters)? } else { None };
        let function = self.loaded.module.prepare(index, kernel, sizes)?;
        start(self.driver, function, sizes, self.stream, parameters)?;
        Ok(time)
    }

    /// Each timed run starts from the same data as the real one, so all memory of this stream is
    /// saved, and put back after each.
    #[cold]
    fn time(
        &mut self,
        index: usize,
        kernel: &Kernel,
        sizes: &Legal,
        parameters: &[*const c_void],
    ) -> Result<Option<Duration>> {
        let blocks: Vec<_> = lock(&self.loaded.context.pool).live(Order::of(self.stream)).collect();
        let mut memory: Vec<_> = self.shared.iter().map(|shared| shared.on_device).collect();
        memory.extend(blocks.iter().map(|block| Stretch { address: block.address, bytes: block.bytes }));
        let spare = self.allocate(memory.iter().map(|stretch| stretch.bytes).sum::<u64>().max(1))?;
        let median = self.timer.as_ref().map(|timer| {
            let function = timer.module.prepare(index, kernel, sizes)?;
            timer.median(self.stream, &memory, spare, || {
                start(self.driver, function, sizes, self.stream, parameters)
            })
        });
        self.free(spare)?;
        median.transpose()
    }
}

impl Device for Gpu<'_> {
    fn allocate(&mut self, bytes: u64) -> Result<u64> {
        lock(&self.loaded.context.pool).allocate(self.driver, bytes, Order::of(self.stream))
    }

    fn free(&mut self, address: u64) -> Result<()> {
        if lock(&self.loaded.context.pool).free(address, Some(Order::of(self.stream))) {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Memory,
            "the program frees device memory that is no live allocation of its own",
        ))
    }

    fn holds(&mut self, address: u64) -> bool {
        // Asking about an address that the driver does not know fails, and changes nothing.
        let mut found = HipPointer::default();
        match self.driver.api {
            _ if address == 0 => false,
            Api::Cuda => {
                attempt!(self.driver, pointer_attribute(&mut found.memory_type, MEMORY_TYPE, address));
                found.memory_type == DEVICE_MEMORY
            }
            Api::Hip => {
                attempt!(self.driver, pointer_attributes((&raw mut found).cast(), address));
                matches!(found.memory_type, DEVICE_MEMORY | HIP_MANAGED_MEMORY)
            }
        }
    }

    unsafe fn upload(&mut self, to: u64, from: *const u8, bytes: usize) -> Result<()> {
        call!(self.driver, upload(to, from, bytes, self.stream))
    }

    unsafe fn download(&mut self, to: *mut u8, from: u64, bytes: usize) -> Result<()> {
        call!(self.driver, download(to, from, bytes, self.stream))
    }

    fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<()> {
        if to.abs_diff(from) >= bytes {
            return call!(self.driver, copy(to, from, bytes as usize, self.stream));
        }
        // The drivers do not say what a copy onto itself gives.
        let spare = self.allocate(bytes)?;
        let copied = self.copy(spare, from, bytes).and_then(|()| self.copy(to, spare, bytes));
        copied.and(self.free(spare))
    }

    fn fill(&mut self, to: u64, pattern: &[u8], count: u64) -> Result<()> {
        let count = count as usize;
        match *pattern {
            [byte] => call!(self.driver, fill_8(to, byte, count, self.stream)),
            [a, b] => call!(self.driver, fill_16(to, u16::from_le_bytes([a, b]), count, self.stream)),
            [a, b, c, d] => {
                call!(self.driver, fill_32(to, u32::from_le_bytes([a, b, c, d]), count, self.stream))
            }
            _ => Err(Error::new(
                ErrorKind::Memory,
                format!("no fill has a pattern of {} bytes", pattern.len()),
            )),
        }
    }

    unsafe fn constant(&mut self, address: u64, from: *const u8, bytes: usize) -> Result<u64> {
        let loaded = self.loaded.clone();
        let mut constants = lock(&loaded.constants);
        if let Some(&copy) = constants.get(&address) {
            return Ok(copy);
        }
        let padding = address % DEVICE_ALIGNMENT;
        let copy = self.allocate(padding + bytes as u64)? + padding;
        // SAFETY: the caller's promise. Other streams will use the copy, so it is waited for.
        let started = unsafe { self.upload(copy, from, bytes) };
        started.and(self.wait()).inspect_err(|_| drop(self.free(copy)))?;
        constants.insert(address, copy);
        Ok(copy)
    }

    unsafe fn share(&mut self, _address: u64, real: *mut u8, bytes: usize) -> Result<u64> {
        let is_ours = match attempt!(self.driver, register(real, bytes, MAPPED)) {
            Some(status::SUCCESS) => true,
            Some(status::ALREADY_REGISTERED) => false,
            status => return Err(self.driver.failure(self.driver.functions.register.name, status)),
        };
        let mut address = 0;
        let found = call!(self.driver, registered_address(&mut address, real, NO_FLAGS));
        self.shared.push(Shared { real, on_device: Stretch { address, bytes: bytes as u64 }, is_ours });
        found.inspect_err(|_| drop(self.unshare(0, real)))?;
        Ok(address)
    }

    fn unshare(&mut self, _address: u64, real: *mut u8) -> Result<()> {
        let position = self.shared.iter().position(|shared| shared.real == real);
        match position.map(|position| self.shared.swap_remove(position)) {
            Some(shared) if shared.is_ours => call!(self.driver, unregister(shared.real)),
            _ => Ok(()),
        }
    }

    fn encode_tensor_map(&mut self, map: &TensorMap) -> Result<[u8; TENSOR_MAP_BYTES]> {
        tensor_maps::encode(self.driver, map)
    }

    fn launch(&mut self, launch: &Launch<'_>) -> Result<Option<Duration>> {
        let count = launch.parameters.len();
        let Some(kernel) = self.image.kernels.get(launch.kernel).filter(|kernel| kernel.parameters == count)
        else {
            return Err(Error::new(ErrorKind::Launch, "a launch does not fit its kernel's parameters"));
        };
        let sizes = self.image.check(kernel, &launch.shape)?;
        let mut few = [MaybeUninit::uninit(); FEW_PARAMETERS];
        let mut many = Vec::new();
        let parameters = few.get_mut(..count).unwrap_or_else(|| {
            many.resize(count, MaybeUninit::uninit());
            &mut many
        });
        for (pointer, slot) in parameters.iter_mut().zip(launch.parameters) {
            pointer.write(ptr::from_ref(slot).cast::<c_void>());
        }
        // SAFETY: each has just been written.
        let parameters = unsafe { slice::from_raw_parts_mut(parameters.as_mut_ptr().cast(), count) };
        if kernel.by_value.is_empty() {
            self.launch_with_pointers(launch.kernel, &sizes, parameters)
        } else {
            self.launch_with_values(launch.kernel, &sizes, launch, parameters)
        }
    }

    fn wait(&mut self) -> Result<()> {
        call!(self.driver, wait_for_stream(self.stream))
    }

    fn ordinal(&self) -> u64 {
        self.loaded.context.device as u64
    }
}
