//! Checks a launch, and answers its threads' questions about it.

use super::{
    Machine, Step,
    memory::{self, Kind, UNWRITTEN},
};
use crate::{
    FaultKind,
    error::triple,
    tables::{AMD_INPUTS, Kernel, Register, Slot},
};
use std::time::Duration;
use warpbound_target::{AXES, Target};

/// A launch that took place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name.
    pub kernel: String,
    /// Blocks along x, y and z.
    pub grid: [u64; 3],
    /// Threads of a block along x, y and z.
    pub block: [u64; 3],
    /// How long the kernel took on a GPU, if it was timed.
    pub time: Option<Duration>,
}

/// The sizes that host code asks for.
#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [i64; 3],
    pub block: [i64; 3],
    pub cluster: Option<[i64; 3]>,
    pub dynamic_shared_bytes: u32,
}

impl Shape {
    /// Reads the slots that come before a kernel's arguments.
    pub(super) fn read(slots: &[Slot]) -> Self {
        let sizes = |first: usize| [0, 1, 2].map(|d| slots[first + d].word as i64);
        let cluster = Some(sizes(6)).filter(|&cluster| cluster != [0; 3]);
        Self { grid: sizes(0), block: sizes(3), cluster, dynamic_shared_bytes: slots[9].word as u32 }
    }

    fn first_problem(&self, kernel: &Kernel, target: Target) -> Option<String> {
        let (limits, Self { grid, block, .. }) = (target.limits(), *self);
        let cluster = self.cluster.or(kernel.exact_cluster).unwrap_or([1; 3]);
        if let Some(violation) =
            limits.check_signed(grid, block).into_iter().chain(limits.check_signed_cluster(cluster)).next()
        {
            return Some(format!("{violation} on {target}"));
        }
        let differs = |what: &str, actual: [i64; 3], declared: Option<[i64; 3]>| {
            let declared = declared.filter(|&declared| declared != actual)?;
            Some(format!("the {what} is {}, but the kernel requires {}", triple(actual), triple(declared)))
        };
        let (threads, (fewest, most)) = (block.iter().product::<i64>(), kernel.threads);
        if !(fewest..=most).contains(&threads) {
            return Some(format!(
                "the block has {threads} threads, but the kernel allows {fewest} to {most}"
            ));
        }
        differs("block", block, kernel.exact_block)
            .or(differs("cluster", cluster, kernel.exact_cluster))
            .or_else(|| {
                (0..3).find_map(|d| {
                    let problem = match kernel.largest_grid {
                        Some(most) if grid[d] > most[d] => format!("above the kernel's limit of {}", most[d]),
                        _ if grid[d] % cluster[d] != 0 => {
                            format!("no multiple of the cluster's {}", cluster[d])
                        }
                        _ => return None,
                    };
                    Some(format!("grid size {} is {}, {problem}", AXES[d], grid[d]))
                })
            })
    }
}

/// The state of the latest launch.
#[derive(Default)]
pub struct Running {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    cluster: [u32; 3],
    pub block_id: [u32; 3],
    /// Counts the blocks of all launches.
    pub block_serial: u64,
    pub blocks: u64,
    pub blocks_done: u64,
    /// Of the buffers that this block has touched.
    pub static_shared_bytes: u64,
    dynamic_shared_bytes: u64,
    /// The allocations of AMD's dispatch packet and implicit arguments.
    packets: Option<[u32; 2]>,
}

impl Machine {
    pub(super) fn begin_launch(&mut self, kernel: usize, shape: Shape, site: u32) -> Step<()> {
        let tables = self.tables.clone();
        let kernel = &tables.kernels[kernel];
        if let Some(problem) = self.target().and_then(|target| shape.first_problem(kernel, target)) {
            return Err(self.fault(
                FaultKind::Launch,
                site,
                format!("illegal launch of '{}': {problem}", kernel.name),
            ));
        }
        self.spend(100, site)?;
        let cluster = shape.cluster.or(kernel.exact_cluster).unwrap_or([1; 3]);
        let [grid, block, cluster] =
            [shape.grid, shape.block, cluster].map(|sizes| sizes.map(|size| size as u32));
        self.launch = Running {
            grid,
            block,
            cluster,
            blocks: grid.iter().fold(1u64, |count, &size| count.saturating_mul(size.into())),
            blocks_done: 0,
            static_shared_bytes: 0,
            dynamic_shared_bytes: shape.dynamic_shared_bytes.into(),
            ..self.launch
        };
        self.check_shared_bytes(site)?;
        for allocation in &mut self.memory.allocations[1..=tables.globals.len()] {
            if allocation.kind == Kind::DynamicShared {
                allocation.bytes.resize(shape.dynamic_shared_bytes as usize, UNWRITTEN);
                allocation.shadows.clear();
            }
        }
        if self.target().is_some_and(Target::is_amd) {
            self.write_packets(kernel.code_object_version);
        }
        let [grid, block] = [grid, block].map(|sizes| sizes.map(u64::from));
        self.launches.push(Launch { kernel: kernel.name.clone(), grid, block, time: None });
        Ok(())
    }

    pub(super) fn check_shared_bytes(&self, site: u32) -> Step<()> {
        let Some(limits) = self.target().map(Target::limits) else { return Ok(()) };
        let (fixed, dynamic) = (self.launch.static_shared_bytes, self.launch.dynamic_shared_bytes);
        for (bytes, most) in [(fixed, limits.static_shared_bytes), (fixed + dynamic, limits.shared_bytes)] {
            if bytes > most {
                let message =
                    format!("illegal launch: shared memory is {bytes} bytes, above the limit of {most}");
                return Err(self.fault(FaultKind::Launch, site, message));
            }
        }
        Ok(())
    }

    fn write_packets(&mut self, code_object_version: u32) {
        let (mut dispatch, mut implicit) = (vec![0; 64], vec![0; 256]);
        for d in 0..3 {
            let (blocks, threads) = (self.launch.grid[d], self.launch.block[d]);
            dispatch[4 + 2 * d..][..2].copy_from_slice(&(threads as u16).to_le_bytes());
            dispatch[12 + 4 * d..][..4].copy_from_slice(&(blocks * threads).to_le_bytes());
            // Version 4 has the global offsets here, which are zero.
            if code_object_version > 4 {
                implicit[4 * d..][..4].copy_from_slice(&blocks.to_le_bytes());
                implicit[12 + 2 * d..][..2].copy_from_slice(&(threads as u16).to_le_bytes());
            }
        }
        for old in self.launch.packets.into_iter().flatten() {
            self.memory.free(old);
        }
        self.launch.packets = Some([dispatch, implicit].map(|bytes| self.memory.adopt(Kind::Packet, bytes)));
    }

    pub(super) fn thread_id(&self, index: usize) -> [u32; 3] {
        let (index, [x, y, _]) = (index as u32, self.launch.block);
        [index % x, index / x % y, index / (x * y)]
    }

    pub(super) fn read_register(&mut self, register: Register, site: u32) -> Step<u64> {
        let disclaimed = self.thread().frames.last().map_or(0, |frame| frame.disclaimed);
        if disclaimed != 0
            && let Some(input) = AMD_INPUTS.iter().position(|&(input, _)| input == register)
            && disclaimed >> input & 1 != 0
        {
            let name = AMD_INPUTS[input].1;
            let message = format!("{name} is read, but this function or a caller is marked amdgpu-no-{name}");
            return Err(self.fault(FaultKind::BrokenPromise, site, message));
        }
        let Running { grid, block, cluster, block_id, packets, .. } = self.launch;
        let (index, warp_size) = (self.current.unwrap_or(0), self.warp_size() as u32);
        let in_cluster = |d: usize| block_id[d] % cluster[d];
        let packet = |which: usize| Ok(packets.map_or(0, |ids| memory::address_of(ids[which])));
        Ok(u64::from(match register {
            Register::ThreadId(d) => self.thread_id(index)[d],
            Register::BlockSize(d) => block[d],
            Register::BlockId(d) => block_id[d],
            Register::GridSize(d) => grid[d],
            Register::ClusterId(d) => block_id[d] / cluster[d],
            Register::ClusterCount(d) => grid[d] / cluster[d],
            Register::IdInCluster(d) => in_cluster(d),
            Register::ClusterSize(d) => cluster[d],
            Register::LastIdInCluster(d) => cluster[d] - 1,
            Register::RankInCluster => {
                in_cluster(0) + cluster[0] * (in_cluster(1) + cluster[1] * in_cluster(2))
            }
            Register::BlocksInCluster => cluster.iter().product(),
            Register::LaneId => index as u32 % warp_size,
            Register::WarpId => index as u32 / warp_size,
            Register::WarpSize => warp_size,
            Register::LaneMask(chosen) => {
                let own = 1u32 << (index % 32);
                [own - 1, own, !(own | (own - 1))]
                    .iter()
                    .zip(chosen)
                    .map(|(part, on)| part * u32::from(on))
                    .sum()
            }
            Register::DispatchPacket => return packet(0),
            Register::ImplicitArguments => return packet(1),
        }))
    }
}
