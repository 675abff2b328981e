//! What an entry takes.

use crate::data::{Array, Element};
use std::fmt;
use warpbound_ir::{DYNAMIC, MemRef, Type};

/// A type for which an [`Array`] can be passed.
pub enum Parameter {
    Scalar(Element),
    /// A memref. A dynamic size is `None`.
    Buffer {
        element: Element,
        shape: Vec<Option<usize>>,
    },
    /// Of a lowered kernel: a bare pointer, or the first field of a memref.
    Pointer,
}

impl Parameter {
    /// `None` if nothing can be passed for the type.
    pub fn of(ty: Type<'_>) -> Option<Self> {
        if ty.pointer_space().is_some() {
            return Some(Self::Pointer);
        }
        let Some(memref) = ty.memref() else { return element_of(ty).map(Self::Scalar) };
        if !allows_row_major(&memref) {
            return None;
        }
        Some(Self::Buffer { element: element_of(memref.element)?, shape: sizes_of(&memref).collect() })
    }

    /// Whether an array has its type.
    pub fn accepts(&self, array: &Array) -> bool {
        match self {
            Self::Pointer => true,
            Self::Scalar(element) => *element == array.element && array.shape.is_empty(),
            Self::Buffer { element, shape } => *element == array.element && shape_fits(shape, &array.shape),
        }
    }
}

/// The element that a scalar type is. The C API tells floats of one width apart only by name.
pub fn element_of(ty: Type<'_>) -> Option<Element> {
    Element::named(&ty.to_string())
}

/// Each size of a memref, if it is static.
pub fn sizes_of(memref: &MemRef<'_>) -> impl Iterator<Item = Option<usize>> {
    memref.shape.iter().map(|&size| usize::try_from(size).ok())
}

/// Whether each static stride, and the offset, is that of a row-major array.
fn allows_row_major(memref: &MemRef<'_>) -> bool {
    let Some(layout) = memref.strided_layout() else { return false };
    let mut dense_stride = 1i64;
    for (&stride, &size) in layout.strides.iter().zip(&memref.shape).rev() {
        if stride != DYNAMIC && stride != dense_stride {
            return false;
        }
        let is_known = size != DYNAMIC && dense_stride != DYNAMIC;
        dense_stride = if is_known { dense_stride.saturating_mul(size) } else { DYNAMIC };
    }
    layout.offset == 0 || layout.offset == DYNAMIC
}

fn shape_fits(wanted: &[Option<usize>], given: &[usize]) -> bool {
    let size_fits = |(wanted, &given): (&Option<usize>, &usize)| wanted.is_none_or(|size| size == given);
    wanted.len() == given.len() && wanted.iter().zip(given).all(size_fits)
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(element) => write!(f, "{element}"),
            Self::Pointer => write!(f, "a pointer"),
            Self::Buffer { element, shape } => {
                write!(f, "memref<")?;
                for size in shape {
                    match size {
                        Some(size) => write!(f, "{size}x")?,
                        None => write!(f, "?x")?,
                    }
                }
                write!(f, "{element}>")
            }
        }
    }
}
