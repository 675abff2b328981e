//! Fills and copies of many bytes at once.

use super::machine::{Machine, Step, cost};
use crate::{
    abi::descriptor_fields,
    tables::{Access, SiteId},
};

/// Each field of a memref's descriptor has this size.
const WORD_BYTES: u64 = 8;

/// Where the elements of a memref are.
struct Descriptor {
    /// The aligned pointer.
    base: u64,
    /// In elements, as are the strides.
    offset: u64,
    sizes: Vec<u64>,
    strides: Vec<u64>,
}

impl Descriptor {
    /// The address of the element at a `position` in the row-major order of `sizes`.
    fn address_of(&self, position: u64, sizes: &[u64], element_bytes: u64) -> u64 {
        let mut rest = position;
        let mut offset = self.offset;
        for (size, &stride) in sizes.iter().zip(&self.strides).rev() {
            offset = offset.wrapping_add((rest % size).wrapping_mul(stride));
            rest /= size;
        }
        self.base.wrapping_add(offset.wrapping_mul(element_bytes))
    }
}

impl Machine {
    /// C's `memset`.
    pub(super) fn fill(&mut self, to: u64, byte: u8, size: u64, site: SiteId) -> Step<()> {
        self.spend(size / cost::BYTES_WRITTEN_PER_STEP, site)?;
        self.access(to, size, Access::WRITE, site)?.fill(byte);
        Ok(())
    }

    /// C's `memmove`.
    pub(super) fn copy(&mut self, to: u64, from: u64, size: u64, site: SiteId) -> Step<()> {
        self.spend(1 + size / cost::BYTES_WRITTEN_PER_STEP, site)?;
        let bytes = self.access(from, size, Access::READ, site)?.to_vec();
        self.access(to, size, Access::WRITE, site)?.copy_from_slice(&bytes);
        Ok(())
    }

    /// MLIR's `memrefCopy`, between two unranked memrefs of any layout. The source gives the shape.
    pub(super) fn copy_memref(&mut self, element_bytes: u64, from: u64, to: u64, site: SiteId) -> Step<()> {
        let rank = self.read_word(from, site)? as usize;
        let source = self.read_descriptor(from, rank, site)?;
        let target = self.read_descriptor(to, rank, site)?;
        let count = source.sizes.iter().copied().fold(1, u64::saturating_mul);
        for position in 0..count {
            let from = source.address_of(position, &source.sizes, element_bytes);
            let to = target.address_of(position, &source.sizes, element_bytes);
            self.copy(to, from, element_bytes, site)?;
        }
        Ok(())
    }

    /// An unranked memref is a rank, and then the address of a ranked descriptor.
    fn read_descriptor(&mut self, unranked: u64, rank: usize, site: SiteId) -> Step<Descriptor> {
        let start = self.read_word(unranked + WORD_BYTES, site)?;
        let mut fields = Vec::new();
        for field in 0..descriptor_fields(rank) as u64 {
            fields.push(self.read_word(start + field * WORD_BYTES, site)?);
        }
        let [_allocated, base, offset, ref layout @ ..] = fields[..] else {
            unreachable!("a descriptor has three fields before its layout")
        };
        let (sizes, strides) = layout.split_at(rank);
        Ok(Descriptor { base, offset, sizes: sizes.to_vec(), strides: strides.to_vec() })
    }

    fn read_word(&mut self, address: u64, site: SiteId) -> Step<u64> {
        let mut word = [0; WORD_BYTES as usize];
        word.copy_from_slice(self.access(address, WORD_BYTES, Access::READ, site)?);
        Ok(u64::from_ne_bytes(word))
    }
}
