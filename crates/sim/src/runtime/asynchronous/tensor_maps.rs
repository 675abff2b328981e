//! The simulator's own encoding of a tensor map, and where the parts of a tile lie in its tensor.

use warpbound_runtime::{TENSOR_MAP_BYTES, TensorDimension, TensorMap, TileFormat};
use warpbound_target::matrix::warpgroup::{PIECE_BYTES, Swizzle};

const WORD_BYTES: usize = size_of::<u64>();
/// The low bytes of the first word. Its highest is the rank.
const MAGIC: [u8; WORD_BYTES - 1] = *b"wb-tile";
/// The magic, the format and the address come first, and then two words for each dimension.
const HEADER_WORDS: usize = 3;
/// A stride shares its word with the size of the box.
const BOX_SHIFT: u32 = 48;

/// The bytes that stand for a map in simulated memory.
pub fn encode_tensor_map(map: &TensorMap) -> [u8; TENSOR_MAP_BYTES] {
    let mut words = vec![0, map.format.to_word(), map.address];
    for dimension in &map.dimensions {
        words.extend([dimension.size, dimension.stride_bytes | (dimension.box_size << BOX_SHIFT)]);
    }
    let mut bytes = [0; TENSOR_MAP_BYTES];
    for (place, word) in bytes.chunks_exact_mut(WORD_BYTES).zip(words) {
        place.copy_from_slice(&word.to_le_bytes());
    }
    bytes[..MAGIC.len()].copy_from_slice(&MAGIC);
    bytes[MAGIC.len()] = map.dimensions.len() as u8;
    bytes
}

/// The inverse of [`encode_tensor_map`].
pub fn decode(bytes: &[u8]) -> Option<TensorMap> {
    let rank = usize::from(*bytes.strip_prefix(&MAGIC)?.first()?);
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let (&[_magic, format, address], rest) = words.split_first_chunk::<HEADER_WORDS>()?;
    let dimension = |&[size, packed]: &[u64; 2]| TensorDimension {
        size,
        stride_bytes: packed % (1 << BOX_SHIFT),
        box_size: packed >> BOX_SHIFT,
    };
    let dimensions = rest.as_chunks().0.get(..rank).filter(|_| rank > 0)?.iter().map(dimension).collect();
    Some(TensorMap { format: TileFormat::from_word(format)?, address, dimensions })
}

/// The box of a map at some coordinates. In shared memory its rows follow each other, and are then swizzled.
pub struct Tile {
    pub map: TensorMap,
    /// Of its first element, innermost first. They may lie outside the tensor.
    pub coordinates: Vec<i64>,
}

/// The part of one row of a tile that is inside the tensor.
pub struct Run {
    pub address: u64,
    /// Where it starts in the tile, before the swizzle.
    pub offset: usize,
    pub bytes: usize,
}

impl Tile {
    pub fn swizzle(&self) -> Swizzle {
        Swizzle::numbered(self.map.format.swizzle.into()).unwrap_or(Swizzle::None)
    }

    fn row_bytes(&self) -> u64 {
        self.map.dimensions[0].box_size * self.map.format.data_type.bytes()
    }

    fn rows(&self) -> u64 {
        self.map.dimensions[1..].iter().map(|dimension| dimension.box_size).fold(1, u64::saturating_mul)
    }

    pub fn bytes(&self) -> u64 {
        self.rows().saturating_mul(self.row_bytes())
    }

    /// What about it the simulator does not know how to lay out, if anything.
    pub fn unmodelled(&self) -> Option<&'static str> {
        let swizzle = self.swizzle();
        if self.map.format.interleave != 0 {
            Some("an interleaved tensor map")
        } else if swizzle != Swizzle::None && self.row_bytes() != swizzle.row_bytes() {
            Some("a tile whose rows are shorter than its swizzle")
        } else {
            None
        }
    }

    /// Whether its rows start at a multiple of 16 bytes, which the hardware needs.
    pub fn starts_at_a_piece(&self) -> bool {
        (self.coordinates[0] * self.map.format.data_type.bytes() as i64) % PIECE_BYTES as i64 == 0
    }

    /// Its bytes if all of it were outside the tensor.
    pub fn filler(&self) -> Vec<u8> {
        // These bits are a NaN of every float type, in either half of one.
        const NAN_BITS: u16 = 0x7FF7;
        let pattern = if self.map.format.fills_with_nan { NAN_BITS } else { 0 };
        pattern.to_le_bytes().repeat(self.bytes() as usize / size_of::<u16>())
    }

    /// Each of its rows that meets the tensor.
    pub fn runs(&self) -> impl Iterator<Item = Run> {
        let element_bytes = self.map.format.data_type.bytes() as i64;
        let TensorDimension { size, box_size, .. } = self.map.dimensions[0];
        let first_column = self.coordinates[0];
        let start = first_column.max(0);
        let end = (first_column + box_size as i64).min(size as i64);
        (0..self.rows()).filter(move |_| start < end).filter_map(move |row| {
            Some(Run {
                address: self.address_of_row(row)?.wrapping_add((start * element_bytes) as u64),
                offset: (row * self.row_bytes()) as usize + ((start - first_column) * element_bytes) as usize,
                bytes: ((end - start) * element_bytes) as usize,
            })
        })
    }

    /// Where the tensor's row starts that a row of the tile lies in, if in any.
    fn address_of_row(&self, row: u64) -> Option<u64> {
        let mut address = self.map.address;
        let mut rest = row;
        for (dimension, &first) in self.map.dimensions.iter().zip(&self.coordinates).skip(1) {
            let index = u64::try_from(first + (rest % dimension.box_size) as i64)
                .ok()
                .filter(|&index| index < dimension.size)?;
            address = address.wrapping_add(index.wrapping_mul(dimension.stride_bytes));
            rest /= dimension.box_size;
        }
        Some(address)
    }

    /// Swizzles the bytes of a tile that is at this address in shared memory, or undoes that.
    pub fn shuffle(&self, bytes: &[u8], address: u64) -> Vec<u8> {
        let swizzle = self.swizzle();
        let pieces = (address..address + bytes.len() as u64).step_by(PIECE_BYTES as usize);
        let moved = |piece| &bytes[(swizzle.apply(piece) - address) as usize..][..PIECE_BYTES as usize];
        pieces.flat_map(moved).copied().collect()
    }
}
