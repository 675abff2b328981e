//! The machine's two memories, as the runtime that serves host code sees them.
//!
//! The device does all its work at once. That the host must still wait for it shows only in
//! registered memory, where `access` checks it.

use super::{
    asynchronous::encode_tensor_map,
    machine::{Machine, Step, cost},
    simulator::run_kernel,
};
use crate::{
    abi::Thunk,
    error::FaultKind,
    memory::{self, AllocationId, Kind, Reach},
};
use std::{cell::RefCell, time::Duration};
use warpbound_runtime::{
    DEVICE_ALIGNMENT, Device, Error, Host, Launch, Result, Side, TENSOR_MAP_BYTES, TensorMap,
};

/// The memory that host code runs in.
pub struct SimulatedHost<'m> {
    pub machine: &'m RefCell<Machine>,
}

/// The device that runs instrumented kernels on this CPU.
pub struct SimulatedDevice<'m> {
    pub machine: &'m RefCell<Machine>,
    /// One for each kernel of the tables.
    pub thunks: &'m [Thunk],
}

/// The runtime only hears that the call has stopped. The machine keeps the first reason.
fn reported<T>(machine: &RefCell<Machine>, outcome: Step<T>) -> Result<T> {
    outcome.map_err(|error| {
        machine.borrow_mut().error.get_or_insert(error);
        Error::stopped()
    })
}

fn serve<T>(machine: &RefCell<Machine>, work: impl FnOnce(&mut Machine) -> Step<T>) -> Result<T> {
    let outcome = work(&mut machine.borrow_mut());
    reported(machine, outcome)
}

impl Host for SimulatedHost<'_> {
    fn bytes(&mut self, address: u64, bytes: u64) -> Result<*mut u8> {
        serve(self.machine, |machine| Ok(machine.bytes_to_copy(Side::Host, address, bytes)?.as_mut_ptr()))
    }

    /// Every simulated buffer is aligned to any size.
    fn allocate(&mut self, bytes: u64, _alignment: u64) -> Result<u64> {
        serve(self.machine, |machine| machine.malloc(bytes, machine.host_site))
    }

    fn free(&mut self, address: u64) -> Result<()> {
        serve(self.machine, |machine| machine.free(address, machine.host_site))
    }

    fn side_of(&mut self, address: u64) -> Option<Side> {
        let machine = self.machine.borrow();
        let owner =
            machine.memory.owner(address).filter(|_| memory::allocation_of(address) != memory::NULL)?;
        Some(if owner.reach == Reach::Device { Side::Device } else { Side::Host })
    }

    fn print(&mut self, text: &str) {
        self.machine.borrow_mut().print_for_host(text);
    }
}

impl Device for SimulatedDevice<'_> {
    fn allocate(&mut self, bytes: u64) -> Result<u64> {
        serve(self.machine, |machine| machine.allocate_on_device(Kind::Heap, bytes).map(memory::address_of))
    }

    fn allocate_replica(&mut self, original: u64, _bytes: u64) -> Result<u64> {
        serve(self.machine, |machine| Ok(machine.replicate(original)? - original % DEVICE_ALIGNMENT))
    }

    fn free(&mut self, address: u64) -> Result<()> {
        serve(self.machine, |machine| machine.free_on_device(address))
    }

    /// The host knows the side of every simulated address.
    fn holds(&mut self, _address: u64) -> bool {
        false
    }

    unsafe fn upload(&mut self, to: u64, from: *const u8, bytes: usize) -> Result<()> {
        serve(self.machine, |machine| {
            machine.traffic.uploaded_bytes += bytes as u64;
            let target = machine.bytes_to_copy(Side::Device, to, bytes as u64)?;
            // SAFETY: the caller's promise, and the target has that size.
            unsafe { target.as_mut_ptr().copy_from(from, bytes) };
            Ok(())
        })
    }

    unsafe fn download(&mut self, to: *mut u8, from: u64, bytes: usize) -> Result<()> {
        serve(self.machine, |machine| {
            machine.traffic.downloaded_bytes += bytes as u64;
            let source = machine.bytes_to_copy(Side::Device, from, bytes as u64)?;
            // SAFETY: the caller's promise, and the source has that size.
            unsafe { to.copy_from(source.as_ptr(), bytes) };
            Ok(())
        })
    }

    fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<()> {
        serve(self.machine, |machine| {
            let contents = machine.bytes_to_copy(Side::Device, from, bytes)?.to_vec();
            machine.bytes_to_copy(Side::Device, to, bytes)?.copy_from_slice(&contents);
            Ok(())
        })
    }

    fn fill(&mut self, to: u64, pattern: &[u8], count: u64) -> Result<()> {
        serve(self.machine, |machine| {
            let target =
                machine.bytes_to_copy(Side::Device, to, count.saturating_mul(pattern.len() as u64))?;
            target.chunks_exact_mut(pattern.len()).for_each(|element| element.copy_from_slice(pattern));
            Ok(())
        })
    }

    unsafe fn constant(&mut self, address: u64, from: *const u8, bytes: usize) -> Result<u64> {
        if let Some(&copy) = self.machine.borrow().memory.constants.get(&address) {
            return Ok(copy);
        }
        let copy = serve(self.machine, |machine| machine.replicate(address))?;
        // SAFETY: the caller's promise.
        unsafe { self.upload(copy, from, bytes) }?;
        self.machine.borrow_mut().memory.constants.insert(address, copy);
        Ok(copy)
    }

    unsafe fn share(&mut self, address: u64, _real: *mut u8, _bytes: usize) -> Result<u64> {
        self.machine.borrow_mut().memory[memory::allocation_of(address)].reach = Reach::Both;
        Ok(address)
    }

    fn unshare(&mut self, address: u64, _real: *mut u8) -> Result<()> {
        self.machine.borrow_mut().memory[memory::allocation_of(address)].reach = Reach::Host;
        Ok(())
    }

    fn encode_tensor_map(&mut self, map: &TensorMap) -> Result<[u8; TENSOR_MAP_BYTES]> {
        Ok(encode_tensor_map(map))
    }

    fn launch(&mut self, launch: &Launch<'_>) -> Result<Option<Duration>> {
        let site = self.machine.borrow().host_site;
        reported(self.machine, run_kernel(self.thunks[launch.kernel], launch.parameters, site))?;
        Ok(None)
    }

    fn wait(&mut self) -> Result<()> {
        self.machine.borrow_mut().traffic.waits += 1;
        Ok(())
    }
}

impl Machine {
    /// Bytes that the runtime takes to be on one side.
    fn bytes_to_copy(&mut self, side: Side, address: u64, size: u64) -> Step<&mut [u8]> {
        if size == 0 {
            return Ok(&mut []);
        }
        let site = self.host_site;
        let Some(span) = self.memory.find(address, size) else {
            return Err(self.out_of_bounds(address, size, "copy", site));
        };
        self.spend(size / cost::BYTES_WRITTEN_PER_STEP, site)?;
        let other_side = if side == Side::Host { Reach::Device } else { Reach::Host };
        if self.memory[span.id].reach == other_side {
            let message = format!("a copy takes {} to be in the wrong memory", self.describe(span.id));
            return Err(self.fault(FaultKind::Memory, site, message));
        }
        Ok(&mut self.memory[span.id].bytes[span.start..span.end])
    }

    fn allocate_on_device(&mut self, kind: Kind, size: u64) -> Step<AllocationId> {
        let id = self.allocate(kind, Reach::Device, size, self.host_site)?;
        self.device_bytes += size;
        self.traffic.most_device_bytes = self.traffic.most_device_bytes.max(self.device_bytes);
        Ok(id)
    }

    /// Makes room on the device for all of the buffer that holds a host address, and gives the same
    /// place in it. So a fault names the buffer and the byte as the program knows them.
    fn replicate(&mut self, original: u64) -> Step<u64> {
        let Some(span) = self.memory.find(original, 1) else {
            return Err(self.out_of_bounds(original, 1, "copy", self.host_site));
        };
        let &memory::Allocation { kind, skew, ref bytes, .. } = &self.memory[span.id];
        let id = self.allocate_on_device(kind, bytes.len() as u64)?;
        self.memory[id].skew = skew;
        self.memory[id].is_replica = true;
        Ok(memory::address_of(id) + skew + span.start as u64)
    }

    fn free_on_device(&mut self, address: u64) -> Step<()> {
        let size = self.memory.owner(address).map_or(0, |owner| owner.bytes.len() as u64);
        self.device_bytes = self.device_bytes.saturating_sub(size);
        if self.memory.owner(address).is_some_and(|owner| owner.is_replica && owner.kind != Kind::Freed) {
            self.release(memory::allocation_of(address));
            return Ok(());
        }
        self.free(address, self.host_site)
    }
}
