//! Memrefs that a call has made, and its caller owns.

use super::{Error, Memory, View};
use crate::Native;
use std::{fmt, sync::Arc};
use warpbound_runtime::{DEVICE_ALIGNMENT, Device, Gpu, Host, Queue, native::Process};
use warpbound_sim::Array;

/// Elements that are freed with it, on the host or on a GPU.
///
/// Memory on a GPU belongs to the stream that it was made on, which may use it again as soon as it is
/// dropped. After work on it in another stream, call [`Self::follow`].
pub struct Buffer {
    view: View,
    /// The address to free.
    allocation: u64,
    /// For memory on a GPU.
    origin: Option<Origin>,
}

/// Where memory on a GPU comes from.
pub(super) struct Origin {
    pub native: Arc<Native>,
    pub queue: Queue,
}

impl Origin {
    fn open(&self) -> Result<Gpu<'_>, Error> {
        self.native.program.open(self.queue).map_err(Error::of_runtime)
    }
}

impl Buffer {
    /// # Safety
    /// The allocation must hold the view, be the caller's to free, and come from the program of the
    /// origin, or else from a [`Process`].
    pub(super) unsafe fn own(view: View, allocation: u64, origin: Option<Origin>) -> Self {
        Self { view, allocation, origin }
    }

    /// A copy of an array on the host.
    #[doc(hidden)]
    pub fn on_host(array: &Array) -> Result<Self, Error> {
        let bytes = array.bytes();
        // SAFETY: the allocation is new, and has room for the bytes.
        unsafe {
            let allocation = Process::new(false).allocate(bytes.len().max(1) as u64, DEVICE_ALIGNMENT);
            let allocation = allocation.map_err(Error::of_runtime)?;
            (allocation as *mut u8).copy_from(bytes.as_ptr(), bytes.len());
            Ok(Self::own(
                View::new(array.element(), Memory::Host, allocation, array.shape()),
                allocation,
                None,
            ))
        }
    }

    pub(super) fn on_gpu(array: &Array, native: &Arc<Native>) -> Result<Self, Error> {
        let bytes = array.bytes();
        let mut gpu = native.program.open(Queue::default()).map_err(Error::of_runtime)?;
        let ordinal = gpu.ordinal() as u32;
        let allocation = gpu.allocate(bytes.len().max(1) as u64).map_err(Error::of_runtime)?;
        let view = View::new(array.element(), Memory::Gpu(ordinal), allocation, array.shape());
        let origin = Origin { native: native.clone(), queue: Queue { stream: 0, ordinal: Some(ordinal) } };
        // SAFETY: the allocation is new.
        let buffer = unsafe { Self::own(view, allocation, Some(origin)) };
        if !bytes.is_empty() {
            // SAFETY: the array outlives the wait.
            let started = unsafe { gpu.upload(allocation, bytes.as_ptr(), bytes.len()) };
            started.and(gpu.wait()).map_err(Error::of_runtime)?;
        }
        Ok(buffer)
    }

    /// Where its elements are.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Makes the later work of a stream wait for the work so far of the one that it was made on.
    ///
    /// # Safety
    /// Both must be live streams of its GPU.
    pub unsafe fn precede(&self, stream: usize) -> Result<(), Error> {
        match &self.origin {
            Some(origin) if origin.queue.stream != stream => {
                origin.open()?.precede(stream).map_err(Error::of_runtime)
            }
            _ => Ok(()),
        }
    }

    /// Makes the later work of the stream that it was made on wait for the work so far of another.
    ///
    /// # Safety
    /// Both must be live streams of its GPU.
    pub unsafe fn follow(&self, stream: usize) -> Result<(), Error> {
        let Some(Origin { native, queue }) =
            self.origin.as_ref().filter(|origin| origin.queue.stream != stream)
        else {
            return Ok(());
        };
        let other = native.program.open(Queue { stream, ..*queue });
        other.and_then(|mut other| other.precede(queue.stream)).map_err(Error::of_runtime)
    }

    /// A copy of its elements, after the work so far of the stream that it was made on.
    pub fn to_array(&self) -> Result<Array, Error> {
        let hull = self.view.hull()?;
        let Some(origin) = self.origin.as_ref().filter(|_| !hull.is_empty()) else {
            // SAFETY: the elements are on the host, if there are any.
            return unsafe { self.view.to_array() };
        };
        let mut bytes = vec![0; (hull.end - hull.start) as usize];
        let mut gpu = origin.open()?;
        // SAFETY: the bytes outlive the wait, and are then a copy of the hull.
        unsafe {
            let started = gpu.download(bytes.as_mut_ptr(), hull.start, bytes.len());
            started.and(gpu.wait()).map_err(Error::of_runtime)?;
            let address = bytes.as_ptr() as u64 + (self.view.address - hull.start);
            View { address, ..self.view.clone() }.to_array()
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match &self.origin {
            Some(origin) => _ = origin.native.program.release(self.allocation),
            // SAFETY: the allocation is ours.
            None => _ = unsafe { Process::new(false) }.free(self.allocation),
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Buffer").field(&self.view).finish()
    }
}
