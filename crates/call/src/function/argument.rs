//! What a caller passes.

use super::{Buffer, Error};
use std::{marker::PhantomData, ops::Range, slice};
use warpbound_runtime as runtime;
use warpbound_sim::{Array, Element, Native, type_name};

/// Where some elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    /// In this process.
    Host,
    /// On the GPU of this number.
    Gpu(u32),
}

/// Elements in memory that it does not own, such as a tensor of another library.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// Their type.
    pub element: Element,
    /// Where they are.
    pub memory: Memory,
    /// The address of the one whose indices are all zero.
    pub address: u64,
    /// How many there are along each dimension.
    pub shape: Vec<usize>,
    /// From one to the next along each dimension, in elements.
    pub strides: Vec<i64>,
    /// Whether a function may change them.
    pub is_writable: bool,
}

impl View {
    /// One that is row-major and writable.
    pub fn new(element: Element, memory: Memory, address: u64, shape: &[usize]) -> Self {
        Self {
            element,
            memory,
            address,
            shape: shape.to_vec(),
            strides: row_major_strides(shape),
            is_writable: true,
        }
    }

    fn read_only(self) -> Self {
        Self { is_writable: false, ..self }
    }

    /// The same memory as one row of bytes, or why it is no such row.
    pub(super) fn as_bytes(&self) -> Result<Self, &'static str> {
        let row_major = row_major_strides(&self.shape);
        let is_dense = |dimension: usize| {
            self.shape[dimension] <= 1 || self.strides.get(dimension) == Some(&row_major[dimension])
        };
        if !self.shape.contains(&0) && !(0..self.shape.len()).all(is_dense) {
            return Err("it is given an array that is not row-major; pass a contiguous copy");
        }
        let bytes = self.shape.iter().fold(self.element.size(), |bytes, &size| bytes.saturating_mul(size));
        Ok(Self {
            is_writable: self.is_writable,
            ..Self::new(Element::I8, self.memory, self.address, &[bytes])
        })
    }

    /// A copy of its elements.
    ///
    /// # Safety
    /// They must be readable on the host.
    #[doc(hidden)]
    pub unsafe fn to_array(&self) -> Result<Array, Error> {
        let mut bytes = Vec::new();
        let mut append = |address: u64, count: usize| {
            // SAFETY: the caller's promise.
            bytes.extend_from_slice(unsafe { slice::from_raw_parts(address as *const u8, count) });
        };
        let size = self.element.size();
        match self.hull()? {
            hull if hull.is_empty() => {}
            hull if self.strides == row_major_strides(&self.shape) => {
                append(hull.start, (hull.end - hull.start) as usize)
            }
            _ => {
                let view = runtime::View { descriptor: &self.descriptor(), element_bytes: size as u64 };
                let visited = view.for_each_element(&mut |address| {
                    append(address, size);
                    Ok(())
                });
                visited.map_err(Error::of_runtime)?;
            }
        }
        Array::from_bytes(self.element, &self.shape, bytes)
            .map_err(|error| Error::argument(error.to_string()))
    }

    /// The addresses from its lowest byte to its highest.
    pub(super) fn hull(&self) -> Result<Range<u64>, Error> {
        let view =
            runtime::View { descriptor: &self.descriptor(), element_bytes: self.element.size() as u64 };
        view.hull().map_err(Error::of_runtime)
    }

    /// The fields of a memref for it, which names no allocation.
    fn descriptor(&self) -> Vec<u64> {
        let sizes = self.shape.iter().map(|&size| size as u64);
        [0, self.address, 0]
            .into_iter()
            .chain(sizes)
            .chain(self.strides.iter().map(|&stride| stride as u64))
            .collect()
    }
}

fn row_major_strides(shape: &[usize]) -> Vec<i64> {
    let mut strides = vec![1i64; shape.len()];
    for dimension in (1..shape.len()).rev() {
        strides[dimension - 1] = strides[dimension].wrapping_mul(shape[dimension] as i64);
    }
    strides
}

/// One argument of a [`Function`](super::Function).
///
/// | From | Is |
/// |---|---|
/// | A number, such as `2.0f32` | That number |
/// | `&[T]`, `&mut [T]` | A memref of one dimension, or of more with [`Self::shaped`]. Only the second may be written |
/// | `&Array` | A memref that is not written, or, if it has no dimensions, also a number |
/// | `&Buffer`, `&mut Buffer` | An earlier result, where it is |
/// | [`View`] | Any memory of the host or of a GPU |
#[derive(Clone, Debug)]
pub struct Argument<'a> {
    pub(super) given: Given,
    borrow: PhantomData<&'a ()>,
}

#[derive(Clone, Debug)]
pub(super) enum Given {
    Number(Array),
    View(View),
}

impl Argument<'_> {
    fn new(given: Given) -> Self {
        Self { given, borrow: PhantomData }
    }

    /// Gives the elements of a slice another shape, which is row-major.
    pub fn shaped(mut self, shape: &[usize]) -> Result<Self, Error> {
        let count = |shape: &[usize]| shape.iter().try_fold(1, |count: usize, &size| count.checked_mul(size));
        match &mut self.given {
            Given::View(view)
                if count(&view.shape) == count(shape) && view.strides == row_major_strides(&view.shape) =>
            {
                view.shape = shape.to_vec();
                view.strides = row_major_strides(shape);
                Ok(self)
            }
            given => Err(Error::argument(format!("{} cannot have the shape {shape:?}", given.describe()))),
        }
    }
}

impl Given {
    pub fn describe(&self) -> String {
        match self {
            Self::Number(number) => format!("a number of type {}", number.element()),
            Self::View(view) => format!("an array of type {}", type_name(view.element, &view.shape)),
        }
    }
}

macro_rules! from_numbers {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Argument<'_> {
            fn from(number: $ty) -> Self {
                Self::new(Given::Number(Array::scalar(number)))
            }
        }
    )*};
}

from_numbers!(bool, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

impl From<View> for Argument<'_> {
    fn from(view: View) -> Self {
        Self::new(Given::View(view))
    }
}

impl<'a, T: Native> From<&'a [T]> for Argument<'a> {
    fn from(slice: &'a [T]) -> Self {
        View::new(T::ELEMENT, Memory::Host, slice.as_ptr() as u64, &[slice.len()]).read_only().into()
    }
}

impl<'a, T: Native> From<&'a mut [T]> for Argument<'a> {
    fn from(slice: &'a mut [T]) -> Self {
        View::new(T::ELEMENT, Memory::Host, slice.as_mut_ptr() as u64, &[slice.len()]).into()
    }
}

impl<'a> From<&'a Array> for Argument<'a> {
    fn from(array: &'a Array) -> Self {
        View::new(array.element(), Memory::Host, array.bytes().as_ptr() as u64, array.shape())
            .read_only()
            .into()
    }
}

impl<'a> From<&'a Buffer> for Argument<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        buffer.view().clone().read_only().into()
    }
}

impl<'a> From<&'a mut Buffer> for Argument<'a> {
    fn from(buffer: &'a mut Buffer) -> Self {
        buffer.view().clone().into()
    }
}
