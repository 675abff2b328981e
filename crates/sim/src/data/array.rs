//! Dense arrays, which are a program's arguments and results.

use super::element::{Element, Native};
use std::fmt;

/// The most bytes of one array.
const MOST_BYTES: usize = 8 << 30;
/// NumPy's limit too.
const MOST_DIMENSIONS: usize = 64;
/// How many elements a summary shows.
const SHOWN_ELEMENTS: usize = 6;

/// Why some data is no [`Array`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ArrayError(pub(crate) String);

/// A row-major array of numbers. A scalar is an array with no dimensions.
///
/// It displays as its type and a short summary of its values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub(crate) element: Element,
    pub(crate) shape: Vec<usize>,
    /// The elements, little-endian.
    pub(crate) bytes: Vec<u8>,
}

/// How many elements a shape holds, saturating.
pub fn element_count(shape: &[usize]) -> usize {
    shape.iter().copied().fold(1, usize::saturating_mul)
}

/// The bytes of an array of this type, if it is within the limits.
pub fn byte_count(element: Element, shape: &[usize]) -> Result<usize, ArrayError> {
    let rank = shape.len();
    if rank > MOST_DIMENSIONS {
        return Err(ArrayError(format!("{rank} dimensions are above the limit of {MOST_DIMENSIONS}")));
    }
    let bytes = element_count(shape).saturating_mul(element.size());
    if bytes > MOST_BYTES {
        let name = type_name(element, shape);
        return Err(ArrayError(format!("{name} is above the limit of {MOST_BYTES} bytes")));
    }
    Ok(bytes)
}

/// Such as `100x37xf32`.
pub fn type_name(element: Element, shape: &[usize]) -> String {
    let sizes: String = shape.iter().map(|size| format!("{size}x")).collect();
    format!("{sizes}{element}")
}

/// Adds one part of an element.
fn append(bytes: &mut Vec<u8>, element: Element, bits: u64) {
    bytes.extend_from_slice(&bits.to_le_bytes()[..element.part().size()]);
}

/// An element in which two arrays differ.
pub struct Difference {
    /// Where it is, along each dimension.
    pub index: Vec<usize>,
    /// Its value in the array that was asked, as text.
    pub ours: String,
    /// Its value in the other.
    pub theirs: String,
}

impl Array {
    /// An array of these values, of which there must be as many as the shape holds.
    pub fn new<T: Native>(shape: &[usize], values: &[T]) -> Result<Self, ArrayError> {
        let mut bytes = Vec::with_capacity(values.len() * T::ELEMENT.size());
        for value in values {
            append(&mut bytes, T::ELEMENT, value.into_word());
        }
        Self::from_bytes(T::ELEMENT, shape, bytes)
    }

    /// One number.
    pub fn scalar<T: Native>(value: T) -> Self {
        Self::of_parts(T::ELEMENT, [value.into_word()])
    }

    /// An array of little-endian elements, which is how to give `f16`, `bf16` and complex values.
    pub fn from_bytes(element: Element, shape: &[usize], bytes: Vec<u8>) -> Result<Self, ArrayError> {
        let needed = byte_count(element, shape)?;
        let given = bytes.len();
        if given != needed {
            let name = type_name(element, shape);
            return Err(ArrayError(format!("the data has {given} bytes, but {name} has {needed}")));
        }
        if element == Element::I1 && bytes.iter().any(|&byte| byte > 1) {
            return Err(ArrayError("a boolean's byte is neither 0 nor 1".into()));
        }
        Ok(Self { element, shape: shape.to_vec(), bytes })
    }

    /// The scalar that has each of its parts in the low bytes of a word.
    pub(crate) fn of_parts(element: Element, parts: impl IntoIterator<Item = u64>) -> Self {
        let mut bytes = Vec::new();
        for bits in parts {
            append(&mut bytes, element, bits);
        }
        Self { element, shape: Vec::new(), bytes }
    }

    /// An array that has the bits of each part of each element in turn from `next`.
    pub(crate) fn generate(
        element: Element,
        shape: &[usize],
        mut next: impl FnMut() -> u64,
    ) -> Result<Self, ArrayError> {
        let count = byte_count(element, shape)?;
        let mut bytes = Vec::new();
        if bytes.try_reserve_exact(count).is_err() {
            return Err(ArrayError(format!("there is no memory for {count} bytes")));
        }
        while bytes.len() < count {
            append(&mut bytes, element, next());
        }
        Ok(Self { element, shape: shape.to_vec(), bytes })
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        self.element
    }

    /// Its size along each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements, little-endian.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its elements, unless they are of another type.
    pub fn to_vec<T: Native>(&self) -> Option<Vec<T>> {
        (T::ELEMENT == self.element).then(|| self.words().map(T::from_word).collect())
    }

    /// The bits of each part of each element, zero-extended.
    pub(crate) fn words(&self) -> impl Iterator<Item = u64> {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.bytes.chunks_exact(self.element.part().size()).map(word)
    }

    /// The element at a position in row-major order, as text.
    fn format_at(&self, position: usize) -> String {
        let count = self.element.parts();
        let parts: Vec<_> = self.words().skip(position * count).take(count).collect();
        self.element.format_parts(&parts)
    }

    /// [`Self::difference_from`], as its index and both values.
    #[doc(hidden)]
    pub fn first_difference(
        &self,
        other: &Self,
        tolerance: Option<f64>,
    ) -> Option<(Vec<usize>, String, String)> {
        let Difference { index, ours, theirs } = self.difference_from(other, tolerance)?;
        Some((index, ours, theirs))
    }

    /// The first element that differs from that of another array, or both types if those differ.
    #[doc(hidden)]
    pub fn difference_from(&self, other: &Self, tolerance: Option<f64>) -> Option<Difference> {
        if self.shape != other.shape {
            let [ours, theirs] = [self, other].map(|array| type_name(array.element, &array.shape));
            return Some(Difference { index: Vec::new(), ours, theirs });
        }
        if self.bytes == other.bytes {
            return None;
        }
        let differs = |(ours, theirs)| !self.element.part().agree(ours, theirs, tolerance);
        let position = self.words().zip(other.words()).position(differs)? / self.element.parts();
        Some(Difference {
            index: self.index_at(position),
            ours: self.format_at(position),
            theirs: other.format_at(position),
        })
    }

    /// The least tolerance with which it agrees with an array of the same type; infinite if none will do.
    #[doc(hidden)]
    pub fn distance_from(&self, other: &Self) -> f64 {
        let distance = |(ours, theirs)| self.element.part().distance(ours, theirs);
        self.words().zip(other.words()).map(distance).fold(0.0, f64::max)
    }

    /// How far its elements may differ from those of another by default.
    #[doc(hidden)]
    pub fn usual_tolerance(&self) -> f64 {
        self.element.part().usual_tolerance()
    }

    /// How far from `exact` another order of a program's sums may take this result of it. That is a few
    /// times as far as the order that gave this one did, but never so far that half the digits are lost.
    #[doc(hidden)]
    pub fn tolerance_for_other_orders(&self, exact: &Self) -> f64 {
        const MARGIN: f64 = 4.0;
        let usual = self.usual_tolerance();
        usual + (MARGIN * self.distance_from(exact)).min(usual.sqrt() / 2.0)
    }

    /// The index, along each dimension, of the element at a position in row-major order.
    fn index_at(&self, position: usize) -> Vec<usize> {
        let mut index = vec![0; self.shape.len()];
        let mut rest = position;
        for (dimension, size) in self.shape.iter().enumerate().rev() {
            index[dimension] = rest % size;
            rest /= size;
        }
        index
    }

    /// The least, greatest and mean value of an array that is not empty.
    fn write_statistics(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = self.element;
        let by_value = |&left: &u64, &right: &u64| element.decode(left).total_cmp(&element.decode(right));
        let least = self.words().min_by(by_value).unwrap_or_default();
        let most = self.words().max_by(by_value).unwrap_or_default();
        let sum: f64 = self.words().map(|bits| element.decode(bits)).sum();
        let mean = (sum / element_count(&self.shape) as f64) as f32;
        write!(f, "min {}, max {}, mean {mean:?}", element.format(least), element.format(most))
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = type_name(self.element, &self.shape);
        let count = element_count(&self.shape);
        let shown: Vec<_> = (0..count.min(SHOWN_ELEMENTS)).map(|position| self.format_at(position)).collect();
        let shown = shown.join(", ");
        if self.shape.is_empty() {
            write!(f, "{name} {shown}")
        } else if count <= SHOWN_ELEMENTS {
            write!(f, "{name} [{shown}]")
        } else if self.element.parts() > 1 {
            // Complex numbers have no least or greatest.
            write!(f, "{name} [{shown}, ...]")
        } else {
            write!(f, "{name} [{shown}, ...] ")?;
            self.write_statistics(f)
        }
    }
}
