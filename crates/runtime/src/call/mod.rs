//! One call of an entry function.
//!
//! Each buffer that the call knows is a `Region`, with a replica on the host, on the device, or on
//! both. Host code announces which bytes either side is about to use. Those that are stale there
//! are copied first, and those that it writes become stale on the other side. So a byte moves only
//! if one side reads what the other wrote, however buffers alias and wherever control goes.
//!
//! An address in no region is the business of the program or its caller, and is used where it is.

mod boundary;
mod buffers;
mod link;
mod ranges;
mod region;
mod regions;
mod tensor_maps;
#[cfg(test)]
mod tests;
mod transfers;

pub use boundary::{Destination, Given, Lent};
pub use buffers::{Placement, Storage};

use crate::{Device, Error, ErrorKind, Host, Launch, Result, Shape, Side, Slot};
use link::Link;
use regions::Regions;
use std::{convert::Infallible, time::Duration};
use tensor_maps::TensorMaps;

/// As the bytes of a use: all of the buffer that the pointer is in.
pub const WHOLE: u64 = u64::MAX;

/// What one side is about to do with some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads.
    Read,
    /// It may read any, and may write any.
    Update,
    /// It writes each before it reads it.
    Overwrite,
}

impl Access {
    pub(crate) const ALL: [Self; 3] = [Self::Read, Self::Update, Self::Overwrite];
}

/// Whether a call waits for its kernels when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// It does.
    Wait,
    /// Only if work on host memory is under way.
    WaitForHostMemory,
}

/// The memory and the launches of one call. If it is dropped unfinished, it frees all that it made.
pub struct Call<'c> {
    link: Link<'c>,
    regions: Regions,
    tensor_maps: TensorMaps,
    has_device_arguments: bool,
    /// What the program has freed of its caller's memory, if it may.
    foreign_frees: Option<Vec<u64>>,
    /// Whether a function that another call has called makes it.
    is_nested: bool,
    is_finished: bool,
}

impl<'c> Call<'c> {
    /// Begins a call.
    #[inline]
    pub fn new(host: &'c mut dyn Host, device: &'c mut dyn Device) -> Self {
        Self {
            link: Link::new(host, device),
            regions: Regions::default(),
            tensor_maps: TensorMaps::default(),
            has_device_arguments: false,
            foreign_frees: None,
            is_nested: false,
            is_finished: false,
        }
    }

    /// Announces that kernels will use `bytes` bytes from `pointer + first`, and gives the pointer
    /// to pass them.
    #[inline]
    pub fn use_on_device(&mut self, pointer: u64, first: i64, bytes: u64, access: Access) -> Result<u64> {
        match self.regions.at(pointer) {
            Some(region) if bytes > 0 => {
                let range = region.offsets(pointer, first, bytes);
                region.prepare(&mut self.link, Side::Device, range, access)?;
                Ok(region.translate(pointer, Side::Device))
            }
            _ => Ok(pointer),
        }
    }

    /// Announces that host code will use `bytes` bytes from `pointer + first`.
    #[inline]
    pub fn use_on_host(&mut self, pointer: u64, first: i64, bytes: u64, access: Access) -> Result<()> {
        match self.regions.at(pointer) {
            Some(region) if bytes > 0 && region.has(Side::Host) => {
                let range = region.offsets(pointer, first, bytes);
                region.prepare(&mut self.link, Side::Host, range, access)
            }
            _ => Ok(()),
        }
    }

    /// Starts a kernel. Gives how long it took, if the device times launches.
    #[inline]
    pub fn launch(&mut self, kernel: usize, shape: Shape, parameters: &[Slot]) -> Result<Option<Duration>> {
        if !self.tensor_maps.is_empty() {
            self.provide_tensor_maps(parameters)?;
        }
        self.link.work().launch(&Launch { kernel, shape, parameters })
    }

    /// Waits for the device, if this call has given it work since the last wait.
    pub fn wait(&mut self) -> Result<()> {
        self.link.wait()
    }

    /// Refuses any GPU but the call's own.
    pub fn set_device(&mut self, ordinal: u64) -> Result<()> {
        let own = self.link.device.ordinal();
        if ordinal == own {
            return Ok(());
        }
        let message = format!("the program asks for GPU {ordinal}, but a call stays on one, here GPU {own}");
        Err(Error::new(ErrorKind::Driver, message))
    }

    /// Writes to the program's output, after what its kernels print.
    pub(crate) fn print(&mut self, text: &str) -> Result<()> {
        self.wait()?;
        self.link.host.print(text);
        Ok(())
    }

    /// Brings home what outlives the call, and frees the rest.
    #[inline]
    pub fn finish(mut self, finish: Finish) -> Result<()> {
        self.finish_in_place(finish)
    }

    /// A call is large, and this does not move it.
    #[inline]
    pub(crate) fn finish_in_place(&mut self, finish: Finish) -> Result<()> {
        self.regions.try_for_each(|region| region.write_back(&mut self.link))?;
        if finish == Finish::Wait || self.link.uses_host_memory() {
            self.link.wait()?;
        }
        self.regions.try_for_each(|region| {
            region.keep_what_outlives_the_call();
            region.release(&mut self.link)
        })?;
        for address in self.foreign_frees.take().unwrap_or_default() {
            self.free_foreign(address)?;
        }
        self.is_finished = true;
        Ok(())
    }

    /// Which memory an address is in.
    #[inline]
    pub(crate) fn side_of(&mut self, address: u64) -> Side {
        match self.link.host.side_of(address) {
            Some(side) => side,
            None if self.link.device.holds(address) => Side::Device,
            None => Side::Host,
        }
    }

    /// The error that ended the call is the one to report, so any more are dropped.
    #[cold]
    fn abandon(&mut self) {
        if self.link.uses_host_memory() {
            drop(self.link.wait());
        }
        let Ok(()) = self.regions.try_for_each::<Infallible>(|region| {
            drop(region.release(&mut self.link));
            Ok(())
        });
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.is_finished {
            self.abandon();
        }
    }
}
