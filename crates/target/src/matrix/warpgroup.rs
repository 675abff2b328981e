//! NVIDIA's `wgmma`, which the 128 threads of a warpgroup run together, and the tiles in shared memory
//! that it and the tensor memory accelerator (TMA) agree on.
//!
//! Source: CUTLASS. The layouts of registers and tiles are in `cute/atom/mma_traits_sm90_gmma.hpp`, and the
//! bits of a descriptor in `cute/arch/mma_sm90_desc.hpp`. No execution has ever checked what is here.

use super::{Digit, Element, Layout};

/// Of a warpgroup.
pub const THREADS: u32 = 128;
/// Of A and of the accumulator, in one instruction.
pub const ROWS: u32 = 64;
/// Of B and of the accumulator, at most. Their number is a multiple of [`CORE_ROWS`].
pub const MOST_COLUMNS: u32 = 256;
/// How far one instruction goes along k.
pub const DEPTH_BITS: u32 = 256;
/// A tile is made of groups of this many rows.
pub const CORE_ROWS: u64 = 8;
/// A swizzle moves pieces of this size, and a descriptor counts in them.
pub const PIECE_BYTES: u64 = 16;
/// Of the address of any tile that TMA copies.
pub const TILE_ALIGNMENT: u64 = 128;
/// The addresses that a descriptor can name.
pub const WINDOW_BYTES: u64 = PIECE_BYTES << FIELD_BITS;

const FIELD_BITS: u32 = 14;
const REGISTER_BITS: u32 = 32;

/// Where each thread's elements are in an accumulator with this many columns.
pub fn accumulator(columns: u32) -> Layout {
    by_rows(columns, 2)
}

/// Likewise for an A that is in registers.
pub fn left_factor(element: Element) -> Layout {
    by_rows(DEPTH_BITS / element.bits(), REGISTER_BITS / element.bits())
}

/// Each warp has 16 rows, which it holds as for `mma.sync`.
fn by_rows(columns: u32, neighbours: u32) -> Layout {
    let width = 4 * neighbours;
    Layout::new(
        &[Digit::columns(4, neighbours), Digit::rows(8, 1), Digit::rows(4, 16)],
        &[Digit::columns(neighbours, 1), Digit::rows(2, 8), Digit::columns(columns / width, width)],
    )
}

/// How the pieces of a tile's rows are shuffled, so that a column lies in several banks. Each has the
/// number that `CUtensorMapSwizzle` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each names the length of a row")]
pub enum Swizzle {
    None = 0,
    Bytes32 = 1,
    Bytes64 = 2,
    Bytes128 = 3,
}

impl Swizzle {
    /// The one with this number.
    pub fn numbered(number: u64) -> Option<Self> {
        [Self::None, Self::Bytes32, Self::Bytes64, Self::Bytes128].get(usize::try_from(number).ok()?).copied()
    }

    /// The length of a row.
    pub fn row_bytes(self) -> u64 {
        PIECE_BYTES << self as u32
    }

    /// The pattern starts anew at each multiple of this.
    pub fn period(self) -> u64 {
        CORE_ROWS * self.row_bytes()
    }

    /// Where the byte is that would be at this address without a swizzle. The number of its piece
    /// within a row is XORed with the number of its stretch of 128 bytes.
    pub fn apply(self, address: u64) -> u64 {
        let pieces_in_row = self.row_bytes() / PIECE_BYTES;
        let stretch = address / TILE_ALIGNMENT;
        address ^ (stretch % pieces_in_row * PIECE_BYTES)
    }
}

/// Which way the rows of a factor run in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Major {
    /// Along k.
    K,
    /// Along m for A, or n for B. PTX calls that transposed.
    Outer,
}

/// A part of a descriptor that is a number of bytes, by its lowest bit.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "they are the fields of `Descriptor`")]
pub enum Field {
    Start = 0,
    Leading = 16,
    Stride = 32,
}

impl Field {
    /// Its bits.
    pub fn mask(self) -> u64 {
        ((1 << FIELD_BITS) - 1) << self as u32
    }

    fn bytes_in(self, descriptor: u64) -> u64 {
        ((descriptor & self.mask()) >> self as u32) * PIECE_BYTES
    }
}

/// The 64 bits that tell `wgmma` where a factor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// The address in shared memory.
    pub start: u64,
    /// The leading dimension's byte offset, which [`Self::offset_of`] explains.
    pub leading_bytes: u64,
    /// The stride dimension's, likewise.
    pub stride_bytes: u64,
    /// Not zero for a tile that does not start with its swizzle's pattern.
    pub base_offset: u64,
    /// Of the tile.
    pub swizzle: Swizzle,
}

impl Descriptor {
    /// Takes one apart.
    pub fn from_bits(bits: u64) -> Self {
        const BASE_OFFSET_SHIFT: u32 = 49;
        const SWIZZLE_SHIFT: u32 = 62;
        const SWIZZLES: [Swizzle; 4] = [Swizzle::None, Swizzle::Bytes128, Swizzle::Bytes64, Swizzle::Bytes32];
        Self {
            start: Field::Start.bytes_in(bits),
            leading_bytes: Field::Leading.bytes_in(bits),
            stride_bytes: Field::Stride.bytes_in(bits),
            base_offset: (bits >> BASE_OFFSET_SHIFT) % CORE_ROWS,
            swizzle: SWIZZLES[(bits >> SWIZZLE_SHIFT) as usize],
        }
    }

    /// How far from the start a byte of a row is, before the swizzle.
    ///
    /// Rows are cut to the swizzle's length, and eight of those follow each other. The stride offset
    /// leads to the next eight, and the leading offset to the rest of a row. Only a transposed tile
    /// with no swizzle has the two the other way round.
    pub fn offset_of(self, major: Major, row: u64, byte: u64) -> u64 {
        let row_bytes = self.swizzle.row_bytes();
        let (to_next_rows, to_rest_of_row) = match (major, self.swizzle) {
            (Major::Outer, Swizzle::None) => (self.leading_bytes, self.stride_bytes),
            _ => (self.stride_bytes, self.leading_bytes),
        };
        let group = row / CORE_ROWS * to_next_rows + byte / row_bytes * to_rest_of_row;
        group + row % CORE_ROWS * row_bytes + byte % row_bytes
    }
}
