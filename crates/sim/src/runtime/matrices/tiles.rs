//! Moves a tile between memory and a warp's registers.
//!
//! Which lane touches which byte is the hardware's secret, so every access counts as that of the warp's
//! last lane. A warp's tiles thus never race with each other, but do with what its other lanes do alone.

use super::{
    bits_at,
    numbers::{read_bits, write_bits},
};
use crate::{
    error::FaultKind,
    runtime::{
        machine::{Machine, Step},
        thread::SPARE_BYTES,
    },
    tables::{Access, Rows, Transfer},
};

/// What the hardware moves at once: the alignment of each row.
const ROW_ALIGNMENT: u64 = 16;
/// CUDA and PTX ask this of a strided tile's start, unless a lane's fragment is smaller.
const TILE_ALIGNMENT: u64 = 32;

/// A row of a tile in memory.
#[derive(Clone, Copy)]
struct Row {
    address: u64,
    /// The thread whose pointer leads there.
    named_by: usize,
}

impl Transfer {
    fn row_bytes(&self) -> usize {
        self.tile.columns * self.tile.numbers.bits() as usize / u8::BITS as usize
    }

    fn access(&self) -> Access {
        if self.writes { Access::WRITE } else { Access::READ }
    }
}

impl Machine {
    /// Carries out a transfer for the warp that starts at thread `first`.
    pub(super) fn transfer(&mut self, first: usize, transfer: &Transfer) -> Step<()> {
        let site = self.threads[first].site;
        let rows = self.rows_of(first, transfer)?;
        let row_bytes = transfer.row_bytes();
        for &row in &rows {
            self.check_row(row, transfer)?;
        }

        let mut dense = vec![0; rows.len() * row_bytes + SPARE_BYTES];
        if transfer.writes {
            self.gather(first, transfer, &mut dense);
        }
        self.current = Some(first + self.warp_size - 1);
        for (row, held) in rows.iter().zip(dense.chunks_exact_mut(row_bytes)) {
            let stored = self.access(row.address, row_bytes as u64, transfer.access(), site)?;
            if transfer.writes {
                stored.copy_from_slice(held);
            } else {
                held.copy_from_slice(stored);
            }
        }
        self.profile_tile(first, rows.iter().map(|row| row.address), row_bytes as u64, transfer.access());
        if !transfer.writes {
            self.scatter(first, transfer, &dense);
        }
        self.settle_store()
    }

    fn rows_of(&mut self, first: usize, transfer: &Transfer) -> Step<Vec<Row>> {
        let count = transfer.tile.rows();
        let stride_bits = match transfer.rows {
            Rows::OneForEachLane => {
                let row = |named_by| Row { address: self.pointer_of(named_by, transfer), named_by };
                return Ok((first..first + count).map(row).collect());
            }
            Rows::Dense => transfer.row_bytes() as i64 * i64::from(u8::BITS),
            Rows::Strided(offset) => {
                let elements = self.shared_by_warp(first, offset, u32::BITS, "strides")? as i32;
                i64::from(elements) * i64::from(transfer.tile.numbers.bits())
            }
        };
        let start = self.shared_by_warp(first, transfer.pointer_at, u64::BITS, "addresses")?;
        self.check_strided_tile(first, start, stride_bits, transfer)?;
        let stride = stride_bits / i64::from(u8::BITS);
        let row = |index| Row { address: start.wrapping_add_signed(index * stride), named_by: first };
        Ok((0..count as i64).map(row).collect())
    }

    fn pointer_of(&self, thread: usize, transfer: &Transfer) -> u64 {
        read_bits(&self.threads[thread].registers[transfer.pointer_at..], 0, u64::BITS)
    }

    /// The argument at an offset of the registers, in which all lanes must agree.
    fn shared_by_warp(&self, first: usize, offset: usize, bits: u32, what: &str) -> Step<u64> {
        let of_lane = |lane: usize| read_bits(&self.threads[first + lane].registers[offset..], 0, bits);
        match (1..self.warp_size).find(|&lane| of_lane(lane) != of_lane(0)) {
            Some(lane) => {
                let message = format!("lanes 0 and {lane} give different {what} for one tile");
                Err(self.fault_of_waiter(first + lane, FaultKind::Matrix, message))
            }
            None => Ok(of_lane(0)),
        }
    }

    /// A buffer that declares only the alignment of a row passes for one with that of a tile, since the
    /// hardware needs no more, and allocators promise no more.
    fn check_strided_tile(
        &self,
        first: usize,
        start: u64,
        stride_bits: i64,
        transfer: &Transfer,
    ) -> Step<()> {
        let of_tile = TILE_ALIGNMENT.min(transfer.tile.bytes as u64);
        let of_rows = ROW_ALIGNMENT.min(transfer.row_bytes() as u64);
        let offset = self.memory.offset_of(start);
        let problem = if !start.is_multiple_of(of_tile) && !offset.unsigned_abs().is_multiple_of(of_tile) {
            format!("it starts at byte {offset}, which must be a multiple of {of_tile}")
        } else if !stride_bits.unsigned_abs().is_multiple_of(of_rows * u64::from(u8::BITS)) {
            let stride = stride_bits as f64 / f64::from(u8::BITS);
            format!("its rows are {stride} bytes apart, which must be a multiple of {of_rows}")
        } else {
            return Ok(());
        };
        Err(self.fault_of_waiter(first, FaultKind::Memory, format!("misaligned tile: {problem}")))
    }

    /// Blames the lane that names a row, if that is not in a buffer of the right space or is misaligned.
    fn check_row(&mut self, Row { address, named_by }: Row, transfer: &Transfer) -> Step<()> {
        self.current = Some(named_by);
        let site = self.threads[named_by].site;
        let bytes = transfer.row_bytes() as u64;
        if self.memory.find(address, bytes).is_none() {
            return Err(self.out_of_bounds(address, bytes, transfer.access().name(), site));
        }
        let alignment = match transfer.rows {
            Rows::OneForEachLane => ROW_ALIGNMENT,
            _ => ROW_ALIGNMENT.min(bytes).min(transfer.tile.bytes as u64),
        };
        self.check_pointer(address, transfer.space, alignment, transfer.access(), site)
    }

    /// Puts the lanes' elements in `dense`, row after row.
    fn gather(&self, first: usize, Transfer { tile, .. }: &Transfer, dense: &mut [u8]) {
        let bits = tile.numbers.bits();
        for (index, &holder) in tile.holders.iter().enumerate() {
            write_bits(dense, index * bits as usize, bits, bits_at(&self.threads[first..], holder, tile));
        }
    }

    /// The inverse of [`Self::gather`].
    fn scatter(&mut self, first: usize, Transfer { tile, .. }: &Transfer, dense: &[u8]) {
        let bits = tile.numbers.bits();
        let copies = tile.copies.iter().map(|copy| (copy.of, copy.holder));
        for (index, holder) in tile.holders.iter().copied().enumerate().chain(copies) {
            let registers = &mut self.threads[first + holder.lane as usize].registers;
            write_bits(
                registers,
                holder.first_bit as usize,
                bits,
                read_bits(dense, index * bits as usize, bits),
            );
        }
    }
}
