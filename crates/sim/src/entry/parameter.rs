//! What an entry takes.

use crate::data::{Array, Element, WantedLayout};
use std::fmt;
use warpbound_ir::{DYNAMIC, MemRef, Type};

/// A type for which an [`Array`] can be passed.
pub enum Parameter {
    Scalar(Element),
    /// A memref. A dynamic size is `None`.
    Buffer {
        element: Element,
        shape: Vec<Option<usize>>,
        layout: WantedLayout,
    },
    /// Of a lowered kernel: a bare pointer, or the first field of a memref.
    Pointer,
}

/// What a memref's descriptor does not tell.
#[derive(Clone, Copy)]
pub struct MemRefType {
    pub element: Element,
    pub rank: usize,
}

impl Parameter {
    /// `None` if nothing can be passed for the type.
    pub fn of(ty: Type<'_>) -> Option<Self> {
        if ty.pointer_space().is_some() {
            return Some(Self::Pointer);
        }
        let Some(memref) = ty.memref() else { return element_of(ty).map(Self::Scalar) };
        let layout = layout_of(&memref)?;
        Some(Self::Buffer {
            element: element_of(memref.element)?,
            shape: sizes_of(&memref).collect(),
            layout,
        })
    }

    pub fn memref(&self) -> Option<MemRefType> {
        match self {
            Self::Buffer { element, shape, .. } => Some(MemRefType { element: *element, rank: shape.len() }),
            _ => None,
        }
    }

    /// Whether an array has its type.
    pub fn accepts(&self, array: &Array) -> bool {
        match self {
            Self::Pointer => true,
            Self::Scalar(element) => *element == array.element && array.shape.is_empty(),
            Self::Buffer { element, shape, .. } => {
                *element == array.element && shape_fits(shape, &array.shape)
            }
        }
    }
}

/// The element that a scalar type is. The C API tells floats of one width apart only by name.
fn element_of(ty: Type<'_>) -> Option<Element> {
    Element::named(&ty.to_string())
}

/// Each size of a memref, if it is static.
fn sizes_of(memref: &MemRef<'_>) -> impl Iterator<Item = Option<usize>> {
    memref.shape.iter().map(|&size| usize::try_from(size).ok())
}

/// The layout of a memref, if strides can express it.
fn layout_of(memref: &MemRef<'_>) -> Option<WantedLayout> {
    if memref.is_row_major() {
        return Some(WantedLayout { strides: vec![None; memref.shape.len()], offset: Some(0) });
    }
    let layout = memref.strided_layout()?;
    let if_static = |number: i64| (number != DYNAMIC).then_some(number);
    let strides = layout.strides.into_iter().map(if_static).collect();
    Some(WantedLayout { strides, offset: if_static(layout.offset) })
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
            Self::Buffer { element, shape, .. } => {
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
