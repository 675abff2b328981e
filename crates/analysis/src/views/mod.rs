//! Memref views: which ops are views, of what, and how their layouts follow from their sources'.
//!
//! A *layout* says where a memref's elements are: element `(i, j)` lies
//! `offset + i * strides[0] + j * strides[1]` elements past the base pointer. A *view* is a memref
//! that shares the base of its *source*, and has a layout of its own:
//!
//! ```text
//! %all : memref<8x16xf32>                          offset 0,            sizes [8, 16], strides [16, 1]
//! memref.subview %all[%r, 4] [1, 6] [1, 2]         offset 16 * %r + 4,  sizes [6],     strides [2]
//! memref.expand_shape %all [[0], [1, 2]]           offset 0,            sizes [8, 4, 4], strides [16, 4, 1]
//! ```
//!
//! [`View::of`] reads an op into plain data. The rules for layouts are written once, over an
//! [`Arithmetic`]: with the numbers of [`Facts`](crate::ranges::Facts) they give symbolic
//! expressions, and with a builder's they give ops.

mod layout;
mod mixed;
mod view;

pub use layout::{Arithmetic, Choice, Layout, row_major_strides};
pub use mixed::Mixed;
pub use view::{ByteView, Collapse, Expand, Reinterpret, Size, Slice, View, ViewKind};
