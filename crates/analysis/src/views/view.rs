//! The view ops, as plain data.

use super::Mixed;
use warpbound_ir::{Attr, Op, Value};
use warpbound_ops::{Typed, memref, prelude::*};

/// What a view op says.
pub struct View<'a> {
    /// The memref that is viewed. It may be unranked.
    pub source: Value<'a>,
    /// How the view's layout follows from the source's.
    pub kind: ViewKind<'a>,
}

/// The ways to make a view.
pub enum ViewKind<'a> {
    /// `memref.cast` or `memref.memory_space_cast`: the same layout under another type.
    Cast,
    /// `memref.assume_alignment`: the same layout, with a promise about the pointer.
    Aligned,
    /// The first result of `memref.extract_strided_metadata`: no offset and no dimensions.
    Base,
    /// `memref.reinterpret_cast`.
    Reinterpret(Reinterpret<'a>),
    /// `memref.subview`.
    Slice(Slice<'a>),
    /// `memref.view`.
    Bytes(ByteView<'a>),
    /// `memref.expand_shape`.
    Expand(Expand<'a>),
    /// `memref.collapse_shape`.
    Collapse(Collapse),
}

/// A layout that is given whole, and counts from the source's base.
pub struct Reinterpret<'a> {
    /// Of the first element.
    pub offset: Mixed<'a>,
    /// Of each dimension.
    pub sizes: Vec<Mixed<'a>>,
    /// Along each dimension.
    pub strides: Vec<Mixed<'a>>,
}

/// Evenly spaced elements along each dimension of the source.
pub struct Slice<'a> {
    /// The first index that is taken, for each dimension of the source.
    pub starts: Vec<Mixed<'a>>,
    /// How many are taken.
    pub sizes: Vec<Mixed<'a>>,
    /// From one to the next.
    pub steps: Vec<Mixed<'a>>,
    /// The dimensions of the source that the view has, in order. The others have size one.
    pub kept: Vec<usize>,
}

/// A row-major buffer of any element, inside a buffer of bytes.
pub struct ByteView<'a> {
    /// How many bytes its base lies past the source's.
    pub shift: Value<'a>,
    /// Of each dimension.
    pub sizes: Vec<Mixed<'a>>,
}

/// Each dimension of the source, split into several.
pub struct Expand<'a> {
    /// For each dimension of the source, those of the view that it becomes.
    pub groups: Vec<Vec<usize>>,
    /// Of each dimension of the view.
    pub sizes: Vec<Mixed<'a>>,
}

/// Runs of neighbouring dimensions of the source, each joined into one.
pub struct Collapse {
    /// For each dimension of the view, those of the source that make it up.
    pub groups: Vec<Vec<usize>>,
}

/// Where the size of one dimension of a view comes from.
pub enum Size<'a, 'v> {
    /// The op gives it.
    Given(Mixed<'a>),
    /// It is that of the same dimension of the source.
    Unchanged,
    /// It is the product of the sizes of these dimensions of the source.
    Product(&'v [usize]),
}

impl<'a> View<'a> {
    /// What `op` says, if its first result is a view whose layout is understood.
    pub fn of(op: Op<'a>) -> Option<Self> {
        Some(match op.typed() {
            Typed::MemrefCast(cast) => Self { source: cast.source(), kind: ViewKind::Cast },
            Typed::MemrefMemorySpaceCast(cast) => Self { source: cast.source(), kind: ViewKind::Cast },
            Typed::MemrefAssumeAlignment(assume) => Self { source: assume.memref(), kind: ViewKind::Aligned },
            Typed::MemrefExtractStridedMetadata(fields) => {
                Self { source: fields.source(), kind: ViewKind::Base }
            }
            Typed::MemrefReinterpretCast(cast) => Self::of_reinterpret_cast(cast)?,
            Typed::MemrefSubview(subview) => Self::of_subview(subview)?,
            Typed::MemrefView(view) => Self::of_byte_view(view)?,
            Typed::MemrefExpandShape(reshape) => Self::of_expand_shape(reshape)?,
            Typed::MemrefCollapseShape(reshape) => Self::of_collapse_shape(reshape)?,
            _ => return None,
        })
    }

    /// Where the size of the view's dimension `dim` comes from.
    pub fn size(&self, dim: usize) -> Option<Size<'a, '_>> {
        Some(match &self.kind {
            ViewKind::Cast | ViewKind::Aligned => Size::Unchanged,
            ViewKind::Base => return None,
            ViewKind::Reinterpret(Reinterpret { sizes, .. })
            | ViewKind::Bytes(ByteView { sizes, .. })
            | ViewKind::Expand(Expand { sizes, .. }) => Size::Given(*sizes.get(dim)?),
            ViewKind::Slice(slice) => Size::Given(slice.sizes[*slice.kept.get(dim)?]),
            ViewKind::Collapse(collapse) => Size::Product(collapse.groups.get(dim)?),
        })
    }

    fn of_reinterpret_cast(cast: memref::ReinterpretCast<'a>) -> Option<Self> {
        let given = Reinterpret {
            offset: *Mixed::list(&cast.static_offsets(), &cast.offsets()).first()?,
            sizes: Mixed::list(&cast.static_sizes(), &cast.sizes()),
            strides: Mixed::list(&cast.static_strides(), &cast.strides()),
        };
        Some(Self { source: cast.source(), kind: ViewKind::Reinterpret(given) })
    }

    fn of_subview(subview: memref::Subview<'a>) -> Option<Self> {
        let sizes = subview.static_sizes();
        let slice = Slice {
            starts: Mixed::list(&subview.static_offsets(), &subview.offsets()),
            sizes: Mixed::list(&sizes, &subview.sizes()),
            steps: Mixed::list(&subview.static_strides(), &subview.strides()),
            kept: kept_dimensions(&sizes, &subview.result().ty().memref()?.shape),
        };
        Some(Self { source: subview.source(), kind: ViewKind::Slice(slice) })
    }

    fn of_byte_view(view: memref::View<'a>) -> Option<Self> {
        let shape = view.result().ty().memref()?.shape;
        let bytes = ByteView { shift: view.byte_shift(), sizes: Mixed::list(&shape, &view.sizes()) };
        Some(Self { source: view.source(), kind: ViewKind::Bytes(bytes) })
    }

    fn of_expand_shape(reshape: memref::ExpandShape<'a>) -> Option<Self> {
        let expand = Expand {
            groups: groups(reshape.reassociation())?,
            sizes: Mixed::list(&reshape.static_output_shape(), &reshape.output_shape()),
        };
        Some(Self { source: reshape.src(), kind: ViewKind::Expand(expand) })
    }

    fn of_collapse_shape(reshape: memref::CollapseShape<'a>) -> Option<Self> {
        let collapse = Collapse { groups: groups(reshape.reassociation())? };
        Some(Self { source: reshape.src(), kind: ViewKind::Collapse(collapse) })
    }
}

/// Which of a slice's `sizes` are left in the `shape` of its result.
fn kept_dimensions(sizes: &[i64], shape: &[i64]) -> Vec<usize> {
    let mut kept = Vec::with_capacity(shape.len());
    for (dim, &size) in sizes.iter().enumerate() {
        // Only a unit dimension can be dropped. Its index is always zero, so it makes no difference
        // which of several neighbouring ones is: the first are taken to stay.
        if size != 1 || shape.get(kept.len()) == Some(&1) {
            kept.push(dim);
        }
    }
    kept
}

/// The dimensions of a reshape's longer shape that make up each of the shorter.
fn groups(reassociation: Attr<'_>) -> Option<Vec<Vec<usize>>> {
    let members = |group: Attr<'_>| group.items().iter().map(|dim| Some(dim.int()? as usize)).collect();
    reassociation.items().into_iter().map(members).collect()
}
