//! Copies between the two memories, and what may still be under way.

use crate::{Device, Host, Result, Side};

/// Both memories of a call.
pub struct Link<'c> {
    pub host: &'c mut dyn Host,
    pub device: &'c mut dyn Device,
    /// Whether the device has had work since the last wait.
    is_busy: bool,
    /// Whether some of that work is a copy from or to the host.
    is_copying: bool,
    /// How many stretches of host memory kernels can use in place.
    shared: usize,
    /// How often it has waited.
    waits: u64,
}

/// A place in the device's work.
#[derive(Clone, Copy)]
pub struct Mark {
    waits_before: u64,
}

impl<'c> Link<'c> {
    #[inline]
    pub fn new(host: &'c mut dyn Host, device: &'c mut dyn Device) -> Self {
        Self { host, device, is_busy: false, is_copying: false, shared: 0, waits: 0 }
    }

    /// The device, which is about to get work.
    #[inline]
    pub fn work(&mut self) -> &mut dyn Device {
        self.is_busy = true;
        self.device
    }

    pub fn wait(&mut self) -> Result<()> {
        if !self.is_busy {
            return Ok(());
        }
        // A wait that fails leaves nothing running either.
        self.is_busy = false;
        self.is_copying = false;
        self.waits += 1;
        self.device.wait()
    }

    /// The end of the work so far.
    pub fn mark(&self) -> Mark {
        Mark { waits_before: self.waits }
    }

    /// Waits, unless it has done so since the mark.
    pub fn wait_for(&mut self, mark: Option<Mark>) -> Result<()> {
        match mark {
            Some(mark) if mark.waits_before == self.waits => self.wait(),
            _ => Ok(()),
        }
    }

    /// Whether work that is under way may touch host memory.
    #[inline]
    pub fn uses_host_memory(&self) -> bool {
        self.is_copying || (self.is_busy && self.shared > 0)
    }

    /// Starts a copy into one side from the other. The host's bytes must stay until the next wait.
    pub fn transfer(&mut self, into: Side, to: u64, from: u64, bytes: u64) -> Result<()> {
        let real = self.host.bytes(if into == Side::Host { to } else { from }, bytes)?;
        self.is_copying = true;
        // SAFETY: the host vouches for the bytes, and a call waits before it lets go of any memory
        // that a copy uses.
        unsafe {
            match into {
                Side::Host => self.work().download(real, from, bytes as usize),
                Side::Device => self.work().upload(to, real, bytes as usize),
            }
        }
    }

    /// Reads device memory, and waits for it.
    pub fn fetch(&mut self, from: u64, bytes: u64) -> Result<Vec<u8>> {
        let mut fetched = vec![0; bytes as usize];
        // SAFETY: the buffer has that size, and outlives the wait.
        let started = unsafe { self.work().download(fetched.as_mut_ptr(), from, fetched.len()) };
        started.and(self.wait())?;
        Ok(fetched)
    }

    /// Writes device memory, and waits for it.
    pub fn send(&mut self, to: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the slice outlives the wait.
        let started = unsafe { self.work().upload(to, bytes.as_ptr(), bytes.len()) };
        started.and(self.wait())
    }

    /// Reads host memory.
    pub fn read(&mut self, from: u64, to: &mut [u8]) -> Result<()> {
        let real = self.host.bytes(from, to.len() as u64)?;
        // SAFETY: the host vouches for the bytes.
        unsafe { real.copy_to(to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    /// Writes host memory.
    pub fn write(&mut self, to: u64, bytes: &[u8]) -> Result<()> {
        let real = self.host.bytes(to, bytes.len() as u64)?;
        // SAFETY: the host vouches for the bytes.
        unsafe { real.copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    /// Copies within host memory. The two stretches may overlap.
    pub fn copy_on_host(&mut self, to: u64, from: u64, bytes: u64) -> Result<()> {
        let source = self.host.bytes(from, bytes)?;
        let target = self.host.bytes(to, bytes)?;
        // SAFETY: the host vouches for both.
        unsafe { target.copy_from(source, bytes as usize) };
        Ok(())
    }

    /// The device's own copy of a constant.
    pub fn constant(&mut self, address: u64, bytes: u64) -> Result<u64> {
        let real = self.host.bytes(address, bytes)?;
        // SAFETY: the host vouches for the bytes.
        unsafe { self.device.constant(address, real, bytes as usize) }
    }

    /// Lets kernels use host memory in place, and gives its address for them.
    pub fn share(&mut self, address: u64, bytes: u64) -> Result<u64> {
        let real = self.host.bytes(address, bytes)?;
        // SAFETY: a region stops sharing before it is freed, and before the call ends.
        let on_device = unsafe { self.device.share(address, real, bytes as usize) }?;
        self.shared += 1;
        Ok(on_device)
    }

    pub fn unshare(&mut self, address: u64, bytes: u64) -> Result<()> {
        let waited = self.wait();
        self.shared -= 1;
        let real = self.host.bytes(address, bytes)?;
        waited.and(self.device.unshare(address, real))
    }
}
