//! Copies by the tensor memory accelerator: of a run of bytes, or of a tile that a tensor map describes.

use super::{
    DONE, Next,
    flights::Flight,
    mbarriers::Ready,
    tensor_maps::{self, Tile},
    tracks::{Ticket, Track},
};
use crate::{
    error::FaultKind,
    memory,
    runtime::machine::{Machine, Step, cost},
    tables::{ASYNC_OPERANDS, Access, BulkCopy, Queue, SiteId},
};
use warpbound_ops::Space;
use warpbound_runtime::TENSOR_MAP_BYTES;
use warpbound_target::matrix::warpgroup::{PIECE_BYTES, TILE_ALIGNMENT};

const MAP_ALIGNMENT: u64 = 64;

/// The side of a copy that is not the running block's tile.
enum FarSide {
    Bytes { address: u64, count: u64 },
    Tile(Tile),
}

/// A place that a load goes to.
struct Destination {
    address: u64,
    barrier: Ready,
}

impl FarSide {
    fn bytes(&self) -> u64 {
        match self {
            Self::Bytes { count, .. } => *count,
            Self::Tile(tile) => tile.bytes(),
        }
    }

    /// Between the order of the far side and that of shared memory at an address, in either direction.
    fn reorder(&self, bytes: &[u8], address: u64) -> Vec<u8> {
        match self {
            Self::Bytes { .. } => bytes.to_vec(),
            Self::Tile(tile) => tile.shuffle(bytes, address),
        }
    }
}

impl Machine {
    /// Starts a copy, whose operands are as [`crate::tables::AsyncOp::Bulk`] says.
    pub(super) fn start_bulk_copy(
        &mut self,
        copy: BulkCopy,
        operands: [u64; ASYNC_OPERANDS],
        site: SiteId,
    ) -> Step<Next> {
        let [near, barrier, far, mask, extent @ ..] = operands;
        let far = match copy.rank {
            Some(rank) => FarSide::Tile(self.read_tile(far, &extent[..rank], site)?),
            None => self.read_run(far, extent[0], site)?,
        };
        let near = self.pointer_to_shared(near, site)?;
        self.check_near_side(near, &far, if copy.is_store { Access::READ } else { Access::WRITE }, site)?;
        self.spend(far.bytes() / cost::BYTES_WRITTEN_PER_STEP, site)?;
        if copy.is_store {
            self.store_in_bulk(near, &far, site)?;
            return Ok(DONE);
        }
        let barrier = self.pointer_to_shared(barrier, site)?;
        let ranks: Vec<_> = match copy.is_multicast {
            true => (0..u16::BITS as usize).filter(|rank| mask >> rank & 1 != 0).collect(),
            false => vec![self.rank_holding(near)],
        };
        if !copy.is_multicast && self.rank_holding(barrier) != ranks[0] {
            let message = "a copy to one block's shared memory names the mbarrier of another";
            return Err(self.fault(FaultKind::Mbarrier, site, message));
        }
        let mut destinations = Vec::new();
        for rank in ranks {
            let address = self.address_in_block(barrier, rank, site)?;
            let Some(barrier) = self.find_mbarrier(address, Access::ATOMIC_UPDATE, site)? else {
                return Ok(Next::Suspend);
            };
            destinations.push(Destination { address: self.address_in_block(near, rank, site)?, barrier });
        }
        for destination in destinations {
            self.load_in_bulk(destination, &far, site)?;
        }
        Ok(DONE)
    }

    fn read_run(&mut self, address: u64, count: u64, site: SiteId) -> Step<FarSide> {
        if !count.is_multiple_of(PIECE_BYTES) {
            let message = format!("a bulk copy has {count} bytes, which must be a multiple of {PIECE_BYTES}");
            return Err(self.fault(FaultKind::Memory, site, message));
        }
        let address = self.widen(address, site)?;
        self.check_tile_alignment(address, PIECE_BYTES, site)?;
        Ok(FarSide::Bytes { address, count })
    }

    fn read_tile(&mut self, map: u64, coordinates: &[u64], site: SiteId) -> Step<Tile> {
        let decoded = tensor_maps::decode(self.access(map, TENSOR_MAP_BYTES as u64, Access::READ, site)?);
        let problem = |machine: &Self, kind, message: String| Err(machine.fault(kind, site, message));
        let Some(decoded) = decoded else {
            let buffer = self.describe(memory::allocation_of(map));
            let message = format!(
                "{buffer} holds no tensor map that this program has created and passed to the kernel"
            );
            return problem(self, FaultKind::Memory, message);
        };
        self.check_pointer(map, Space::Generic, MAP_ALIGNMENT, Access::READ, site)?;
        if decoded.dimensions.len() != coordinates.len() {
            let (rank, given) = (decoded.dimensions.len(), coordinates.len());
            return problem(
                self,
                FaultKind::Memory,
                format!("the tensor map has {rank} dimensions, and the copy {given} coordinates"),
            );
        }
        let tile = Tile {
            map: decoded,
            coordinates: coordinates.iter().map(|&word| (word as i32).into()).collect(),
        };
        if let Some(what) = tile.unmodelled() {
            return problem(self, FaultKind::Unsupported, format!("the simulator cannot model {what}"));
        }
        if !tile.starts_at_a_piece() {
            let message = format!(
                "misaligned tile: its first coordinate, that of the innermost dimension, is {}, and must come to a multiple of {PIECE_BYTES} bytes",
                tile.coordinates[0]
            );
            return problem(self, FaultKind::Memory, message);
        }
        Ok(tile)
    }

    fn check_near_side(&self, address: u64, far: &FarSide, access: Access, site: SiteId) -> Step<()> {
        if self.memory.find(address, far.bytes()).is_none() {
            return Err(self.out_of_bounds(address, far.bytes(), access.name(), site));
        }
        let alignment = if let FarSide::Tile(_) = far { TILE_ALIGNMENT } else { PIECE_BYTES };
        self.check_tile_alignment(address, alignment, site)
    }

    /// It is a fault unless the address of a tile is a multiple of `alignment`.
    pub(super) fn check_tile_alignment(&self, address: u64, alignment: u64, site: SiteId) -> Step<()> {
        if address.is_multiple_of(alignment) {
            Ok(())
        } else {
            Err(self.misaligned(address, alignment, "tile", site))
        }
    }

    fn bulk_flight(&self, ticket: Ticket, site: SiteId) -> Flight {
        Flight { ticket, name: "bulk copy", thread: self.current.unwrap_or(0), site }
    }

    fn load_in_bulk(
        &mut self,
        Destination { address, barrier }: Destination,
        far: &FarSide,
        site: SiteId,
    ) -> Step<()> {
        let phase = self.phase_of(barrier);
        let flight = self.bulk_flight(phase, site);
        let contents = match far {
            &FarSide::Bytes { address, count } => self.read_through_proxy(address, count, flight)?,
            FarSide::Tile(tile) => {
                let mut contents = tile.filler();
                for run in tile.runs() {
                    let bytes = self.access_in_flight(run.address, run.bytes as u64, Access::READ, flight)?;
                    contents[run.offset..][..run.bytes].copy_from_slice(bytes);
                }
                contents
            }
        };
        let contents = far.reorder(&contents, address);
        self.access_in_flight(address, far.bytes(), Access::WRITE, flight)?.copy_from_slice(&contents);
        self.settle_store()?;
        self.release_to(barrier, true);
        self.count_down(barrier, 0, far.bytes() as i64, site)
    }

    fn store_in_bulk(&mut self, address: u64, far: &FarSide, site: SiteId) -> Step<()> {
        let thread = self.current.unwrap_or(0);
        let [reading, writing] = [Queue::BulkReads, Queue::BulkStores].map(|queue| {
            let ticket = self.asynchronous.tracks.start(Track::Queue { thread, queue });
            self.bulk_flight(ticket, site)
        });
        let contents = far.reorder(&self.read_through_proxy(address, far.bytes(), reading)?, address);
        match far {
            &FarSide::Bytes { address, count } => {
                self.access_in_flight(address, count, Access::WRITE, writing)?.copy_from_slice(&contents);
                self.check_pointer(address, Space::Global, 1, Access::WRITE, site)?;
            }
            FarSide::Tile(tile) if tile.coordinates.iter().any(|&coordinate| coordinate < 0) => {
                return Err(self.fault(
                    FaultKind::Memory,
                    site,
                    "a tile cannot be stored at a negative coordinate",
                ));
            }
            FarSide::Tile(tile) => {
                for run in tile.runs() {
                    let bytes =
                        self.access_in_flight(run.address, run.bytes as u64, Access::WRITE, writing)?;
                    bytes.copy_from_slice(&contents[run.offset..][..run.bytes]);
                }
            }
        }
        self.settle_store()
    }

    /// Reads bytes that plain stores may have left in shared memory.
    fn read_through_proxy(&mut self, address: u64, count: u64, flight: Flight) -> Step<Vec<u8>> {
        let address = self.localize(address, flight.site)?;
        let contents = self.access_in_flight(address, count, Access::READ, flight)?.to_vec();
        if let Some(span) =
            self.memory.find(address, count).filter(|_| self.settings.finds_races && self.is_shared(address))
        {
            let writes = self.races.last_writes(&mut self.memory, span);
            self.check_proxy_fence(span, &writes, flight.site)?;
        }
        Ok(contents)
    }
}
