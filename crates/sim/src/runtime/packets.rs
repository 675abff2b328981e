//! The structs in memory from which an AMD kernel reads the sizes of its launch.

use super::grid::Grid;
use crate::memory::{AllocationId, Kind, Memory, Reach};

/// The dispatch packet's size, and where it has x, y and z of each size.
mod dispatch {
    pub const BYTES: usize = 64;
    /// Three `u16`s.
    pub const BLOCK_SIZE: usize = 4;
    /// Three `u32`s.
    pub const GRID_THREADS: usize = 12;
}

/// Likewise for the implicit arguments.
mod implicit {
    pub const BYTES: usize = 256;
    /// Three `u32`s.
    pub const GRID_BLOCKS: usize = 0;
    /// Three `u16`s.
    pub const BLOCK_SIZE: usize = 12;
    /// Earlier code objects have the global offsets in their place, which are zero.
    pub const FIRST_VERSION_WITH_SIZES: u32 = 5;
}

/// The packets of one launch.
#[derive(Clone, Copy)]
pub struct Packets {
    pub dispatch: AllocationId,
    pub implicit_arguments: AllocationId,
}

impl Packets {
    pub fn allocate(memory: &mut Memory, grid: &Grid, code_object_version: u32) -> Self {
        Self {
            dispatch: memory.adopt(Kind::Packet, Reach::Device, dispatch_packet(grid)),
            implicit_arguments: memory.adopt(
                Kind::Packet,
                Reach::Device,
                implicit_arguments(grid, code_object_version),
            ),
        }
    }

    pub fn free(self, memory: &mut Memory) {
        memory.free(self.dispatch);
        memory.free(self.implicit_arguments);
    }
}

fn dispatch_packet(grid: &Grid) -> Vec<u8> {
    let threads = [0, 1, 2].map(|axis| grid.size[axis] * grid.block_size[axis]);
    let mut packet = vec![0; dispatch::BYTES];
    write_u16s(&mut packet, dispatch::BLOCK_SIZE, grid.block_size);
    write_u32s(&mut packet, dispatch::GRID_THREADS, threads);
    packet
}

fn implicit_arguments(grid: &Grid, code_object_version: u32) -> Vec<u8> {
    let mut packet = vec![0; implicit::BYTES];
    if code_object_version >= implicit::FIRST_VERSION_WITH_SIZES {
        write_u32s(&mut packet, implicit::GRID_BLOCKS, grid.size);
        write_u16s(&mut packet, implicit::BLOCK_SIZE, grid.block_size);
    }
    packet
}

fn write_u16s(packet: &mut [u8], offset: usize, sizes: [u32; 3]) {
    write(packet, offset, sizes.map(|size| (size as u16).to_le_bytes()).as_flattened());
}

fn write_u32s(packet: &mut [u8], offset: usize, sizes: [u32; 3]) {
    write(packet, offset, sizes.map(u32::to_le_bytes).as_flattened());
}

fn write(packet: &mut [u8], offset: usize, bytes: &[u8]) {
    packet[offset..offset + bytes.len()].copy_from_slice(bytes);
}
