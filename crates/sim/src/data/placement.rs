//! Arrays in the memory of a memref that is not row-major.

use super::array::{Array, ArrayError, byte_count, element_count};

/// What the bytes between the elements hold.
const GAP: u8 = 0xCD;

/// The strides and the offset that a memref's type asks for, in elements. A dynamic one is `None`.
#[derive(Clone)]
pub struct WantedLayout {
    pub strides: Vec<Option<i64>>,
    pub offset: Option<i64>,
}

/// Where each element of an array lies in some storage. All numbers count elements.
#[derive(Clone)]
pub struct Placement {
    /// From one element to the next, along each dimension.
    pub strides: Vec<i64>,
    /// From the memref's pointer to its first element.
    pub offset: i64,
    /// From the start of the storage to the memref's pointer. Only a negative stride or offset needs any.
    pub margin: i64,
    /// The size of the storage.
    length: usize,
}

impl Placement {
    /// A placement of an array that has the wanted layout, or `None` if the array's own has it.
    pub fn choose(array: &Array, wanted: &WantedLayout) -> Result<Option<Self>, ArrayError> {
        let offset = wanted.offset.unwrap_or(0);
        let dense = strides_without_overlap(&array.shape, &vec![None; array.shape.len()]);
        let allows = |(wanted, &stride): (&Option<i64>, &i64)| wanted.is_none_or(|wanted| wanted == stride);
        let is_dense = wanted.strides.iter().zip(&dense).all(allows);
        if is_dense && offset == 0 {
            return Ok(None);
        }
        let strides = if is_dense { dense } else { strides_without_overlap(&array.shape, &wanted.strides) };

        // The storage holds the pointer and every element.
        let mut lowest = offset;
        let mut highest = offset;
        for (&size, &stride) in array.shape.iter().zip(&strides) {
            let reach = reach(size, stride);
            lowest = lowest.saturating_add(reach.min(0));
            highest = highest.saturating_add(reach.max(0));
        }
        let margin = lowest.min(0).saturating_neg();
        let length = margin.saturating_add(highest.max(0)).saturating_add(1) as usize;
        byte_count(array.element, &[length])?;
        Ok(Some(Self { strides, offset, margin, length }))
    }

    /// Storage that holds an array's elements. Of those that share a place, the last stays.
    pub fn scatter(&self, array: &Array) -> Vec<u8> {
        let size = array.element.size();
        let mut storage = vec![GAP; self.length * size];
        for (place, element) in self.places(&array.shape).zip(array.bytes.chunks_exact(size)) {
            storage[place * size..][..size].copy_from_slice(element);
        }
        storage
    }

    /// Gives an array the elements that are in its storage.
    pub fn gather(&self, storage: &[u8], array: &mut Array) {
        let size = array.element.size();
        let elements = self.places(&array.shape).flat_map(|place| &storage[place * size..][..size]);
        array.bytes = elements.copied().collect();
    }

    /// The place of each element in the storage, in row-major order.
    fn places(&self, shape: &[usize]) -> impl Iterator<Item = usize> {
        (0..element_count(shape)).map(move |position| {
            let mut rest = position;
            let mut place = self.margin + self.offset;
            for (size, stride) in shape.iter().zip(&self.strides).rev() {
                place += (rest % size) as i64 * stride;
                rest /= size;
            }
            place as usize
        })
    }
}

/// From the first element along a dimension to the last.
fn reach(size: usize, stride: i64) -> i64 {
    i64::try_from(size.saturating_sub(1)).unwrap_or(i64::MAX).saturating_mul(stride)
}

/// Each stride that is not given steps over all given ones, and over the dimensions after it.
fn strides_without_overlap(shape: &[usize], given: &[Option<i64>]) -> Vec<i64> {
    let reach_of =
        |(&size, stride): (&usize, &Option<i64>)| reach(size, stride.unwrap_or(0)).saturating_abs();
    let mut span = shape.iter().zip(given).map(reach_of).fold(1, i64::saturating_add);
    let mut strides = vec![0; shape.len()];
    for dimension in (0..shape.len()).rev() {
        strides[dimension] = given[dimension].unwrap_or(span);
        if given[dimension].is_none() {
            span = span.saturating_add(reach(shape[dimension], span));
        }
    }
    strides
}
