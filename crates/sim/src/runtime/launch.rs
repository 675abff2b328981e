//! Checks and prepares a launch, whatever the device, and hands it over.

use super::{
    control::with,
    grid::Grid,
    legality,
    machine::{Machine, Step, cost},
    packets::Packets,
    services::with_call,
};
use crate::{
    abi::Slot,
    error::FaultKind,
    memory::{self, Kind, UNWRITTEN},
    outcome::Launch,
    tables::SiteId,
};
use warpbound_runtime::Shape;

/// Launches the kernel at an index of the tables.
///
/// # Safety
/// This must be called under [`super::run_host_code`], with a slot for each of the kernel's parameters.
pub unsafe fn launch(index: usize, shape: Shape, arguments: *const Slot, site: SiteId) {
    let count = with(|machine| {
        machine.begin_launch(index, &shape, site)?;
        Ok(machine.tables.kernels[index].parameters)
    });
    // SAFETY: the caller's promise.
    let arguments = unsafe { std::slice::from_raw_parts(arguments, count) };
    let time = with_call(site, |call| call.launch(index, shape, arguments));
    with(|machine| {
        if let Some(launch) = machine.launches.last_mut() {
            launch.time = time;
        }
        Ok(())
    });
}

impl Machine {
    /// Leaves nothing of its launches in memory, so that another machine can go on with that.
    pub fn forget_launches(&mut self) {
        if let Some(packets) = self.packets.take() {
            packets.free(&mut self.memory);
        }
        self.memory.forget_history();
    }

    fn begin_launch(&mut self, index: usize, shape: &Shape, site: SiteId) -> Step<()> {
        let tables = self.tables.clone();
        let kernel = &tables.kernels[index];
        if let Some(target) = self.target
            && let Err(problem) = legality::check(shape, kernel, target)
        {
            let message = format!("illegal launch of '{}': {problem}", kernel.name);
            return Err(self.fault(FaultKind::Launch, site, message));
        }
        self.spend(cost::LAUNCH, site)?;
        self.grid = Grid::new(shape, kernel);
        if tables.joins_clusters {
            self.grid.join_clusters(self.warp_size);
        }
        self.check_shared_bytes(site)?;
        self.resize_dynamic_shared(shape.dynamic_shared_bytes as usize);
        if let Some(version) = kernel.code_object_version {
            self.replace_packets(version);
        }
        self.profile_launch(index);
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
