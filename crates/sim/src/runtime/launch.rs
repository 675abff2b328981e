//! Checks and prepares a launch, whatever the device, and hands it over.

use super::{
    control::{or_stop, shared_machine},
    grid::Grid,
    legality,
    machine::{Machine, Step, cost},
    packets::Packets,
};
use crate::{
    abi::Slot,
    device::{Host, Launch, Request, Shape},
    error::FaultKind,
    memory::{self, Kind, Memory, UNWRITTEN},
    tables::SiteId,
};
use std::cell::{RefCell, RefMut};

/// Runs the kernel at an index of the tables to its end.
///
/// # Safety
/// This must be called under [`super::run`], with a slot for each of the kernel's parameters.
pub unsafe fn launch(index: usize, shape: Shape, arguments: *const Slot, site: SiteId) {
    or_stop(|| {
        let machine = shared_machine();
        let tables = machine.borrow().tables.clone();
        let kernel = &tables.kernels[index];
        // SAFETY: the caller's promise.
        let arguments = unsafe { std::slice::from_raw_parts(arguments, kernel.parameters.len()) };
        let request = Request { index, kernel, shape, arguments, site };
        machine.borrow_mut().begin_launch(&request)?;
        run_on_device(machine, &request)
    });
}

/// The device leaves the machine for the while, so that it and its threads can borrow the rest.
fn run_on_device(machine: &RefCell<Machine>, request: &Request<'_>) -> Step<()> {
    let Some(mut device) = machine.borrow_mut().device.take() else { return Ok(()) };
    let time = device.launch(request, machine)?;
    let mut machine = machine.borrow_mut();
    machine.device = Some(device);
    if let Some(launch) = machine.launches.last_mut() {
        launch.time = time;
    }
    Ok(())
}

impl Host for RefCell<Machine> {
    fn memory(&self) -> RefMut<'_, Memory> {
        RefMut::map(self.borrow_mut(), |machine| &mut machine.memory)
    }
}

impl Machine {
    fn begin_launch(&mut self, request: &Request<'_>) -> Step<()> {
        let Request { kernel, shape, site, .. } = *request;
        if let Some(target) = self.target
            && let Err(problem) = legality::check(&shape, kernel, target)
        {
            let message = format!("illegal launch of '{}': {problem}", kernel.name);
            return Err(self.fault(FaultKind::Launch, site, message));
        }
        self.spend(cost::LAUNCH, site)?;
        self.grid = Grid::new(request);
        self.check_shared_bytes(site)?;
        self.resize_dynamic_shared(shape.dynamic_shared_bytes as usize);
        if let Some(version) = kernel.code_object_version {
            self.replace_packets(version);
        }
        self.launches.push(Launch {
            kernel: kernel.name.clone(),
            grid: self.grid.size.map(u64::from),
            block: self.grid.block_size.map(u64::from),
            time: None,
        });
        Ok(())
    }

    /// A block's static buffers count only once it touches them, so this is asked again then.
    pub(super) fn check_shared_bytes(&self, site: SiteId) -> Step<()> {
        let Some(target) = self.target else { return Ok(()) };
        let check = |bytes: u64, most: u64| {
            if bytes <= most {
                return Ok(());
            }
            let message =
                format!("illegal launch: shared memory is {bytes} bytes, above the limit of {most}");
            Err(self.fault(FaultKind::Launch, site, message))
        };
        let limits = target.limits();
        check(self.grid.static_shared_bytes, limits.static_shared_bytes)?;
        check(self.grid.static_shared_bytes + self.grid.dynamic_shared_bytes, limits.shared_bytes)
    }

    fn resize_dynamic_shared(&mut self, bytes: usize) {
        for index in 0..self.tables.globals.len() {
            let allocation = &mut self.memory[memory::allocation_of_global(index)];
            if allocation.kind == Kind::DynamicShared {
                allocation.bytes.resize(bytes, UNWRITTEN);
                allocation.shadows.clear();
            }
        }
    }

    fn replace_packets(&mut self, code_object_version: u32) {
        if let Some(earlier) = self.packets {
            earlier.free(&mut self.memory);
        }
        self.packets = Some(Packets::allocate(&mut self.memory, &self.grid, code_object_version));
    }
}
