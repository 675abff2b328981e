//! Memrefs, as the words of their descriptors.

use crate::{Error, ErrorKind, Result};
use std::ops::Range;

/// The positions of a descriptor's first fields. The sizes follow, and then the strides.
pub(crate) const ALLOCATED: usize = 0;
pub(crate) const ALIGNED: usize = 1;
pub(crate) const OFFSET: usize = 2;
const SIZES: usize = 3;

/// How many values a memref is passed as: two pointers and an offset, then a size and a stride for
/// each dimension.
pub fn descriptor_fields(rank: usize) -> usize {
    SIZES + 2 * rank
}

/// A memref.
#[derive(Clone, Copy)]
pub struct View<'d> {
    /// Its fields.
    pub descriptor: &'d [u64],
    /// The distance between elements whose stride is 1.
    pub element_bytes: u64,
}

/// A dimension, with a stride in bytes.
#[derive(Clone, Copy)]
struct Step {
    count: u64,
    bytes: u64,
}

impl<'d> View<'d> {
    /// Its number of dimensions.
    #[inline]
    pub fn rank(self) -> usize {
        (self.descriptor.len() - SIZES) / 2
    }

    /// Its size along each dimension.
    #[inline]
    pub fn sizes(self) -> &'d [u64] {
        &self.descriptor[SIZES..SIZES + self.rank()]
    }

    /// Its stride along each dimension, in elements. They are signed.
    #[inline]
    pub fn strides(self) -> &'d [u64] {
        &self.descriptor[SIZES + self.rank()..]
    }

    /// The address of the element whose indices are all zero.
    #[inline]
    pub fn origin(self) -> u64 {
        self.descriptor[ALIGNED].wrapping_add(self.descriptor[OFFSET].wrapping_mul(self.element_bytes))
    }

    /// The addresses from its lowest byte to its highest. They are none if it has no elements.
    #[inline]
    pub fn hull(self) -> Result<Range<u64>> {
        self.checked_hull().ok_or_else(|| self.impossible())
    }

    #[inline]
    fn checked_hull(self) -> Option<Range<u64>> {
        let origin = self.origin();
        if self.sizes().iter().any(|&size| size as i64 <= 0) {
            return self.sizes().iter().all(|&size| size as i64 >= 0).then_some(origin..origin);
        }
        let mut hull = origin..origin.checked_add(self.element_bytes)?;
        for (&size, &stride) in self.sizes().iter().zip(self.strides()) {
            let stride = stride as i64;
            let reach = (size - 1).checked_mul(stride.unsigned_abs())?.checked_mul(self.element_bytes)?;
            if stride < 0 {
                hull.start = hull.start.checked_sub(reach)?;
            } else {
                hull.end = hull.end.checked_add(reach)?;
            }
        }
        Some(hull)
    }

    #[cold]
    fn impossible(self) -> Error {
        let signed = |words: &[u64]| words.iter().map(|&word| word as i64).collect::<Vec<_>>();
        let sizes = signed(self.sizes());
        let strides = signed(self.strides());
        Error::new(
            ErrorKind::Memory,
            format!("no memref has the sizes {sizes:?} and the strides {strides:?}"),
        )
    }

    /// Whether its elements fill its hull.
    pub(crate) fn is_dense(self) -> bool {
        self.runs().1.is_empty()
    }

    /// Calls `visit` with stretches of addresses that together hold all its bytes and no others.
    pub(crate) fn for_each_run(self, visit: &mut dyn FnMut(Range<u64>) -> Result<()>) -> Result<()> {
        let hull = self.hull()?;
        if hull.is_empty() {
            return Ok(());
        }
        let (run_bytes, steps) = self.runs();
        for_each_start(hull.start, &steps, &mut |start| visit(start..start + run_bytes))
    }

    /// The length of a stretch without gaps, and the dimensions along which it repeats.
    fn runs(self) -> (u64, Vec<Step>) {
        let step = |(&count, &stride): (&u64, &u64)| Step {
            count,
            bytes: (stride as i64).unsigned_abs().wrapping_mul(self.element_bytes),
        };
        let mut steps: Vec<_> = self.sizes().iter().zip(self.strides()).map(step).collect();
        steps.retain(|step| step.count > 1);
        steps.sort_by_key(|step| step.bytes);
        let mut run_bytes = self.element_bytes;
        while steps.first().is_some_and(|step| step.bytes <= run_bytes) {
            let joined = steps.remove(0);
            run_bytes += (joined.count - 1) * joined.bytes;
        }
        (run_bytes, steps)
    }

    /// Calls `visit` with the address of each element, in row-major order.
    pub fn for_each_element(self, visit: &mut dyn FnMut(u64) -> Result<()>) -> Result<()> {
        let step =
            |(&count, &stride): (&u64, &u64)| Step { count, bytes: stride.wrapping_mul(self.element_bytes) };
        let steps: Vec<_> = self.sizes().iter().zip(self.strides()).map(step).rev().collect();
        for_each_start(self.origin(), &steps, visit)
    }
}

/// The first of the steps is taken most often.
fn for_each_start(start: u64, steps: &[Step], visit: &mut dyn FnMut(u64) -> Result<()>) -> Result<()> {
    let Some((outer, inner)) = steps.split_last() else { return visit(start) };
    for index in 0..outer.count {
        for_each_start(start.wrapping_add(index.wrapping_mul(outer.bytes)), inner, visit)?;
    }
    Ok(())
}
