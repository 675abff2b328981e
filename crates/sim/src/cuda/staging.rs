//! Takes a launch's arguments to the GPU and back.

use super::{driver::Driver, resources::Buffer};
use crate::{
    abi::Slot,
    device::Request,
    error::Error,
    memory::{self, AllocationId, Memory},
    tables::Passed,
};
use std::rc::Rc;

/// The arguments of one launch, as the GPU takes them.
pub struct Staged {
    /// Pointers are into the mirrors.
    pub arguments: Vec<Slot>,
    mirrors: Vec<Mirror>,
}

/// The GPU's copy of an allocation.
struct Mirror {
    id: AllocationId,
    buffer: Buffer,
}

impl Staged {
    /// Makes room on the GPU for each allocation that an argument points into.
    pub fn new(driver: &Rc<Driver>, request: &Request<'_>, memory: &Memory) -> Result<Self, Error> {
        let mut staged = Self { arguments: Vec::new(), mirrors: Vec::new() };
        for (&argument, &passed) in request.arguments.iter().zip(&request.kernel.parameters) {
            let argument = match passed {
                Passed::Pointer => Slot::new(staged.device_address(driver, argument.word, memory)?),
                Passed::Value => argument,
            };
            staged.arguments.push(argument);
        }
        Ok(staged)
    }

    /// A pointer into no bytes becomes null.
    fn device_address(&mut self, driver: &Rc<Driver>, address: u64, memory: &Memory) -> Result<u64, Error> {
        let bytes = memory.owner(address).map_or(0, |allocation| allocation.bytes.len());
        if bytes == 0 {
            return Ok(0);
        }
        let id = memory::allocation_of(address);
        let start = match self.mirrors.iter().find(|mirror| mirror.id == id) {
            Some(mirror) => mirror.buffer.address,
            None => {
                let buffer = Buffer::allocate(driver, bytes)?;
                let start = buffer.address;
                self.mirrors.push(Mirror { id, buffer });
                start
            }
        };
        Ok(start.wrapping_add_signed(memory::offset_of(address)))
    }

    /// Gives each mirror what its allocation holds.
    pub fn upload(&self, memory: &Memory) -> Result<(), Error> {
        for mirror in &self.mirrors {
            mirror.buffer.upload(&memory[mirror.id].bytes)?;
        }
        Ok(())
    }

    /// Gives each allocation what its mirror holds.
    pub fn download(&self, memory: &mut Memory) -> Result<(), Error> {
        for mirror in &self.mirrors {
            mirror.buffer.download(&mut memory[mirror.id].bytes)?;
        }
        Ok(())
    }
}
