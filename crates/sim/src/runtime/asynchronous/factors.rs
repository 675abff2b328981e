//! Reads the factors of a `wgmma` from shared memory.
//!
//! Each warp reads all of B and its own rows of A, so earlier writes must be ordered before each. The reads
//! are not recorded as any thread's: a later write need only follow some thread's wait for the product.

use super::flights::Flight;
use crate::{
    error::FaultKind,
    memory::Span,
    runtime::{
        machine::{Machine, Step},
        matrices::read_bits,
        races::Race,
        thread::SPARE_BYTES,
    },
    tables::{Access, SharedFactor},
};
use std::ops::Range;
use warpbound_target::matrix::warpgroup::{DEPTH_BITS, Descriptor, Major, PIECE_BYTES, Swizzle};

const WARPS: usize = 4;
/// Of A.
const ROWS_OF_A_WARP: usize = 16;

/// A, or the transpose of B, and where it is.
pub struct Placed {
    pub factor: SharedFactor,
    pub descriptor: u64,
    /// Its size along m or n.
    pub rows: u32,
    pub is_split_among_warps: bool,
}

impl Machine {
    /// The values of a factor, with k varying fastest. The warpgroup's first thread is running.
    pub(super) fn read_factor(&mut self, placed: Placed, flight: Flight) -> Step<Vec<f64>> {
        let SharedFactor { numbers, major, is_negated } = placed.factor;
        let descriptor = Descriptor::from_bits(placed.descriptor);
        let start = self.start_of(descriptor, flight)?;
        let bits = numbers.bits() as usize;
        let (rows, depth) = (placed.rows as usize, DEPTH_BITS as usize / bits);
        // A *line* is a row of the factor as it lies in memory.
        let (lines, line_length) = if major == Major::K { (rows, depth) } else { (depth, rows) };
        let in_piece = (PIECE_BYTES * u64::from(u8::BITS)) as usize / bits;
        let sign = if is_negated { -1.0 } else { 1.0 };

        let mut values = vec![0.0; rows * depth];
        for line in 0..lines {
            for first in (0..line_length).step_by(in_piece) {
                let place_of = |along| if major == Major::K { (line, along) } else { (along, line) };
                let offset =
                    descriptor.offset_of(major, line as u64, (first / in_piece) as u64 * PIECE_BYTES);
                let own_warp = place_of(first).0 / ROWS_OF_A_WARP;
                let warps = if placed.is_split_among_warps { own_warp..own_warp + 1 } else { 0..WARPS };
                let piece = self.read_piece(descriptor.swizzle.apply(start + offset), warps, flight)?;
                for index in 0..in_piece {
                    let (row, k) = place_of(first + index);
                    values[row * depth + k] =
                        sign * numbers.decode(read_bits(&piece, index * bits, bits as u32));
                }
            }
        }
        Ok(values)
    }

    /// The pointer to a descriptor's first byte.
    fn start_of(&mut self, descriptor: Descriptor, flight: Flight) -> Step<u64> {
        let Descriptor { start, base_offset, swizzle, .. } = descriptor;
        if base_offset != 0 {
            let message = "the simulator cannot model a wgmma descriptor with a base offset";
            return Err(self.fault(FaultKind::Unsupported, flight.site, message));
        }
        let start = self.shared_address(start, flight.site)?;
        // A descriptor may start anywhere in the first row of its swizzle's pattern.
        if swizzle != Swizzle::None {
            self.check_tile_alignment(start - start % swizzle.row_bytes(), swizzle.period(), flight.site)?;
        }
        Ok(start)
    }

    fn read_piece(
        &mut self,
        address: u64,
        warps: Range<usize>,
        flight: Flight,
    ) -> Step<[u8; PIECE_BYTES as usize + SPARE_BYTES]> {
        let Some(span) = self.memory.find(address, PIECE_BYTES) else {
            return Err(self.out_of_bounds(address, PIECE_BYTES, Access::READ.name(), flight.site));
        };
        if self.memory[span.id].block != self.block_serial {
            self.claim_shared(span.id, flight.site)?;
        }
        if self.settings.finds_races {
            self.check_piece(span, warps, flight)?;
        }
        let mut piece = [0; _];
        piece[..PIECE_BYTES as usize].copy_from_slice(&self.memory[span.id].bytes[span.start..span.end]);
        Ok(piece)
    }

    fn check_piece(&mut self, span: Span, warps: Range<usize>, flight: Flight) -> Step<()> {
        let site = flight.site;
        let writes = self.races.last_writes(&mut self.memory, span);
        for warp in warps {
            let thread = flight.thread + warp * self.warp_size;
            self.current = Some(thread);
            self.check_flights(span, Access::READ, site)?;
            if let Some(write) = writes.iter().find(|&&write| !self.races.knows(thread, write)) {
                return Err(self.race(Race { span, earlier: write.record, access: Access::READ, site }));
            }
        }
        self.current = Some(flight.thread);
        self.check_proxy_fence(span, &writes, site)?;
        self.mark(span, Access::READ, flight);
        Ok(())
    }
}
