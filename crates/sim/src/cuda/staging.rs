//! Takes a launch's arguments to the GPU and back.

use super::{by_value::ByValue, driver::Driver, resources::Buffer};
use crate::{
    abi::Slot,
    device::Request,
    error::Error,
    memory::{self, AllocationId, Memory},
    tables::Passed,
};
use std::{ffi::c_void, ptr, rc::Rc};

/// What the driver reads one parameter from.
enum Argument {
    /// A value, or a pointer into a mirror.
    Slot(Slot),
    /// What a `byval` pointer points to.
    Bytes(Vec<u8>),
}

/// The arguments of one launch, as the GPU takes them.
pub struct Staged {
    arguments: Vec<Argument>,
    mirrors: Vec<Mirror>,
}

/// The GPU's copy of an allocation.
struct Mirror {
    id: AllocationId,
    buffer: Buffer,
}

impl Staged {
    /// Makes room on the GPU for each allocation that an argument points into.
    pub fn new(
        driver: &Rc<Driver>,
        request: &Request<'_>,
        by_value: &ByValue,
        memory: &Memory,
    ) -> Result<Self, Error> {
        let mut staged = Self { arguments: Vec::new(), mirrors: Vec::new() };
        for (index, (&slot, &passed)) in request.arguments.iter().zip(&request.kernel.parameters).enumerate()
        {
            let argument = match (by_value.bytes(request.kernel, index), passed) {
                (Some(bytes), _) => {
                    let span = memory.find(slot.word, bytes).ok_or_else(|| {
                        let name = &request.kernel.name;
                        Error::Input(format!(
                            "parameter {index} of '{name}' is passed by value, but its buffer is too small"
                        ))
                    })?;
                    Argument::Bytes(memory[span.id].bytes[span.start..span.end].to_vec())
                }
                (None, Passed::Pointer) => {
                    Argument::Slot(Slot::new(staged.device_address(driver, slot.word, memory)?))
                }
                (None, Passed::Value) => Argument::Slot(slot),
            };
            staged.arguments.push(argument);
        }
        Ok(staged)
    }

    /// Where the driver finds each parameter, for as long as this lives.
    pub fn pointers(&mut self) -> Vec<*mut c_void> {
        let pointer = |argument: &mut Argument| match argument {
            Argument::Slot(slot) => ptr::from_mut(slot).cast(),
            Argument::Bytes(bytes) => bytes.as_mut_ptr().cast(),
        };
        self.arguments.iter_mut().map(pointer).collect()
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
        Ok(start.wrapping_add_signed(memory.offset_of(address)))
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
