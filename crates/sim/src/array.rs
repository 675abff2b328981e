//! Dense arrays, which are a program's arguments and results.

use crate::{Element, Native};
use std::fmt;

/// The most bytes of one array.
const MOST_BYTES: usize = 8 << 30;
/// NumPy's limit too.
const MOST_DIMENSIONS: usize = 64;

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
    pub(crate) bytes: Vec<u8>,
}

/// The bytes of an array of this type.
pub(crate) fn byte_count(element: Element, shape: &[usize]) -> Result<usize, ArrayError> {
    let bytes = shape.iter().fold(element.size(), |bytes, &size| bytes.saturating_mul(size));
    if shape.len() > MOST_DIMENSIONS {
        return Err(ArrayError(format!(
            "{} dimensions are above the limit of {MOST_DIMENSIONS}",
            shape.len()
        )));
    } else if bytes > MOST_BYTES {
        return Err(ArrayError(format!(
            "{} is above the limit of {MOST_BYTES} bytes",
            type_name(element, shape)
        )));
    }
    Ok(bytes)
}

pub(crate) fn type_name(element: Element, shape: &[usize]) -> String {
    shape.iter().map(|size| format!("{size}x")).chain([element.to_string()]).collect()
}

impl Array {
    /// An array of these values, of which there must be as many as the shape holds.
    pub fn new<T: Native>(shape: &[usize], values: &[T]) -> Result<Self, ArrayError> {
        let bytes = values
            .iter()
            .flat_map(|value| value.into_word().to_le_bytes().into_iter().take(T::ELEMENT.size()));
        Self::from_bytes(T::ELEMENT, shape, bytes.collect())
    }

    /// One number.
    pub fn scalar<T: Native>(value: T) -> Self {
        Self::of_bits(T::ELEMENT, value.into_word())
    }

    /// An array of little-endian elements, which is how to give `f16` and `bf16` values.
    pub fn from_bytes(element: Element, shape: &[usize], bytes: Vec<u8>) -> Result<Self, ArrayError> {
        let needed = byte_count(element, shape)?;
        if bytes.len() != needed {
            return Err(ArrayError(format!(
                "the data has {} bytes, but {} has {needed}",
                bytes.len(),
                type_name(element, shape)
            )));
        } else if element == Element::I1 && bytes.iter().any(|&byte| byte > 1) {
            return Err(ArrayError("a boolean's byte is neither 0 nor 1".into()));
        }
        Ok(Self { element, shape: shape.to_vec(), bytes })
    }

    pub(crate) fn of_bits(element: Element, bits: u64) -> Self {
        Self { element, shape: Vec::new(), bytes: bits.to_le_bytes()[..element.size()].to_vec() }
    }

    pub(crate) fn generate(
        element: Element,
        shape: &[usize],
        mut next: impl FnMut() -> u64,
    ) -> Result<Self, ArrayError> {
        let (count, mut bytes) = (byte_count(element, shape)?, Vec::new());
        bytes
            .try_reserve_exact(count)
            .map_err(|_| ArrayError(format!("there is no memory for {count} bytes")))?;
        while bytes.len() < count {
            bytes.extend_from_slice(&next().to_le_bytes()[..element.size()]);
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

    pub(crate) fn words(&self) -> impl Iterator<Item = u64> {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.bytes.chunks_exact(self.element.size()).map(word)
    }

    /// The first element that differs from one of the same type: its index, and both values.
    #[doc(hidden)]
    pub fn first_difference(
        &self,
        other: &Self,
        tolerance: Option<f64>,
    ) -> Option<(Vec<usize>, String, String)> {
        if self.bytes == other.bytes {
            return None;
        }
        let (mut rest, (ours, theirs)) = self
            .words()
            .zip(other.words())
            .enumerate()
            .find(|&(_, (a, b))| !self.element.agree(a, b, tolerance))?;
        let mut index = self.shape.clone();
        for size in index.iter_mut().rev() {
            (*size, rest) = (rest % *size, rest / *size);
        }
        Some((index, self.element.format(ours), self.element.format(theirs)))
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 6;
        let (element, name) = (self.element, type_name(self.element, &self.shape));
        let first = self.words().take(SHOWN).map(|bits| element.format(bits)).collect::<Vec<_>>().join(", ");
        let by_value = |&a: &u64, &b: &u64| element.decode(a).total_cmp(&element.decode(b));
        let count = self.bytes.len() / element.size();
        match (self.words().min_by(by_value), self.words().max_by(by_value)) {
            _ if self.shape.is_empty() => write!(f, "{name} {first}"),
            (Some(least), Some(most)) if count > SHOWN => {
                let mean = self.words().map(|bits| element.decode(bits)).sum::<f64>() / count as f64;
                let (least, most, mean) = (element.format(least), element.format(most), mean as f32);
                write!(f, "{name} [{first}, ...] min {least}, max {most}, mean {mean:?}")
            }
            _ => write!(f, "{name} [{first}]"),
        }
    }
}
