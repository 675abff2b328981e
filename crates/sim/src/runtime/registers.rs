//! Answers a thread's questions about itself and its launch.

use super::machine::{Machine, Step};
use crate::{
    error::FaultKind,
    memory::address_of,
    tables::{Register, SiteId},
};

impl Machine {
    /// What the running thread reads, unless it has promised not to.
    #[inline]
    pub(super) fn read_register(&mut self, register: Register, site: SiteId) -> Step<u64> {
        if let Some(name) = self.thread().disclaimed().name_of(register) {
            let message = format!("{name} is read, but this function or a caller is marked amdgpu-no-{name}");
            return Err(self.fault(FaultKind::BrokenPromise, site, message));
        }
        Ok(self.register_value(register))
    }

    #[inline]
    fn register_value(&self, register: Register) -> u64 {
        let grid = &self.grid;
        let index = self.current.unwrap_or(0);
        let number = match register {
            Register::ThreadId(axis) => grid.thread_id(index)[axis],
            Register::BlockSize(axis) => grid.block_size[axis],
            Register::BlockId(axis) => grid.block_of(index)[axis],
            Register::GridSize(axis) => grid.size[axis],
            Register::ClusterId(axis) => grid.block_id[axis] / grid.cluster_size[axis],
            Register::ClusterCount(axis) => grid.size[axis] / grid.cluster_size[axis],
            Register::IdInCluster(axis) => grid.id_in_cluster(index, axis),
            Register::ClusterSize(axis) => grid.cluster_size[axis],
            Register::LastIdInCluster(axis) => grid.cluster_size[axis] - 1,
            Register::RankInCluster => grid.rank_in_cluster(index),
            Register::BlocksInCluster => grid.cluster_size.iter().product(),
            Register::LaneId => self.lane() as u32,
            Register::WarpId => (grid.index_in_block(index) / self.warp_size) as u32,
            Register::WarpSize => self.warp_size as u32,
            Register::LaneMask { below, own, above } => {
                let own_bit = 1u32 << (index as u32 % u32::BITS);
                let lower_bits = own_bit - 1;
                let higher_bits = !(own_bit | lower_bits);
                let only_if = |is_chosen: bool, bits: u32| if is_chosen { bits } else { 0 };
                only_if(below, lower_bits) | only_if(own, own_bit) | only_if(above, higher_bits)
            }
            Register::DispatchPacket => {
                return self.packets.map_or(0, |packets| address_of(packets.dispatch));
            }
            Register::ImplicitArguments => {
                return self.packets.map_or(0, |packets| address_of(packets.implicit_arguments));
            }
        };
        number.into()
    }

    /// The running thread's position in its warp.
    #[inline]
    pub(super) fn lane(&self) -> usize {
        self.current.unwrap_or(0) % self.warp_size
    }
}
